"""Choosing the paragraphs to read: by their words (BM25) and, with a search model, by meaning."""

import hashlib
import re
import sys
from typing import NamedTuple

import numpy as np

from preprocess.search import Index, highest
from preprocess.stems import folded, stemmed
from preprocess.support.errors import InputError, first_line, imported
from preprocess.support.progress import progress_bar
from preprocess.tokens import WORD_BREAK, plain

PARAGRAPHS_READ = 8
MEANING_WEIGHT = 2  # beside `covered`; it put the most held-out queries' own paragraphs first
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TERM = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
# Prose seldom has these, so BM25 would take them for a question's most telling words.
# In capitals they may be a name, such as WHO.
_QUESTION_WORD = re.compile(
    r"\b([Ww]h(at|ich|o|om|ose|en|ere|y)|[Hh]ow( many| much)?|[Dd](o|oes|id)|I|[Mm]y|me|[Aa]m)\b"
)


class Match(NamedTuple):
    row: int  # the paragraph's number
    covered: float  # BM25 as a share of the most that this question could score
    meaning: float  # the cosine of the two texts' vectors, or 0 without a search model


class SearchModel:
    """A sentence encoder: texts that mean much the same get vectors that point the same way."""

    def __init__(self, name: str) -> None:
        library = imported("sentence_transformers", "a search model", "search")
        if not sys.stderr.isatty():
            imported("transformers", "a search model", "search").logging.disable_progress_bar()
        try:
            self.model = library.SentenceTransformer(name, trust_remote_code=False)
        except Exception as error:  # the hub, the weights and the tokeniser each raise their own
            raise InputError(
                f"{name}: cannot be loaded as a search model: {first_line(error)}"
            ) from None
        weights = (
            each.detach().float().cpu().numpy().tobytes() for each in self.model.parameters()
        )
        self.identity = hashlib.sha256(b"".join(weights)).hexdigest()[:16]

    def vectors(self, texts: list[str], questions: bool = False) -> np.ndarray:
        """(texts, width), each of length 1."""
        encode = self.model.encode_query if questions else self.model.encode_document
        shown = len(texts) > 200 and sys.stderr.isatty()
        return encode(
            list(map(plain, texts)),
            batch_size=8,
            normalize_embeddings=True,
            show_progress_bar=shown,
        )


class Search:
    def __init__(self, texts: list[str], model: SearchModel | None = None) -> None:
        self.texts, self.model = texts, model
        self._indexes: dict[str, Index] = {}  # by language, which the reader decides
        self._vectors: np.ndarray | None = None

    def nearest(
        self, question: str, language: str = "en", count: int = PARAGRAPHS_READ
    ) -> list[Match]:
        if language not in self._indexes:
            texts = progress_bar(self.texts, "indexing", shown=len(self.texts) > 5000)
            self._indexes[language] = Index(_terms(text, language) for text in texts)
        words, ceiling = self._indexes[language].scores(
            _terms(_QUESTION_WORD.sub("", question), language)
        )
        covered, meaning = words / (ceiling or 1), np.zeros(len(words))
        if self.model:
            self._vectors = (
                self.model.vectors(self.texts) if self._vectors is None else self._vectors
            )
            meaning = self._vectors @ self.model.vectors([question], questions=True)[0]
        rows = highest(covered + MEANING_WEIGHT * meaning, count)
        return [Match(row, float(covered[row]), float(meaning[row])) for row in rows]


def _terms(text: str, language: str) -> list[str]:
    text = re.sub("[⁰¹²³⁴-⁹]+", r" \g<0>", WORD_BREAK.sub("", text))  # 10⁶ is not 106
    return stemmed(_TERM.findall(folded(text)), language)
