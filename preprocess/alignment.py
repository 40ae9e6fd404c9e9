"""Finding a gold answer in its passage, when the file's offset or spelling is a little off."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from preprocess.records import Mark

_SPACED = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"  # a letter of a script that has spaces
_QUOTES = ("'‘’ʼ′", '"“”„″')


def is_exact(passage: str, mark: Mark) -> bool:
    return mark.start is not None and passage.startswith(mark.text, mark.start)


def locate(passage: str, mark: Mark) -> tuple[int, int] | None:
    """The characters of a gold answer: where the file says, or else the nearest occurrence."""
    if mark.start is not None and is_exact(passage, mark):
        return mark.start, mark.start + len(mark.text)
    text = _pattern(mark.text)
    patterns = [text, f"(?i){text}"]
    if mark.start is None:  # with nothing to be near, do not find "one" in "money"
        whole = rf"(?<!{_SPACED}){text}(?!{_SPACED})"
        patterns = [whole, f"(?i){whole}", *patterns]
    for pattern in patterns:
        if ends := dict(match.span() for match in re.finditer(pattern, passage)):
            recounted = _recounted(passage, mark.start) if mark.start and len(ends) > 1 else []
            nearest = min(ends, key=lambda start: abs(start - (mark.start or 0)))
            start = next((start for start in recounted if start in ends), nearest)
            return start, ends[start]
    return None


def as_in_passage(passage: str, answer: str) -> str | None:
    """The answer with the passage's own quotes and accents, if that is all that differs."""
    if answer in passage or (answer.isascii() and "'" not in answer and '"' not in answer):
        return None
    found = re.search(_pattern(answer), passage)
    return found[0] if found else None


def _pattern(text: str) -> str:
    """Matches the text under any white space, kind of quotes and Unicode normalisation."""

    def either_way(char: str) -> str:
        if quotes := next((quotes for quotes in _QUOTES if char in quotes), None):
            return f"[{quotes}]"
        parts = unicodedata.normalize("NFD", char)
        return re.escape(char) if parts == char else f"(?:{re.escape(char)}|{re.escape(parts)})"

    words = unicodedata.normalize("NFC", text).split()
    composed = r"\s+".join("".join(map(either_way, word)) for word in words)
    if unicodedata.is_normalized("NFC", text):
        return composed
    return "(?:" + r"\s+".join(map(re.escape, text.split())) + f"|{composed})"


def _recounted(passage: str, offset: int) -> Iterator[int]:
    """Where the offset points if it was counted in another way than Python's."""
    codes = np.frombuffer(passage.encode("utf-32-le", "surrogatepass"), np.uint32)
    in_utf16 = np.where(codes > 0xFFFF, 2, 1)  # JavaScript's, so that of most labelling tools
    in_utf8 = 1 + np.searchsorted([0x80, 0x800, 0x10000], codes, side="right")
    line_ends = [
        np.zeros(len(codes), int),
        np.where(codes == ord("\r"), -1, 0),
        np.where(codes == ord("\n"), 1, 0),
    ]
    for widths in (np.ones(len(codes), int), in_utf16, in_utf8):
        for change in line_ends:  # as it is, with CRLF as one character, and with LF as two
            starts = np.cumsum(widths + change) - (widths + change)
            yield from np.flatnonzero(starts == offset).tolist()
