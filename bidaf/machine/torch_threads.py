"""The threads that run torch on parts of a batch. See threads.py for why."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Barrier

import torch

from bidaf.machine.threads import MAX_WORKERS, Part, Result, in_order

GPU_SCALE = 10  # a GPU has the memory for larger parts, and needs them to be busy


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


def side_by_side(
    work: Callable[[Part], Result], parts: Iterable[Part], workers: int
) -> Iterator[Result]:
    return in_order(work, parts, workers, lambda count: _pool(count, torch.get_num_threads()))


@contextmanager
def one_thread() -> Iterator[None]:
    """For tiny batches. Threads that meet after every token all but stop if one core is busy."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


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
