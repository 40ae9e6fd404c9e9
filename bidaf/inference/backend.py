"""What `Reader` needs of a network, whichever library runs it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, Protocol

import numpy as np

from bidaf.config import ModelConfig
from bidaf.inference.batch import Array, Collate
from bidaf.threads import Part, Result
from preprocess.vocabulary import Lexicon


class Output(NamedTuple, Generic[Array]):
    """A network without one of the attentions leaves it out."""

    logits: Array  # (B, 2, T): of the answer's first token, and of its last
    passage_to_question: Array | None = None  # (B, T, J): each passage word's, over the question
    question_to_passage: Array | None = None  # (B, T): the whole question's, over the passage


class Backend(Protocol):
    config: ModelConfig

    @property
    def tokens_at_once(self) -> int:
        """The most passage tokens in one batch, which bounds the memory."""

    def collator(self, words: list[str], lexicon: Lexicon, vectors: np.ndarray) -> Collate:
        """Makes the batches that `predict` takes."""

    def predict(self, batch: Any, attention: bool = False) -> Output[np.ndarray]:
        """The logits and, if asked for, both attentions."""

    def map(self, work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
        """Like the built-in `map`, on as many threads as suit this backend."""
