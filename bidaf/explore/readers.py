"""The one or two readers on show, and what the page draws of each."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from bidaf import Documents, Reader, explain

MAX_PASSAGE_CHARS = 20_000  # more would make the page slow to draw
ALTERNATIVES = 5


class Readers:
    def __init__(
        self, names: list[str], load: Callable[[str, bool], Reader], ner_by_default: bool = False
    ) -> None:
        self.names, self.load, self.ner_by_default = names, load, ner_by_default
        self.lock = threading.Lock()  # one request at a time has all the cores
        self._loaded: dict[bool, list[Reader]] = {}
        self.chosen(ner_by_default)

    def chosen(self, ner: bool) -> list[Reader]:
        """spaCy's model takes seconds to load, so that waits until the filter is switched on."""
        if ner not in self._loaded:
            self._loaded[ner] = [self.load(name, ner) for name in self.names]
        return self._loaded[ner]

    def views(
        self, question: str, passage: str | None, documents: Documents | None, ner: bool
    ) -> list[dict[str, Any]]:
        if len(passage or "") > MAX_PASSAGE_CHARS:
            raise ValueError(
                f"the page shows passages of up to {MAX_PASSAGE_CHARS:,} characters; "
                "save a longer text in a file, and give that to `bidaf explore`"
            )
        with self.lock:
            return [_view(reader, question, passage, documents) for reader in self.chosen(ner)]


def _view(
    reader: Reader, question: str, passage: str | None, documents: Documents | None
) -> dict[str, Any]:
    found = (
        reader.search(question, documents, ALTERNATIVES) if passage is None and documents else []
    )
    passage = found[0].paragraph if found else passage or ""
    seen = reader.inspect(question, passage, ALTERNATIVES)
    return {
        "passage": passage,
        "answers": [asdict(answer) for answer in seen.answers],
        "found": [asdict(answer) for answer in found],
        "doubtful": reader.doubts(seen.answers[0]),
        "question_tokens": seen.question_tokens,
        "offsets": seen.offsets.tolist(),
        "start": _rounded(seen.start),
        "end": _rounded(seen.end),
        "passage_to_question": _rounded(seen.passage_to_question),
        "question_to_passage": _rounded(seen.question_to_passage),
        "ner": asdict(explain(reader, question, passage)) if reader.ner else None,
    }


def _rounded(values: np.ndarray | None) -> list[Any] | None:
    return None if values is None else values.astype(float).round(4).tolist()
