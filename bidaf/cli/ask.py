"""Ask a question of some files or folders."""

import argparse
import logging
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ujson

from bidaf.cli.figures import check_plot, write_plot
from bidaf.cli.model_flags import (
    add_model_flags,
    add_overwrite_flag,
    chosen_checkpoint,
    load_reader,
    warn_of_another_script,
)
from preprocess.records import is_blank
from preprocess.support.errors import InputError, printable, some_of, within

if TYPE_CHECKING:
    from bidaf import Documents, Found, Reader

log = logging.getLogger(__name__)

SHOWN_ENTITIES = 40
GUESSES = 3  # sentences shown when in doubt

EXAMPLE = 'bidaf ask "Who built the mill?" notes/ --top-k 3'
MAIN_FLAGS = "--checkpoint --search-model --top-k --read --explain --plot --json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("question", nargs="?", help="leave it out to type one question after another")
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="text, Markdown, reST, HTML, PDF or Word files, or folders (default: standard input)",
    )
    add("--top-k", type=int, default=1, metavar="K", help="how many distinct answers to give")
    add_search_flag(parser)
    add(
        "--read",
        action="store_true",
        help="show the paragraphs that were read, as the reader saw them",
    )
    add("--explain", action="store_true", help="turn on --ner-filter, and show what it did")
    add("--plot", type=Path, metavar="FILE", help="draw the attention, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print one JSON object for each question")
    add_overwrite_flag(parser)
    add_model_flags(parser, default="bundled")


def add_search_flag(parser: argparse.ArgumentParser) -> None:
    about = "also search by meaning, with this sentence encoder from huggingface.co or a folder"
    parser.add_argument("--search-model", metavar="NAME", help=about)


def run(arguments: argparse.Namespace) -> int:
    question, paths = arguments.question, arguments.paths
    if question and os.path.exists(question):
        question, paths = None, [question, *paths]
    if not paths and (question is None or sys.stdin.isatty()):
        raise InputError(
            'name a text file or a folder: bidaf ask "question" PATH, or bidaf ask PATH'
        )
    if arguments.top_k < 1:
        raise InputError(f"--top-k must be at least 1, not {arguments.top_k}")
    if arguments.plot:
        check_plot(arguments.plot, paths, arguments.overwrite)
    documents = _documents(paths, arguments.search_model)
    arguments.ner_filter |= arguments.explain
    checkpoint = chosen_checkpoint(arguments)
    if checkpoint == "bundled" and arguments.device in ("auto", "cpu"):
        from bidaf.storage.bundled import BUNDLED_EXPORT

        checkpoint = str(BUNDLED_EXPORT)  # the same answers, without waiting for torch
    reader = load_reader(checkpoint, arguments)
    warn_of_another_script(
        reader, (each.text for each in documents.paragraphs), " ".join(paths) or "standard input"
    )
    if question is not None:
        _answer(reader, question, documents, arguments)
        return 0

    from preprocess.support.text import decode

    status = 0
    for line in _prompt():
        try:
            if not is_blank(asked := decode(line, "standard input").strip()):
                _answer(reader, asked, documents, arguments)
        except InputError as error:
            log.error("error: %s", error)
            status = 1
    return status


def _documents(paths: list[str], search_model: str | None) -> "Documents":
    from bidaf import Documents
    from bidaf.documents.formats import MAX_FILE_BYTES
    from preprocess.support.text import decode, read_up_to

    if paths and paths != ["-"]:
        return Documents.load(paths, search_model)
    name = "standard input"
    text = decode(read_up_to(sys.stdin.buffer, name, MAX_FILE_BYTES), name)
    with within(name):
        return Documents.of_text(text, search_model)


def _prompt() -> Iterator[bytes]:
    key = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
    while True:
        if sys.stdin.isatty():
            print(f"Question ({key} to end): ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.buffer.readline()):
            return
        yield line


def _answer(
    reader: "Reader", question: str, documents: "Documents", arguments: argparse.Namespace
) -> None:
    from bidaf.api.replies import reply_of

    # Several answers may share a sentence, so there are some to spare.
    guesses = reader.search(question, documents, max(arguments.top_k, 2 * GUESSES))
    answers = guesses[: arguments.top_k]
    if arguments.plot:
        write_plot(reader.inspect(question, answers[0].paragraph).figure(), arguments.plot)
    reply = reply_of(reader, question, answers, arguments.explain)
    if arguments.read:
        read = documents.nearest(question, reader.vocabulary.language)
        reply["read"] = [{"file": each.file, "text": each.text} for each in read]
    if arguments.json:
        print(ujson.dumps(reply, escape_forward_slashes=False), flush=True)
        return

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    lines = []
    for number, each in enumerate(reply.get("read", []), 1):
        lines.append(printable(f"Read {number}, from {each['file'] or 'standard input'}:"))
        lines += [*(f"    {printable(line)}" for line in each["text"].splitlines() if line), ""]
    if reply["doubtful"] and answers[0].text:
        lines.append("The text probably has no answer, or it was missed. The best guesses are:")
    if (reply["doubtful"] or not answers[0].text) and not arguments.threshold:
        for guess in guesses[len(answers) :]:
            shown = {answer.sentence for answer in answers if answer.text}
            answers += [guess] if len(shown) < GUESSES and guess.sentence not in shown else []
    lines += [describe(answer, colour, len(documents.paragraphs) > 1) for answer in answers]
    if reply.get("clarification"):
        lines.append(reply["clarification"])
    if arguments.explain:
        lines += ["", *_reasons(reply)]
    print("\n".join(lines), flush=True)


def _reasons(why: dict[str, Any]) -> list[str]:
    from bidaf.evaluation.tables import Table

    chances = [f"{label} {chance:.0%}" for label, chance in why["expected"].items()]
    expected = ", ".join(chances if why["expected_by"] == "head" else why["expected"])
    entities = some_of([f"{text} ({label})" for text, label in why["entities"]], SHOWN_ENTITIES)
    moves = [
        [move["text"], f"{move['before']:.3f}", f"{move['after']:.3f}"] for move in why["moves"]
    ]
    return [
        printable(f"Expected, by the {why['expected_by']}: {expected or 'no kind of entity'}"),
        printable(f"Entities: {entities or 'none'}"),
        Table("", ["Span", "Before", "After"], moves).text(),
    ]


def describe(answer: "Found", colour: bool, with_place: bool = False) -> str:
    """The answer with its score, then its sentence with the answer marked."""
    if not answer.text:
        return f"No answer  (the best span's score is {answer.score:.2f})"
    start, end = answer.in_sentence
    parts = answer.sentence[:start], answer.text, answer.sentence[end:]
    before, text, after = (
        re.sub(" +", " ", printable(part.replace("\u00ad", ""))) for part in parts
    )
    left, right = ("\033[1;32m", "\033[0m") if colour else ("[", "]")
    confidence = "" if answer.confidence is None else f", confidence {answer.confidence:.2f}"
    lines = [
        f"{text}  (score {answer.score:.2f}{confidence})",
        f"{before}{left}{text}{right}{after}".strip(),
    ]
    if with_place:
        place = [
            answer.file,
            answer.line and f"line {answer.line}",
            answer.page and f"page {answer.page}",
        ]
        lines.append(printable(", ".join(str(each) for each in place if each)))
    return "\n    ".join(lines)
