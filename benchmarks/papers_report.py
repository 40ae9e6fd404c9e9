"""The variants that the papers compare, and the tables and plot of their rerun."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from bidaf.evaluation.comparison import F1, Comparison, interval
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


def tables(
    comparisons: dict[str, Comparison],
    tcr: dict[str, list[float]],
    matching: dict[str, list[float]],
) -> Iterator[Table]:
    rows = []
    for name in [*VARIANTS, NER]:
        rows.append([name])
        for comparison in comparisons.values():
            runs = comparison.scores[name].mean(axis=1)  # (seeds, 2)
            spread = f" ± {runs[:, F1].std(ddof=1):.1f}" if len(runs) > 1 else ""
            rows[-1].append("{:.1f}/{:.1f}".format(*runs.mean(axis=0)) + spread)
        rows[-1].append(f"{fmean(tcr[name]):.1f}" if tcr else "-")
    yield Table("Mean EM/F1, ± the SD of F1 over seeds", ["Variant", *comparisons, "TCR"], rows)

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
        axes.set_title(source, fontsize=9, parse_math=False)
    panels[0].set_yticks(range(len(CLAIMS)), [" over ".join(claim) for claim in CLAIMS])
    panels[0].invert_yaxis()
    label = "Gain in F1. 95% intervals: thick over passages, thin over passages and seeds"
    figure.supxlabel(label, fontsize=10)
    figure.savefig(path, dpi=100)
