"""Question files to passages. The layout is told from each record's own keys."""

import logging
import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from preprocess.errors import InputError, within
from preprocess.files import json_values
from preprocess.records import (
    MAX_QUESTION_CHARS,
    Mark,
    Passage,
    Question,
    check_passage,
    is_blank,
    questions_of,
    trimmed,
)

log = logging.getLogger(__name__)

_KINDS = {str: "text", list: "a list", bool: "true or false"}


def read_passages(path: Path) -> list[Passage]:
    """Read SQuAD, MRQA, Hugging Face or BioASQ records, keeping the questions in file order."""
    reader = _FileReader()
    for line, value in json_values(path):
        with within(f"{path}: line {line}"):
            if isinstance(value, list):
                for number, record in enumerate(value, 1):
                    with within(f"record {number}"):
                        reader.read(record)
            else:
                reader.read(value)

    if reader.other_types:
        counts = ", ".join(f"{count} {kind}" for kind, count in reader.other_types.items())
        log.warning("%s: left out BioASQ questions that are not factoid: %s", path, counts)
    if not reader.passages:
        raise InputError(f"{path}: holds no questions to answer")
    _settle_empty_answers(path, reader.passages, reader.empty_answers)
    _report(
        path, reader.too_long, f"a question over the limit of {MAX_QUESTION_CHARS:,} characters"
    )
    _report(path, _blanks(reader.passages, set(reader.too_long)), "an empty question or passage")
    return reader.passages


def field(record: Any, key: str, kind: type, required: bool = True) -> Any:
    if not isinstance(record, dict):
        raise InputError(f"expected an object with the field {key!r}")
    value = record.get(key)
    if value is None:
        if required:
            raise InputError(f"missing field {key!r}")
        return None
    if kind is str and type(value) in (int, float):  # labelling tools write ids and years bare
        return str(value)
    if not isinstance(value, kind):
        raise InputError(f"field {key!r} should be {_KINDS[kind]}")
    return value


def record_id(record: Any) -> str:
    name = field(record, "qid", str, required=False) or field(record, "id", str)
    bare = isinstance(record.get("qid", record.get("id")), float)  # a spreadsheet's 12.0 is 12
    return name.removesuffix(".0") if bare else name


class _FileReader:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self.ids: set[str] = set()
        self.other_types: Counter[str] = Counter()
        self.empty_answers: set[str] = set()
        self.too_long: list[str] = []

    def read(self, record: Any) -> None:
        if not isinstance(record, dict):
            raise InputError("expected a JSON object")
        if "qas" in record:
            self.paragraph(record, field(record, "title", str, required=False))
        elif "question" in record:
            self.flat(record)
        elif "paragraphs" in record:
            self.article(record)
        elif "data" in record:
            for number, article in enumerate(field(record, "data", list), 1):
                with within(f"article {number}"):
                    flat = isinstance(article, dict) and "question" in article
                    self.flat(article) if flat else self.article(article)
        elif "questions" in record:
            for number, question in enumerate(field(record, "questions", list), 1):
                with within(f"question {number}"):
                    self.bioasq(question)
        elif "header" not in record:
            raise InputError("missing field: expected 'data', 'qas', 'question' or 'questions'")

    def article(self, record: Any) -> None:
        for number, paragraph in enumerate(field(record, "paragraphs", list), 1):
            with within(f"paragraph {number}"):
                self.paragraph(paragraph, field(record, "title", str, required=False))

    def paragraph(self, record: Any, title: str | None) -> None:
        context = field(record, "context", str)
        for number, entry in enumerate(field(record, "qas", list), 1):
            with within(f"question {number}"):
                self.add(context, title, _question(entry, context))

    def flat(self, record: dict[str, Any]) -> None:
        context = field(record, "context", str)
        question = _question(record, context)
        unflagged = record.get("is_impossible") is None
        if question.answers is None and record.get("answers") is not None and unflagged:
            self.empty_answers.add(question.id)
        self.add(context, field(record, "title", str, required=False), question)

    def bioasq(self, record: Any) -> None:
        kind = field(record, "type", str).strip().lower()
        if kind != "factoid":
            self.other_types[kind] += 1
            return
        snippets = []
        for number, snippet in enumerate(field(record, "snippets", list), 1):
            with within(f"snippet {number}"):
                snippets.append(field(snippet, "text", str))
        synonyms = [
            text for entry in _listed(record.get("exact_answer")) for text in _listed(entry)
        ]
        marks = _marks(synonyms)
        answers = tuple(mark.text for mark in marks) or None
        # A file without ids is numbered from 1.
        position = len(self.ids) + self.other_types.total() + 1
        name = field(record, "id", str, required=False) or str(position)
        self.add(
            " ".join(snippets), None, Question(name, field(record, "body", str), answers, marks)
        )

    def add(self, context: str, title: str | None, question: Question) -> None:
        if question.id in self.ids:
            raise InputError(f"duplicate id {question.id!r}")
        self.ids.add(question.id)
        text = trimmed(question.text)
        if len(text) > MAX_QUESTION_CHARS:  # it then fares as an empty question does
            self.too_long.append(question.id)
            text = ""
        if not self.passages or self.passages[-1].text != context:
            check_passage(context)
            self.passages.append(Passage(context, title=title or ""))
        self.passages[-1].questions.append(replace(question, text=text))


def _question(record: Any, context: str) -> Question:
    name, text = record_id(record), field(record, "question", str)
    if field(record, "is_impossible", bool, required=False):
        return Question(name, text, answers=())
    if "answers" not in record and "answer" in record:
        raise InputError("found the field 'answer'; gold answers belong in 'answers'")
    marks = _marks(record.get("answers"))
    answers = tuple(mark.text for mark in marks) or None
    detected = field(record, "detected_answers", list, required=False) or []
    return Question(name, text, answers, (*(_detected(d, context) for d in detected), *marks))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _marks(answers: Any) -> tuple[Mark, ...]:
    """Answers come as strings (MRQA), objects (SQuAD) or one object of columns (Hugging Face)."""
    marks = []
    for answer in _listed(answers):
        if not isinstance(answer, dict):
            answer = {"text": answer}
        if "text" not in answer:
            raise InputError("an answer is missing the field 'text'")
        texts, starts = _listed(answer["text"]), _listed(answer.get("answer_start"))
        for text, start in zip_longest(texts, starts[: len(texts)]):
            marks.append(Mark(field({"text": text}, "text", str), _offset(start)))
    return tuple(mark for mark in marks if not is_blank(mark.text))


def _offset(value: Any) -> int | None:
    if type(value) is int and value >= 0:
        return value
    if value is None or str(value) in ("", "nan"):  # pandas writes a gap as NaN
        return None
    if not re.fullmatch(r"-?\d{1,18}(\.0*)?", str(value).strip()):
        raise InputError(f"an answer's offset should be a whole number, not {value!r:.40}")
    offset = int(float(value))
    return offset if offset >= 0 else None


def _detected(record: Any, context: str) -> Mark:
    """MRQA's span is inclusive, and may differ from its text in case, articles or punctuation."""
    text = field(record, "text", str)
    spans = field(record, "char_spans", list, required=False)
    if not spans:
        return Mark(text)
    if not isinstance(spans[0], list) or len(spans[0]) != 2:
        raise InputError("field 'char_spans' should hold [first, last] pairs")
    first, last = map(_offset, spans[0])
    found = "" if first is None or last is None else context[first : last + 1]
    if found == text:
        return Mark(text, first)
    found_core, text_core = (re.sub(r"\b(a|an|the)\b|\W", "", s.lower()) for s in (found, text))
    return Mark(found if found_core and found_core == text_core else text, first)


def _settle_empty_answers(path: Path, passages: list[Passage], empty: set[str]) -> None:
    """Flat records have no `is_impossible`: among labelled questions, empty means unanswerable."""
    if not empty or not any(question.answers for question in questions_of(passages)):
        return
    log.warning(
        "%s: %d questions have empty 'answers', read as unanswerable as in SQuAD 2.0 "
        "(to leave a question unscored, make its 'answers' null)",
        path,
        len(empty),
    )
    for passage in passages:
        passage.questions = [
            replace(question, answers=()) if question.id in empty else question
            for question in passage.questions
        ]


def _blanks(passages: list[Passage], emptied: set[str]) -> list[str]:
    return [
        question.id
        for passage in passages
        for question in passage.questions
        if question.id not in emptied and (is_blank(passage.text) or is_blank(question.text))
    ]


def _report(path: Path, ids: list[str], fault: str) -> None:
    if ids:
        shown = ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")
        log.warning("%s: %d with %s, which cannot be answered: %s", path, len(ids), fault, shown)
