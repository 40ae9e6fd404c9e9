"""One answer's exact match and F1, as each family of data sets' official script defines them."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from statistics import fmean
from typing import NamedTuple

from preprocess.scripts import main_script


class Score(NamedTuple):
    exact_match: float  # 0 to 100
    f1: float


def mean(scores: Iterable[Score], weights: Sequence[float] | None = None) -> Score:
    return Score(*(fmean(part, weights) for part in zip(*scores, strict=True)))


@dataclass(frozen=True)
class Scorer:
    normalise: Callable[[str], str]  # answers match exactly if this makes them equal
    split: Callable[[str], list[str]]  # a normalised answer into the units that F1 counts
    shared: Callable[[list[str], list[str]], int]

    def __call__(self, prediction: str | None, references: Sequence[str]) -> Score:
        """The best over the references. With none, only an empty answer is right (SQuAD 2.0)."""
        if prediction is None:
            return Score(0.0, 0.0)
        answer = self.normalise(prediction)
        if not references:
            return Score(100.0 * (not answer), 100.0 * (not answer))
        golds = {self.normalise(reference) for reference in references}
        if answer in golds:
            return Score(100.0, 100.0 * bool(answer))
        return Score(0.0, 100.0 * max(self._f1(answer, gold) for gold in golds))

    def matches(self, prediction: str, references: Sequence[str]) -> bool:
        return self(prediction, references).exact_match > 0

    def _f1(self, answer: str, gold: str) -> float:
        found, wanted = self.split(answer), self.split(gold)
        shared = self.shared(found, wanted)
        return 2 * shared / (len(found) + len(wanted)) if shared else 0.0


def _in_common(found: list[str], wanted: list[str]) -> int:
    return (Counter(found) & Counter(wanted)).total()


def _longest_run(found: list[str], wanted: list[str]) -> int:
    return SequenceMatcher(None, found, wanted, autojunk=False).find_longest_match().size


def _without(marks: str) -> Callable[[str], str]:
    table = str.maketrans("", "", marks)
    return lambda answer: answer.lower().translate(table)


_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_no_punctuation = _without(string.punctuation)
_CHINESE_MARKS = ":_`，。：？！“”；’《》·、「」（）－～『』"
_cmrc_marks = _without(_CHINESE_MARKS + "-*^/\\~+=")

# Both Chinese scripts count each character as a unit, and differ on the text in between.
# CMRC's gives that text to NLTK's word tokeniser, whose splits this pattern approximates.
_HANZI = "\u4e00-\u9fa5"
_APART = r";@#$%&?!()\[\]{}<>\"‘«»\u2012-\u2015"
_CMRC_UNIT = rf"(?:[^\s{_HANZI}{_APART},.]|,(?=\d)|\.(?!\.|\s*$|[{_HANZI}]))+|\.+|\S"
_IDEOGRAPH = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\U00020000-\U0002a6df\U0002a700-\U0002ceaf\U0002f800-\U0002fa1f"
)

_KORQUAD_GAPS = str.maketrans(dict.fromkeys("'\"《》<>〈〉()‘’", " "))


def _letters_and_digits(answer: str) -> str:
    plain = unicodedata.normalize("NFKC", answer).lower()
    return "".join(char for char in plain if unicodedata.category(char)[0] not in "PZC")


def _characters(answer: str) -> list[str]:
    return list(answer.replace(" ", ""))


SCORERS = {
    "squad": Scorer(
        lambda answer: " ".join(_ARTICLE.sub(" ", _no_punctuation(answer)).split()),
        str.split,
        _in_common,
    ),
    "cmrc": Scorer(
        lambda answer: _cmrc_marks(answer.strip()), re.compile(_CMRC_UNIT).findall, _longest_run
    ),
    "dureader": Scorer(
        _without(_CHINESE_MARKS + "(),|"),
        re.compile(f"[^{_IDEOGRAPH}=]+|.").findall,
        _longest_run,
    ),
    "korquad": Scorer(
        lambda answer: " ".join(_no_punctuation(answer.translate(_KORQUAD_GAPS)).split()),
        _characters,
        _in_common,
    ),
    "characters": Scorer(_letters_and_digits, _characters, _in_common),
}
_BY_SCRIPT = {
    "Chinese": "cmrc",
    "Korean": "korquad",
    "Japanese": "characters",
    "Thai": "characters",
}


def scorer_name(passages: Iterable[str]) -> str:
    """SQuAD's scorer counts words between spaces, which some scripts lack, so the text decides."""
    return _BY_SCRIPT.get(main_script(passages) or "", "squad")
