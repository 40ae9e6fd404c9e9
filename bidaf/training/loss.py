"""What training minimises. Both losses are sums over the batch, for the start and the end.

Each softmax has one more class, "absent", with its logit fixed at zero. That gives the windows of
a long passage a common scale, so that their logits can be compared.
"""

import numpy as np
from torch import Tensor
from torch.nn import functional

from bidaf.training.example import Example


def span_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy against the gold tokens, `targets` (B, 2)."""
    return functional.cross_entropy(_classes(logits), targets + 1, reduction="sum")


def teacher_loss(logits: Tensor, chances: Tensor, temperature: float) -> Tensor:
    """Cross-entropy against a teacher's softened chances (B, 2, 1 + T) (Hinton et al. 2015)."""
    softened = _classes(logits) / temperature
    loss = functional.cross_entropy(softened, chances.transpose(1, 2), reduction="sum")
    return loss * temperature**2  # keeps the gradient's size, whatever the temperature


def padded_chances(examples: list[Example], tokens: int) -> np.ndarray:
    """The teacher's, as (B, 2, 1 + T). A moved question has none, and is surely absent."""
    chances = np.zeros((len(examples), 2, 1 + tokens), np.float32)
    for row, example in zip(chances, examples, strict=True):
        if example.teacher is None:
            row[:, 0] = 1
        else:
            row[:, : example.teacher.shape[1]] = example.teacher
    return chances


def _classes(logits: Tensor) -> Tensor:
    """From (B, 2, T) to (B, 1 + T, 2). Absent is class 0, and token t is class t + 1."""
    return functional.pad(logits.float(), (1, 0)).transpose(1, 2)
