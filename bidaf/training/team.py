"""The processes that train one model together under torchrun, or the one that trains alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from preprocess.errors import InputError

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader validates, logs and writes files."""
        return self.rank == 0

    def wrap(self, model: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(model) if self.size > 1 else model

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def from_leader(self, decide: Callable[[], Value]) -> Value:
        """Let the leader alone decide. If it refuses, all do, so that none is left waiting."""
        box: list[Any] = [None]
        if self.leads:
            try:
                box = [decide()]
            except InputError as error:
                box = [error]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        if isinstance(box[0], InputError):
            raise box[0]
        return box[0]


@contextmanager
def join_team(device: torch.device) -> Iterator[Team]:
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), size)
    finally:
        distributed.destroy_process_group()
