"""The variants that the papers compare, and the tables and plot of their rerun."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bidaf.evaluation.answer_score import SCORERS
from bidaf.evaluation.comparison import F1, Comparison, interval
from bidaf.evaluation.paraphrases import same_answers
from bidaf.evaluation.significance import Estimate, resampled_means, seed_noise
from bidaf.evaluation.tables import Table

VARIANTS = {
    "none": "--combine none",
    "80-20": "--combine 80-20",
    "highway": "--combine highway",
    "concat": "--combine concat",
    "concat+qlsc": "--combine concat --qlsc",
}
NER = "concat+ner"  # the concat runs again, reweighted
CLAIMS = [  # that the first is better than the second
    ("80-20", "none"),
    ("highway", "none"),
    ("concat", "none"),
    ("concat", "80-20"),
    ("concat", "highway"),
    (NER, "concat"),
    ("concat+qlsc", "concat"),
]

Answers = dict[str, list[dict[str, str]]]  # for each variant, each seed's predictions


def tables(comparisons: dict[str, Comparison], matching: dict[str, list[float]]) -> Iterator[Table]:
    rows = []
    for name in [*VARIANTS, NER]:
        rows.append([name])
        for comparison in comparisons.values():
            runs = comparison.scores[name].mean(axis=1)  # (seeds, 2)
            spread = f" ± {runs[:, F1].std(ddof=1):.1f}" if len(runs) > 1 else ""
            rows[-1].append("{:.1f}/{:.1f}".format(*runs.mean(axis=0)) + spread)
    yield Table("Mean EM/F1, ± the SD of F1 over seeds", ["Variant", *comparisons], rows)

    rows = []
    for claim in CLAIMS:
        rows.append([" over ".join(claim)])
        for comparison in comparisons.values():
            _, f1, with_seeds = comparison.difference(*claim)
            rows[-1].append(interval(f1, "+") + (f" p={with_seeds.p:.2f}" if with_seeds else ""))
    title = "Gain in F1, its 95% interval over passages, and p with seeds"
    yield Table(title, ["Claim", *comparisons], rows)

    rows = [[name, ", ".join(f"{share:.0f}%" for share in row)] for name, row in matching.items()]
    yield Table(
        "Shared words that attend to themselves in the question", ["Variant", "Each seed"], rows
    )


def consistency_table(original: Answers, reworded: Answers, passage_of: np.ndarray) -> Table:
    """Each variant's TCR, and its gain over concat with an interval over passages and seeds."""
    same = {  # (seeds, pairs)
        name: 100.0
        * np.array(
            [
                same_answers([*first.values()], [*second.values()], SCORERS["squad"])
                for first, second in zip(original[name], reworded[name], strict=True)
            ]
        )
        for name in original
    }
    rows, concat = [], same["concat"]
    for name, runs in same.items():
        gains = (runs - concat).mean(axis=0)
        draws = resampled_means(gains[:, None], passage_of)[:, 0]
        if len(runs) > 1:
            draws += seed_noise(runs.mean(axis=1), concat.mean(axis=1), len(draws))
        rows.append([name, f"{runs.mean():.1f}", interval(Estimate.of(gains.mean(), draws), "+")])
    return Table("Paraphrases that keep their answer", ["Variant", "TCR", "Over concat"], rows)


def plot(comparisons: dict[str, Comparison], path: Path) -> None:
    figure = Figure(figsize=(2 + 1.6 * len(comparisons), 3.4), layout="constrained")
    panels = figure.subplots(1, len(comparisons), sharey=True, squeeze=False)[0]
    for axes, (source, comparison) in zip(panels, comparisons.items(), strict=True):
        axes.axvline(0, color="grey", linewidth=0.8)
        for row, claim in enumerate(CLAIMS):
            _, f1, with_seeds = comparison.difference(*claim)
            for estimate, width in [(f1, 4), (with_seeds or f1, 1)]:
                axes.hlines(row, estimate.low, estimate.high, linewidth=width)
            axes.plot(f1.mean, row, "ko", markersize=4)
        axes.set_title(textwrap.fill(source, 22), fontsize=9, parse_math=False)
    panels[0].set_yticks(range(len(CLAIMS)), [" over ".join(claim) for claim in CLAIMS])
    panels[0].invert_yaxis()
    label = "Gain in F1. 95% intervals: thick over passages, thin over passages and seeds"
    figure.supxlabel(label, fontsize=10)
    figure.savefig(path, dpi=100)
