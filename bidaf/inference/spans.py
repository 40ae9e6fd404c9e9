"""From start and end logits to the best spans."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

HEDGE_SPANS = 20


class Span(NamedTuple):
    start: int  # tokens, half-open
    end: int
    score: float


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    """From (2, T) logits, log p(start) and log p(end) of each token."""
    return logits + log_absent(logits)


def log_absent(logits: np.ndarray) -> np.ndarray:
    """As in the loss, each softmax has one more class, "absent", at a logit of zero. (2, 1)."""
    peak = logits.max(axis=1, keepdims=True, initial=0)
    total = np.exp(logits - peak).sum(axis=1, keepdims=True) + np.exp(-peak)
    return -peak - np.log(total)


def presence(logits: np.ndarray) -> float:
    """The chance that the passage has an answer: neither its start nor its end is absent."""
    return float(np.prod(-np.expm1(log_absent(logits))))


def span_scores(logits: np.ndarray, max_tokens: int) -> np.ndarray:
    """log p(start) + log p(end) of each span, as a table of [start, length - 1]."""
    start, end = log_probabilities(logits)
    return start[:, None] + band(end, max_tokens, fill=-np.inf)  # (T, max_tokens)


def band(values: np.ndarray, width: int, fill: float) -> np.ndarray:
    """A view in which [t, k] is values[t + k], or `fill` past the end."""
    beyond = np.full(width - 1, fill, values.dtype)
    return sliding_window_view(np.concatenate([values, beyond]), width)


def best_spans(scores: np.ndarray, hedge: bool = False) -> Iterator[Span]:
    """Spans from the best down, each apart from those before it. Overwrites `scores`."""
    width = scores.shape[1]
    row_best = scores.max(axis=1)
    while np.isfinite(row_best[start := int(row_best.argmax())]):
        end = start + int(scores[start].argmax()) + 1
        if hedge:  # for the first span only; the alternatives go by their own chances
            (start, end), hedge = _hedged(scores, row_best), False
        yield Span(start, end, float(np.exp(scores[start, end - start - 1])))
        first = max(0, start - width + 1)
        for row in range(first, end):
            scores[row, max(0, start - row) :] = -np.inf
        row_best[first:end] = scores[first:end].max(axis=1)


def _hedged(scores: np.ndarray, row_best: np.ndarray) -> tuple[int, int]:
    """Of the likeliest spans, the one whose F1 against them, weighted by their chances, is best."""
    rows = np.argsort(-row_best)[:HEDGE_SPANS]  # no other row can hold one of them
    row, extent = np.divmod(np.argsort(-scores[rows], axis=None)[:HEDGE_SPANS], scores.shape[1])
    starts, lengths = rows[row], extent + 1
    ends, chances = starts + lengths, np.exp(scores[starts, extent] - row_best[rows[0]])
    shared = (np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)).clip(min=0)
    expected_f1 = 2 * shared / np.add.outer(lengths, lengths) @ chances
    best = np.where(np.isfinite(scores[starts, extent]), expected_f1, 0).argmax()
    return int(starts[best]), int(ends[best])
