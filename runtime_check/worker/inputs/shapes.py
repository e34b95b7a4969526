"""Which axes of a call's tensors can change size, and which must change together."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..trials import Case, Observation, name_of
from ..values import Path, arrays, updated
from .guesses import resized
from .samples import holder, open_arrays
from .slots import Slots

Axis = tuple[Path, int]

MOST_RUNS = 150
MOST_ELEMENTS = 1 << 16


class Group(NamedTuple):
    axes: tuple[Axis, ...]
    size: int
    looped: bool
    """Its size decides how often a loop runs."""
    doubtful: bool
    """It parts the first axes of two arguments, which callers may always keep equal."""


def with_sizes(case: Case, sizes: dict[tuple[Axis, ...], int]) -> Case:
    tensors = arrays(case)
    shapes = {path: list(array.shape) for path, array in tensors.items()}
    for axes, size in sizes.items():
        for path, axis in axes:
            shapes[path][axis] = size
    changes = {p: resized(array, tuple(shapes[p]), name_of(p)) for p, array in tensors.items()}
    return updated(case, changes)


def find_groups(
    case: Case, slots: Slots, run: Callable[[Case], Observation], keep_rows_equal: bool
) -> list[Group]:
    """The smallest sets of axes that the original accepts both shorter and longer."""
    tensors = open_arrays(case)
    by_size: dict[int, list[Axis]] = {}
    for path, array in tensors.items():
        for axis, size in enumerate(array.shape):
            if slots.holding(path).is_free(axis) and size != 1:
                by_size.setdefault(size, []).append((path, axis))
    passes = run(case).coverage.passes
    groups, runs = [], 0
    for size, axes in by_size.items():
        rows = {axis for axis in axes if axis[1] == 0}
        left = list(axes)
        subsets = (s for n in range(1, len(axes) + 1) for s in itertools.combinations(axes, n))
        for subset in itertools.chain(itertools.islice(subsets, 1000), [None]):
            if subset is None or runs > MOST_RUNS:
                subset = tuple(left)
            parts_rows = 0 < len(rows & set(subset)) < len(rows)
            if not subset or not set(subset) <= set(left) or (parts_rows and keep_rows_equal):
                continue
            runs += 1
            longer = run(with_sizes(case, {subset: size + 1}))
            shorter = size - 1 if size > 2 else size + 2
            if not longer.failure and not run(with_sizes(case, {subset: shorter})).failure:
                groups.append(Group(subset, size, longer.coverage.passes != passes, parts_rows))
                left = [axis for axis in left if axis not in subset]
            elif runs > MOST_RUNS:
                break
    return sorted(groups, key=lambda group: (not group.looped, min(a for _, a in group.axes)))


def variations(case: Case, groups: list[Group]) -> list[tuple[str, Case, bool]]:
    """Other shapes worth a trace: what each is for, the case, and whether it is doubtful."""
    if not groups:
        return []
    doubtful = [group for group in groups if group.doubtful]
    sure = [group for group in groups if not group.doubtful]
    for size in dict.fromkeys(group.size for group in doubtful):
        tied = [group for group in doubtful if group.size == size]
        axes = tuple(axis for group in tied for axis in group.axes)
        sure.insert(0, Group(axes, size, any(group.looped for group in tied), False))
    fixed = {size for array in arrays(case).values() for size in array.shape}
    sizes = [size for size in (7, 3, 5, 2, 6, 9, 10, 11) if size not in fixed]

    def sized(chosen: list[Group], each: list[int]) -> Case:
        return with_sizes(case, {g.axes: size for g, size in zip(chosen, each, strict=False)})

    found = [("distinct", sized(sure, sizes), False)]
    if len(fixed) > 1:
        others = sorted(fixed - {group.size for group in sure}) or [sure[-1].size]
        found.append(("square", sized(sure, [min(others[0], 8)] * len(sure)), False))
    found += [("one", sized([group], [1]), False) for group in sure[:3]]
    rows = [g for g in sure if g.looped or any(axis == 0 for _, axis in g.axes)]
    found += [("empty", sized([group], [0]), not group.looped) for group in rows[:2]]
    if doubtful:
        found.append(("distinct", sized(doubtful, sizes), True))
        found.append(("distinct", sized(doubtful[::-1], sizes), True))
    return found


def with_length(case: Case, groups: list[Group], length: int) -> list[Case]:
    """The case with each of its leading groups of axes, in turn, at one length."""
    cases = []
    for group in groups[:2]:
        tied = [g for g in groups if g is group or (g.doubtful and group.doubtful)]
        longer = (
            with_sizes(case, {g.axes: length for g in tied}) if _fits(case, tied, length) else None
        )
        cases += [longer] * (longer is not None)
    return cases


def with_empty_rows(case: Case) -> Iterator[Case]:
    """The case with nothing in the first row of its ragged tensors, and then in the last."""
    splits = {
        path: array
        for path, array in arrays(case).items()
        if holder(case, path) == ("ragged", 1) and len(array) > 2
    }
    for inner, outer in ((1, 0), (-2, -1)) if splits else ():
        moved = {path: np.array(array) for path, array in splits.items()}
        for array in moved.values():
            array[inner] = array[outer]
        yield updated(case, moved)


def _fits(case: Case, groups: list[Group], length: int) -> bool:
    counts = {path: float(array.size) for path, array in arrays(case).items()}
    for group in groups:
        for path, _ in group.axes:
            counts[path] *= length / max(group.size, 1)
    return max(counts.values()) <= MOST_ELEMENTS
