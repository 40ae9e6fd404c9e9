"""Ask a question about a text."""

import argparse
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from bidaf.cli.model_flags import add_model_flags, chosen_checkpoint, load_reader
from bidaf.evaluation.tables import Table
from preprocess.errors import InputError, printable, within
from preprocess.files import decode, open_bytes
from preprocess.records import MAX_PASSAGE_CHARS, check_passage, is_blank

if TYPE_CHECKING:
    from bidaf import Answer, Reader
    from bidaf.answer_types.explanation import Explanation

MAX_BYTES = 4 * MAX_PASSAGE_CHARS  # UTF-8 takes up to four bytes a character
SHOWN_ENTITIES = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("question", nargs="?", help="leave it out to type one question after another")
    add("file", nargs="?", metavar="FILE", help="UTF-8 text (default: standard input)")
    add("--top-k", type=int, default=1, metavar="K", help="how many distinct answers to give")
    add("--explain", action="store_true", help="turn on --ner-filter, and show what it did")
    add("--json", action="store_true", help="print one JSON object for each question")
    add_model_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    question, file = arguments.question, arguments.file
    if file is None and question is not None and os.path.isfile(question):
        question, file = None, question
    if file is None and (question is None or sys.stdin.isatty()):
        raise InputError('name a text file: bidaf ask "question" FILE, or bidaf ask FILE')
    if arguments.top_k < 1:
        raise InputError(f"--top-k must be at least 1, not {arguments.top_k}")
    passage = _read_passage(file)
    arguments.ner_filter |= arguments.explain
    reader = load_reader(chosen_checkpoint(arguments), arguments)

    for asked in _prompt() if question is None else [question]:
        print(_reply(reader, asked, passage, arguments), flush=True)


def _reply(reader: "Reader", question: str, passage: str, arguments: argparse.Namespace) -> str:
    from bidaf import explain

    why = explain(reader, question, passage, arguments.top_k) if reader.ner else None
    answers = why.answers if why else reader.top_answers(question, passage, arguments.top_k)
    if arguments.json:
        best, *others = map(asdict, answers)
        reply = {"question": question, **best, "alternatives": others}
        if why:
            shown = ["expected", "expected_by", "entities", "moves"] * arguments.explain
            fields = asdict(why)
            reply |= {name: fields[name] for name in ["clarification", *shown]}
        return json.dumps(reply)

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    lines = [describe(answer, passage, colour, reader.vocabulary.language) for answer in answers]
    if why and why.clarification:
        lines.append(why.clarification)
    if why and arguments.explain:
        lines += ["", *_reasons(why)]
    return "\n".join(lines)


def _reasons(why: "Explanation") -> list[str]:
    chances = [f"{label} {chance:.0%}" for label, chance in why.expected.items()]
    expected = ", ".join(chances if why.expected_by == "head" else why.expected)
    entities = [f"{text} ({label})" for text, label in why.entities[:SHOWN_ENTITIES]]
    if len(why.entities) > SHOWN_ENTITIES:
        entities.append(f"and {len(why.entities) - SHOWN_ENTITIES:,} more")
    moves = [[move.text, f"{move.before:.3f}", f"{move.after:.3f}"] for move in why.moves]
    return [
        printable(f"Expected, by the {why.expected_by}: {expected or 'no kind of entity'}"),
        printable(f"Entities: {', '.join(entities) or 'none'}"),
        Table("", ["Span", "Before", "After"], moves).text(),
    ]


def _read_passage(file: str | None) -> str:
    if file is None or file == "-":
        file = "standard input"
        passage = decode(sys.stdin.buffer, file, MAX_BYTES)
    else:
        with open_bytes(Path(file)) as opened:
            passage = decode(opened, file, MAX_BYTES)
    with within(file):
        check_passage(passage)
        if is_blank(passage):
            raise InputError("the passage is empty")
    return passage


def _prompt() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("Question (Ctrl-D to end): ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.buffer.readline()):
            return
        question = decode(io.BytesIO(line), "standard input", MAX_BYTES).strip()
        if not is_blank(question):
            yield question


def describe(answer: "Answer", passage: str, colour: bool, language: str = "en") -> str:
    """The answer with its score, then its sentence with the answer marked."""
    if not answer.text:
        return f"No answer  (the best span's score is {answer.score:.2f}, under the threshold)"
    from preprocess.sentences import sentence_around

    first, last = sentence_around(passage, answer.start, answer.end, language)
    before, after = passage[first : answer.start], passage[answer.end : last]
    left, right = ("\033[1;32m", "\033[0m") if colour else ("[", "]")
    before, text, after = (re.sub(" +", " ", printable(s)) for s in (before, answer.text, after))
    sentence = f"{before}{left}{text}{right}{after}".strip()
    return f"{text}  (score {answer.score:.2f})\n    {sentence}"
