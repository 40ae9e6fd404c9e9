"""Time preprocessing, training and answering on one file of questions."""

import argparse
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import measure
from bidaf.config import PRESETS
from preprocess.formats.layouts import read_passages
from preprocess.sources.names import DEFAULT_VECTORS, data_path


def show(name: str, value: str, peak_mb: float) -> None:
    print(f"{name:<26}{value:<62}{peak_mb:>6,.0f} MB peak", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("source", nargs="?", default="squad", help="a file, or the name of a dev set")
    add("--vectors", default=DEFAULT_VECTORS, help="as for setup.py")
    add("--preset", default="classic", choices=list(PRESETS), help="as for train.py")
    add("--network", default="bidaf", help="as for train.py")
    add("--steps", type=int, default=0, help="training steps to time; 0 for a whole epoch")
    arguments = parser.parse_args()
    file = data_path(arguments.source, "dev")

    with tempfile.TemporaryDirectory() as scratch:
        prepared, checkpoint = Path(scratch, "prepared"), Path(scratch, "model.pt")
        setup = ["setup", "--vectors", arguments.vectors, "--out", prepared, "--train"]
        measure("bidaf", *setup, "sample")  # parses the vectors, if this is their first use
        run = measure("bidaf", *setup, file)
        arrays = [path for path in prepared.rglob("*.*") if path.parent.name != "vectors"]
        size = sum(path.stat().st_size for path in arrays) / 2**20
        show("Preprocessing", f"{run.seconds:.1f} s, {size:.1f} MB without vectors", run.peak_mb)

        run = measure(
            "benchmarks.training",
            prepared,
            arguments.preset,
            arguments.network,
            arguments.steps,
            checkpoint,
        )
        speed, used, rate = json.loads(run.output)
        share = f"{used / rate:.0%} of the {rate:.0f} GFLOP/s of a matrix product"
        show("Training", f"{speed:.1f} examples/s, {share}", run.peak_mb)

        run = measure("bidaf", "test", file, "--checkpoint", checkpoint, "--json")
        [result] = json.loads(run.output).values()
        show(
            "Answering, whole command",
            f"{result['questions'] / run.seconds:.0f} questions/s",
            run.peak_mb,
        )

        run = measure("benchmarks.latency", checkpoint, file)
        show(
            "One question",
            "{:.1f} ms median, {:.1f} ms at 90%".format(*json.loads(run.output)),
            run.peak_mb,
        )

        words = [word for passage in read_passages(file) for word in passage.text.split()]
        for count in (100, 10_000, 100_000):
            asked = {"context": " ".join(islice(cycle(words), count)), "question": "Who won?"}
            (long := Path(scratch, "long.json")).write_text(json.dumps(asked))
            run = measure("bidaf", "test", long, "--checkpoint", checkpoint)
            show(f"Passage of {count:,} words", f"{run.seconds:.1f} s", run.peak_mb)


main()
