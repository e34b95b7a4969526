"""Collects what the user's code prints, by `print`, `logging` or `tf.print`."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from collections.abc import Collection
from typing import Any

from tensorflow.python.ops import gen_logging_ops

from .patching import wrap

LONGEST = 100_000


class Printed:
    def __init__(self, folder: str, sources: Collection[str]) -> None:
        path = os.path.join(folder, "printed.txt")
        sys.stdout = sys.stderr = open(path, "a", 1, "utf-8", "replace")  # noqa: SIM115
        self._reader = open(path, encoding="utf-8", errors="replace")  # noqa: SIM115
        warnings.simplefilter("ignore")

        def to_file(original: Any, text: Any, /, **keywords: Any) -> Any:
            return original(text, **keywords | {"output_stream": f"file://{path}"})

        wrap(gen_logging_ops, "print_v2", to_file)

        def log(logger: logging.Logger, record: logging.LogRecord) -> None:
            if record.pathname in sources or "__autograph_generated" in record.pathname:
                print(record.getMessage())

        logging.root.setLevel(logging.INFO)
        logging.Logger.callHandlers = log  # type: ignore

    def take(self) -> str:
        """What was printed since the last time."""
        sys.stdout.flush()
        text = self._reader.read(LONGEST)
        self._reader.seek(0, os.SEEK_END)
        return text
