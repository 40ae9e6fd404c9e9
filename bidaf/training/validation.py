"""Scoring a reader on the validation data, and fitting what is chosen there."""

import logging
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bidaf.answer_types.fitting import fit_weights
from bidaf.config import TrainConfig
from bidaf.evaluation.answer_score import SCORERS, Score, mean, scorer_name
from bidaf.evaluation.withholding import fit_threshold
from bidaf.inference.confidence import RIGHT_F1, evidence
from bidaf.inference.reader import Reader
from bidaf.inference.reading import Answer, Reading
from bidaf.inference.spans import log_absent, log_probabilities
from bidaf.saved import Fitted
from bidaf.training.calibration import MIN_QUESTIONS, calibrate
from preprocess.alignment import locate
from preprocess.folder import UNANSWERABLE, Prepared
from preprocess.records import Mark
from preprocess.tokens import token_span

log = logging.getLogger(__name__)


class Validation(NamedTuple):
    score: Score  # at the threshold, without NER reweighting
    loss: float
    answers: list[Answer | None]  # none withheld; None for an empty question
    fitted: Fitted


class Validator:
    def __init__(self, data: Prepared, config: TrainConfig) -> None:
        self.data, self.scorer = data, SCORERS[name := scorer_name(data.dev_passages)]
        if name != "squad":
            log.info("Validation scores by characters, as --scorer %s does", name)
        self.can_doubt = config.moved > 0

    def __call__(self, reader: Reader, fitted: Fitted) -> Validation:
        data = self.data
        answers: list[Answer | None] = [None] * len(data.dev_answers)
        losses, seen, right = [], [], []
        for reading in reader.readings(data.dev, data.dev_lexicon, data.dev_passages, True):
            [answer], golds = reading.answers(), data.dev_answers[reading.question]
            answers[reading.question] = answer
            if golds is not None:
                seen.append(evidence(answer.score, reading.output.logits))
                right.append(self.scorer(answer.text, golds).f1 >= RIGHT_F1)
            if (loss := _loss(reading, golds)) is not None:
                losses.append(loss)
        score, threshold = self._score(answers)
        fitted = replace(fitted, threshold=threshold)
        if len(seen) >= MIN_QUESTIONS:
            fitted = replace(
                fitted, calibration=calibrate(reader, data, seen, right, self.can_doubt)
            )
        if fitted.answer_types and data.dev_entities:
            weights = fit_weights(reader, data, fitted.answer_types(data.dev), self.scorer.matches)
            fitted = replace(fitted, ner_weights=weights)
        return Validation(score, fmean(losses) if losses else float("nan"), answers, fitted)

    def _score(self, answers: list[Answer | None]) -> tuple[Score, float]:
        """At the threshold that suits these questions best, and that threshold."""
        scores, answering, abstaining = [], [], []
        for answer, golds in zip(answers, self.data.dev_answers, strict=True):
            if golds is not None:
                scores.append(answer.score if answer else 0.0)
                answering.append(self.scorer(answer.text if answer else None, golds))
                abstaining.append(self.scorer("" if answer else None, golds))

        threshold = 0.0
        if np.any(self.data.spans == UNANSWERABLE) and [] in self.data.dev_answers:
            gains = [given.f1 - held.f1 for given, held in zip(answering, abstaining, strict=True)]
            threshold = fit_threshold(scores, gains)
        choices = zip(scores, answering, abstaining, strict=True)
        return mean(given if s >= threshold else held for s, given, held in choices), threshold


def _loss(reading: Reading, golds: list[str] | None) -> float | None:
    """As in training, for the first reference where it first stands in the passage."""
    if golds == []:
        return -float(log_absent(reading.output.logits).sum())
    place = locate(reading.passage, Mark(golds[0])) if golds else None
    first, after = token_span(reading.offsets, *(place or (0, 0)))
    if first >= after:
        return None
    start, end = log_probabilities(reading.output.logits)
    return -float(start[first] + end[after - 1])
