"""Ranking passages by the words that they share with a question (BM25)."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np


class Index:
    def __init__(self, passages: Iterable[Sequence[Hashable]]) -> None:
        from bm25s import BM25

        self.term_id: dict[Hashable, int] = {}
        rows = [
            [self.term_id.setdefault(t, len(self.term_id)) for t in terms] for terms in passages
        ]
        self.bm25 = BM25()
        if self.term_id:
            self.bm25.index((rows, self.term_id), create_empty_token=False, show_progress=False)

    def best(self, terms: Iterable[Hashable], count: int) -> list[tuple[int, float]]:
        """Up to `count` passages that have any of the terms, best first, with their scores."""
        known = [self.term_id[term] for term in dict.fromkeys(terms) if term in self.term_id]
        if not known:
            return []
        scores = self.bm25.get_scores(known)
        least = np.partition(scores, -count)[-count] if len(scores) > count else 0
        rows = np.flatnonzero((scores >= least) & (scores > 0))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
        return list(zip(rows.tolist(), scores[rows].tolist(), strict=True))
