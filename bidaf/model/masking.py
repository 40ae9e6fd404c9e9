"""Keeping padding out of a softmax, a max or a sum."""

import torch
from torch import Tensor


def hide_padding(scores: Tensor, mask: Tensor) -> Tensor:
    """Before a softmax or a max: padding gets a score far below any other."""
    # From the type's own range: -1e30 overflows half precision, and -inf can make NaN.
    penalty = torch.where(mask, 0, torch.finfo(scores.dtype).min / 2)
    return scores + penalty.to(scores.dtype)


def zero_padding(x: Tensor, mask: Tensor) -> Tensor:  # (B, T, width), (B, T)
    one_or_zero = mask[:, :, None].to(x.dtype)
    return one_or_zero * x
