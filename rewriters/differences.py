"""What differs between two versions of a file, in time that grows linearly with its length.

`difflib` alone takes time in proportion to the length times the number of changes.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_LINES_TO_AGREE = 3
_LINES_OF_CONTEXT = 3


class Hunk(NamedTuple):
    old: range
    new: range


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Hunk]:
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
            continue
        next_i, next_j = _next_agreement(old, new, i, j)
        matcher = SequenceMatcher(None, old[i:next_i], new[j:next_j])
        for tag, i1, i2, j1, j2 in matcher.get_opcodes():
            if tag != "equal":
                yield Hunk(range(i + i1, i + i2), range(j + j1, j + j2))
        i, j = next_i, next_j


def _next_agreement(
    old: Sequence[Hashable], new: Sequence[Hashable], i: int, j: int
) -> tuple[int, int]:
    seen_old: dict[tuple[Hashable, ...], int] = {}
    seen_new: dict[tuple[Hashable, ...], int] = {}
    for step in range(max(len(old) - i, len(new) - j)):
        ahead_old = tuple(old[i + step : i + step + _LINES_TO_AGREE])
        ahead_new = tuple(new[j + step : j + step + _LINES_TO_AGREE])
        seen_old.setdefault(ahead_old, i + step)
        seen_new.setdefault(ahead_new, j + step)
        for ahead in (ahead_old, ahead_new):
            if ahead and ahead in seen_old and ahead in seen_new:
                return seen_old[ahead], seen_new[ahead]
    return len(old), len(new)


def unified_diff(name: str, before: bytes, after: bytes) -> bytes:
    """A patch for `git apply` or `patch -p1`. It is bytes, as the file is."""
    old, new = _git_lines(before), _git_lines(after)
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if groups and hunk.old.start - groups[-1][-1].old.stop <= 2 * _LINES_OF_CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    patch = [b"--- %s\n+++ %s\n" % (_git_name(f"a/{name}"), _git_name(f"b/{name}"))]
    for group in groups:
        first, last = group[0], group[-1]
        lead = min(first.old.start, _LINES_OF_CONTEXT)
        tail = min(len(old) - last.old.stop, _LINES_OF_CONTEXT)
        extents = [
            number
            for start, stop in ((first.old.start, last.old.stop), (first.new.start, last.new.stop))
            for number in (start - lead + 1, stop - start + lead + tail)
        ]
        patch.append(b"@@ -%d,%d +%d,%d @@\n" % tuple(extents))
        at = first.old.start - lead
        for hunk in group:
            patch += _marked(b" ", old[at : hunk.old.start])
            patch += _marked(b"-", old[hunk.old.start : hunk.old.stop])
            patch += _marked(b"+", new[hunk.new.start : hunk.new.stop])
            at = hunk.old.stop
        patch += _marked(b" ", old[at : at + tail])
    return b"".join(patch)


def _git_lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()


def _marked(sign: bytes, lines: list[bytes]) -> list[bytes]:
    unfinished = b"\n\\ No newline at end of file\n"
    return [sign + line + (b"" if line.endswith(b"\n") else unfinished) for line in lines]


def _git_name(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'["\\\x00-\x1f\x7f]', lambda match: b"\\%03o" % ord(match[0]), raw)
    if escaped != raw:
        return b'"%s"' % escaped
    return raw + b"\t" * (b" " in raw)
