"""Prediction files: SQuAD's one {id: answer} object, or {"qid", "answer"} lines."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from preprocess.errors import InputError, within
from preprocess.files import json_values, write_text
from preprocess.formats import field, record_id
from preprocess.records import Passage, questions_of

if TYPE_CHECKING:
    from bidaf import Answer


def predictions_of(passages: list[Passage], answers: "list[list[Answer]]") -> dict[str, str]:
    pairs = zip(questions_of(passages), answers, strict=True)
    return {question.id: found[0].text if found else "" for question, found in pairs}


def write_predictions(path: Path, predictions: dict[str, str]) -> None:
    if path.suffix == ".jsonl":
        lines = [json.dumps({"qid": name, "answer": text}) for name, text in predictions.items()]
    else:
        lines = [json.dumps(predictions, indent=0)]
    write_text(path, "\n".join(lines) + "\n")


def read_predictions(path: Path) -> dict[str, str]:
    predictions = {}
    for line, value in json_values(path, unique_keys=True):
        with within(f"{path}: line {line}"):
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise InputError('expected {id: answer} or {"qid": ..., "answer": ...}')
                if "qid" in record or "answer" in record:
                    record = {record_id(record): field(record, "answer", str)}
                for name in record:
                    if name in predictions:
                        raise InputError(f"duplicate id {name!r}")
                    predictions[name] = field(record, name, str)
    return predictions
