"""What training minimises."""

from torch import Tensor
from torch.nn import functional

ABSENT = -1  # as a target: the answer's start or end is not among these tokens


def span_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The start's cross-entropy plus the end's, summed over the batch. `targets` is (B, 2).

    ABSENT is one more class, with its logit fixed at zero. That gives the windows of a long
    passage a common scale, so that their logits can be compared.
    """
    with_absent = functional.pad(logits, (1, 0))  # (B, 2, 1 + T), so token t is class t + 1
    return functional.cross_entropy(with_absent.transpose(1, 2), targets + 1, reduction="sum")
