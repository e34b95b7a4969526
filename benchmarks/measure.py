"""Times whole processes, and watches their memory."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

Command = Sequence[str | Path]
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def tool(name: str, *arguments: str | Path) -> Command:
    """A program of the environment that runs the benchmark."""
    return [Path(sys.executable).with_name(name), *arguments]


def seconds(command: Command, runs: int = 3, before: Callable[[], object] | None = None) -> float:
    """The median wall time."""
    times = []
    for _ in range(runs):
        if before:
            before()
        start = time.perf_counter()
        status = subprocess.run(command, check=False, **_QUIET).returncode
        times.append(time.perf_counter() - start)
        if status not in (0, 1):
            raise RuntimeError(f"exit status {status} from {' '.join(map(str, command))}")
    return statistics.median(times)


def megabytes(command: Command) -> float:
    """The peak resident memory of a process and its children together."""
    peak = 0
    process = psutil.Popen(command, **_QUIET)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02)
    return peak / 2**20
