"""Choosing a device, and setting the process up for speed."""

import ctypes
import mmap
import os
import platform
import sys
from functools import cache

import torch

from preprocess.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"the device {name!r} is not available here; try cpu") from None
    return device


def tune_process() -> None:
    """For commands only: a library should not change the process that imports it."""
    # oneDNN would keep LSTM kernels for 1,024 shapes, and with them a gigabyte of heap.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()


@cache
def _keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system, to be faulted in again."""
    libc = ctypes.CDLL(None)
    trim_threshold, mmap_max, arena_max, fast_bins = -1, -4, -8, 1  # from malloc.h
    for option, value in [
        (trim_threshold, 2**31 - 1),
        (mmap_max, 0),
        (arena_max, 1),
        (fast_bins, 0),
    ]:
        libc.mallopt(option, value)

    # Grow the heap once and ask for huge pages there. It takes no memory until it is used.
    size, huge_pages = 3 * 2**29, 14  # MADV_HUGEPAGE
    libc.malloc.restype = ctypes.c_void_p
    if block := libc.malloc(size):
        libc.madvise(ctypes.c_void_p(block - block % mmap.PAGESIZE), size, huge_pages)
        libc.free(ctypes.c_void_p(block))
