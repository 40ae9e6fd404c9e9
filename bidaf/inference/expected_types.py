"""What kind of entity a question asks for, by its keywords or by a trained head."""

import re

import torch

from bidaf.model.answer_type import AnswerTypeHead
from preprocess.corpus import Corpus
from preprocess.entities import NO_ENTITY

Expected = dict[str, float]  # entity labels, each with its chance of being wanted

# Keywords and the entity labels that they ask for. The first class that matches decides.
CLASSES = [
    ("who|whom|whose", ["PERSON", "ORG", "NORP"]),
    ("when|how long|(what|which) (year|date|day|month|century|decade|time)", ["DATE", "TIME"]),
    ("where|(what|which) (city|country|state|place|region)", ["GPE", "LOC", "FAC"]),
    (
        "how (many|much|far|large|tall)|what (percent|percentage|number)",
        ["CARDINAL", "QUANTITY", "MONEY", "PERCENT"],
    ),
    ("(what|which) (company|organization|organisation|team|group|university)", ["ORG", "NORP"]),
]
MIN_CHANCE = 0.01
QUESTIONS_AT_ONCE = 256


def expected_types(corpus: Corpus, head: AnswerTypeHead | None) -> list[Expected]:
    questions = [corpus.question_words(row) for row in range(len(corpus.questions))]
    if not head:
        return [by_keywords(" ".join(words)) for words in questions]
    expected = []
    for first in range(0, len(questions), QUESTIONS_AT_ONCE):
        with torch.inference_mode():
            chances = head(questions[first : first + QUESTIONS_AT_ONCE]).softmax(dim=1)
        for row in chances.tolist():
            pairs = zip(head.labels, row, strict=True)
            expected.append({name: p for name, p in pairs if name != NO_ENTITY and p > MIN_CHANCE})
    return expected


def by_keywords(question: str) -> Expected:
    for keywords, labels in CLASSES:
        if re.search(rf"\b({keywords})\b", question, re.IGNORECASE):
            return dict.fromkeys(labels, 1.0)
    return {}
