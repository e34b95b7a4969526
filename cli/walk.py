"""Listing the Python files and notebooks below a folder."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ..analyzers.findings import Problem
from .patterns import Patterns
from .settings import Settings

SUFFIXES = (".py", ".ipynb")
CACHE_FOLDER = ".ctlflow_cache"
MARKERS = ("pyproject.toml", ".git", "setup.py", "__init__.py")

TOOL_FOLDERS = frozenset(
    {CACHE_FOLDER, ".bzr", ".git", ".hg", ".svn", ".direnv", ".eggs", ".nox", ".pixi", ".tox"}
    | {".venv", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".pytype", ".ruff_cache"}
    | {"__pycache__", "__pypackages__", "dist-packages", "node_modules", "site-packages"}
)
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


class Listing(NamedTuple):
    files: list[str]
    folders: set[str]
    """The folders that were read."""
    nested: list[str]
    """The roots of projects below, which were not read."""
    problems: list[Problem]


def marks_project(names: Container[str]) -> bool:
    """Whether a folder with these entries is a project's root."""
    if "pyproject.toml" in names or ".git" in names:
        return True
    return "setup.py" in names and "__init__.py" not in names  # Else it is a package's module.


def is_project_root(folder: str) -> bool:
    return marks_project(_present(folder, MARKERS))


def ancestors(folder: str) -> Iterator[str]:
    """`folder` and the folders above it, nearest first."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def repository_folders(folder: str) -> list[str]:
    """`folder` and those above it up to the top of its git repository, or `folder` alone."""
    folders = []
    for above in ancestors(folder):
        folders.append(above)
        if os.path.exists(os.path.join(above, ".git")):
            return folders
    return [folder]


def is_excluded(path: str, root: str, settings: Settings) -> bool:
    """Whether a walk from `root` would skip `path`, for any reason but a .gitignore."""
    is_folder = os.path.isdir(path)
    if any(patterns.covers(path, is_folder) for patterns in settings.excludes):
        return True
    for folder in ancestors(path if is_folder else os.path.dirname(path)):
        if len(folder) <= len(root):
            break
        names = _present(folder, (*_ENVIRONMENT_SIGNS, "__init__.py"))
        if os.path.basename(folder) in TOOL_FOLDERS or _is_generated(folder, names):
            return True
    return False


def walk(start: str, settings: Settings) -> Listing:
    """What lies below `start`. Links are not followed, so there are no loops and no doubles."""
    listing = Listing([], set(), [], [])
    excludes = [patterns.within(start) for patterns in settings.excludes]
    inherited = _ignores_above(start) if settings.respect_gitignore else []
    pending = [(start, inherited)]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            remedy = "check the folder's permissions, or exclude it"
            listing.problems.append(Problem(folder, f"{error.strerror}; {remedy}"))
            continue
        if folder != start and _is_generated(folder, entries):
            continue
        if folder != start and marks_project(entries):
            listing.nested.append(folder)
            continue
        listing.folders.add(folder)
        if settings.respect_gitignore and ".gitignore" in entries:
            ignores = [_read_ignores(folder, ".gitignore"), *ignores]
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if name not in TOOL_FOLDERS and not _is_listed(entry, True, excludes, ignores):
                    pending.append((entry.path, ignores))
            elif (
                name.lower().endswith(SUFFIXES)
                and not name.startswith("._")  # What macOS leaves beside files in archives.
                and entry.is_file(follow_symlinks=False)
                and not _is_listed(entry, False, excludes, ignores)
            ):
                listing.files.append(entry.path)
    return listing


def _present(folder: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if os.path.exists(os.path.join(folder, name))]


def _is_generated(folder: str, names: Container[str]) -> bool:
    """Whether this is a virtual environment, or the copy of a project that a build made."""
    if any(sign in names for sign in _ENVIRONMENT_SIGNS):
        return True
    parent, name = os.path.split(folder)
    return name in ("build", "dist") and "__init__.py" not in names and is_project_root(parent)


def _is_listed(
    entry: os.DirEntry[str], is_folder: bool, excludes: list[Patterns], ignores: list[Patterns]
) -> bool:
    for patterns in excludes:
        if patterns.verdict(entry.path, entry.name, is_folder):
            return True
    for patterns in ignores:  # The nearest ignore file that speaks decides.
        if (verdict := patterns.verdict(entry.path, entry.name, is_folder)) is not None:
            return verdict
    return False


def _ignores_above(start: str) -> list[Patterns]:
    folders = repository_folders(start)
    found = [_read_ignores(folder, ".gitignore") for folder in folders[1:]]
    found.append(_read_ignores(folders[-1], os.path.join(".git", "info", "exclude")))
    return [patterns.within(start) for patterns in found if patterns.lines]


def _read_ignores(folder: str, name: str) -> Patterns:
    try:
        with open(os.path.join(folder, name), encoding="utf-8-sig", errors="replace") as file:
            return Patterns(folder, file.read().split("\n"))
    except OSError:
        return Patterns(folder, [])
