"""Keeping padding out of a softmax, a max or a mean."""

import torch
from torch import Tensor


def hide_padding(scores: Tensor, mask: Tensor) -> Tensor:
    # The type's own minimum: -1e30 overflows half precision, and -inf can make NaN.
    return torch.where(mask, scores, torch.finfo(scores.dtype).min)


def mean_state(states: Tensor, mask: Tensor) -> Tensor:  # (B, J, n), (B, J)
    return (states * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
