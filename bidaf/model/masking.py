"""Keeping padding out of a softmax, a max or a sum."""

import torch
from torch import Tensor


def hide_padding(scores: Tensor, mask: Tensor) -> Tensor:
    """Before a softmax or a max: padding gets the lowest score there is."""
    # The type's own minimum: -1e30 overflows half precision, and -inf can make NaN.
    return torch.where(mask, scores, torch.finfo(scores.dtype).min)


def zero_padding(x: Tensor, mask: Tensor) -> Tensor:  # (B, T, width), (B, T)
    one_or_zero = mask[:, :, None].to(x.dtype)
    return x * one_or_zero
