"""Lining up what two sides did, part by part."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from ..trials import Observation, Outcome
from ..values import Made, children

ABSENT = Made("absent", detail="(not there)")

Section = Literal["result", "gradient", "state", "printed", "raising"]


class Pair(NamedTuple):
    call: int
    section: Section
    name: str
    before: Any
    after: Any
    typed: bool = False
    """Both are tensors, so their dtypes count. A Python number has no dtype to keep."""

    @property
    def key(self) -> tuple[int, str, str]:
        return self.call, self.section, self.name

    @property
    def aspect(self) -> str:
        words = {"gradient": f"gradient with respect to {self.name}", "state": f"state {self.name}"}
        return words.get(self.section, self.name) + (f", call {self.call + 1}" if self.call else "")


def aligned(expected: Observation, actual: Observation) -> Iterator[Pair]:
    """Pairs of leaves, named as the reference has them, or of whole parts that are unlike."""
    for call, (old, new) in enumerate(zip(expected.outcomes, actual.outcomes, strict=True)):
        yield from _parts(call, "result", "result", old.result, new.result)
        for name, before, after in _changed_state(expected, actual, old, new):
            yield from _parts(call, "state", name, before, after)
        for name, before in (old.arguments or {}).items():
            yield from _parts(call, "state", name, before, (new.arguments or {}).get(name, before))
        yield Pair(call, "printed", "printed output", old.printed, new.printed)
        if isinstance(old.gradients, dict) and isinstance(new.gradients, dict):
            for name in (name for name in old.gradients if name in new.gradients):
                yield Pair(call, "gradient", name, old.gradients[name], new.gradients[name])


def changed_names(observation: Observation, outcome: Outcome) -> list[str]:
    """The parts of the state that a call left other than they started."""
    start = observation.initial
    return [n for n, value in outcome.state.items() if not _identical(start.get(n, ABSENT), value)]


def _changed_state(
    expected: Observation, actual: Observation, old: Outcome, new: Outcome
) -> Iterator[tuple[str, Any, Any]]:
    for name in dict.fromkeys(changed_names(expected, old) + changed_names(actual, new)):
        if name in old.state and name in new.state:
            yield name, old.state[name], new.state[name]
        elif name in old.state and new.state.keys() <= old.state.keys():
            # With state of its own under another name, the rewrite may only have renamed it.
            yield name, old.state[name], ABSENT


def _identical(first: Any, second: Any) -> bool:
    first, second = _bare(first), _bare(second)
    left, right = children(first), children(second)
    if left is None or right is None:
        if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
            return np.shape(first) == np.shape(second) and bool(
                np.all((first == second) | ((first != first) & (second != second)))
            )
        return left is right and (first == second or (first != first and second != second))
    return left.keys() == right.keys() and all(_identical(left[key], right[key]) for key in left)


def _bare(tree: Any) -> Any:
    """A value without a wrapper that makes no difference to its numbers."""
    if isinstance(tree, Made) and tree.kind in ("numpy", "variable", "array", "shape", "dataset"):
        return tree.parts
    return tree


def _parts(call: int, section: Section, name: str, before: Any, after: Any) -> Iterator[Pair]:
    typed = all(
        isinstance(value, np.ndarray) or (isinstance(value, Made) and value.kind == "variable")
        for value in (before, after)
    )
    before, after = _bare(before), _bare(after)
    if all(isinstance(value, Made) for value in (before, after)) and before.kind == after.kind:
        if before.parts is not None:
            before, after = before.parts, after.parts
    elif _is_record(before) or _is_record(after):
        # A named tuple serves wherever a tuple did, but not the other way round.
        after = (
            tuple(after.parts.values()) if _is_record(after) and type(before) is tuple else after
        )
    if isinstance(before, list) and isinstance(after, np.ndarray) and after.ndim:
        after = (
            [after[index, ...] for index in range(len(after))]
            if len(after) == len(before)
            else after
        )
    elif (
        isinstance(after, list)
        and isinstance(before, np.ndarray)
        and before.shape[:1] == (len(after),)
    ):
        before = [before[index, ...] for index in range(len(before))]
    left, right = children(before), children(after)
    alike = isinstance(before, dict) == isinstance(after, dict) and not any(
        isinstance(value, Made) for value in (before, after)
    )
    if left is not None and right is not None and alike and left.keys() == right.keys():
        for key in left:
            yield from _parts(call, section, f"{name}[{key!r}]", left[key], right[key])
    else:
        yield Pair(call, section, name, before, after, typed)


def _is_record(value: Any) -> bool:
    return isinstance(value, Made) and value.kind == "record"
