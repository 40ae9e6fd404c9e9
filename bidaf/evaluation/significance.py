"""Confidence intervals and paired tests, by a bootstrap over passages.

Questions on one passage stand or fall together, so resampling questions one by one would give
intervals that are too narrow.
"""

from typing import NamedTuple

import numpy as np

RESAMPLES = 10_000
FEW_PASSAGES = 30  # with fewer, the bootstrap is too sure of itself


class Estimate(NamedTuple):
    mean: float
    low: float  # the 95% interval
    high: float
    p: float  # two-sided, against a true mean of zero

    @classmethod
    def of(cls, mean: float, draws: np.ndarray) -> "Estimate":
        low, high = np.percentile(draws, [2.5, 97.5]).tolist()
        tail = min(np.sum(draws <= 0), np.sum(draws >= 0))
        return cls(float(mean), low, high, min(1.0, 2 * float(tail + 1) / (len(draws) + 1)))


def resampled_means(
    scores: np.ndarray, passage_of: np.ndarray, resamples: int = RESAMPLES
) -> np.ndarray:
    """From (questions, columns), (resamples, columns). All columns share each resample."""
    _, rows = np.unique(passage_of, return_inverse=True)
    sizes = np.bincount(rows)
    totals = np.stack([np.bincount(rows, column) for column in scores.T], axis=1)
    random, means = np.random.default_rng(0), []
    for _ in range(resamples):
        times = np.bincount(random.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        means.append(times @ totals / (times @ sizes))
    return np.array(means)


def seed_noise(system: np.ndarray, baseline: np.ndarray, draws: int) -> np.ndarray:
    """Student's t draws of the error that comes of training each system only a few times.

    The arguments are the runs' mean scores. Equally many runs are paired in order.
    """
    random = np.random.default_rng(1)
    groups = [system - baseline] if len(system) == len(baseline) else [system, baseline]
    errors = [
        random.standard_t(len(runs) - 1, draws) * runs.std(ddof=1) / len(runs) ** 0.5
        for runs in groups
    ]
    return np.sum(errors, axis=0)
