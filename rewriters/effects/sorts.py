"""What sort of value an expression surely has."""

from __future__ import annotations

from ...analyzers.library.ops import OPS
from ...analyzers.model.merging import is_float
from ...analyzers.model.values import Py, Tensor, Unknown, Value

_KEEP_FLOATS = ("Tensor.numpy", "np.square", "np.abs", "np.sum", "np.maximum", "np.minimum")


def is_tensor_like(value: Value, depth: int = 6) -> bool:
    """A tensor, or what a call that we do not follow, such as a model, made of one."""
    if isinstance(value, Unknown) and value.op not in ("attribute", "parameter") and depth:
        return any(is_tensor_like(part, depth - 1) for part in value.inputs)
    return isinstance(value, Tensor)


def is_surely_float(value: Value, depth: int = 8) -> bool:
    if isinstance(value, Py):
        return value.kind == "float"
    if is_float(getattr(value, "dtype", None)) or getattr(value.node, "arg", "") == "y_pred":
        return True
    if value.call and value.call.name in _KEEP_FLOATS and value.inputs and depth:
        return is_surely_float(value.inputs[0], depth - 1)
    rule = OPS.get(value.op)
    operands = value.inputs[: 2 if rule and rule.dtype == "common" else 1]
    keeps_dtype = rule is not None and rule.dtype in ("first", "common") and depth > 0
    return keeps_dtype and any(is_surely_float(operand, depth - 1) for operand in operands)


def is_surely_integer(value: Value) -> bool:
    return "int" in (getattr(value, "dtype", None) or "")


def is_scalar(value: Value, known: Value | None = None, depth: int = 6) -> bool:
    """Whether it is computed from scalars, `known` and settings alone."""
    if value is known or getattr(value, "shape", None) == () or isinstance(value, Py):
        return True
    if isinstance(value, Unknown):
        return not is_tensor_like(value)
    rule = OPS.get(value.op)
    if rule is None or rule.shape not in ("first", "broadcast") or not depth:
        return False
    return all(is_scalar(part, known, depth - 1) for part in value.inputs[:2])
