"""Word and character ids, worked out once for each distinct word."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preprocess.sources.vectors import Vectors
from preprocess.stems import crude_stems, match_stems

PADDING, UNKNOWN = 0, 1
MAX_WORDS = 30_000
MAX_ALPHABET = 5_000  # enough for Chinese
SHAPES = ("capital", "digit", "punctuation")

_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Lexicon:
    """What the model knows of each distinct word of a corpus. A token is a row number here."""

    word_ids: np.ndarray  # (words,) PADDING, UNKNOWN, then by frequency in the training data
    vector_ids: np.ndarray  # (words,) rows of the pretrained table
    char_ids: np.ndarray  # (words, max_chars) 0 outside the alphabet and past the word's end
    lengths: np.ndarray  # (words,) in characters, at most max_chars
    forms: np.ndarray  # (words, 3) equal where spelling, lower case and stem are equal
    shapes: np.ndarray  # (words, 3) the flags in SHAPES

    @property
    def stems(self) -> np.ndarray:
        _spellings, _lower_cases, stems = self.forms.T
        return stems


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # training words in lower case, commonest first; words[0] has id 2
    vectors: Vectors  # all of them, so that a word unseen in training keeps its vector
    alphabet: str = string.ascii_lowercase
    max_chars: int = 24
    language: str = "en"  # spaCy's code, which decides the tokens
    snowball: bool = False  # older files do not say, and their readers learned with crude stems

    @classmethod
    def fit(
        cls,
        counts: Mapping[str, int],
        vectors: Vectors,
        alphabet: str,
        max_chars: int,
        language: str,
    ) -> "Vocabulary":
        """`alphabet` is "a-z", or "data" for the commonest characters, case and digits too."""
        words: Counter[str] = Counter()
        chars: Counter[str] = Counter()
        for word, count in counts.items():
            words[word.lower()] += count
            for char in word:
                chars[char] += count
        common = [word for word, count in words.most_common(MAX_WORDS) if count > 1]
        seen = "".join(sorted(char for char, _ in chars.most_common(MAX_ALPHABET)))
        letters = seen if alphabet == "data" else cls.alphabet
        return cls(common, vectors, letters, max_chars, language, snowball=True)

    @cached_property
    def word_id(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words, UNKNOWN + 1)}

    @cached_property
    def _vector_id(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vectors.words, 1)}

    @cached_property
    def _char_id(self) -> dict[str, int]:
        ids = {char: index for index, char in enumerate(self.alphabet, 1)}
        return {char.upper(): index for char, index in ids.items()} | ids

    def lexicon(self, words: list[str]) -> Lexicon:
        """Describe distinct words. The first is "", which pads."""
        lower = [word.lower() for word in words]
        stems = self.stems(lower)
        word_ids = np.array([self.word_id.get(word, UNKNOWN) for word in lower], np.int32)
        word_ids[0] = PADDING

        lengths = np.array([min(len(word), self.max_chars) for word in words], np.uint8)
        char_ids = np.zeros((len(words), self.max_chars), np.int16)
        char_ids[np.arange(self.max_chars) < lengths[:, None]] = [
            self._char_id.get(char, 0) for word in words for char in word[: self.max_chars]
        ]
        return Lexicon(
            word_ids=word_ids,
            vector_ids=np.array([self._vector_id.get(word, 0) for word in lower], np.int32),
            char_ids=char_ids,
            lengths=lengths,
            forms=np.array([_numbered(form) for form in (words, lower, stems)], np.int32).T,
            shapes=np.array([_shape(word) for word in words]),
        )

    def stems(self, words: list[str]) -> list[str]:
        return match_stems(words, self.language) if self.snowball else crude_stems(words)


def rarity(word_ids: np.ndarray) -> np.ndarray:
    """From 0 to 1. Ids count up from the commonest word, so by Zipf's law their log is an IDF."""
    return np.log(np.where(word_ids <= UNKNOWN, MAX_WORDS, word_ids)) / np.log(MAX_WORDS)


def _numbered(forms: Iterable[str]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(form, len(numbers)) for form in forms]


def _shape(word: str) -> tuple[bool, bool, bool]:
    return word[:1].isupper(), bool(_DIGIT.search(word)), not any(map(str.isalnum, word))
