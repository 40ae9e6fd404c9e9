"""Dropout that is repeatable when several threads train parts of one batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn

# Each thread's own source of randomness. Unset, it is torch's global one.
_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


@contextmanager
def seeded_dropout(seed: int, device: torch.device) -> Iterator[None]:
    token = _generator.set(torch.Generator(device).manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(token)


def survivors(*shape: int, rate: float, device: torch.device) -> Tensor:
    return torch.rand(shape, generator=_generator.get(), device=device) >= rate


class SequenceDropout(nn.Dropout):
    """Drops the same features at every position of a sequence."""

    def forward(self, x: Tensor) -> Tensor:  # (B, T, width)
        if not self.training or not self.p:
            return x
        kept = survivors(x.size(0), 1, x.size(2), rate=self.p, device=x.device)
        return x * (kept.to(x.dtype) / (1 - self.p))
