"""Scoring a reader on the validation data, and fitting what is chosen there."""

from typing import NamedTuple

import numpy as np

from bidaf.evaluation.scorers import SCORERS, Score, mean, scorer_name
from bidaf.evaluation.withholding import fit_threshold
from bidaf.inference.expected_types import expected_types
from bidaf.inference.ner import Weights
from bidaf.inference.reader import Answer, Reader
from bidaf.model.answer_type import AnswerTypeHead
from bidaf.training.answer_types import fit_weights
from preprocess.folder import UNANSWERABLE, Prepared


class Validation(NamedTuple):
    score: Score  # at the threshold, without NER reweighting
    answers: list[list[Answer]]  # none withheld
    threshold: float
    ner_weights: Weights | None


def validate(reader: Reader, data: Prepared, head: AnswerTypeHead | None) -> Validation:
    scorer = SCORERS[scorer_name(data.dev_passages)]
    answers = reader.predict(data.dev, data.dev_lexicon, data.dev_passages, progress=True)
    confidences, answering, abstaining = [], [], []
    for found, golds in zip(answers, data.dev_answers, strict=True):
        if golds is not None:
            confidences.append(found[0].score if found else 0.0)
            answering.append(scorer(found[0].text if found else None, golds))
            abstaining.append(scorer("" if found else None, golds))

    threshold = 0.0
    if np.any(data.spans == UNANSWERABLE) and [] in data.dev_answers:
        gains = [given.f1 - held.f1 for given, held in zip(answering, abstaining, strict=True)]
        threshold = fit_threshold(confidences, gains)
    choices = zip(confidences, answering, abstaining, strict=True)
    score = mean(given if confidence >= threshold else held for confidence, given, held in choices)

    weights = None
    if head and data.dev_entities:
        weights = fit_weights(reader, data, expected_types(data.dev, head), scorer)
    return Validation(score, answers, threshold, weights)
