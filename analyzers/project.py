"""What is analysed together, and under which options."""

from __future__ import annotations

from typing import NamedTuple


class Options(NamedTuple):
    codes: frozenset[str]
    """The rules to run."""
    tensorflow_version: tuple[int, ...] | None = None
    keras_version: int | None = None
    tracing_decorators: tuple[str, ...] = ()
    """Dotted names of further callables that trace as `tf.function` does."""


class Project(NamedTuple):
    """Files that may call one another. All paths are absolute."""

    root: str
    files: tuple[str, ...]
    """Every Python file and notebook of the project, named on the command line or not."""
    wanted: frozenset[str]
    """The files whose findings and problems are asked for."""
    options: Options
    cache_dir: str | None = None
    loose: bool = False
    """A script outside any project: its imports are looked up on disk, not in `files`."""
