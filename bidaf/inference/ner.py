"""NER reweighting: prefer spans with the kind of entity that the question asks for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from bidaf.inference.spans import band
from preprocess.corpus import Corpus
from preprocess.entities import Entity, find_entities

Expected = dict[str, float]  # entity labels, each with its chance of being wanted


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
    touched = _overlapped(entities, [1] * len(entities), tokens, width)

    yield other[:, None] + band(other, width, fill=0)
    yield wanted.clip(0, 1)
    yield np.where(touched == 0, any_entity, 0).astype(np.float32)
    yield (wanted - 1).clip(0, 1)
    yield whole


def _overlapped(
    entities: list[Entity], values: Sequence[float], tokens: int, width: int
) -> np.ndarray:
    """For each span, the sum of `values` over the entities that it touches."""
    # Count every entity that has begun by the span's last token. Then take away those that
    # were already over at its first.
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
    expect: Callable[[Corpus], list[Expected]]  # the answer types of each question
    expected_by: str  # "keywords" or "head"
    weights: Weights = Weights()

    def study(
        self, corpus: Corpus, texts: Sequence[str], progress: bool = False
    ) -> tuple[list[Expected], list[list[Entity]]]:
        """What each question expects, and the entities of each passage where any is expected."""
        expected = self.expect(corpus)
        every_passage = len(texts) == 1  # an explanation shows the entities in any case
        wanted = [bool(labels) or every_passage for labels in expected]
        rows = dict.fromkeys(corpus.passage_of[wanted].tolist())
        return expected, find_entities(self.pipeline, corpus, texts, rows, progress)
