"""Making a counterexample small and plain, while it still shows the same kind of difference."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..inputs.samples import open_arrays
from ..inputs.shapes import Group
from ..trials import Call, Case, Trial
from ..values import arrays, is_float, updated
from .bench import Bench, Mismatch
from .remote import UndecidedError

MOST_RUNS = 40
MOST_TRACES = 5


def shrunk(bench: Bench, mismatch: Mismatch, groups: list[Group]) -> Mismatch:
    if mismatch.is_statistical or bench.expect(mismatch.trial).draws:
        return mismatch
    small = _shrunk(bench, mismatch, groups)
    # The steps were judged by the plain tolerance, so the result must stand the full test.
    return bench.rule(small.trial, bench.expect(small.trial), small.side).mismatch or mismatch


def _shrunk(bench: Bench, mismatch: Mismatch, groups: list[Group]) -> Mismatch:
    section = mismatch.difference.pair.section

    def attempt(trial: Trial) -> bool:
        nonlocal mismatch
        if bench.clock.past(0.9):
            return False
        try:
            found = bench.rule(trial, bench.expect(trial), mismatch.side, quick=True).mismatch
        except UndecidedError:
            return False
        # A step must not trade a plain difference for one in the last digits.
        least = min((mismatch.difference.size or 0) / 100, 1e-3)
        if (
            found
            and found.difference.pair.section == section
            and (found.difference.size or 1) >= least
        ):
            mismatch = found
        return found is mismatch

    last = mismatch.difference.pair.call
    attempt(mismatch.trial._replace(seed=0, shaken=False))
    for calls in mismatch.trial.calls[last : last + 1], mismatch.trial.calls[: last + 1]:
        if len(calls) < len(mismatch.trial.calls) and attempt(mismatch.trial._replace(calls=calls)):
            break
    if len(mismatch.trial.calls) > 1:
        return mismatch

    def single(case: Case) -> Trial:
        return mismatch.trial._replace(calls=(Call(case),))

    traces: set[tuple[int, int]] = set()
    for number, group in enumerate(groups):
        for size, case in _cuts(mismatch.trial.case, group, groups):
            traces.add((number, size))
            if len(traces) > MOST_TRACES or attempt(single(case)):
                break
    runs = 0
    for path in open_arrays(mismatch.trial.case):
        index = 0
        while runs < MOST_RUNS and index < len(
            simpler := _simpler(arrays(mismatch.trial.case)[path])
        ):
            if simpler[index] is not None:
                runs += 1
                attempt(single(updated(mismatch.trial.case, {path: simpler[index]})))
            index += 1
    return mismatch


def _cuts(case: Case, group: Group, groups: list[Group]) -> Iterator[tuple[int, Case]]:
    """The case with only a short stretch of one group of axes."""
    axes = [a for g in groups if g is group or (g.doubtful and group.doubtful) for a in g.axes]
    tensors = arrays(case)
    if not all(path in tensors and axis < tensors[path].ndim for path, axis in axes):
        return
    length = min(tensors[path].shape[axis] for path, axis in axes)
    for size in (size for size in (1, 2) if size < length):
        for start in range(min(length - size + 1, 8)):
            cut = dict(tensors)
            for path, axis in axes:
                cut[path] = np.take(cut[path], range(start, start + size), axis)
            yield size, updated(case, cut)


def _simpler(array: np.ndarray) -> list[np.ndarray | None]:
    """Plainer values, or None where a step would change nothing. Always as many for one shape."""
    if array.dtype.kind not in "fiu":
        return []
    steps = [np.round(array, digits) for digits in ((0, 1, 3) if is_float(array) else ())]
    for index in range(array.size if array.size <= 8 else 0):
        steps.append(np.where(np.arange(array.size).reshape(array.shape) == index, 1, array))
    plain = [np.array(step + 0, array.dtype) for step in steps]
    return [None if np.array_equal(step, array, equal_nan=True) else step for step in plain]
