"""Which of the spans from several paragraphs is best, and the chance that it is right.

A fit is plain data: {"ranking": weights, "confidence": weights, "doubt": a confidence}. It holds
for one reader's weights and one search model. benchmarks/fit_search.py makes them.
"""

import json
import math
from dataclasses import replace
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from bidaf.documents.search import Match, SearchModel
from bidaf.inference.confidence import Calibration
from bidaf.inference.predictor import Predictor
from bidaf.inference.reading import Answer

SPANS = 3  # taken from each paragraph, at least
WORDS = "words"  # in place of a search model's identity, where there is none
# For a reader with no fit. Its presence may mean nothing, so that has no weight.
USUAL_RANKING = {False: [0.22, 0.0, 16.0, 0.0], True: [0.19, 0.0, 4.8, 12.9]}  # by "has a model"

FITS = json.loads(files("bidaf.documents").joinpath("fits.json").read_text())  # by identity

Fit = dict[str, Any]


class Candidate(NamedTuple):
    match: Match
    answer: Answer

    def evidence(self) -> list[float]:
        """The reader's two opinions, then the search's."""
        score, absence = max(self.answer.score, 1e-9), max(1 - self.answer.presence, 1e-4)
        return [math.log(score), -math.log(absence), self.match.covered, self.match.meaning]


def fit_for(reader: Predictor, model: SearchModel | None) -> Fit:
    """The fit for these very weights. Where there is none, only a ranking."""
    fits = FITS.get(reader.identity, {})
    return fits.get(model.identity if model else WORDS, {"ranking": USUAL_RANKING[bool(model)]})


def ranked(
    candidates: list[Candidate], weights: list[float]
) -> list[tuple[Candidate, list[float]]]:
    """The distinct answers, best first, each with the evidence for its confidence."""
    ranks = [float(np.dot(weights, each.evidence())) for each in candidates]
    leaders = []  # each paragraph's first answer
    for at, each in enumerate(candidates):
        if at and each.match.row == candidates[at - 1].match.row:
            ranks[at] = min(ranks[at - 1 : at + 1])  # a hedged answer leads, whatever its score
        else:
            leaders.append(ranks[at])
    total = np.logaddexp.reduce(leaders, initial=-np.inf)
    distinct: dict[str, tuple[Candidate, list[float]]] = {}
    for rank, each in sorted(zip(ranks, candidates, strict=True), key=lambda pair: -pair[0]):
        # Less the total, a rank is the log of its share: how far it stands out from the rest.
        distinct.setdefault(
            each.answer.text.casefold(), (each, [1, rank - total, *each.evidence()])
        )
    return list(distinct.values())


def judged(
    candidates: list[Candidate], reader: Predictor, fit: Fit, searched: bool
) -> list[tuple[Candidate, bool]]:
    """The distinct answers, best first, each with whether it is doubted.

    The reader's own confidence is for one given paragraph, so after a search it is not shown.
    """
    found, most = [], 1.0
    for (match, answer), evidence in ranked(candidates, fit["ranking"]):
        doubted = reader.doubts(answer)
        if searched and "confidence" in fit:
            most = min(most, Calibration(fit["confidence"]).confidence(evidence))
            answer, doubted = replace(answer, confidence=most), most < fit["doubt"]
        elif searched:
            answer = replace(answer, confidence=None)
        found.append((Candidate(match, answer), doubted or answer.score < reader.threshold))
    return found
