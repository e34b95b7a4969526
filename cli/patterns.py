"""Lists of patterns in .gitignore syntax, as ignore files and the exclude settings hold them."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WILDCARD = re.compile(r"[*?\[]")
_BEYOND_FNMATCH = re.compile(r"\\|\[[\^\[]|^[^\[]*\]|\[[^\]]*$")


class Patterns:
    """Patterns that apply below the folder `base`."""

    def __init__(self, base: str, lines: Iterable[str]) -> None:
        self.base = os.path.join(base, "")
        self.lines = [line for line in lines if line.strip() and not line.startswith("#")]
        # pathspec tries every pattern on every path, which is slower than the rest of a cached
        # run. Few names fit even a pattern's last part, so that is tried first.
        names = {line.rstrip().rstrip("/").rpartition("/")[2].lstrip("!") for line in self.lines}
        names = {"*" if _BEYOND_FNMATCH.search(name) else name for name in names}
        wild = [fnmatch.translate(name) for name in names if _WILDCARD.search(name)]
        self._names = names
        self._wild_name = re.compile("|".join(wild) or "(?!)").match

    @cached_property
    def _spec(self) -> GitIgnoreSpec:
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec([pattern for line in self.lines for pattern in _compiled(line)])

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """True where this very entry is listed, False where `!` takes it back, else None."""
        if name.lstrip("!") not in self._names and not self._wild_name(name.lstrip("!")):
            return None
        if not path.startswith(self.base):
            return None
        return self._spec.check_file(self._relative(path, is_folder)).include

    def covers(self, path: str, is_folder: bool = False) -> bool:
        """Whether `path`, or a folder between `base` and it, is listed."""
        while path.startswith(self.base) and path != self.base:
            parent, name = os.path.split(path)
            if self.verdict(path, name, is_folder):
                return True
            path, is_folder = parent, True
        return False

    def within(self, folder: str) -> Patterns:
        """The patterns for a walk that starts at `folder`, even if they list that folder."""
        if not self.covers(folder, is_folder=True):
            return self
        kept = [line for line in self.lines if not Patterns(self.base, [line]).covers(folder, True)]
        return Patterns(self.base, kept)

    def _relative(self, path: str, is_folder: bool) -> str:
        return path[len(self.base) :].replace(os.sep, "/") + ("/" if is_folder else "")


def _compiled(line: str) -> Sequence:
    from pathspec import GitIgnoreSpec

    try:
        return list(GitIgnoreSpec.from_lines([line]).patterns)
    except (ValueError, re.error):
        return []  # As in git, a malformed pattern matches nothing.


def setting_patterns(base: str, entries: Iterable[str]) -> Patterns:
    """Patterns from a setting or a flag, where people also write `./name` and absolute paths."""
    prefix = os.path.join(base, "")
    lines = ["/" + e[len(prefix) :] if e.startswith(prefix) else e for e in entries]
    return Patterns(base, [re.sub(r"^(!?)\./", r"\1/", line) for line in lines])
