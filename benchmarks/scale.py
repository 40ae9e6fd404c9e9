"""Time a corpus of SQuAD's size and one ten times that: python -m benchmarks.scale [SOURCE]."""

import json
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.measure import measure
from preprocess.formats.layouts import read_passages
from preprocess.records import Passage
from preprocess.sources.names import data_path

SQUAD_QUESTIONS = 87_599
STEPS = 40


def write_copies(passages: list[Passage], questions: int, path: Path) -> None:
    """Each copy ends in its own number, or equal passages would be stored once."""
    with path.open("w") as file:
        for number, passage in enumerate(cycle(passages)):
            entries = [
                {
                    "id": f"{number}-{question.id}",
                    "question": question.text,
                    "answers": [
                        {"text": m.text, "answer_start": m.start} for m in question.marks[:1]
                    ],
                }
                for question in passage.questions
            ]
            print(json.dumps({"context": f"{passage.text} {number}", "qas": entries}), file=file)
            if (questions := questions - len(entries)) <= 0:
                return


def main(source: str = "squad") -> None:
    passages = read_passages(data_path(source, "dev"))
    for questions in (SQUAD_QUESTIONS, 10 * SQUAD_QUESTIONS):
        with tempfile.TemporaryDirectory() as scratch:
            file, prepared = Path(scratch, "corpus.jsonl"), Path(scratch, "prepared")
            write_copies(passages, questions, file)
            setup = measure(
                "bidaf", "setup", "--train", file, "--vectors", "none", "--out", prepared
            )
            train = measure(
                "benchmarks.training", prepared, "laptop", "bidaf", STEPS, Path(scratch, "model.pt")
            )
        print(
            f"{questions:,} questions: setup {setup.seconds:.0f} s in {setup.peak_mb:,.0f} MB; "
            f"start-up and {STEPS} steps {train.seconds:.0f} s in {train.peak_mb:,.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
