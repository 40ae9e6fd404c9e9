"""Tokenise question files and look up word vectors, into a folder that training reads."""

import argparse
import logging
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bidaf.evaluation.answer_score import SCORERS, mean, scorer_name
from preprocess.errors import InputError, printable
from preprocess.sources import (
    DATA_SETS,
    DEFAULT_NER_MODEL,
    DEFAULT_VECTORS,
    PREPARED_DIR,
    data_path,
)

if TYPE_CHECKING:
    from bidaf.training.teaching import ReaderAsTeacher

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    names = ", ".join([*DATA_SETS, "sample"])
    add(
        "--train",
        nargs="+",
        default=["squad"],
        metavar="SOURCE",
        help=f"files or names: {names} (default: squad)",
    )
    add(
        "--dev",
        metavar="SOURCE",
        help="validation data (default: hold out 4%% of the training articles)",
    )
    add(
        "--vectors",
        metavar="SOURCE",
        help="a GloVe name, a file of vectors, a spaCy pipeline, or none to learn them "
        f"(default: {DEFAULT_VECTORS} for English, or else none)",
    )
    add("--language", default="en", metavar="CODE", help="spaCy's code for the text, such as zh")
    add("--out", type=Path, default=PREPARED_DIR, metavar="DIR", help="the folder to write")
    add(
        "--alphabet",
        choices=["a-z", "data"],
        help="the char-CNN's characters; data takes case, digits and signs from the training text "
        "(default: a-z for English, or else data)",
    )
    add("--max-chars", type=int, default=24, metavar="N", help="characters kept of each word")
    add(
        "--answer-types",
        action="store_true",
        help="label each answer with its entity type, for --ner-filter to learn from",
    )
    add("--ner-model", default=DEFAULT_NER_MODEL, metavar="NAME", help="spaCy model for the types")
    add("--teacher", metavar="CHECKPOINT", help="a stronger reader, for train.py to learn from too")
    add("--device", default="auto", help="where the teacher runs")


def run(arguments: argparse.Namespace) -> None:
    from preprocess.folder import UNANSWERABLE, check_writable
    from preprocess.prepare import prepare
    from preprocess.tokens import spacy_tokenizer

    if not 1 <= arguments.max_chars <= 100:
        raise InputError(f"--max-chars must be from 1 to 100, not {arguments.max_chars}")
    check_writable(arguments.out)
    if not arguments.answer_types and not arguments.teacher:  # those may need torch
        _import_spacy_without_torch()
    language = arguments.language.strip().lower()
    spacy_tokenizer(language)  # refuses an unknown language before anything is downloaded
    english = language == "en"
    teacher = _teacher(arguments) if arguments.teacher else None
    data, alignment = prepare(
        [data_path(source, "train") for source in arguments.train],
        data_path(arguments.dev, "dev") if arguments.dev else None,
        arguments.vectors or (DEFAULT_VECTORS if english else "none"),
        arguments.out,
        arguments.alphabet or ("a-z" if english else "data"),
        arguments.max_chars,
        language,
        arguments.ner_model if arguments.answer_types else None,
        teacher,
    )
    if teacher:
        teacher.finish()
    scorer = scorer_name(data.dev_passages)
    if english and scorer != "squad":
        log.warning("This text looks Chinese but was tokenised as English; add --language zh")

    report = {
        name: f"{len(corpus.questions):,} questions on {len(corpus.passages):,} passages"
        for name, corpus in [("Training", data.train), ("Validation", data.dev)]
    }
    if unanswerable := (data.spans[:, 0] == UNANSWERABLE).sum():
        report["Unanswerable"] = f"{unanswerable:,} of the training questions"
    report["Offsets repaired"] = f"{alignment.repaired:,}"
    reasons = "".join(f"; {reason}: {count:,}" for reason, count in alignment.unusable.items())
    report["Cannot be trained on"] = f"{alignment.unusable.total():,}{reasons}"
    if alignment.taught:
        report["Model-labelled"] = (
            f"{alignment.taught:,} questions without gold take the teacher's answer"
        )
    if alignment.answers:
        gold = mean(SCORERS[scorer](*pair) for pair in alignment.answers)
        report["Aligned gold spans"] = f"EM {gold.exact_match:.2f}, F1 {gold.f1:.2f}"
    if data.answer_types:
        types = Counter(filter(None, data.answer_types))
        commonest = "".join(f"; {name}: {count:,}" for name, count in types.most_common(4))
        report["Entity answers"] = printable(f"{types.total():,}{commonest}")
    report["Vector coverage"] = "no vectors; word embeddings will be learned"
    if data.vocabulary.vectors.width:
        counts, known = data.train.counts()[1:], data.train_lexicon.vector_ids[1:] > 0
        report["Vector coverage"] = (
            f"{counts[known].sum() / counts.sum():.1%} of tokens, "
            f"{known.mean():.1%} of {len(known):,} distinct words"
        )
    report["Written to"] = printable(str(arguments.out))
    for name, value in report.items():
        print(f"{name:<22}{value}")


def _teacher(arguments: argparse.Namespace) -> "ReaderAsTeacher":
    from bidaf import Reader
    from bidaf.hardware import tune_process
    from bidaf.training.teaching import ReaderAsTeacher

    tune_process()
    return ReaderAsTeacher(Reader.load(arguments.teacher, device=arguments.device), arguments.out)


def _import_spacy_without_torch() -> None:
    """spaCy loads torch if it can, which would be a third of this command's time."""
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        import_module("spacy")
        del sys.modules["torch"]
