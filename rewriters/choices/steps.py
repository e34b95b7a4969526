"""The conditions on the way to an arm, and what they keep away from it."""

from __future__ import annotations

from typing import NamedTuple

from ...analyzers.model.gradients import hazards_in, nan_hazards, shields
from ...analyzers.model.queries import same_value
from ...analyzers.model.values import Tensor, Value

_TESTS_FOR_NAN = ("is_nan", "is_inf", "is_finite")
_HAS_CONSTANT_SLOPE = ("add", "subtract", "negative", "cast", "identity", "parameter", "index")


class Step(NamedTuple):
    """One condition on the way to an arm."""

    text: str
    value: Value
    chosen: bool
    """What the condition is where the arm is chosen."""
    by_rows: bool = True
    """If it has fewer axes than the arm, they are the first ones."""


Path = tuple[Step, ...]


def is_shielded(value: Value, path: Path) -> bool:
    """Whether `value` comes from an op that chokes on just what a condition keeps from the arm."""
    found = [*hazards_in(value, xla=True)]
    return any(shields(step.value, step.chosen, each) for step in path for each in found)


def may_be_shielded(value: Value, path: Path) -> bool:
    """Whether a condition tests something behind the operand of such an op, and not its result."""
    for each in hazards_in(value, xla=True) if path else ():
        sources = {source for source in each.operand.history() if isinstance(source, Tensor)}
        for step in path:
            tested = set(step.value.history())
            if each.result not in tested and not tested.isdisjoint(sources):
                return True
    return False


def has_nan_gradient(where: Value) -> bool:
    """A guard for an outer condition would hide this from the rule that finds it."""
    test, *arms = where.inputs or [where]
    return any(
        any(nan_hazards(test, chosen, arm))
        or any(shields(test, chosen, each) for each in hazards_in(arm, xla=False))
        for arm, chosen in zip(arms, (True, False), strict=False)
    )


def _suspects(path: Path) -> list[Value]:
    """What the conditions test for NaN or infinity."""
    tests = (v for step in path for v in step.value.history() if v.op in _TESTS_FOR_NAN)
    return [test.inputs[0] for test in tests if test.inputs]


def may_be_nan(value: Value, path: Path, *, itself: bool = False) -> bool:
    """Whether `value` stems from something that a condition suspects, or is that `itself`."""
    for suspect in _suspects(path):
        if same_value(value, suspect) or (not itself and suspect in value.history()):
            return True
    return False


def scales_nan(value: Value, path: Path) -> bool:
    """Whether a suspect value is part of the slope of `value`, where a later guard cannot help."""
    if not may_be_nan(value, path) or may_be_nan(value, path, itself=True):
        return False
    if value.op in ("where", "zeros_like", "ones_like", "shape"):
        return False
    return value.op not in _HAS_CONSTANT_SLOPE or any(scales_nan(v, path) for v in value.inputs)
