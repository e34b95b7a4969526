"""Whether two sides did the same, given what the rewrite may change on purpose."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...requests import VerifyOptions
from .. import syntax
from ..inputs.usage import focused_nodes
from ..jobs import Plan
from ..trials import Observation, Trial
from ..values import Made, all_finite, arrays, children, is_float, leaves
from .alignment import ABSENT, Pair, aligned, changed_names
from .printed import same_printout

FLOAT32 = float(np.finfo(np.float32).eps)


class Difference(NamedTuple):
    pair: Pair
    size: float | None = None
    """The largest gap between numbers that should agree. None where not even the forms do."""


class Comparer:
    def __init__(self, plan: Plan, options: VerifyOptions) -> None:
        self.notes: dict[str, None] = {}
        """What was let pass, for the report."""
        self.healed = False
        """A NaN that the fix promised to remove was seen to go."""
        self._plan, self._options = plan, options
        self._changed = plan.before.changed_text() + "\n" + plan.after.changed_text()
        self._keeps_floats = self._may_make_nan = self._has_finite_value = False
        self._is_fix = plan.purpose == "fix"
        nodes = focused_nodes(plan.before)
        self._returns_gradients = not {"gradient", "gradients", "jacobian"}.isdisjoint(
            syntax.last_name(node.func) for node in nodes if isinstance(node, ast.Call)
        )

    def differences(
        self, trial: Trial, expected: Observation, actual: Observation
    ) -> list[Difference]:
        finite_inputs = all_finite([call.case for call in trial.calls])
        # The mean of no numbers is NaN too.
        self._may_make_nan = not finite_inputs or any(
            not a.size for a in arrays(trial.case).values()
        )
        # Beside a finite value, a NaN in a result is the gradient that the fix was to mend.
        results = arrays([outcome.result for outcome in expected.outcomes]).values()
        finite = [all_finite(array) for array in results if is_float(array)]
        self._has_finite_value = not self._may_make_nan and finite[:1] == [True]
        found = []
        for pair in aligned(expected, actual):
            if pair.section == "gradient":
                if finite_inputs and self._has_gradient(pair, expected):
                    found += self._gradient(pair, expected)
            elif pair.section == "printed":
                counts = not self._is_fix or re.search("print|log|summary", self._changed)
                if counts and not same_printout(pair.before, pair.after):
                    found.append(Difference(pair))
            elif not self._is_beside_the_point(pair):
                found += self._values(pair, finite_inputs)
        return found + list(self._lost_gradients(expected, actual))

    def _is_beside_the_point(self, pair: Pair) -> bool:
        if pair.section != "state":
            return False
        kinds = {value.kind for value in (pair.before, pair.after) if isinstance(value, Made)}
        name = re.split(r"[.]", pair.name.partition("[")[0])[-1]
        if "opaque" in kinds or (pair.after is ABSENT and (self._is_fix or name.startswith("_"))):
            return True
        # A tensor that tracing leaves on `self` is no concern of a fix elsewhere in the method.
        return "symbolic" in kinds and self._is_fix and name not in self._changed

    def _has_gradient(self, pair: Pair, expected: Observation) -> bool:
        assigned = [n for outcome in expected.outcomes for n in changed_names(expected, outcome)]
        if self._is_fix and (
            "restored-gradient" in self._plan.changes or expected.assigned_scratch
        ):
            self.notes["gradients were not compared, since the original cuts them"] = None
            return False
        self._keeps_floats |= any(is_float(expected.outcomes[-1].state.get(n)) for n in assigned)
        if "state-in-variable" in self._plan.changes and self._keeps_floats:
            self.notes["gradients were not compared, since a Variable passes none on"] = None
            return False
        # The gradient of a variable that the call also assigns to is not well defined.
        return not any(pair.name.startswith(name) for name in assigned)

    def _lost_gradients(self, expected: Observation, actual: Observation) -> Iterator[Difference]:
        for call, (old, new) in enumerate(zip(expected.outcomes, actual.outcomes, strict=True)):
            if isinstance(old.gradients, dict) and isinstance(new.gradients, str):
                for name, gradient in old.gradients.items():
                    pair = Pair(
                        call, "gradient", name, gradient, Made("error", detail=new.gradients)
                    )
                    if not gradient.any() or not self._has_gradient(pair, expected):
                        continue
                    if re.search(r"XLA|tf2xla", new.gradients):
                        self.notes["XLA could not compile the gradient"] = None
                    else:
                        yield Difference(pair)

    def _values(self, pair: Pair, finite_inputs: bool) -> list[Difference]:
        before, after = as_numbers(pair.before), as_numbers(pair.after)
        if before is None or after is None:
            return [] if _same_object(pair.before, pair.after) else [Difference(pair)]
        # Stacking no pieces gives float32[0], whatever the pieces would have been.
        if before.shape == (0,) and after.size == 0:
            return []
        dtypes_count = pair.typed and "common-dtype" not in self._plan.changes
        if before.shape != after.shape or (dtypes_count and before.dtype != after.dtype):
            return [Difference(pair)]
        wrong = self._apart(before, after, 0)
        if not finite_inputs:
            wrong &= np.isfinite(before) | np.isfinite(after)
            if self._returns_gradients:
                wrong &= np.isfinite(before) & np.isfinite(after)
        if "nan-propagates" in self._plan.changes and self._may_make_nan:
            wrong &= ~np.isnan(after)
        if "finite-gradient" in self._plan.changes and self._returns_gradients:
            healed = np.isnan(before) & (np.isfinite(after) | (not finite_inputs))
            self.healed |= bool(healed.any() and finite_inputs)
            wrong = (wrong & ~healed) | (np.isnan(after) & self._has_finite_value)
        return _sized(pair, before, after, wrong)

    def _gradient(self, pair: Pair, expected: Observation) -> list[Difference]:
        before, after = pair.before, pair.after
        if before.shape != after.shape:
            return [Difference(pair)]
        wrong = self._apart(before, after, 1)
        finite_before, finite_after = np.isfinite(before), np.isfinite(after)
        if not all_finite(expected.outcomes[pair.call].result):
            # One NaN spreads through a backward pass by ways that differ from op to op.
            wrong &= finite_before & finite_after
        elif "finite-gradient" in self._plan.changes:
            self.healed |= bool((~finite_before & finite_after).any())
            remains = np.isnan(after) & (finite_before | (not self._returns_gradients))
            wrong = (wrong & finite_before) | remains
        elif not finite_before.all() and (
            not finite_after.all() or "elementwise-if" in self._plan.readings
        ):
            wrong &= finite_before & finite_after
        return _sized(pair, before, after, wrong)

    def _apart(self, before: np.ndarray, after: np.ndarray, least_scale: float) -> np.ndarray:
        """Where two arrays differ by more than the rounding of a few well-conditioned ops."""
        if before.dtype.kind in "biu" and after.dtype.kind in "biu":
            return np.asarray(before != after)
        epsilon = max(epsilon_of(before), epsilon_of(after))
        wide = np.complex128 if "c" in (before.dtype.kind, after.dtype.kind) else np.float64
        before, after = before.astype(wide), after.astype(wide)
        scale = np.abs(before[np.isfinite(before)]).max(initial=least_scale)
        rtol, atol = self._options.rtol, self._options.atol
        rtol = (8 if epsilon > FLOAT32 else 64) * epsilon if rtol is None else rtol
        atol = 8 * epsilon * scale + 1e-30 if atol is None else atol
        return np.asarray(~np.isclose(after, before, rtol, atol, equal_nan=True))


def _sized(
    pair: Pair, before: np.ndarray, after: np.ndarray, wrong: np.ndarray
) -> list[Difference]:
    return (
        [Difference(pair, largest_gap(before[wrong], after[wrong]) or math.inf)]
        if wrong.any()
        else []
    )


def largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    """Infinite where only one of two numbers is finite."""
    first, second = first.astype(np.complex128), second.astype(np.complex128)
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    gaps = np.abs(first[~same] - second[~same])
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))


def epsilon_of(array: np.ndarray) -> float:
    if array.dtype.kind in "biu":
        return 0.0
    if array.dtype.name == "bfloat16":
        return 2.0**-7
    # Special functions are not accurate to the last bits of a float64.
    return max(float(np.finfo(array.dtype).eps), 1e-13)


def as_numbers(value: Any) -> np.ndarray | None:
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind in "biuc" or is_float(value) else None
    if isinstance(value, int):
        return np.array(value, np.int64 if abs(value) < 2**63 else np.float64)
    # A Python float has most often been a float32 on its way.
    return np.array(value, np.float32) if isinstance(value, float) else None


def _same_object(before: Any, after: Any) -> bool:
    if children(before) is not None or children(after) is not None:
        return False

    def plain(value: Any) -> Any:
        value = value.tolist() if isinstance(value, np.ndarray) else value
        return value.encode() if isinstance(value, str) else value

    return plain(before) == plain(after)


def uncomparable(observation: Observation) -> str | None:
    """The type of a result that cannot be compared, if there is one."""
    results = [outcome.result for outcome in observation.outcomes]
    found = (v.detail for _, v in leaves(results) if isinstance(v, Made) and v.kind == "opaque")
    return next(found, None)
