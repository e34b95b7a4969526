"""What the command hands to the worker. Plain data, importable without NumPy."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from ...analyzers.findings import Change, Reading
from ..requests import VerifyOptions

MODULE = "<module>"

Purpose = Literal["fix", "pair", "self"]
"""What is compared with the original: a fix, any rewrite, or the original's own graph."""

Tracing = Literal["none", "function", "keras"]
"""What traces the entry, besides its own decorator."""


class Program(NamedTuple):
    """One side of a comparison."""

    path: str
    name: str
    """The entry: a function, `Class.method` or `<module>`."""
    texts: dict[str, str]
    """The files under check, by path. They stand in for what is on disk."""
    focus: dict[str, frozenset[str]]
    """By path, the definitions that the entry can reach."""
    changed: dict[str, frozenset[int]]
    """By path, the lines that must run before the verdict can be `equivalent`."""
    edited: dict[str, frozenset[int]]
    """Those lines, and any that other fixes changed. Readings apply to them all."""
    others: dict[str, str]
    """Further files that stand in for what is on disk, in case they are imported."""
    tracing: Tracing = "none"
    trace_options: str = ""
    """The keywords given to `tf.function`, as source text."""
    outputs: tuple[tuple[str, str], ...] = ()
    """For a script, the label and the expression of each thing that it computes."""

    def changed_text(self) -> str:
        lines = {path: self.texts[path].split("\n") for path in self.changed}
        return "\n".join(
            lines[path][row - 1] for path, rows in self.changed.items() for row in sorted(rows)
        )


class Plan(NamedTuple):
    """One way to run two sides against each other."""

    purpose: Purpose
    root: str
    before: Program
    after: Program
    readings: tuple[Reading, ...] = ()
    changes: tuple[Change, ...] = ()
    companions: tuple[str, ...] = ()
    """Definitions that share the entry's state, and are called between its calls."""
    indirect: bool = False
    """The real entry could not be used, so the original's fault must be seen to show here too."""
    examples: tuple[Any, ...] = ()
    """The user's inputs, encoded as `values.encode` does."""
    replay: Any = None
    """An encoded trial, to be run in place of any search."""


class Job(NamedTuple):
    function: str
    path: str
    plans: tuple[Plan, ...]
    """Tried in order, until one gives a verdict."""


class Request(NamedTuple):
    jobs: tuple[Job, ...]
    options: VerifyOptions
    scratch: str
    working_folder: str
    start_method: Literal["fork", "spawn"]
