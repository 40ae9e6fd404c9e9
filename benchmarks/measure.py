"""Timing whole commands, each in a process of its own so that its peak memory is its own."""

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
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    per_mb = 2**20 if sys.platform == "darwin" else 2**10  # macOS counts bytes
    return Measured(time.perf_counter() - began, usage.ru_maxrss / per_mb, output)
