"""Arithmetic, comparisons and subscripts."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from ..library import shapes, tensors
from . import attributes, branches, expressions
from .events import Format, Identity, Index, Operation
from .formats import percent_fields
from .merging import join_all
from .state import Frame
from .values import (
    NOT_CONSTANT,
    UNKNOWN,
    Dict,
    DType,
    External,
    Items,
    Object,
    Py,
    Slice,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_none,
    is_numpy_array,
)

_Fold = Callable[[Any, Any], Any] | None
OPERATORS: dict[type, tuple[str, _Fold]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mod: ("floormod", operator.mod),
    ast.Pow: ("pow", None),
    ast.MatMult: ("matmul", None),
    ast.BitAnd: ("logical_and", None),
    ast.BitOr: ("logical_or", None),
    ast.BitXor: ("logical_xor", None),
    ast.LShift: ("left_shift", None),
    ast.RShift: ("right_shift", None),
    ast.Eq: ("equal", operator.eq),
    ast.NotEq: ("not_equal", operator.ne),
    ast.Lt: ("less", operator.lt),
    ast.LtE: ("less_equal", operator.le),
    ast.Gt: ("greater", operator.gt),
    ast.GtE: ("greater_equal", operator.ge),
}
_NOT_FOR_CONTAINERS = frozenset({"subtract", "divide", "pow", "less", "greater"})
_LARGEST_FOLDED = 1e30


def evaluate_binary(frame: Frame, node: ast.BinOp) -> Value:
    left = expressions.evaluate(frame, node.left)
    return binary(frame, node, node.op, left, expressions.evaluate(frame, node.right))


def binary(frame: Frame, node: ast.AST, kind: ast.operator, left: Value, right: Value) -> Value:
    op, fold = OPERATORS[type(kind)]
    if type(left) is Py and left.kind == "str":
        return _string_operation(frame, node, op, left, right)
    if type(left) is Items or type(right) is Items or is_none(left) or is_none(right):
        frame.run.emit(Operation(frame, node, (left, right)))
    if type(left) is Tensor or type(right) is Tensor:
        return _tensor_operation(frame, node, op, left, right)
    if isinstance(left, Py) and isinstance(right, Py):
        result = _number(op, fold, left, right)
    elif op == "add" and isinstance(left, Items) and isinstance(right, Items):
        result = Items(left.kind, None, frame.region)
        if left.items is not None and right.items is not None:
            result.items = left.items + right.items
        else:
            result.element = join_all([*left.parts(), *right.parts()])
    elif op == "multiply" and isinstance(left, Items) and isinstance(right, Py):
        result = Items(left.kind, None, frame.region, join_all(left.parts()))
        if left.items is not None and 0 < (integer(right) or 0) * len(left.items) <= 8:
            result.items = left.items * right.const
    elif array := _numpy_operand(op, left, right):
        result = Object(array.name, array.creation, frame.region)
    else:
        result = Unknown()
    return result.made_by(op, (left, right), frame, node)


def _numpy_operand(op: str, left: Value, right: Value) -> Object | None:
    """An array, if element-wise arithmetic has one and nothing that might be a tensor."""
    array, other = (left, right) if type(left) is Object else (right, left)
    if type(array) is not Object or not is_numpy_array(array) or op == "matmul":
        return None
    return array if isinstance(other, Py) or is_numpy_array(other) else None


def _number(op: str, fold: _Fold, left: Py, right: Py) -> Py:
    if not (left.is_number and right.is_number):
        return Py("")
    if fold and left.const is not NOT_CONSTANT and right.const is not NOT_CONSTANT:
        try:
            folded = fold(left.const, right.const)
            if abs(folded) < _LARGEST_FOLDED:
                return Py(type(folded).__name__, folded)
        except ArithmeticError:
            pass
    kinds = {left.kind, right.kind}
    if op == "divide" or "float" in kinds:
        return Py("float")
    return Py("int" if kinds == {"int"} and op != "pow" else "number")


def _string_operation(frame: Frame, node: ast.AST, op: str, text: Py, other: Value) -> Value:
    if op != "floormod":
        if isinstance(other, Tensor):
            return _tensor_operation(frame, node, op, text, other)
        result = Py("str") if isinstance(other, Py) else Unknown()
        return result.made_by(op, (text, other), frame, node)
    is_tuple = isinstance(other, Items) and other.kind == "tuple"
    shown = list(other.parts()) if is_tuple else [other]
    if any(isinstance(value, Tensor) for value in shown):
        for value, numeric in percent_fields(constant(text, ""), shown):
            if isinstance(value, Tensor):
                frame.run.emit(Format(frame, node, value, numeric))
    return Py("str").made_by("format", shown, frame, node)


def _tensor_operation(frame: Frame, node: ast.AST, op: str, left: Value, right: Value) -> Value:
    """An operator gives a tensor only as surely as one of its operands is one."""
    operands = [value for value in (left, right) if isinstance(value, Tensor)]
    sure = [tensor for tensor in operands if not tensor.nest]
    other = right if operands[0] is left else left
    may_be_text = op == "floormod" and not isinstance(left, (Tensor, Py))
    may_be_list = not sure and op in ("add", "multiply", "equal", "not_equal")
    if may_be_text or (may_be_list and (isinstance(other, Items) or _is_text(other))):
        return Unknown().made_by(op, (left, right), frame, node)
    if op in _NOT_FOR_CONTAINERS and len(operands) == 1 and isinstance(other, Py):
        tensors.note_single(frame, operands[0])
    result = tensors.apply_operator(frame, node, op, (left, right))
    result.nest = may_be_list and op == "add" and not isinstance(other, Py)
    if operands[0].premises and operands[-1].premises:
        result.premises = operands[0].premises | operands[-1].premises
    return result


def _is_text(value: Value) -> bool:
    return isinstance(value, Py) and value.kind == "str"


def evaluate_unary(frame: Frame, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return branches.evaluate_not(frame, node)
    operand = expressions.evaluate(frame, node.operand)
    if isinstance(node.op, ast.UAdd):
        return operand
    op = "negative" if isinstance(node.op, ast.USub) else "logical_not"
    if isinstance(operand, Tensor):
        result = tensors.apply_operator(frame, node, op, (operand,))
        result.premises = operand.premises
        return result
    if isinstance(operand, Py) and operand.is_number:
        known = op == "negative" and operand.const is not NOT_CONSTANT
        negated = Py(operand.kind, -operand.const if known else NOT_CONSTANT)
        return negated.made_by(op, (operand,), frame, node)
    return Unknown().made_by(op, (operand,), frame, node)


def evaluate_comparison(frame: Frame, node: ast.Compare) -> Value:
    left = expressions.evaluate(frame, node.left)
    results = []
    for kind, comparator in zip(node.ops, node.comparators, strict=True):
        right = expressions.evaluate(frame, comparator)
        results.append(_compare(frame, node, kind, left, right))
        left = right
    return results[0] if len(results) == 1 else branches.chain_comparisons(frame, node, results)


def _compare(frame: Frame, node: ast.Compare, kind: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(kind, (ast.Is, ast.IsNot)):
        same = _is_same(frame, node, left, right)
        return Py("bool", NOT_CONSTANT if same is None else same == isinstance(kind, ast.Is))
    if isinstance(kind, (ast.In, ast.NotIn)):
        numbers = isinstance(right, Items) and right.kind != "set" and right.parts()
        if numbers and all(isinstance(item, Py) and item.is_number for item in numbers):
            if isinstance(left, Tensor) and not (frame.mode.session or frame.mode.v1_behavior):
                member = left if left.premises else tensors.as_single(frame, node, left)
                branches.ask_truth(frame, node.left, member, node, convertible=False)
        return Py("bool")
    op, fold = OPERATORS[type(kind)]
    if isinstance(left, Tensor) or isinstance(right, Tensor):
        if op in ("equal", "not_equal"):
            other = right if isinstance(left, Tensor) else left
            if is_none(other) or isinstance(other, (Unknown, External)):
                return Unknown().made_by(op, (left, right), frame, node)
            if frame.mode.session or frame.mode.v1_behavior:
                frame.run.emit(Identity(frame, node, left, right))
                return Py("bool")
        return _tensor_operation(frame, node, op, left, right)
    if isinstance(left, Py) and isinstance(right, Py):
        known = left.const is not NOT_CONSTANT and right.const is not NOT_CONSTANT
        comparable = op in ("equal", "not_equal") or (left.is_number and right.is_number)
        outcome = fold(left.const, right.const) if fold and known and comparable else NOT_CONSTANT
        return Py("bool", outcome).made_by(op, (left, right), frame, node)
    if isinstance(left, (DType, StaticShape)) or _is_text(right):
        return Py("bool")
    return Unknown().made_by(op, (left, right), frame, node)


def _is_same(frame: Frame, node: ast.Compare, left: Value, right: Value) -> bool | None:
    if isinstance(left, Tensor) and isinstance(right, Py) and right.kind == "bool":
        frame.run.emit(Identity(frame, node, left, right))
        return None
    if isinstance(left, Py) and isinstance(right, Py):
        if left.const is not NOT_CONSTANT and right.const is not NOT_CONSTANT:
            return left.const is right.const if right.kind in ("NoneType", "bool") else None
        return None
    unsure = isinstance(left, (Unknown, Py)) or (isinstance(left, Tensor) and left.nest)
    return False if is_none(right) and not unsure and not left.premises else None


def evaluate_subscript(frame: Frame, node: ast.Subscript) -> Value:
    base = expressions.evaluate(frame, node.value)
    return subscript(frame, node, base, expressions.evaluate(frame, node.slice))


def subscript(frame: Frame, node: ast.AST, base: Value, index: Value) -> Value:
    if isinstance(base, Tensor):
        frame.run.emit(Index(frame, node, base, index))
        return tensors.index(frame, node, base, index)
    if isinstance(index, Tensor):
        frame.run.emit(Index(frame, node, base, index))
        if isinstance(base, (Items, Dict, Object)):
            return UNKNOWN
    if isinstance(base, Items):
        return _item(frame, base, index)
    if isinstance(base, Dict):
        key = constant(index)
        if key is not None:
            return (
                attributes.read_slot(frame, node, base, base.slots, key)
                or base.default
                or Unknown()
            )
        return join_all(base.slots.values()) if base.complete else base.default or Unknown()
    if isinstance(base, StaticShape):
        return shapes.index_static_shape(frame, node, base, index)
    if is_numpy_array(base) and isinstance(index, Slice):
        return base
    return Unknown().made_by("index", (base, index), frame, node)


def _item(frame: Frame, base: Items, index: Value) -> Value:
    if isinstance(index, Slice):
        bounds = shapes.constant_slice(index)
        if base.items is not None and bounds is not None:
            return Items(base.kind, base.items[bounds], frame.region)
        return Items(base.kind, None, frame.region, join_all(base.parts()))
    position = integer(index)
    if base.items is not None and position is not None:
        return base.items[position] if -len(base.items) <= position < len(base.items) else UNKNOWN
    return join_all(base.parts())
