"""Stems: what the forms of a word share, so that "carry" matches "carried".

Saved readers have learned from these, so a change here changes their answers.
"""

import re
from collections.abc import Iterable
from unicodedata import normalize

from Stemmer import Stemmer

STEM_CHARS = 6  # so that "produce" matches "production" too
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|ly|e|s)$")
_ACCENTS = re.compile("[\u0300-\u036f]")

# A question says "When did she win?" where the text says "won". No rule about endings joins those.
_IRREGULAR = """
    arise arose arisen, awake awoke, beat beaten, become became, begin began begun, bend bent,
    bind bound, bite bitten, blow blew blown, break broke broken, breed bred, bring brought,
    build built, buy bought, catch caught, choose chose chosen, come came, deal dealt, dig dug,
    draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
    feed fed, feel felt, fight fought, find found, flee fled, fly flew flown,
    forbid forbade forbidden, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, lay laid, lead led, leave left, lend lent, lose lost,
    make made, mean meant, meet met, overcome overcame, overthrow overthrew overthrown, pay paid,
    rebuild rebuilt, ride rode ridden, ring rang rung, rise rose risen, run ran, say said,
    see saw seen, seek sought, sell sold, send sent, shake shook shaken, shoot shot, show shown,
    sing sang sung, sink sank sunk, sit sat, slay slew slain, sleep slept, speak spoke spoken,
    spend spent, spring sprang, stand stood, steal stole stolen, strike struck, swear swore sworn,
    sweep swept, swim swam, take took taken, teach taught, tear tore torn, tell told,
    think thought, throw threw thrown, understand understood, undergo underwent,
    undertake undertook, wake woke, wear wore worn, weep wept, win won, withdraw withdrew,
    write wrote written
"""
# From stem to stem, so that "founded" goes wherever "found" does.
_VERBS = [Stemmer("en").stemWords(verb.split()) for verb in _IRREGULAR.split(",")]
_PRESENT = {form: verb[0] for verb in _VERBS for form in verb[1:]}


def folded(text: str) -> str:
    """In lower case, with no accents or ligatures."""
    return normalize("NFC", _ACCENTS.sub("", normalize("NFKD", text))).lower()


def stemmed(words: Iterable[str], language: str) -> list[str]:
    """`words` are folded. The Snowball stemmer knows the endings of some thirty languages."""
    try:
        return Stemmer(language, 0).stemWords(words)
    except KeyError:
        return list(words)


def match_stems(words: list[str], language: str) -> list[str]:
    """What the match features compare. `words` are in lower case."""
    alphabetic = [word for word in words if word.isalpha()]
    stems = stemmed(map(folded, alphabetic), language)
    if language == "en":
        stems = [_PRESENT.get(stem, stem) for stem in stems]
    stem_of = dict(zip(alphabetic, stems, strict=True))
    return [(stem_of.get(word) or word)[:STEM_CHARS] for word in words]


def crude_stems(words: list[str]) -> list[str]:
    """What older readers compare. It misses that "die" and "died" are one word."""
    return [_ENDING.sub("", word)[:STEM_CHARS] for word in words]
