"""A reader beside its exports: python -m benchmarks.export CHECKPOINT SOURCE."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from bidaf.storage.runs import checkpoint_file

STARTS = 5


def main(checkpoint: str, source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exported, int8, text = (Path(scratch, name) for name in ("m.onnx", "8.onnx", "a.txt"))
        measure("bidaf", "export", checkpoint, exported)
        measure("bidaf", "export", checkpoint, int8, "--int8")
        text.write_text("Ada Finch built the mill in 1840.")
        readers = {"torch": checkpoint_file(checkpoint), "exported": exported, "int8": int8}
        for name, reader in readers.items():
            ask = ["ask", "Who built the mill?", text, "--checkpoint", reader]
            start = statistics.median(measure("bidaf", *ask).seconds for _ in range(STARTS))
            whole = measure("bidaf", "test", source, "--checkpoint", reader, "--json")
            [result] = json.loads(whole.output).values()
            print(
                f"{name}: first answer {start:.2f} s, F1 {result['f1']:.2f}, "
                f"{result['questions'] / whole.seconds:.0f} questions/s, {whole.peak_mb:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
