"""What sort of value an expression surely has."""

from __future__ import annotations

import re

from ...analyzers.library.ops import OPS
from ...analyzers.model.merging import is_float
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Py, Tensor, Unknown, Value
from ..dtype_flow import same_dtype_inputs
from ..reaching import given_values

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


def may_be_given_integers(frame: Frame, value: Value) -> bool:
    """Whether it has the dtype of what callers pass, and nothing here demands floats of that."""
    given, is_given = given_values(frame), False
    waiting, seen = [value], {value}
    while waiting:
        part = waiting.pop()
        if part in given:
            is_given = is_given or isinstance(part, Tensor)
            if getattr(part.node, "arg", "") == "y_pred":
                return False
            continue
        inputs = same_dtype_inputs(part)
        if _makes_floats(part) or (not inputs and is_surely_float(part)):
            return False
        waiting += set(inputs) - seen
        seen.update(inputs)
    return is_given


def number_for(frame: Frame, tensor: Value, text: str) -> str:
    """`1` for `1.0`, if it is stored in what may be integers. An int suits floats as well."""
    whole = re.fullmatch(r"(0|-?[1-9]\d{0,8})\.0*", text)
    if whole and (is_surely_integer(tensor) or may_be_given_integers(frame, tensor)):
        return whole[1]
    return text


def _makes_floats(value: Value) -> bool:
    return value.op in ("divide", "norm") or (value.op in OPS and OPS[value.op].dtype == "float")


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
