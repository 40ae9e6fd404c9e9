"""What happens to accuracy when answers that score under a threshold are withheld."""

from collections.abc import Sequence

import numpy as np

from bidaf.evaluation.answer_score import Score, mean


def fit_threshold(confidences: Sequence[float], gains: Sequence[float]) -> float:
    """The threshold of the best total. A gain is what an answer earns over giving none."""
    levels, level_of = np.unique(confidences, return_inverse=True)
    # Between the levels, since equal scores cannot be parted. The last withholds everything.
    thresholds = [0.0, *(levels[:-1] + levels[1:]) / 2, np.nextafter(max(levels[-1], 1), 2)]
    lost = np.concatenate([[0], np.bincount(level_of, gains).cumsum()])
    return float(thresholds[lost.argmin()])


def coverage_curve(confidences: Sequence[float], scores: Sequence[Score]) -> list[dict[str, float]]:
    """The scores of the answers that remain, as the weakest go a tenth at a time."""
    ranked, curve = sorted(confidences), []
    for threshold in dict.fromkeys([0.0, *(ranked[len(ranked) * n // 10] for n in range(1, 10))]):
        kept = [s for s, c in zip(scores, confidences, strict=True) if c >= threshold]
        answered = 100 * len(kept) / len(scores)
        curve.append({"threshold": threshold, "answered": answered, **mean(kept)._asdict()})
    return curve
