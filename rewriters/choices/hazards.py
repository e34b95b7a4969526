"""The operands for which an op gives NaN, an infinite slope or an error, and harmless values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from ...analyzers.model.merging import dtype_of
from ...analyzers.model.operators import OPERATORS
from ...analyzers.model.queries import same_value
from ...analyzers.model.values import Py, Tensor, Value, constant
from ..names import local_names
from .site import Site
from .steps import Step

# By op: the position of the operand, and a value at which the op and its slope are finite.
_HARMLESS = {
    **dict.fromkeys(("log", "log2", "log10", "log1p", "sqrt", "rsqrt", "lgamma"), (0, 1)),
    **dict.fromkeys(("divide", "floordiv", "floormod", "xlogy", "xdivy", "atan2"), (1, 1)),
    **dict.fromkeys(("exp", "expm1", "sinh", "cosh", "asin", "acos", "atanh"), (0, 0)),
    **{"reciprocal": (0, 1), "pow": (0, 1), "acosh": (0, 2), "gather": (1, 0)},
}
RAISING = frozenset({"floordiv", "floormod", "gather"})
"""These fail on a bad integer operand, with no gradient needed."""


def operation(site: Site, node: ast.AST) -> tuple[str, Sequence[ast.expr]]:
    """The op of an operator or a library call, and its operands."""
    match node:
        case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
            return OPERATORS[type(node.op)][0], [left, right]
        case ast.Call():
            op = site.op(node) or site.callee(node)
            return op, [*node.args, *(keyword.value for keyword in node.keywords)]
    return "", []


def hazard(
    op: str, operands: Sequence[Value], is_tensor: Callable[[Value], bool]
) -> tuple[int, int] | None:
    """The position of the tensor that `op` may choke on, and a harmless value for it."""
    position, harmless = _HARMLESS.get(op, (len(operands), 0))
    if op == "pow" and len(operands) > 1:
        power = constant(operands[1])
        if isinstance(power, int | float) and power >= 0 and power == int(power):
            return None
        is_whole = all("int" in (dtype_of(each) or "") for each in operands[:2])
        # Integers refuse a negative exponent.
        if not is_tensor(operands[0]) or (is_whole and is_tensor(operands[1])):
            position, harmless = 1, 0
    is_at_risk = position < len(operands) and is_tensor(operands[position])
    return (position, harmless) if is_at_risk else None


def is_harmless(site: Site, op: str, operand: ast.expr) -> bool:
    """Whether the form of `operand` rules out the values that hurt `op`."""
    if op in ("exp", "expm1"):
        return _sign(site, operand) == "<="
    if op == "log1p":
        return _sign(site, operand) in (">", ">=")
    return _HARMLESS[op][1] == 1 and _sign(site, operand) == ">"


def is_harmless_at_zero(site: Site, op: str, operand: Value, step: Step) -> bool:
    """Whether the arm is passed over only where something is 0, and `op` can bear that."""
    test = step.value
    if test.op != ("not_equal" if step.chosen else "equal") or len(test.inputs) < 2:
        return False
    nodes = site.frame.values.items()
    numbers = {value: node.value for node, value in nodes if isinstance(node, ast.Constant)}
    tested, other = test.inputs[:2]

    def at_zero(value: Value, depth: int = 6) -> object:
        if same_value(value, tested):
            return 0
        if value in numbers or not depth:
            return numbers.get(value)
        match value.op, [at_zero(part, depth - 1) for part in value.inputs[:2]]:
            case ("multiply", [0, _] | [_, 0]) | ("negative", [0]):
                return 0
            case ("add" | "subtract", [number, 0]) | ("add", [0, number]):
                return number
            case "pow", [1, _]:
                return 1
        return None

    is_zero = other.op == "zeros_like" or numbers.get(other) == 0
    return is_zero and at_zero(operand) == _HARMLESS[op][1]


def is_lifted_apart(site: Site, operand: ast.expr, step: Step) -> bool:
    """Whether it is `1 + y` or a power of that, where the condition says nothing about `y`."""
    tested: set[Value] = {v for v in step.value.history() if isinstance(v, Tensor)}
    tested.update(side for side in step.value.inputs if not isinstance(side, Py))
    op, parts = operation(site, operand)
    if op == "pow" and parts:
        return is_lifted_apart(site, parts[0], step)
    is_lifted = op == "add" and any(_sign(site, part) == ">" for part in parts)
    return is_lifted and tested.isdisjoint(site.value(operand).history())


def _sign(site: Site, node: ast.expr) -> str | None:
    """How `node` surely compares with zero: ">", ">=" or "<="."""
    is_global = isinstance(node, ast.Name) and node.id not in local_names(site.frame.syntax)
    number = constant(site.value(node)) if is_global or isinstance(node, ast.Constant) else None
    if isinstance(number, int | float):
        return ">" if number > 0 else None
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return "<=" if _sign(site, node.operand) in (">", ">=") else None
    op, operands = operation(site, node)
    second = getattr(operands[1], "value", None) if operands[1:] else None
    if op in ("square", "abs", "exp", "relu", "sigmoid") or (op == "pow" and second == 2):
        return ">="
    signs = {_sign(site, operand) for operand in operands[:2]}
    if (op == "add" and signs <= {">", ">="}) or op == "maximum":
        return ">" if ">" in signs else ">=" if ">=" in signs else None
    if op == "minimum" and second == 0:
        return "<="
    return _sign(site, operands[1]) if op == "clip_by_value" and second else None
