"""A reader beside its export: python -m benchmarks.export CHECKPOINT SOURCE."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from bidaf.evaluation.predictions import read_predictions

STARTS = 5


def main(checkpoint: str, source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exported, text, said = (Path(scratch, name) for name in ("m.onnx", "a.txt", "said.json"))
        print(measure("bidaf", "export", checkpoint, exported).output.strip())
        text.write_text("Ada Finch built the mill in 1840.")
        predictions = []
        for name, reader in {"torch": checkpoint, "exported": exported}.items():
            ask = ["ask", "Who built the mill?", text, "--checkpoint", reader]
            start = statistics.median(measure("bidaf", *ask).seconds for _ in range(STARTS))
            latency, _ = json.loads(measure("benchmarks.latency", reader, source).output)
            whole = measure("bidaf", "test", source, "--checkpoint", reader, "--predictions", said)
            predictions.append(read_predictions(said))
            print(
                f"{name}: first answer {start:.2f} s, one question {latency:.1f} ms, "
                f"{len(predictions[-1]) / whole.seconds:.0f} questions/s, {whole.peak_mb:.0f} MB",
                flush=True,
            )
    same = statistics.fmean(predictions[0][name] == text for name, text in predictions[1].items())
    print(f"Equal answers: {same:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
