"""Keeping some of the training data back, to validate on."""

import re
import unicodedata
from collections import Counter

from preprocess.records import Passage, questions_of
from preprocess.support.files import short_hash

HELD_OUT_SHARE = 0.04
MAX_HELD_OUT = 4_000
_NOT_A_LETTER = re.compile(r"\W+")


def hold_out(passages: list[Passage]) -> tuple[list[Passage], list[Passage]]:
    """Split off whole articles, or passages where there are no titles, whatever their order."""
    keys = _articles(passages)
    sizes: Counter[str] = Counter()
    labelled = any(question.answers is not None for question in questions_of(passages))
    for key, passage in zip(keys, passages, strict=True):
        sizes[key] += sum(q.answers is not None or not labelled for q in passage.questions)

    total = sizes.total()
    wanted = min(HELD_OUT_SHARE * total, MAX_HELD_OUT)
    held = set()
    # An article that outweighs the rest is needed for training, so it comes last.
    for key in sorted(+sizes, key=lambda key: (sizes[key] > total / 2, key)):
        held.add(key)
        if (wanted := wanted - sizes[key]) <= 0:
            break
    return (
        [passage for key, passage in zip(keys, passages, strict=True) if key not in held],
        [passage for key, passage in zip(keys, passages, strict=True) if key in held],
    )


def _articles(passages: list[Passage]) -> list[str]:
    """Each passage's key. Those that share a title or a text, even by way of others, share it."""
    titled = len({passage.title for passage in passages} - {""}) > 1
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]  # shortens the way for next time
            key = parent[key]
        return key

    # Two copies of a passage often differ in case, spacing or the kind of quotes.
    plain = (unicodedata.normalize("NFKC", passage.text).casefold() for passage in passages)
    keys = [short_hash(_NOT_A_LETTER.sub("", text)) for text in plain]
    for key, passage in zip(keys, passages, strict=True):
        if titled and passage.title:
            parent[root(key)] = root(short_hash(passage.title))
    return [root(key) for key in keys]
