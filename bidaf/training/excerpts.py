"""Excerpts: a passage cut down to the answer's sentence and its closest rivals.

Most sentences share nothing with the question and teach the reader little, yet cost as much.
"""

import numpy as np

from bidaf.model.output import ABSENT
from preprocess.folder import Prepared
from preprocess.tokens import sentence_ends
from preprocess.vocabulary import rarity


class Excerpts:
    def __init__(self, data: Prepared, size: int) -> None:
        self.size = size
        self.ends_sentence = sentence_ends(data.train.words)
        self.stems = data.train_lexicon.forms[:, 2]
        self.rarity = rarity(data.train_lexicon.word_ids)

    def cut(
        self,
        question: np.ndarray,
        passage: np.ndarray,
        target: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The excerpt, in the passage's order, and the target moved to match."""
        ends = self.ends_sentence[passage]
        sentence = np.cumsum(ends) - ends
        matched = (self.stems[passage][:, None] == self.stems[question]).any(axis=1)
        overlap = np.bincount(sentence, matched * self.rarity[passage])
        # With noise, so that each epoch brings other rivals.
        priority = (overlap + random.gumbel(0, 0.5, len(overlap)))[sentence]

        size, present = self.size, target[target != ABSENT]
        if len(present):
            first, last = present[0], present[-1]
            own = np.flatnonzero((sentence >= sentence[first]) & (sentence <= sentence[last]))
            priority[own] = 1e6 - np.abs(own - (first + last) / 2)
            size = max(size, last + 1 - first)
        kept = np.sort(np.argsort(-priority, kind="stable")[:size])
        return passage[kept], np.where(target == ABSENT, ABSENT, np.searchsorted(kept, target))
