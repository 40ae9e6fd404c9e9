"""What a network gives back, and its loss."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

ABSENT = -1  # as a target: the answer's start or end is not among these tokens


class Output(NamedTuple):
    logits: Tensor  # (B, 2, T): of the answer's first token, and of its last
    question: Tensor  # (B, 2, n): the mean of its states, before QLSC and after
    attention: Tensor | None = None  # (B, T, J): each passage word's, over the question


def span_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The start's cross-entropy plus the end's, summed over the batch. `targets` is (B, 2).

    ABSENT is one more class, with its logit fixed at zero. That gives the windows of a long
    passage a common scale, so that their logits can be compared.
    """
    with_absent = functional.pad(logits, (1, 0))  # (B, 2, 1 + T)
    return functional.cross_entropy(with_absent.mT, targets - ABSENT, reduction="sum")
