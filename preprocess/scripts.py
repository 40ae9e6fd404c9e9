"""Which writing system a text is in. That decides how answers are scored."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice

_NAMES = {"CJK": "Chinese", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean"}
# Scripts whose words spaces do not mark out, and the --language for each.
UNSPACED = {"Chinese": "zh", "Japanese": "ja", "Korean": "ko", "Thai": "th"}
BY_CHARACTER = "/characters"  # after a language's code: one token for each character


def by_character(language: str) -> bool:
    return language == "zh" or language.endswith(BY_CHARACTER)


def main_script(texts: Iterable[str]) -> str | None:
    """Such as "Latin", "Cyrillic" or "Korean". None if there are no letters."""
    letters = Counter("".join(text[:300] for text in islice(texts, 5000)))
    counts: Counter[str] = Counter()
    for letter in filter(str.isalpha, letters):
        name = unicodedata.name(letter, "LATIN").split()[0]
        counts[_NAMES.get(name, name.title())] += letters[letter]
    if 5 * counts["Japanese"] > counts["Chinese"]:  # Japanese uses Chinese characters too
        counts["Japanese"] += counts.pop("Chinese", 0)
    for script in UNSPACED:  # one of their characters says as much as several letters
        counts[script] *= 3
    return counts.most_common(1)[0][0] if counts.total() else None
