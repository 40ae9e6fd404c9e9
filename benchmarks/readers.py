"""F1 against the time for one question, for several readers that take turns."""

import argparse
import random
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from bidaf import Reader
from bidaf.evaluation.answer_score import SCORERS
from bidaf.machine.memory import tune_process
from preprocess.formats.layouts import read_passages
from preprocess.records import Passage
from preprocess.sources.names import data_path
from preprocess.tokens import tokenize

TURN = 25  # questions. Within a turn a reader's weights stay in the cache, as they would in use.


class Point(NamedTuple):
    milliseconds: float  # the median
    f1: float


def measured(readers: dict[str, Reader], passages: list[Passage]) -> dict[str, Point]:
    """On the first question of each passage."""
    results: dict[str, list[Point]] = {name: [] for name in readers}
    for first in range(0, len(passages), TURN):
        for passage in (some := passages[first : first + TURN]):
            tokenize(passage.text)  # or the first reader would fill the cache for the rest
        for name, reader in readers.items():
            for passage in some:
                question, began = passage.questions[0], time.perf_counter()
                answer = reader.answer(question.text, passage.text)
                milliseconds = 1000 * (time.perf_counter() - began)
                f1 = SCORERS["squad"](answer.text, list(question.answers or [])).f1
                results[name].append(Point(milliseconds, f1))
    return {
        name: Point(
            statistics.median(each.milliseconds for each in points),
            statistics.fmean(each.f1 for each in points),
        )
        for name, points in results.items()
    }


def plot(points: dict[str, Point]) -> Figure:
    """A line joins the forms of one reader, which are named as in "bundled" and "bundled:int8"."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    families: dict[str, list[tuple[Point, str]]] = {}
    for name, point in points.items():
        family, _, form = name.partition(":")
        families.setdefault(family, []).append((point, form or "torch"))
    for family, forms in families.items():
        axes.plot(*zip(*sorted(point for point, _ in forms), strict=True), "o-", label=family)
        for number, (point, form) in enumerate(sorted(forms)):
            place = 0, -13 if number % 2 else 6
            axes.annotate(form, point, place, textcoords="offset points", ha="center", fontsize=8)
    axes.set(xscale="log", xlabel="Milliseconds for one question", ylabel="F1")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.1)
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="lower right")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.readers", description=__doc__)
    parser.add_argument("source", help="a file, or the name of a dev set")
    parser.add_argument("readers", nargs="+", metavar="NAME[:FORM]=CHECKPOINT")
    parser.add_argument("--count", type=int, default=1000, help="the most questions to ask")
    parser.add_argument("--plot", type=Path, metavar="FILE")
    arguments = parser.parse_args()

    tune_process()
    passages = read_passages(data_path(arguments.source, "dev"))
    asked = [Passage(each.text, [question]) for each in passages for question in each.questions]
    random.Random(0).shuffle(asked)
    named = dict(each.split("=", 1) for each in arguments.readers)
    # With a threshold of 0, a reader that could abstain answers every question.
    readers = {name: Reader.load(each, device="cpu", threshold=0) for name, each in named.items()}
    points = measured(readers, asked[: arguments.count])
    for name, point in points.items():
        print(f"{name}: F1 {point.f1:.1f}, {point.milliseconds:.1f} ms")
    if arguments.plot:
        plot(points).savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
