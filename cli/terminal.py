"""Writing to people: users' text kept as text, colour, errors and progress."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TextIO

Paint = Callable[[str, str], str]
"""Gives a text in a rich style such as "bold red", or unchanged where there is no colour."""

SECONDS_BEFORE_PROGRESS = 0.5

# GitHub's and Azure's runners obey `##[...]` and `##vso[...]` anywhere in a log line, and
# GitHub's obeys `::` at the start of one.
_RUNNER_COMMAND = re.compile(r"(##(?:vso)?|^\s*:)(?=(?<!:)\[|(?<=:):)")


class UsageError(Exception):
    """Ends the run with exit status 2. The message is one line: the cause and the remedy."""


def printable(text: str) -> str:
    """One line that shows `text` and that no terminal or CI runner takes for a command."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return _RUNNER_COMMAND.sub(r"\1\\", text) if "##" in text or "::" in text else text


def shown_path(path: str) -> str:
    """`path` from the working folder where it lies below it, with forward slashes."""
    return path.removeprefix(os.path.join(os.getcwd(), "")).replace(os.sep, "/")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def plain(text: str, style: str) -> str:
    return text


def painter(stream: TextIO, color: str = "auto") -> Paint:
    if color == "auto" and not os.environ.get("NO_COLOR"):
        capable = stream.isatty() and os.environ.get("TERM") != "dumb"
        forced = os.environ.get("FORCE_COLOR") and stream in (sys.stdout, sys.stderr)
        color = "always" if capable or forced else "never"
    if color != "always":
        return plain
    from rich.style import Style

    style_named = cache(Style.parse)
    return lambda text, style: style_named(style).render(text)


def print_error(message: str, label: str = "error") -> None:
    style = "bold red" if label == "error" else "bold yellow"
    print(f"{painter(sys.stderr)(label, style)}: {printable(message)}", file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A `(done, total)` callback that shows a bar once a run on a terminal has grown long."""
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + SECONDS_BEFORE_PROGRESS
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        due = time.monotonic() + 0.1
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            # No refresh thread: the analysis forks.
            bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
            stack.enter_context(bar).add_task(label)
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)

    with ExitStack() as stack:
        yield advance
