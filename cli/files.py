"""Writing files so that none is ever left half written."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress


def write_atomically(path: str, data: bytes) -> None:
    """Replace or create `path`, keeping its mode and any link to it. Raises OSError."""
    target = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(target), f".ctlflow-{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, scratch)
            file.write(data)
        os.replace(scratch, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(scratch)
