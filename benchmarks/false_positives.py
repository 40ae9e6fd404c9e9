"""How often `compare` tells equal systems apart: python -m benchmarks.false_positives."""

import numpy as np

from bidaf.evaluation.significance import Estimate, resampled_means, seed_noise

QUESTIONS = 5  # on each passage
SEEDS = 3


def false_positive_rates(
    passages: int, trials: int, resamples: int, seed_spread: float = 0.0
) -> dict[str, float]:
    """The share of trials with p < 0.05, for three ways of testing.

    Each system has its own luck on each passage, and each of its runs has its own luck overall.
    """
    random, passage_of = np.random.default_rng(0), np.repeat(np.arange(passages), QUESTIONS)
    found = []
    for _ in range(trials):
        chance = random.beta(2, 1, (2, 1, passages))[:, :, passage_of]
        chance = chance + random.normal(0, seed_spread, (2, SEEDS, 1))
        ours, theirs = 100.0 * (random.random(chance.shape) < chance)  # (SEEDS, questions) each
        gaps = (ours - theirs).mean(axis=0)[:, None]
        by_question, by_passage = (
            resampled_means(gaps, groups, resamples)[:, 0]
            for groups in (np.arange(len(gaps)), passage_of)
        )
        with_seeds = by_passage + seed_noise(ours.mean(axis=1), theirs.mean(axis=1), resamples)
        draws = by_question, by_passage, with_seeds
        found.append([Estimate.of(gaps.mean(), each).p < 0.05 for each in draws])
    return dict(
        zip(["questions", "passages", "with seeds"], np.mean(found, 0).tolist(), strict=True)
    )


if __name__ == "__main__":
    for passages, spread in [(10, 0.0), (30, 0.0), (200, 0.0), (200, 0.03)]:
        rates = false_positive_rates(passages, 1000, 500, spread)
        print(f"{passages} passages, seeds' SD {100 * spread:.0f} points: {rates}")
