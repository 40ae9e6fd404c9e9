"""A question file, answered in the background and served a page at a time, worst first."""

import math
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from bidaf import Answer, Detail, load_questions, review
from bidaf.explore.readers import Readers

PAGE_ROWS = 20
QUESTIONS_AT_ONCE = 128  # between these, the Ask tab gets its turn
SHOWN_CHARS = 600  # around each marked span of a long passage

Row = tuple[Detail, ...]  # one question, by each reader


class QuestionFile:
    def __init__(self, source: str, columns: list[str], readers: Readers) -> None:
        self.passages, self.readers = load_questions(source, columns), readers
        self.asked = {q.id: replace(p, questions=[q]) for p in self.passages for q in p.questions}
        self.done, self.error = 0, ""
        self.rows: list[Row] | None = None
        self._started = threading.Lock()

    def question(self, name: str) -> dict[str, Any] | None:
        if not (passage := self.asked.get(name)):
            return None
        [question] = passage.questions
        return {"question": question.text, "passage": passage.text, "gold": question.answers}

    def page(self, query: Mapping[str, str]) -> dict[str, Any]:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._answer_all, daemon=True).start()
        if self.error:
            raise ValueError(self.error)
        if self.rows is None:
            return {"done": self.done, "total": len(self.asked)}
        rows = [row for row in self.rows if _matches(row, query)]
        pages, wanted = max(1, math.ceil(len(rows) / PAGE_ROWS)), query.get("page", "")
        page = min(max(int(wanted), 1), pages) if wanted.isdecimal() else 1
        shown = rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]
        return {
            "total": len(self.rows),
            "matching": len(rows),
            "page": page,
            "pages": pages,
            "scores": [_mean_scores(details) for details in zip(*rows, strict=True)],
            "kinds": Counter(row[0].kind for row in self.rows).most_common(),
            "words": Counter(row[0].question_word for row in self.rows).most_common(),
            "rows": [[_shown(detail) for detail in row] for row in shown],
        }

    def _answer_all(self) -> None:
        readers, asked = self.readers.chosen(self.readers.ner_by_default), list(self.asked.values())
        answers: list[list[Answer | None]] = [[] for _ in readers]
        try:
            for first in range(0, len(asked), QUESTIONS_AT_ONCE):
                some = asked[first : first + QUESTIONS_AT_ONCE]
                for reader, so_far in zip(readers, answers, strict=True):
                    with self.readers.lock:
                        so_far += [found[0] if found else None for found in reader.read(some)]
                self.done = first + len(some)
            rows = zip(*(review(self.passages, each) for each in answers), strict=True)
            # Of equally wrong answers, the one that the reader was surest of teaches the most.
            self.rows = sorted(
                rows, key=lambda row: (row[0].f1 is None, row[0].f1 or 0, -(row[0].score or 0))
            )
        except Exception as error:  # or the page would wait for ever
            self.error = f"answering stopped: {error}"


def _matches(row: Row, query: Mapping[str, str]) -> bool:
    first = row[0]
    if query.get("kind") not in (None, "", first.kind):
        return False
    if query.get("word") not in (None, "", first.question_word):
        return False
    if query.get("disagree") and first.prediction == row[-1].prediction:
        return False
    if not (text := query.get("text", "").strip().lower()):
        return True
    return any(text in each.lower() for each in (first.id, first.question, first.passage))


def _mean_scores(details: tuple[Detail, ...]) -> list[float] | None:
    scores = [(each.exact_match or 0, each.f1) for each in details if each.f1 is not None]
    return [sum(column) / len(scores) for column in zip(*scores, strict=True)] if scores else None


def _shown(detail: Detail) -> dict[str, Any]:
    """With only the parts of the passage that lie near a marked span, each after its offset."""
    starts = sorted([start for start, _ in detail.gold_spans] + [detail.start or 0])
    parts: list[list[int]] = []
    for start in starts:
        if parts and start - SHOWN_CHARS <= parts[-1][1]:
            parts[-1][1] = start + SHOWN_CHARS
        else:
            parts.append([max(0, start - SHOWN_CHARS), start + SHOWN_CHARS])
    excerpts = [[start, detail.passage[start:end]] for start, end in parts]
    return asdict(replace(detail, passage="")) | {
        "excerpts": excerpts,
        "length": len(detail.passage),
    }
