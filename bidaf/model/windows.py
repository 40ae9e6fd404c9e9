"""How a long passage is cut up for the network, in training and prediction alike."""

from itertools import pairwise
from typing import NamedTuple


class Window(NamedTuple):
    """Reads tokens [start, end), and speaks for [own_start, own_end), where it sees the most."""

    start: int
    end: int
    own_start: int
    own_end: int


def windows(length: int, size: int) -> list[Window]:
    """The fewest equal windows of at most `size` tokens that overlap by a quarter of `size`."""
    if length <= size:
        return [Window(0, length, 0, length)]
    overlap = size // 4
    count = -(-(length - overlap) // (size - overlap))
    width = -(-(length - overlap) // count) + overlap
    starts = [index * (length - width) // (count - 1) for index in range(count)]
    borders = [0, *((left + width + right) // 2 for left, right in pairwise(starts)), length]
    return [
        Window(start, start + width, *own)
        for start, own in zip(starts, pairwise(borders), strict=True)
    ]
