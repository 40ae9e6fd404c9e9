"""Moved questions: each is asked of another passage, which lacks its answer.

A reader that only ever sees the right passage learns to give the best date or name in any text.
"""

import math
from itertools import islice

import numpy as np

from preprocess.corpus import Corpus
from preprocess.search import Index
from preprocess.vocabulary import Lexicon, rarity

CANDIDATES = 20
NEAREST = 3
FAR_SHARE = 1 / 3
# A question stays among the passages that stand near its own in the files, which are of its kind.
# If search queries mostly moved to news, a reader would learn to doubt news, and nothing else.
BLOCK = 2_000  # passages, at most


class Neighbours:
    def __init__(self, corpus: Corpus, lexicon: Lexicon) -> None:
        self.corpus, self.stems, self.rarity = corpus, lexicon.stems, rarity(lexicon.word_ids)
        count = len(corpus.passages)
        self.blocks = np.array_split(np.arange(count), math.ceil(count / BLOCK))
        self.block_of = np.repeat(np.arange(len(self.blocks)), list(map(len, self.blocks)))
        self.indexes = [
            Index(self.stems[corpus.passages[row]].tolist() for row in block)
            for block in self.blocks
        ]

    def pick(self, question: int, answer: np.ndarray, random: np.random.Generator) -> int:
        """A passage without the gold tokens `answer`: mostly a near one, and sometimes any."""
        own = int(self.corpus.passage_of[question])
        block, index = self.blocks[self.block_of[own]], self.indexes[self.block_of[own]]
        if random.random() < FAR_SHARE:
            # Near passages share words with the question. With those alone, a reader never
            # learns what to do when a text is about something else altogether.
            rows = random.choice(block, CANDIDATES).tolist()
        else:
            asked = self.stems[self.corpus.questions[question]].tolist()
            rows = [block[place] for place, _ in index.best(asked, CANDIDATES)]
        others = (row for row in rows if row != own and self._lacks(row, answer))
        # With nowhere to go, the question stays, so that every epoch has as many steps.
        return int(random.choice(list(islice(others, NEAREST)) or [own]))

    def _lacks(self, row: int, answer: np.ndarray) -> bool:
        # Half of the answer counts as having it: a passage may say the same in other words.
        stems = self.stems[self.corpus.passages[row]]
        present = (self.stems[answer][:, None] == stems).any(axis=1)
        return self.rarity[answer][present].sum() < self.rarity[answer].sum() / 2
