"""Running parts of a batch side by side.

A small LSTM gains little from a second core, since its threads meet after every token. Giving each
core its own part of the batch keeps them all busy, and torch lets go of the GIL while it computes.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import TypeVar

import torch

MAX_WORKERS = 4  # more would leave each too few rows for an efficient matrix product
GPU_SCALE = 20  # a GPU has the memory for larger parts, and needs them to be busy

Part = TypeVar("Part")
Result = TypeVar("Result")


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


def side_by_side(
    work: Callable[[Part], Result], parts: Iterable[Part], workers: int
) -> Iterator[Result]:
    """Like `map`, and as lazy, so that only a few results wait in memory."""
    if workers == 1:
        yield from map(work, parts)
        return
    pool = _pool(workers, torch.get_num_threads())
    running: deque[Future[Result]] = deque()
    for part in parts:
        running.append(pool.submit(work, part))
        if len(running) > 2 * workers:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


@cache
def _pool(workers: int, threads: int) -> ThreadPoolExecutor:
    ready = Barrier(workers)

    def settle(_: int) -> None:
        torch.get_num_threads()  # lets torch set this thread's default now, and not undo ours later
        torch.set_num_threads(max(1, threads // workers))
        torch.set_flush_denormal(True)  # saturated gates make denormals, which CPUs handle slowly
        ready.wait()

    pool = ThreadPoolExecutor(workers)
    list(pool.map(settle, range(workers)))
    torch.set_num_threads(threads)  # also the default for threads yet to come, so put it back
    return pool


def _after_fork() -> None:
    """A child inherits our pool and OpenMP's, but not their threads, and would wait for ever."""
    _pool.cache_clear()
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
