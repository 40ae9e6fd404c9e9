"""Answer the questions in some files and score the answers."""

import argparse
import json
import logging
from pathlib import Path

from bidaf.cli.model_flags import add_model_flags, load_reader
from bidaf.evaluation.metrics import Result, evaluate
from bidaf.evaluation.predictions import read_predictions, write_predictions
from preprocess.errors import InputError, printable
from preprocess.formats import read_passages
from preprocess.records import Passage, questions_of
from preprocess.sources import DATA_SETS, data_path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    names = ", ".join([*DATA_SETS, "sample"])
    add(
        "sources",
        nargs="*",
        default=["squad"],
        metavar="SOURCE",
        help=f"files, or the dev sets of {names} (default: squad)",
    )
    add_model_flags(parser)
    add(
        "--predictions",
        type=Path,
        metavar="FILE",
        help="write the answers as {id: answer}, or as lines if FILE ends in .jsonl",
    )
    add("--score", type=Path, metavar="FILE", help="score this file of predictions, with no model")
    add("--json", action="store_true", help="print the scores as JSON")


def run(arguments: argparse.Namespace) -> None:
    if arguments.score and (arguments.checkpoint or arguments.ner_filter or arguments.predictions):
        raise InputError(
            "--score runs no model: leave out --checkpoint, --ner-filter and --predictions"
        )
    # Read every file first, so that a fault in the last does not cost the time spent on the rest.
    paths = {source: data_path(source, "dev") for source in arguments.sources}
    files = {source: read_passages(path) for source, path in paths.items()}
    if arguments.predictions:
        _check_output(arguments.predictions, paths, files)

    if arguments.score:
        saved = read_predictions(arguments.score)
        asked = {question.id for passages in files.values() for question in questions_of(passages)}
        if strays := len(saved.keys() - asked):
            log.warning("%s: %d predictions match no question's id", arguments.score, strays)
        predictions = dict.fromkeys(files, saved)
    else:
        reader = load_reader(arguments)
        predictions = {}
        for source, passages in files.items():
            answers = zip(questions_of(passages), reader.read(passages, progress=True), strict=True)
            predictions[source] = {q.id: found[0].text if found else "" for q, found in answers}

    results = {source: evaluate(files[source], predictions[source]) for source in files}
    for source, result in results.items():
        if result["missing"]:
            log.warning(
                "%s: %d questions have no prediction and score zero", source, result["missing"]
            )
        if result["unscored"]:
            log.warning(
                "%s: %d questions have no gold answer and are unscored", source, result["unscored"]
            )
    print(json.dumps(results) if arguments.json else _table(results))
    if arguments.predictions:
        merged = {name: text for each in predictions.values() for name, text in each.items()}
        write_predictions(arguments.predictions, merged)


def _check_output(output: Path, paths: dict[str, Path], files: dict[str, list[Passage]]) -> None:
    owner: dict[str, str] = {}
    for source, passages in files.items():
        if output.exists() and output.samefile(paths[source]):
            raise InputError(f"{output}: --predictions would overwrite the questions")
        for question in questions_of(passages):
            if owner.setdefault(question.id, source) != source:
                raise InputError(
                    f"{source}: the id {question.id!r} is in {owner[question.id]} too, so one "
                    "--predictions file cannot hold both; test them one at a time"
                )


def _table(results: dict[str, Result]) -> str:
    rows = [("Source", "Questions", "EM", "F1")]
    for source, result in results.items():
        rows.append((printable(source), f"{result['questions']:,}", *_scores(result, "")))
        if "worst_variant_f1" in result:
            rows.append(("  worst variant", "", *_scores(result, "worst_variant_")))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{name:<{width}}  {n:>9}  {em:>6}  {f1:>6}" for name, n, em, f1 in rows)


def _scores(result: Result, prefix: str) -> tuple[str, str]:
    exact_match, f1 = result[f"{prefix}exact_match"], result[f"{prefix}f1"]
    return ("-", "-") if f1 is None else (f"{exact_match:.2f}", f"{f1:.2f}")
