"""How the ranks of two values compare, whatever a function's callers pass.

`x > 0` has the rank of `x`, and `tf.reduce_max(x, axis=-1)` has one less, though neither is known.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..library.op_calls import first
from ..library.ops import OPS
from ..library.shapes import adds_axis, shape_of
from .events import Call
from .state import Frame
from .values import UNKNOWN, Items, Py, Slice, Tensor, Unknown, Value, constant, integer, is_none

Rank = dict[object, int]
"""The greatest of several terms, each a value's rank plus a number. The key None counts as 0."""

_MAX_DEPTH = 40
_MAX_MISSING_AXES = 5
_FROM_SHAPE = ("zeros", "ones", "fill", "uniform", "normal", "truncated_normal", "reshape")


class Ranks:
    """The ranks of the values in one frame. What one call site happens to pass is not relied on."""

    def __init__(self, frame: Frame) -> None:
        self._scopes: set[Frame] = set()
        self._given: set[Value] = set()
        self._known: dict[Value, Rank] = {}
        scope: Frame | None = frame
        while scope is not None and scope.function is not None:
            self._scopes.add(scope)
            arguments = scope.function.syntax.args
            parameters = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
            self._given.update(map(scope.value, parameters))
            scope = scope.function.frame

    def exact(self, value: Value) -> int | None:
        rank = self._of(value)
        return rank[None] if rank.keys() == {None} else None

    def least(self, value: Value) -> int:
        return max(0, *self._of(value).values())

    def missing_axes(self, condition: Value, arms: Sequence[Value]) -> int | None:
        """How many axes `condition` lacks beside `arms`, which have one shape. None if unknown."""
        own = self._of(condition)
        options = [self._of(arm) for arm in arms]
        options.append(greatest(options))
        if any(_is_at_least(own, rank) for rank in options):
            return 0
        for count in range(1, _MAX_MISSING_AXES + 1):
            raised = _plus(own, count)
            if any(_is_at_least(raised, r) and _is_at_least(r, raised) for r in options):
                return count
        return None

    def _of(self, value: Value, depth: int = _MAX_DEPTH) -> Rank:
        if value is UNKNOWN:
            return {Unknown(): 0}  # It stands for many different values.
        if value not in self._known:
            is_number = isinstance(value, Py) and (value.is_number or value.kind == "bool")
            rank: Rank | None = {None: 0} if is_number else None
            if rank is None and depth and self._is_own(value):
                rank = self._computed(value, depth - 1) or self._static(value)
            self._known[value] = rank or {value: 0}
        return self._known[value]

    def _is_own(self, value: Value) -> bool:
        """Whether it is made in the same way for every caller."""
        if value.op == "signature":
            return True
        if value.frame is None or value in self._given:
            return False
        is_global = value.frame.function is None or not self._scopes
        return is_global or not self._scopes.isdisjoint(value.frame.stack())

    def _static(self, value: Value) -> Rank | None:
        shape = shape_of(value)
        if shape is None:
            return None
        lists_axes = value.op in _FROM_SHAPE and isinstance(_shape_argument(value), Items)
        passed = (v for v in value.history() if isinstance(v, Tensor) and v.shape is not None)
        if lists_axes or all(v.op == "signature" or v not in self._given for v in passed):
            return {None: len(shape)}
        return None

    def _computed(self, value: Value, depth: int) -> Rank | None:
        op, call = value.op, value.call
        if not value.inputs or (call and call.partial):
            return None
        rule = OPS[op].shape if op in OPS else None
        if rule == "broadcast" or op == "where":
            operands = [v for v in value.inputs if getattr(v, "kind", "") != "str"]
            return greatest(self._of(operand, depth) for operand in operands)
        if rule == "scalar":
            return {None: 0}
        if op in _FROM_SHAPE:
            shape = _shape_argument(value)
            is_borrowed = shape is not None and shape.op in ("shape", "static-shape")
            return self._of(shape.inputs[0], depth) if shape and is_borrowed else None
        if rule == "reduce" and call and _keeps_axes(call) is False and _axis(call) is None:
            return {None: 0}
        change, operand = rank_change(value), first(call) if call else value.inputs[0]
        return None if change is None else _plus(self._of(operand, depth), change)


def rank_change(value: Value) -> int | None:
    """How many more axes `value` has than its first operand, whatever the rank of that is."""
    op, call = value.op, value.call
    rule = OPS[op].shape if op in OPS else None
    if rule == "reduce" and call:
        keeps = _keeps_axes(call)
        return 0 if keeps else _axes_dropped(_axis(call)) if keeps is False else None
    if op == "index":
        return _axes_added(value.inputs[1])
    if op in ("squeeze", "argmax", "argmin") and call:
        is_plain = len(call.args) < 3 and "keepdims" not in call.kwargs
        return _axes_dropped(call.arg(1, "axis")) if is_plain else None
    if op == "expand_dims" and call:
        return None if isinstance(call.arg(1, "axis"), Items) else 1
    is_copy = op in ("cast", "to_float") or (op == "constant" and len(value.inputs) == 1)
    return 0 if rule == "first" or is_copy else None


def _axis(reduction: Call) -> Value | None:
    axis = reduction.arg(1, "axis", "reduction_indices")
    return None if is_none(axis) else axis


def _keeps_axes(reduction: Call) -> bool | None:
    return constant(reduction.arg(2, "keepdims", "keep_dims") or Py("bool", False))


def _shape_argument(value: Value) -> Value | None:
    return value.call and value.call.arg(int(value.op == "reshape"), "shape", "dims")


def _axes_dropped(axis: Value | None) -> int | None:
    axes = axis.items if isinstance(axis, Items) else [axis]
    return -len(axes) if axes and all(integer(each) is not None for each in axes) else None


def _axes_added(subscript: Value) -> int | None:
    """By basic indexing. A lone integer does not count, since it may pick from a list."""
    if isinstance(subscript, Items) and subscript.kind == "tuple" and subscript.items:
        parts = subscript.items
    elif adds_axis(subscript):
        parts = [subscript]
    else:
        return None
    added = sum(map(adds_axis, parts))
    dropped = sum(isinstance(part, Py) and part.kind == "int" for part in parts)
    kept = sum(isinstance(part, Slice) or constant(part) is ... for part in parts)
    return added - dropped if added + dropped + kept == len(parts) else None


def _plus(rank: Rank, count: int) -> Rank:
    return {base: offset + count for base, offset in rank.items()}


def greatest(ranks: Iterable[Rank]) -> Rank:
    merged: Rank = {}
    for rank in ranks:
        for base, offset in rank.items():
            merged[base] = max(offset, merged.get(base, offset))
    if len(merged) > 1 and merged.get(None, 1) <= 0:
        del merged[None]  # No rank is less than a scalar's.
    return merged


def _is_at_least(rank: Rank, other: Rank) -> bool:
    least = max([0, *rank.values()])
    return all(
        offset <= least if base is None else base in rank and offset <= rank[base]
        for base, offset in other.items()
    )
