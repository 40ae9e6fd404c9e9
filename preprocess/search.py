"""Ranking passages by the words that they share with a question (BM25)."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

K1 = 1.5  # how soon more repeats of a term stop counting
B = 0.75  # how much a long passage is marked down
COMMON = 5_000  # `best` leaves out a term that more passages have: it costs most, and says least


class Index:
    def __init__(self, passages: Iterable[Sequence[Hashable]]) -> None:
        self.term_id: dict[Hashable, int] = {}
        ids = [[self.term_id.setdefault(t, len(self.term_id)) for t in terms] for terms in passages]
        self.size = len(ids)
        lengths = np.array([len(each) for each in ids], np.int64)
        terms = np.fromiter((term for each in ids for term in each), np.int64)
        rows = np.repeat(np.arange(self.size), lengths)
        # Each pair of a term and a passage once, sorted by term.
        pairs, counts = np.unique(terms * self.size + rows, return_counts=True)
        terms, self.rows = np.divmod(pairs, self.size)
        self.bounds = np.searchsorted(terms, np.arange(len(self.term_id) + 1))
        relative_length = lengths[self.rows] * self.size / lengths.sum()
        self.weights = counts / (counts + K1 * (1 - B + B * relative_length))

    def scores(self, terms: Iterable[Hashable]) -> tuple[np.ndarray, float]:
        """Each passage's score, and the ceiling that one full of all the terms would near."""
        scores, ceiling = np.zeros(self.size), 0.0
        for rows, weights, rarity in map(self._found, dict.fromkeys(terms)):
            scores[rows] += rarity * weights
            ceiling += rarity
        return scores, ceiling

    def best(self, terms: Iterable[Hashable], count: int) -> list[tuple[int, float]]:
        """Up to `count` passages that have any of the terms, best first, with their scores.

        Validation asks this for every question, so its time must not grow with the passages.
        """
        found = [each for each in map(self._found, dict.fromkeys(terms)) if len(each[0]) <= COMMON]
        if not found:
            return []
        rows, places = np.unique(np.concatenate([each[0] for each in found]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([rarity * w for _, w, rarity in found]))
        return [(int(rows[place]), float(scores[place])) for place in highest(scores, count)]

    def _found(self, term: Hashable) -> tuple[np.ndarray, np.ndarray, float]:
        """The passages that have the term, its weight in each, and its rarity."""
        at = self.term_id.get(term)
        first, last = (0, 0) if at is None else self.bounds[at : at + 2]
        rarity = float(np.log((self.size + 1) / (last - first + 0.5)))
        return self.rows[first:last], self.weights[first:last], rarity


def highest(scores: np.ndarray, count: int) -> list[int]:
    """The places of the `count` highest scores, best first. Of equals, the earlier wins."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    rows = np.flatnonzero(scores >= least)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]].tolist()
