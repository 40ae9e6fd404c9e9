"""Compare runs or prediction files, with confidence intervals and paired tests."""

import argparse
import glob
import logging
import zipfile
from itertools import chain
from pathlib import Path

from bidaf.cli.model_flags import add_hardware_flags, add_scorer_flag, chosen_scorer
from bidaf.evaluation.predictions import predictions_of, read_predictions
from bidaf.runs import checkpoint_file
from preprocess.errors import InputError
from preprocess.formats import read_passages
from preprocess.records import Passage, questions_of
from preprocess.sources import data_path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "systems",
        nargs="+",
        metavar="SYSTEM",
        help="a run, a checkpoint or a prediction file; for several seeds, NAME=PATH,PATH or "
        "'NAME=PATTERN*'. The first is the baseline",
    )
    add("--data", default="squad", metavar="SOURCE", help="the questions: a file or a set's name")
    add("--examples", type=int, default=5, metavar="N", help="disagreements to list each way")
    add("--markdown", action="store_true", help="print Markdown instead of plain text")
    add_scorer_flag(parser)
    add_hardware_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bidaf.evaluation.comparison import Comparison
    from bidaf.evaluation.significance import FEW_PASSAGES

    if arguments.examples < 0:
        raise InputError(f"--examples must be at least 0, not {arguments.examples}")
    systems = _systems(arguments.systems)
    passages = read_passages(data_path(arguments.data, "dev"))
    asked = {question.id for question in questions_of(passages) if question.answers is not None}
    if not asked:
        raise InputError(f"{arguments.data}: no question has a gold answer to score against")
    if unscored := len(questions_of(passages)) - len(asked):
        log.warning(
            "%s: %d questions have no gold answer and are unscored", arguments.data, unscored
        )

    # Files first, so that a fault in one does not cost the time that the models take.
    found = {}
    for path in sorted(dict.fromkeys(chain(*systems.values())), key=_is_checkpoint):
        found[path] = _predictions(path, passages, arguments)
        if asked.isdisjoint(found[path]):
            raise InputError(
                f"{path}: answers none of the questions in {arguments.data}; see --data"
            )
        if missing := len(asked - found[path].keys()):
            log.warning("%s: %d questions have no prediction and score zero", path, missing)

    runs = {name: [found[path] for path in paths] for name, paths in systems.items()}
    comparison = Comparison(passages, runs, chosen_scorer(arguments, passages))
    if comparison.passages < FEW_PASSAGES:
        log.warning(
            "With under %d passages, the intervals and p-values are too small", FEW_PASSAGES
        )
    tables = comparison.tables(arguments.examples)
    print(
        *(table.markdown() if arguments.markdown else table.text() for table in tables), sep="\n\n"
    )


def _systems(given: list[str]) -> dict[str, list[Path]]:
    systems: dict[str, list[Path]] = {}
    for system in given:
        name, patterns = system, [system]
        if not Path(system).exists():
            name, _, listed = system.partition("=")
            patterns = [part.strip() for part in (listed or name).split(",") if part.strip()]
        paths: list[Path] = []
        for pattern in patterns:
            path = Path(pattern).expanduser()
            matches = [pattern] if pattern == "bundled" else [str(path)] * path.exists()
            if not (matches := matches or sorted(glob.glob(str(path)))):
                raise InputError(f"{pattern}: no such run or file")
            paths += map(checkpoint_file, matches)
        if not name or not paths:
            raise InputError(f"{system!r}: expected PATH or NAME=PATH,PATH")
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError(f"{system}: names one run twice, which would hide the seeds' spread")
        while name in systems:
            name += "'"
        systems[name] = paths
    return systems


def _is_checkpoint(path: Path) -> bool:
    return path.suffix == ".pt" or zipfile.is_zipfile(path)


def _predictions(
    path: Path, passages: list[Passage], arguments: argparse.Namespace
) -> dict[str, str]:
    if not _is_checkpoint(path):
        return read_predictions(path)
    from bidaf import Reader
    from bidaf.hardware import tune_process

    tune_process()
    reader = Reader.load(path, device=arguments.device, batch_size=arguments.batch_size)
    log.info("Answering with %s", path)
    return predictions_of(passages, reader.read(passages, progress=True))
