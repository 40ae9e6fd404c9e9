"""Paragraphs of a size that suits a reader, each knowing where in its file it came from."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

SHORT_CHARS = 200  # a heading or a list item means little alone, and joins what follows
LONG_CHARS = 1800
_GAPS = [r"(?<=[a-z)][.!?])\s+(?=[A-Z])|(?<=。)", r"(?<!-)\n", r"\s"]  # the best to cut at first


class Piece(NamedTuple):
    """Some plain text, and the characters of the file that it stands for."""

    text: str
    start: int
    end: int


Block = list[Piece]  # what the file's own format calls a paragraph


@dataclass(frozen=True)
class Paragraph:
    text: str
    pieces: list[Piece]
    file: str | None = None
    page: int | None = None

    def in_file(self, start: int, end: int) -> tuple[int, int]:
        """Where text[start:end] stands in the file."""
        firsts = [0, *accumulate(len(piece.text) for piece in self.pieces)]
        first, last = bisect_right(firsts, start) - 1, bisect_right(firsts, end - 1) - 1
        opening = _part(self.pieces[first], start - firsts[first], len(self.pieces[first].text))
        return opening.start, _part(self.pieces[last], 0, end - firsts[last]).end


def plain_blocks(text: str) -> Iterator[Block]:
    """Blank lines part them."""
    start = 0
    for end, after in [*(gap.span() for gap in re.finditer(r"\n\s*\n", text)), (len(text), 0)]:
        yield [Piece(text[start:end], start, end)]
        start = after


def paragraphs_of(
    blocks: Iterable[Block], file: str | None, page: int | None = None, source: str = ""
) -> list[Paragraph]:
    """Join short blocks and cut long ones. With a plain `source`, the gaps keep their own text."""
    groups: list[Block] = []
    for block in (part for whole in blocks for part in _cut(whole)):
        if not any(piece.text.strip() for piece in block):
            continue
        if groups and _length(groups[-1]) < SHORT_CHARS:
            start, end = groups[-1][-1].end, block[0].start
            groups[-1] += [Piece(source[start:end] if source else "\n\n", start, end), *block]
        else:
            groups.append(block)
    return [Paragraph("".join(piece.text for piece in each), each, file, page) for each in groups]


def _cut(block: Block) -> Iterator[Block]:
    text, borders = "".join(piece.text for piece in block), [0]
    while len(text) - borders[-1] > LONG_CHARS:
        low, high = borders[-1] + LONG_CHARS // 3, borders[-1] + 2 * LONG_CHARS // 3
        gaps = (re.compile(gap).search(text, low, high) for gap in _GAPS)
        borders.append(next((gap.end() for gap in gaps if gap), high))

    part: Block = []
    place, upcoming = 0, borders[:0:-1]
    for piece in block:
        taken = 0
        while upcoming and upcoming[-1] < place + len(piece.text):
            border = upcoming.pop() - place
            yield [*part, _part(piece, taken, border)]
            part, taken = [], border
        part.append(_part(piece, taken, len(piece.text)))
        place += len(piece.text)
    yield part


def _part(piece: Piece, start: int, end: int) -> Piece:
    if len(piece.text) != piece.end - piece.start:  # such as "&amp;", which has no parts
        return Piece(piece.text[start:end], piece.start, piece.end)
    return Piece(piece.text[start:end], piece.start + start, piece.start + end)


def _length(block: Block) -> int:
    return sum(len(piece.text) for piece in block)
