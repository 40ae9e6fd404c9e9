"""Keeping padding out of a softmax or a max."""

import torch
from torch import Tensor


def hide_padding(scores: Tensor, mask: Tensor) -> Tensor:
    # The type's own minimum: -1e30 overflows half precision, and -inf can make NaN.
    return torch.where(mask, scores, torch.finfo(scores.dtype).min)
