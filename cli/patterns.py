"""Lists of patterns in .gitignore syntax, as ignore files and the exclude settings hold them."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Iterable
from functools import cache

_WILDCARD = re.compile(r"[*?\[]")
_BEYOND_FNMATCH = re.compile(r"\\|\[[\^\[]|^[^\[]*\]|\[[^\]]*$")


class Patterns:
    """Patterns that apply below the folder `base`."""

    def __init__(self, base: str, lines: Iterable[str]) -> None:
        self.base = os.path.join(base, "")
        self.lines = [line.rstrip() for line in lines if line.strip("! \t/") and line[0] != "#"]
        # Trying every pattern on every path is slower than the rest of a cached run. Few paths fit
        # even a pattern's plain start or its last part, so those are tried first.
        self._parts = [(line, _plain_start(line), _last_part(line)) for line in self.lines]
        self._starts = tuple(start for _, start, _ in self._parts if start)
        self._names = {last for _, start, last in self._parts if not start}
        wild = [fnmatch.translate(name) for name in self._names if _WILDCARD.search(name)]
        self._wild_name = re.compile("|".join(wild) or "(?!)").match

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """True where this very entry is listed, False where `!` takes it back, else None."""
        if not path.startswith(self.base):
            return None
        relative = path[len(self.base) :].replace(os.sep, "/")
        if name in self._names or relative.startswith(self._starts) or self._wild_name(name):
            for line, start, last in reversed(self._parts):
                if (
                    (is_folder or line[-1] != "/")
                    and relative.startswith(start)
                    and (
                        last == name or (_WILDCARD.search(last) and fnmatch.fnmatchcase(name, last))
                    )
                    and _matcher(line)(relative)
                ):
                    return line[0] != "!"
        return None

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
        # A pattern such as `data/**` would go on to hide all that is in the folder.
        kept = [line for line, _, last in self._parts if last.strip("*")]
        return Patterns(self.base, kept)


def _plain_start(line: str) -> str:
    """What every path that the pattern matches starts with."""
    pattern = line.removeprefix("!").rstrip("/")
    return re.split(r"[*?\[\\]", pattern.lstrip("/"))[0] if "/" in pattern else ""


def _last_part(line: str) -> str:
    last = line.removeprefix("!").rstrip("/").rpartition("/")[2]
    return "*" if _BEYOND_FNMATCH.search(last) else last


@cache
def _matcher(line: str) -> Callable[[str], bool]:
    """Whether a pattern matches a path itself, which is what git asks."""
    from pathspec import GitIgnoreSpec

    pattern = line.removeprefix("!").rstrip("/")
    pattern = pattern if "/" in pattern else f"**/{pattern}"
    pattern = f"{pattern}/*" if pattern.endswith("/**") else pattern
    try:
        # pathspec also matches whatever lies below a match, so both get an end that no name has.
        spec = GitIgnoreSpec.from_lines([f"/{pattern.lstrip('/')}/\0"])
    except (ValueError, re.error):
        return lambda path: False  # As in git, a malformed pattern matches nothing.
    return lambda path: spec.match_file(f"{path}/\0")


def setting_patterns(base: str, entries: Iterable[str]) -> Patterns:
    """Patterns from a setting or a flag, where people also write `./name` and absolute paths."""
    prefix = os.path.join(base, "")
    lines = ["/" + e[len(prefix) :] if e.startswith(prefix) else e for e in entries]
    return Patterns(base, [re.sub(r"^(!?)\./", r"\1/", line) for line in lines])
