"""Which examples make up each step. A function of the seed and the step, so runs resume exactly."""

import math
from dataclasses import dataclass

import numpy as np

from bidaf.config import TrainConfig
from bidaf.inference.features import feature_size
from bidaf.inference.windows import windows
from bidaf.model.base import Network
from bidaf.training.decoys import Decoys
from bidaf.training.excerpts import Excerpts
from bidaf.training.loss import ABSENT
from preprocess.folder import UNANSWERABLE, UNUSABLE, Prepared


@dataclass(frozen=True)
class Example:
    passage: np.ndarray  # one window's tokens
    question: np.ndarray
    target: tuple[int, int]  # the answer's first and last token in the window, or ABSENT


class Batches:
    def __init__(self, data: Prepared, model: Network, config: TrainConfig) -> None:
        self.corpus, self.spans, self.config = data.train, data.spans, config
        self.window = model.config.window
        self.shares_passages = model.shares_passages and not feature_size(model.config)
        vectors = data.vocabulary.vectors.table
        self.collate = model.collator(data.train.words, data.train_lexicon, vectors)
        self.decoys = Decoys(data) if config.decoys else None
        self.excerpts = Excerpts(data, config.excerpt_tokens) if config.excerpts else None
        self.questions = np.flatnonzero(data.spans[:, 0] != UNUSABLE)
        self.lengths = self.corpus.passages.lengths[self.corpus.passage_of[self.questions]]
        examples = len(self.questions) + int((self.lengths > self.window).sum())
        self.per_epoch = math.ceil(examples / config.batch_size)
        self._epoch = -1
        self._plan: list[np.ndarray] = []

    def __len__(self) -> int:
        """The steps of the whole run."""
        return min(filter(None, [self.config.epochs * self.per_epoch, self.config.max_steps]))

    def __getitem__(self, step: int) -> list[Example]:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._plan = epoch, self._plan_epoch(epoch)
        random = np.random.default_rng([self.config.seed, epoch, 1 + index])
        excerpts = self.excerpts if step < self.config.excerpts * len(self) else None
        examples = []
        for question, start, end, decoyed in self._plan[index].tolist():
            asked = self.corpus.questions[question]
            passage = self.corpus.passages[self.corpus.passage_of[question]][start:end]
            target = self.spans[question] - (0, 1)  # the last token, not the one after it
            target = np.where((start <= target) & (target < end), target - start, ABSENT)
            if self.decoys and decoyed:
                passage, target = self.decoys.insert(question, passage, target, random)
            if excerpts:
                passage, target = excerpts.cut(asked, passage, target, random)
            examples.append(Example(passage, asked, tuple(target.tolist())))
        return examples

    def _plan_epoch(self, epoch: int) -> list[np.ndarray]:
        """Batches of (question, window start, window end, has a decoy), alike in length."""
        random = np.random.default_rng([self.config.seed, epoch, 0])
        rows = self._windows(random)
        decoyed = random.random(len(rows)) < self.config.decoys
        lengths = (
            rows[:, 2]
            - rows[:, 1]
            + np.where(decoyed, self.corpus.questions.lengths[rows[:, 0]], 0)
        )

        # Noise on the lengths makes new batches each epoch. Where the network encodes a passage
        # once for all its questions, they get the same noise and so stay together.
        group = self.corpus.passage_of[rows[:, 0]] if self.shares_passages else rows[:, 0]
        noise = random.uniform(0.98, 1.02, group.max() + 1)[group]
        rows = np.column_stack([rows, decoyed])[np.argsort(lengths * noise, kind="stable")]
        size = self.config.batch_size
        return [rows[i * size : (i + 1) * size] for i in random.permutation(self.per_epoch)]

    def _windows(self, random: np.random.Generator) -> np.ndarray:
        """A long passage gives two examples: the answer's window, and one other at random."""
        rows = np.stack([self.questions, np.zeros_like(self.questions), self.lengths], axis=1)
        others = []
        for row in np.flatnonzero(self.lengths > self.window):
            question = self.questions[row]
            start, end = self.spans[question]
            cut = windows(int(self.lengths[row]), self.window)
            if start == UNANSWERABLE:
                start = end = random.integers(self.lengths[row])
            [own] = [w for w in cut if w.keep_start <= (start + end) // 2 < w.keep_end] or cut[-1:]
            cut.remove(own)
            rows[row, 1:] = own[:2]
            others.append([question, *cut[random.integers(len(cut))][:2]])
        return np.concatenate([rows, np.array(others, rows.dtype).reshape(-1, 3)])
