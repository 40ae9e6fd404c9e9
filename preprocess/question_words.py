"""The words that open a question, for error tables, decoys and the NER filter alike."""

import re

ENGLISH = ("what", "which", "who", "whom", "whose", "when", "where", "why", "how")
_CHINESE = ("为什么", "什么", "谁", "哪", "多少", "几", "怎", "如何")
_QUESTION_WORD = re.compile(rf"\b(?:how many|how much|{'|'.join(ENGLISH)})\b|{'|'.join(_CHINESE)}")


def question_word(question: str) -> str:
    """The first one in the question, or "other". "Whom" and "whose" count as "who"."""
    found = _QUESTION_WORD.search(question.lower())
    if not found:
        return "other"
    return "who" if found[0].startswith("who") else found[0]
