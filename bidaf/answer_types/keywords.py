"""The answer types that a question's keywords ask for (the course report, section 3.3)."""

import re

from bidaf.inference.ner import Expected
from preprocess.corpus import Corpus

# Keywords and the entity labels that they ask for. The first class that matches decides.
CLASSES = [
    ("who|whom|whose", ["PERSON", "ORG", "NORP"]),
    ("when|how long|(what|which) (year|date|day|month|century|decade|time)", ["DATE", "TIME"]),
    ("where|(what|which) (city|country|state|place|region)", ["GPE", "LOC", "FAC"]),
    (
        "how (many|much|far|large|tall)|what (percent|percentage|number)",
        ["CARDINAL", "QUANTITY", "MONEY", "PERCENT"],
    ),
    (
        "(what|which) (company|organization|organisation|processes|group|university)",
        ["ORG", "NORP"],
    ),
]


def expect_by_keywords(corpus: Corpus) -> list[Expected]:
    rows = range(len(corpus.questions))
    return [by_keywords(" ".join(corpus.question_words(row))) for row in rows]


def by_keywords(question: str) -> Expected:
    for keywords, labels in CLASSES:
        if re.search(rf"\b({keywords})\b", question, re.IGNORECASE):
            return dict.fromkeys(labels, 1.0)
    return {}
