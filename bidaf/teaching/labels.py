"""Having a stronger reader label questions. Its labels are kept, so none is worked out twice."""

import hashlib
import logging
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bidaf.inference.predictor import Predictor
from preprocess.corpus import Corpus
from preprocess.folder import UNANSWERABLE, UNUSABLE
from preprocess.records import Passage, texts_of
from preprocess.scripts import main_script
from preprocess.sources.names import DATA_DIR
from preprocess.support.errors import InputError
from preprocess.support.progress import progress_bar
from preprocess.teacher import KEPT, TeacherLogits
from preprocess.tokens import token_span

log = logging.getLogger(__name__)

LABELS_FILE = DATA_DIR / "labels.sqlite"  # it holds digests and numbers, and none of the text
QUESTIONS_AT_ONCE = 100  # what a stop can lose
_LABEL = np.dtype([("tokens", "<i4", (2, KEPT)), ("logits", "<f2", (2, KEPT)), ("span", "<i4", 2)])


class ReaderAsTeacher:
    """It reads the student's tokens, so its logits line up with the student's."""

    def __init__(self, reader: Predictor, name: str, store: Path = LABELS_FILE) -> None:
        self.reader, self.name, self.store = reader, name, store
        # Known by its weights, since a name may hold others by the next run.
        choices = reader.threshold, reader.min_presence, reader.hedge, reader.max_answer_tokens
        self.identity = f"{reader.identity} {choices}"

    def label(self, passages: list[Passage], language: str) -> tuple[TeacherLogits, np.ndarray]:
        self._check_language(passages, language)
        asked = [replace(p, questions=[question]) for p in passages for question in p.questions]
        self.store.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.store, timeout=60)) as kept:
                labels = self._labels(asked, language, kept)
        except sqlite3.Error as error:
            raise InputError(f"{self.store}: cannot keep the labels here ({error})") from None
        return TeacherLogits(labels["tokens"], labels["logits"]), labels["span"]

    def _check_language(self, passages: list[Passage], language: str) -> None:
        script, own = main_script(texts_of(passages)), self.reader.vocabulary.language
        if script and script not in (known := self.reader.scripts):
            cause = f"{' and '.join(sorted(known))} script, but the text is {script}"
        # A published reader does not say what its language is.
        elif not self.reader.model.pieces and own.split("/")[0] != language.split("/")[0]:
            cause = f"the language {own!r}, but --language is {language!r}"
        else:
            return
        raise InputError(f"{self.name}: this teacher reads {cause}; name another teacher")

    def _labels(self, asked: list[Passage], language: str, kept: sqlite3.Connection) -> np.ndarray:
        kept.execute("CREATE TABLE IF NOT EXISTS labels (key BLOB PRIMARY KEY, label BLOB)")

        def find(key: bytes) -> Any:  # its row, or None
            return kept.execute("SELECT label FROM labels WHERE key = ?", [key]).fetchone()

        keys = [self._key(each, language) for each in asked]
        distinct = dict(zip(keys, asked, strict=True))
        missing = [key for key in distinct if not find(key)]
        log.info("The teacher has %d of %d questions left to label", len(missing), len(distinct))
        firsts = range(0, len(missing), QUESTIONS_AT_ONCE)
        for first in progress_bar(firsts, "hundreds labelled", lines=True):
            some = missing[first : first + QUESTIONS_AT_ONCE]
            labels = self._read([distinct[key] for key in some], language)
            new = [(key, label.tobytes()) for key, label in zip(some, labels, strict=True)]
            with kept:
                kept.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?)", new)
        return np.frombuffer(bytearray().join(find(key)[0] for key in keys), _LABEL)

    def _key(self, asked: Passage, language: str) -> bytes:
        about = repr((self.identity, language, asked.text, asked.questions[0].text))
        return hashlib.sha256(about.encode()).digest()[:16]

    def _read(self, asked: list[Passage], language: str) -> np.ndarray:
        corpus = Corpus.of(asked, language)
        lexicon = self.reader.vocabulary.lexicon(corpus.words)
        found, labels = TeacherLogits.empty(len(asked)), np.zeros(len(asked), _LABEL)
        labels["span"] = UNUSABLE  # an empty question is never read
        for reading in self.reader.readings(corpus, lexicon, texts_of(asked)):
            found.record(reading.question, reading.output.logits)
            [answer] = self.reader.withhold(reading.answers())
            span = token_span(reading.offsets, answer.start, answer.end)
            labels["span"][reading.question] = span if answer.text else UNANSWERABLE
        labels["tokens"], labels["logits"] = found.tokens, found.logits
        return labels
