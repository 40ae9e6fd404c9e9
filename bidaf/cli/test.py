"""Answer the questions in some files and score the answers."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from bidaf.cli.model_flags import (
    add_model_flags,
    add_scorer_flag,
    chosen_checkpoint,
    chosen_scorer,
    load_reader,
)
from bidaf.evaluation.answer_score import Scorer
from bidaf.evaluation.file_score import Result, evaluate, question_scores
from bidaf.evaluation.predictions import predictions_of, read_predictions, write_predictions
from bidaf.evaluation.report import result_tables
from bidaf.runs import checkpoint_file
from preprocess.errors import InputError, within
from preprocess.formats import read_passages
from preprocess.records import Passage, questions_of
from preprocess.sources import DATA_SETS, data_path

if TYPE_CHECKING:
    from bidaf import Answer, Reader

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
    add_scorer_flag(parser)
    add("--coverage", action="store_true", help="show the scores as weak answers are withheld")
    add(
        "--paraphrases",
        metavar="SOURCE",
        help="the one SOURCE's questions in other words and the same order; reports consistency",
    )
    add("--json", action="store_true", help="print the scores as JSON")


def run(arguments: argparse.Namespace) -> None:
    from bidaf.evaluation.paraphrases import check_pairs

    _check_flags(arguments)
    # Read every file first, so that a fault in the last does not cost the time spent on the rest.
    pair = [arguments.sources[0], arguments.paraphrases] if arguments.paraphrases else []
    paths = {source: data_path(source, "dev") for source in [*arguments.sources, *pair]}
    files = {source: read_passages(path) for source, path in paths.items()}
    scorers = {source: chosen_scorer(arguments, passages) for source, passages in files.items()}
    if pair:
        with within(" and ".join(pair)):
            check_pairs(*(files[source] for source in pair))
    if arguments.predictions:
        _check_output(arguments.predictions, paths, files)

    extras: dict[str, Result] = {source: {} for source in files}
    if arguments.score:
        saved = read_predictions(arguments.score)
        asked = {question.id for passages in files.values() for question in questions_of(passages)}
        if strays := len(saved.keys() - asked):
            log.warning("%s: %d predictions match no question's id", arguments.score, strays)
        predictions = dict.fromkeys(files, saved)
    else:
        checkpoint = chosen_checkpoint(arguments)
        reader, predictions = load_reader(checkpoint, arguments), {}
        for source, passages in files.items():
            answers = reader.read(passages, progress=True, withhold=False)
            predictions[source] = predictions_of(passages, list(map(reader.withhold, answers)))
            if arguments.coverage:
                extras[source]["coverage"] = _coverage(passages, answers, scorers[source])
        if pair:
            texts, found = [files[s] for s in pair], [predictions[s] for s in pair]
            projector = (
                arguments.save_dir / "projector" / checkpoint_file(checkpoint).resolve().parent.name
            )
            measures = _paraphrase_measures(reader, texts, found, scorers[pair[0]], projector)
            extras[pair[0]]["paraphrases"] = measures

    results = {s: evaluate(files[s], predictions[s], scorers[s]) | extras[s] for s in files}
    for source, result in results.items():
        if result["missing"]:
            log.warning(
                "%s: %d questions have no prediction and score zero", source, result["missing"]
            )
        if result["unscored"]:
            log.warning(
                "%s: %d questions have no gold answer and are unscored", source, result["unscored"]
            )
    if arguments.json:
        print(json.dumps(results))
    else:
        print(*(table.text() for table in result_tables(results)), sep="\n\n")
    if arguments.predictions:
        merged = {name: text for each in predictions.values() for name, text in each.items()}
        write_predictions(arguments.predictions, merged)


def _coverage(
    passages: list[Passage], answers: "list[list[Answer]]", scorer: Scorer
) -> list[Result]:
    from bidaf.evaluation.withholding import coverage_curve

    scores = question_scores(passages, predictions_of(passages, answers), scorer)
    pairs = zip(questions_of(passages), answers, strict=True)
    confidences = [found[0].score if found else 0.0 for q, found in pairs if q.id in scores]
    return coverage_curve(confidences, list(scores.values())) if scores else []


def _paraphrase_measures(
    reader: "Reader",
    pair: list[list[Passage]],
    predictions: list[dict[str, str]],
    scorer: Scorer,
    projector: Path,
) -> Result:
    from bidaf.evaluation.paraphrases import consistency
    from bidaf.evaluation.question_space import study_pairs

    first, second = (list(each.values()) for each in predictions)
    return consistency(first, second, scorer) | study_pairs(reader, pair[0], pair[1], projector)


def _check_flags(arguments: argparse.Namespace) -> None:
    for name in ("checkpoint", "ner_filter", "threshold", "predictions", "coverage", "paraphrases"):
        if arguments.score and getattr(arguments, name):
            raise InputError(f"--score runs no model: leave out --{name.replace('_', '-')}")
    if arguments.paraphrases and len(arguments.sources) > 1:
        raise InputError("--paraphrases pairs its questions with those of one SOURCE, not several")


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
