"""Exact match and F1, as SQuAD's official scripts define them."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from preprocess.records import Passage, is_blank

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_VARIANT = "-high-conf"  # Adversarial SQuAD adds this to the id of the original question

Result = dict[str, float | None]


class Score(NamedTuple):
    exact_match: float  # 0 to 100
    f1: float


def normalise(answer: str) -> list[str]:
    return _ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def score_answer(prediction: str | None, references: Sequence[str]) -> Score:
    """The best over the references. With none, only an empty answer is right (SQuAD 2.0)."""
    if prediction is None:
        return Score(0.0, 0.0)
    words = normalise(prediction)
    if not references:
        return Score(100.0 * (not words), 100.0 * (not words))
    golds = [normalise(reference) for reference in set(references)]
    if words in golds:
        return Score(100.0, 100.0 * bool(words))
    return Score(0.0, 100.0 * max(_f1(words, gold) for gold in golds))


def _f1(words: list[str], gold: list[str]) -> float:
    shared = (Counter(words) & Counter(gold)).total()
    return 2 * shared / (len(words) + len(gold)) if shared else 0.0


def mean(scores: Iterable[Score]) -> Score:
    return Score(*map(fmean, zip(*scores, strict=True)))


def evaluate(passages: list[Passage], predictions: Mapping[str, str]) -> Result:
    """Score every question that has gold answers. A missing prediction scores zero."""
    scores, total, missing = {}, 0, 0
    for passage in passages:
        for question in passage.questions:
            total += 1
            missing += question.id not in predictions
            if question.answers is not None:
                blank = is_blank(passage.text) or is_blank(question.text)
                prediction = None if blank else predictions.get(question.id)
                scores[question.id] = score_answer(prediction, question.answers)

    result: Result = dict.fromkeys(Score._fields)
    if scores:
        result |= mean(scores.values())._asdict()
    result |= {"questions": total, "unscored": total - len(scores), "missing": missing}
    if any(_VARIANT in name for name in scores):
        worst = _worst_variants(scores)
        result |= {"worst_variant_exact_match": worst.exact_match, "worst_variant_f1": worst.f1}
    return result


def _worst_variants(scores: dict[str, Score]) -> Score:
    """Jia and Liang's figure: each original question counts once, by its variant of lowest F1."""
    variants = defaultdict(list)
    for name, score in scores.items():
        if _VARIANT in name:
            variants[name.partition(_VARIANT)[0]].append(score)
    originals = {name: [score] for name, score in scores.items() if _VARIANT not in name}
    return mean(min(group, key=lambda score: score.f1) for group in (originals | variants).values())
