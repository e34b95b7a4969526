"""What a caller asks the checker to do. Plain data: importing this loads nothing heavy."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..analyzers.findings import Change, Definition, Reading, Step


class VerifyError(Exception):
    """Nothing can be checked as asked. The message is one line: the cause and the remedy."""


class VerifyOptions(NamedTuple):
    devices: tuple[str, ...] = ()
    """Such as `CPU:0` or `GPU:1`. Empty means the CPU and every visible GPU."""
    python: str | None = None
    """The interpreter that has TensorFlow and the project's dependencies."""
    inputs: tuple[str, ...] = ()
    """Specs such as `x=float32[4,3]`, `.npz` files and recordings."""
    setup: str | None = None
    """`module:factory`, which returns the instance and the inputs."""
    rtol: float | None = None
    atol: float | None = None
    xla: bool = False
    seed: int = 0
    timeout: float = 60.0
    """Seconds allowed for each function."""


class ChangedFile(NamedTuple):
    """Two versions of the file at the absolute `path`, each as `Source.text` gives it."""

    path: str
    before: str
    after: str


class Rewrite(NamedTuple):
    """One fix, not yet written. Files that it leaves alone are read from disk."""

    files: tuple[ChangedFile, ...]
    root: str
    """The project's root folder."""
    callers: tuple[Definition, ...]
    """`Finding.callers`: outermost first, the definition that holds the fault last."""
    readings: tuple[Reading, ...] = ()
    changes: tuple[Change, ...] = ()
    trace: tuple[Step, ...] = ()
    """`Finding.trace`. Where it is not empty, the fix is never confirmed by an eager run alone."""


Progress = Callable[[int, int, str], None]
"""Told how many checks are done, how many there are, and the name of one in hand."""
