"""What differs between two versions of a file, in time that grows linearly with its length.

`difflib` alone takes time in proportion to the length times the number of changes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_LINES_TO_AGREE = 3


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
