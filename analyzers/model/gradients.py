"""Where gradients flow, and where an op's gradient is not finite."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..library.ops import NO_GRADIENT, OPS
from .merging import is_float
from .queries import COMPARISONS, origin, same_value
from .values import External, Items, Py, Tensor, Unknown, Value, constant

MAX_STEPS = 7
_METRICS = re.compile(r"tf\.(python\.ops\.)?metrics(_impl)?\.[a-z]")
"""TF1's streaming metrics, which read their own counters."""
_LABELS = ("y_true", "sample_weight")
"""Keras's names for what a loss is given besides the prediction."""
Danger = Literal["zero", "not-positive", "large", "outside-unit", "nan"]


class Hazard(NamedTuple):
    """An op whose gradient is NaN for some values of one operand, even times zero."""

    result: Value
    position: int
    """Of the operand among the op's inputs."""
    danger: Danger

    @property
    def operand(self) -> Value:
        return self.result.inputs[self.position]


def carries_gradient(value: Value, budget: int = 200) -> bool:
    """Whether a gradient may flow from `value` to a parameter or a Variable."""
    waiting, seen = [value], set[Value]()
    while waiting and len(seen) < budget:
        value = waiting.pop()
        if value in seen or _blocks_gradient(value):
            continue
        seen.add(value)
        if value.op == "variable" or (
            not value.parts() and isinstance(value, (Tensor, Unknown)) and value.call is None
        ):
            return True
        if value.op in ("call", "attribute", "placeholder"):
            return True
        waiting += value.parts()[1:] if value.op == "where" else value.parts()
    return bool(waiting)


def _blocks_gradient(value: Value) -> bool:
    if isinstance(value, Py) or value.op in NO_GRADIENT or value.op in COMPARISONS:
        return True
    if value.call is not None and _METRICS.match(value.call.name):
        return True
    if value.op == "tf.GradientTape.gradient" or getattr(value.node, "arg", None) in _LABELS:
        return True
    return isinstance(value, Tensor) and value.dtype is not None and not is_float(value.dtype)


def hazards_in(arm: Value, xla: bool) -> Iterator[Hazard]:
    """The hazards that the gradient of `arm` passes through, as far as element-wise ops lead."""
    seen = set[Value]()
    waiting: list[tuple[Value, Value | None, int]] = [(arm, None, 0)]
    while waiting:
        value, user, steps = waiting.pop()
        if value in seen or steps > MAX_STEPS or _blocks_gradient(value):
            continue
        seen.add(value)
        hazard = _hazard_at(value, user, xla)
        if hazard and not _is_guarded(hazard):
            yield hazard
        rule = OPS.get(value.op)
        if (rule and rule.shape in ("first", "broadcast")) or value.op in ("parameter", "cast"):
            waiting += [(part, value, steps + 1) for part in value.inputs[:2]]


def nan_hazards(condition: Value, chosen: bool, arm: Value) -> Iterator[Hazard]:
    """Where an arm multiplies by the very values that the condition tests for NaN."""
    condition = origin(condition)
    if condition.op == "logical_not":
        yield from nan_hazards(condition.inputs[0], not chosen, arm)
    if condition.op != ("is_finite" if chosen else "is_nan") or not condition.inputs:
        return
    waiting = [(arm, False, 0)]
    while waiting:
        value, scaled, steps = waiting.pop()
        rule = OPS.get(value.op)
        if not rule or rule.shape not in ("first", "broadcast") or steps > MAX_STEPS:
            continue
        scaled |= value.op in ("square", "multiply", "pow", "squared_difference") and not any(
            isinstance(origin(part), Py) and value.op == "multiply" for part in value.inputs
        )
        for position, part in enumerate(value.inputs[:2]):
            if not same_value(part, condition.inputs[0]):
                waiting.append((part, scaled, steps + 1))
            elif scaled and len(value.inputs) > 1 and carries_gradient(value.inputs[1 - position]):
                yield Hazard(value, position, "nan")


def _is_guarded(hazard: Hazard) -> bool:
    """Whether the author has already kept the operand in range, or the gradient away from it."""
    operand = origin(hazard.operand)
    if operand.op in ("where", "clip_by_value"):
        return True
    numerator = origin(hazard.result.inputs[0])
    if numerator.op == "where" and operand in map(origin, numerator.inputs[0].history()):
        return True  # The numerator is masked by a test of the divisor, which is done on purpose.
    if hazard.danger in ("large", "outside-unit"):
        return operand.op == "minimum"
    # Any Python number that is added, or taken as the floor, may be an epsilon.
    numbers = [origin(part) for part in operand.inputs if isinstance(origin(part), Py)]
    is_lifted = any(constant(number, 1) != 0 for number in numbers) or any(
        isinstance(part, External)
        or "eps" in (ast.unparse(part.node) if isinstance(part, Unknown) and part.node else "")
        for part in operand.inputs
    )
    return operand.op in ("exp", "softplus") or (operand.op in ("maximum", "add") and is_lifted)


def _hazard_at(value: Value, user: Value | None, xla: bool) -> Hazard | None:
    op, inputs = value.op, value.inputs
    if not inputs:
        return None
    if op == "divide" and len(inputs) > 1:
        return Hazard(value, 1, "zero")
    if op == "log":
        return Hazard(value, 0, "zero")
    if op in ("sqrt", "rsqrt"):
        # The CPU kernels give 0 for a zero upstream gradient, so only a factor beside it is hurt.
        scaled = user is not None and user.op == "multiply"
        hurts = scaled and all(carries_gradient(part) for part in user.inputs) if user else False
        return Hazard(value, 0, "not-positive") if xla or hurts else None
    if op == "reciprocal" and xla:
        return Hazard(value, 0, "zero")
    if (
        op == "pow"
        and len(inputs) > 1
        and isinstance(power := constant(origin(inputs[1])), (int, float))
    ):
        if power != int(power):
            return Hazard(value, 0, "not-positive")
        return Hazard(value, 0, "zero") if power < 0 else None
    if op in ("exp", "expm1"):
        return Hazard(value, 0, "large")
    return Hazard(value, 0, "outside-unit") if op in ("acos", "asin", "atanh") else None


_MIRRORED = {"less": "greater", "less_equal": "greater_equal"}
_MIRRORED |= {b: a for a, b in _MIRRORED.items()}
_NEGATED = {"less": "greater_equal", "greater": "less_equal", "equal": "not_equal"}
_NEGATED |= {b: a for a, b in _NEGATED.items()}
_SOME_THRESHOLD = 0.5
"""Stands for a Python number that callers may choose, such as an `eps` with a default."""


def shields(condition: Value, chosen: bool, hazard: Hazard) -> bool:
    """Whether the condition itself sends the hazard's bad inputs to the other arm.

    That shows that the author expects such inputs. `chosen` is the condition's value for the arm.
    """
    condition = origin(condition)
    op, sides = condition.op, condition.inputs
    if op == "logical_not":
        return shields(sides[0], not chosen, hazard)
    if op == ("logical_and" if chosen else "logical_or"):
        return any(shields(side, chosen, hazard) for side in sides)
    if op not in COMPARISONS or len(sides) < 2:
        return False
    op = op if chosen else _NEGATED[op]
    for tested, other, relation in (
        (sides[0], sides[1], op),
        (sides[1], sides[0], _MIRRORED.get(op, op)),
    ):
        bound = _number(other)
        if bound is not None and _excludes(tested, relation, bound, hazard):
            return True
    return False


def _number(value: Value) -> float | None:
    value = origin(value)
    if value.op in ("zeros_like", "zeros"):
        return 0.0
    number = constant(value)
    if number is None and isinstance(value, Py) and value.is_number:
        return _SOME_THRESHOLD
    return float(number) if isinstance(number, (int, float)) else None


def _excludes(tested: Value, relation: str, bound: float, hazard: Hazard) -> bool:
    """Whether `tested <relation> bound`, which holds in the arm, rules out the bad inputs."""
    tested = origin(tested)
    size = tested.op == "abs" and any(same_value(tested.inputs[0], v) for v in _sources(hazard))
    if not size and not any(same_value(tested, source) for source in _sources(hazard)):
        return False
    if hazard.danger == "large":
        return relation.startswith("less") and bound >= 0
    if hazard.danger == "outside-unit":
        return relation.startswith("less") and bound <= 1
    if relation == "not_equal":
        return bound == 0
    return (relation == "greater" and bound >= 0) or (relation == "greater_equal" and bound > 0)


def _sources(hazard: Hazard) -> Iterator[Value]:
    """The operand, and the values that are zero (or large) exactly when it is."""
    value = origin(hazard.operand)
    yield value
    while value.inputs and _keeps_zero(value, hazard.danger):
        varying = [part for part in value.inputs[:2] if not isinstance(origin(part), (Py, Items))]
        if len(varying) != 1 and value.op in ("multiply", "divide"):
            return
        value = origin(varying[0] if varying else value.inputs[0])
        yield value


def _keeps_zero(value: Value, danger: Danger) -> bool:
    if value.op in ("expand_dims", "reshape"):
        return True
    if value.op == "index":
        return all(not isinstance(p, Py) or p.const in (None, ...) for p in value.inputs[1].parts())
    return danger in ("zero", "not-positive") and value.op in ("abs", "square", "sqrt", "multiply")
