"""Timing whole commands, each in a process of its own so that its peak memory is its own."""

import math
import os
import subprocess
import sys
import time
from typing import NamedTuple


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def measure(module: str, *arguments: object) -> Measured:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        if hasattr(os, "wait4"):
            _, status, usage = os.wait4(process.pid, 0)
            peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)  # macOS: bytes
        else:  # Windows
            status, peak = process.wait(), math.nan
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Measured(time.perf_counter() - began, peak, output)
