"""NER reweighting: prefer spans with the kind of entity that the question asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from bidaf.inference.expected_types import Expected, expected_types
from bidaf.inference.spans import band
from bidaf.model.answer_type import AnswerTypeHead
from preprocess.corpus import Corpus
from preprocess.entities import Entity, find_entities, load_recogniser
from preprocess.errors import InputError


@dataclass(frozen=True)
class Weights:
    """Factors on a span's p(start) · p(end). At 1 they change nothing."""

    other_entity: float = 0.8  # for starting, and for ending, inside an unwanted entity
    wanted_entity: float = 1.25
    no_entity: float = 0.9
    several_wanted: float = 0.95
    whole_entity: float = 1.0  # for being a wanted entity exactly; not in the report


def rules(
    entities: list[Entity], expected: Expected, tokens: int, width: int
) -> Iterator[np.ndarray]:
    """For each of the weights, how far it applies to each span of a (tokens, width) band.

    Keywords are certain of their labels, and then a rule applies wholly or not at all.
    """
    chances = [expected.get(entity.label, 0.0) for entity in entities]
    any_entity = min(1.0, sum(expected.values()))
    other, whole = np.zeros(tokens, np.float32), np.zeros((tokens, width), np.float32)
    for (start, end, _), chance in zip(entities, chances, strict=True):
        other[start:end] = any_entity - chance
        if end - start <= width:
            whole[start, end - start - 1] = chance
    wanted = _overlapped(entities, chances, tokens, width)

    yield other[:, None] + band(other, width, fill=0)
    yield wanted.clip(0, 1)
    yield np.float32(any_entity) * (_overlapped(entities, [1] * len(entities), tokens, width) == 0)
    yield (wanted - 1).clip(0, 1)
    yield whole


def _overlapped(
    entities: list[Entity], values: Sequence[float], tokens: int, width: int
) -> np.ndarray:
    """A sum over the entities a span touches: begun by its last token, less ended by its first."""
    totals, positions = np.cumsum([0.0, *values]), np.arange(tokens)
    begun = totals[np.searchsorted([entity.start for entity in entities], positions, side="right")]
    ended = totals[np.searchsorted([entity.end for entity in entities], positions, side="right")]
    return (band(begun, width, totals[-1]) - ended[:, None]).astype(np.float32)


def reweight(
    scores: np.ndarray, entities: list[Entity], expected: Expected, weights: Weights
) -> np.ndarray:
    """Apply the weights to a band of log scores. Their total is kept, so a threshold holds."""
    if not expected:
        return scores
    moved = scores.copy()
    for applies, weight in zip(
        rules(entities, expected, *scores.shape), astuple(weights), strict=True
    ):
        moved += applies * np.float32(np.log(weight))
    return moved + (_log_total(scores) - _log_total(moved))


def _log_total(scores: np.ndarray) -> np.floating:
    peak = scores.max()
    return peak + np.log(np.exp(scores - peak).sum())


@dataclass(frozen=True)
class NerFilter:
    pipeline: Any  # a spacy.Language
    weights: Weights = Weights()
    head: AnswerTypeHead | None = None  # without one, keywords decide

    @classmethod
    def load(
        cls,
        name: str,
        language: str = "en",
        weights: Weights | None = None,
        head: AnswerTypeHead | None = None,
    ) -> "NerFilter":
        if language != "en" and not head:
            raise InputError(
                f"--ner-filter has keyword rules for English only, and this reader's language is "
                f"{language!r}; train it on a folder from `setup.py --answer-types`"
            )
        return cls(load_recogniser(name, language), weights or Weights(), head)

    def study(
        self, corpus: Corpus, texts: Sequence[str], progress: bool = False
    ) -> tuple[list[Expected], list[list[Entity]]]:
        """What each question expects, and the entities of each passage where any is expected."""
        expected = expected_types(corpus, self.head)
        rows = dict.fromkeys(corpus.passage_of[list(map(bool, expected))].tolist())
        return expected, find_entities(self.pipeline, corpus, texts, rows, progress)
