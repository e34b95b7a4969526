"""Moves an input until a comparison in the code comes out equal, and then the other way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..trials import Case
from ..values import Path, is_float, updated
from .samples import Sampler, open_arrays
from .slots import assigned

STEPS = 5

Line = Callable[[float], Case]
"""A family of cases, with the starting case at zero."""


def lines(case: Case, numbers: dict[Path, Any], sampler: Sampler) -> Iterator[Line]:
    """Ways to move one input: a Python number, or a tensor as a whole or in one place."""
    for path, value in numbers.items():
        kind = round if isinstance(value, int) else float
        yield lambda t, p=path, v=value, k=kind: assigned(case, {p: k(v + t)})
    tensors = open_arrays(case).items()
    numeric = [(p, a) for p, a in tensors if a.size and (is_float(a) or a.dtype.kind in "iu")]
    for style in "shift", "scale", "one":
        for path, array in numeric[:5]:
            start = array.astype(np.float64)
            first = np.arange(array.size).reshape(array.shape) == array.size - 1
            direction = {"shift": 1, "scale": start, "one": first}[style]
            if array.size > 1 or style == "shift":
                yield lambda t, p=path, s=start, d=direction: updated(
                    case, {p: sampler.allowed(case, p, s + t * d, small=False)}
                )


def crossings(line: Line, gap_at: Callable[[Case], float | None], start_gap: float) -> list[Case]:
    """Cases at and around the root of the gap along `line`, found by the secant method."""
    previous, previous_gap, position = 0.0, start_gap, 1.0
    moves = False
    for _ in range(STEPS):
        gap = gap_at(line(position))
        if gap is None or gap == previous_gap:
            break
        moves = True
        step = -gap * (position - previous) / (gap - previous_gap)
        previous, previous_gap, position = position, gap, position + step
        if gap == 0 or abs(position) > 1e8:
            break
    if not moves or abs(position) > 1e8:
        return []
    beyond = max(1.0, abs(position) / 8)
    return [line(position + offset) for offset in (0, beyond, -beyond, 1 / 64, -1 / 64)]
