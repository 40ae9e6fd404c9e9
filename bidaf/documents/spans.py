"""Reading paragraphs, so that no answer runs from one block into another."""

import math
import re
from dataclasses import replace

import numpy as np

from bidaf.documents.paragraphs import Paragraph
from bidaf.documents.source import text_of
from bidaf.inference.predictor import Predictor
from bidaf.inference.reading import Answer, Reading
from preprocess.corpus import Corpus
from preprocess.records import Passage, Question, texts_of
from preprocess.tokens import token_span

_SEVERAL = re.compile(r"(?i)(what|which) (are|were)\b")


def read_spans(
    reader: Predictor, pairs: list[tuple[str, Paragraph]], k: int, progress: bool = False
) -> list[list[Answer]]:
    """Up to `k` answers for each pair of a question and a paragraph."""
    answers: list[list[Answer]] = [[] for _ in pairs]
    known = reader.vocabulary
    passages = [Passage(p.text, [Question("", q)]) for q, p in pairs]
    if passages:
        corpus = Corpus.of(passages, known.language, progress)
        lexicon = known.lexicon(corpus.words)
        for reading in reader.readings(corpus, lexicon, texts_of(passages), progress):
            question, paragraph = pairs[reading.question]
            found = [_trimmed(a, paragraph) for a in _within_parts(reading, paragraph).answers(k)]
            answers[reading.question] = (
                _whole_list(found, paragraph) if _SEVERAL.match(question) else found
            )
    return answers


def _trimmed(answer: Answer, paragraph: Paragraph) -> Answer:
    """A stop that we put after a block can join its last token, as in "Plan B."."""
    start, run = paragraph.part_at(answer.start)
    end = min(answer.end, start + len(text_of(run)))
    return replace(answer, text=paragraph.text[answer.start : end], end=end)


def _whole_list(answers: list[Answer], paragraph: Paragraph) -> list[Answer]:
    """Asked for several things, a reader of prose gives a list's first item and stops."""
    for start, run in paragraph.parts if answers else []:
        best, end = answers[0], start + len(text_of(run))
        if best.start == start and best.end >= paragraph.lists.get(start, math.inf):
            rest = [each for each in answers if not start <= each.start < end]
            return [replace(best, text=paragraph.text[start:end], end=end), *rest]
    return answers


def _within_parts(reading: Reading, paragraph: Paragraph) -> Reading:
    tokens, longest = reading.scores.shape
    room = np.zeros(tokens, int)  # from each token to the end of its part
    for start, run in paragraph.parts:
        first, last = token_span(reading.offsets, start, start + len(text_of(run)))
        room[first:last] = np.arange(last - first, 0, -1)
    allowed = np.arange(longest) < room[:, None]  # (tokens, longest)
    return replace(reading, scores=np.where(allowed, reading.scores, -np.inf))
