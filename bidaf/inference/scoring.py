"""The network's logits for every token of every question's passage, however long."""

from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np
import torch

from bidaf.checkpoint import Network
from bidaf.model.batch import Collator
from bidaf.model.windows import Window, windows
from bidaf.workers import side_by_side, split, worker_count
from preprocess.corpus import Corpus

TOKENS_PER_PART = 10_000


class _Row(NamedTuple):
    question: int
    passage: np.ndarray  # all its tokens
    window: Window


def passage_logits(
    model: Network, corpus: Corpus, collate: Collator, batch_size: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Each question's index and (2, passage tokens) logits, a passage's questions together."""

    def parts() -> Iterator[list[_Row]]:
        asked = corpus.questions.lengths
        rows = _rows(corpus, model.config.window, batch_size)
        while batch := list(islice(rows, batch_size)):
            lengths = [max(row.window.end - row.window.start, asked[row.question]) for row in batch]
            yield from (batch[part] for part in split(lengths, TOKENS_PER_PART, collate.device))

    @torch.inference_mode()
    def score(rows: list[_Row]) -> Iterator[tuple[_Row, np.ndarray]]:
        passages = [row.passage[row.window.start : row.window.end] for row in rows]
        batch = collate(passages, [corpus.questions[row.question] for row in rows])
        return zip(rows, model(batch).logits.cpu().numpy(), strict=True)

    pending: dict[int, np.ndarray] = {}
    scored = side_by_side(score, parts(), worker_count(collate.device))
    for (question, passage, window), logits in chain.from_iterable(scored):
        if window.start == 0:
            pending[question] = np.empty((2, len(passage)), np.float32)
        own = slice(window.own_start - window.start, window.own_end - window.start)
        pending[question][:, window.own_start : window.own_end] = logits[:, own]
        if window.end == len(passage):
            yield question, pending.pop(question)


@torch.inference_mode()
def question_vectors(model: Network, corpus: Corpus, collate: Collator) -> np.ndarray:
    """(questions, 2, n), before QLSC and after. States can depend on the passage's first window."""
    rows, vectors = range(len(corpus.questions)), []
    passages = [corpus.passages[row][: model.config.window] for row in corpus.passage_of]
    lengths = np.maximum(list(map(len, passages)), corpus.questions.lengths).tolist()
    for part in split(lengths, TOKENS_PER_PART, collate.device):
        batch = collate(passages[part], [corpus.questions[row] for row in rows[part]])
        vectors.append(model(batch).question.cpu().numpy())
    return np.concatenate(vectors)


def _rows(corpus: Corpus, size: int, batch_size: int) -> Iterator[_Row]:
    """Ordered so that a batch has little padding and few distinct passages."""
    lengths = corpus.passages.lengths
    cuts = [windows(length, size) for length in lengths.tolist()]
    widths = np.array([cut[0].end for cut in cuts])
    order = np.lexsort((corpus.passage_of, -widths[corpus.passage_of]))
    order = order[(corpus.questions.lengths[order] > 0) & (lengths[corpus.passage_of[order]] > 0)]
    for passage, questions in groupby(order.tolist(), key=lambda row: corpus.passage_of[row]):
        # A batch of questions at a time, so that few half-filled rows of logits wait in memory.
        while some := list(islice(questions, batch_size)):
            for window in cuts[passage]:
                yield from (_Row(question, corpus.passages[passage], window) for question in some)
