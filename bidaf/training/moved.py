"""Moved questions: each is asked of a similar passage that lacks its answer.

A reader that only ever sees the right passage learns to give the best date or name in any text.
"""

import numpy as np

from preprocess.corpus import Corpus
from preprocess.search import Index
from preprocess.vocabulary import Lexicon, rarity

CANDIDATES = 20


class Neighbours:
    def __init__(self, corpus: Corpus, lexicon: Lexicon) -> None:
        self.corpus, self.stems, self.rarity = corpus, lexicon.stems, rarity(lexicon.word_ids)
        rows = range(len(corpus.passages))
        self.index = Index([self.stems[corpus.passages[row]].tolist() for row in rows])

    def without_answer(self, question: int, answer: np.ndarray, count: int) -> list[int]:
        """Up to `count` other passages, nearest first. `answer` is the gold tokens."""
        asked, found = self.stems[self.corpus.questions[question]].tolist(), []
        # Half of the answer counts as having it: a passage may say the same in other words.
        half = self.rarity[answer].sum() / 2
        for row, _ in self.index.best(asked, CANDIDATES):
            stems = self.stems[self.corpus.passages[row]]
            present = (self.stems[answer][:, None] == stems).any(axis=1)
            if (
                row != self.corpus.passage_of[question]
                and self.rarity[answer][present].sum() < half
            ):
                found.append(row)
            if len(found) == count:
                break
        return found
