"""test.py's results as tables."""

from collections.abc import Iterator

from bidaf.evaluation.file_score import Result
from bidaf.evaluation.tables import Table

_PARTS = ["has_answer", "no_answer", "worst_variant"]
_DISTANCES = {"l1": "L1", "l2": "L2", "l1_relative": "L1, relative", "l2_relative": "L2, relative"}


def result_tables(results: dict[str, Result]) -> Iterator[Table]:
    rows = []
    for source, result in results.items():
        rows.append([source, *_scores(result, "")])
        for part in _PARTS:
            if f"{part}_f1" in result:
                rows.append(["  " + part.replace("_", " "), *_scores(result, f"{part}_")])
    yield Table("", ["Source", "Questions", "EM", "F1"], rows)

    for source, result in results.items():
        if curve := result.get("coverage"):
            rows = [
                [
                    f"{at['threshold']:.3g}",
                    f"{at['answered']:.0f}%",
                    *_figures(at, "exact_match", "f1"),
                ]
                for at in curve
            ]
            title = f"{source}: the answers that score at least the threshold"
            yield Table(title, ["Threshold", "Answered", "EM", "F1"], rows, text_columns=0)
        if pairs := result.get("paraphrases"):
            row = [f"{pairs['pairs']:,}", *_figures(pairs, "tcr", "tir")]
            yield Table("", ["Pairs", "Consistent (TCR)", "Empty (TIR)"], [row], text_columns=0)
            rows = [
                [f"{stage} calibration", *_figures(pairs[stage], *_DISTANCES, digits=3)]
                for stage in ("before", "after")
            ]
            yield Table("", ["Distance of paired questions", *_DISTANCES.values()], rows)


def _scores(result: Result, prefix: str) -> list[str]:
    count = result[f"{prefix}questions"]
    return [f"{count:,}", *_figures(result, f"{prefix}exact_match", f"{prefix}f1")]


def _figures(result: Result, *names: str, digits: int = 2) -> list[str]:
    return ["-" if result[name] is None else f"{result[name]:.{digits}f}" for name in names]
