"""What is known of the values that a growing list collects."""

from __future__ import annotations

import ast

from ...analyzers.library import tensors
from ...analyzers.library.shapes import shape_of
from ...analyzers.model.merging import dtype_of, dtypes_differ
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Array, Dict, Items, Py, Shape, Slice, Tensor, Value
from ..planning import Decline
from ..reaching import frame_of, given_values, is_full_reduction, own_shape
from .holders import Addition, Holder
from .list_routes import Route

_SIZED_BY_DATA = frozenset({"boolean_mask", "where-indices", "unique", "range"})
_SIZED_BY_FIRST = frozenset({"fill", "zeros", "ones", "uniform", "normal", "eye"})
_SIZED_BY_SECOND = frozenset({"tile", "repeat", "pad", "top_k", "one_hot", "broadcast_to"})
_OF_ONE_PASS = ("element", "counter", "carried")


class Elements:
    def __init__(self, route: Route, near: Frame) -> None:
        self._frame = route.frame
        self.values = [
            value
            for holder in route.holders
            for addition in holder.additions
            for value in _added(holder, addition, near)
        ] + [route.frame.value(item) for item in route.initial]
        shapes = [own_shape(route.frame, v) for v in self.values if not isinstance(v, Py)]
        known = [shape for shape in shapes if shape is not None]
        self.shape: Shape | None = known[0] if known else None if shapes else ()
        self.rank = None if self.shape is None else len(self.shape)

    def check(self, uses: set[str]) -> list[str]:
        """Declines unless one array can hold them for these kinds of use. Gives the cautions."""
        for value in self.values:
            is_record = isinstance(value, Items) and not uses <= {"stack", "tensor"}
            is_text = isinstance(value, Py) and value.kind in ("str", "NoneType")
            if is_record or is_text or isinstance(value, Dict | Array):
                raise Decline("its elements are not single tensors")
        dtypes = {dtype_of(value) for value in self.values if isinstance(value, Tensor)}
        if any(dtypes_differ(one, other) for one in dtypes for other in dtypes):
            raise Decline("its elements have several dtypes")
        if "sum" in uses and "bool" in map(dtype_of, self.values):
            raise Decline("it adds up truth values, which TensorFlow's ops refuse")
        if not uses.isdisjoint({"escape", "index"}) and self.may_differ_in_shape():
            raise Decline("its elements may differ in shape, so they cannot be stacked")
        if any(isinstance(value, Py) for value in self.values) and self.shape != ():
            if self.shape is not None or "sum" in uses:
                raise Decline("it holds a Python number beside tensors that may have axes")
            return [] if "stack" in uses else ["check that its elements are all scalars"]
        return []

    def may_differ_in_shape(self) -> bool:
        """Whether something gives the elements a size that depends on the pass."""
        shapes = {shape_of(value) for value in self.values} - {None}
        if len({len(shape or ()) for shape in shapes}) > 1:
            return True
        outside = given_values(self._frame)
        waiting, seen = list(self.values), set(self.values)
        while waiting:
            value = waiting.pop()
            if value in outside or is_full_reduction(value):
                continue
            if _is_sized_by_pass(value):
                return True
            parts = () if value.op in _OF_ONE_PASS else value.parts()
            waiting += set(parts) - seen
            seen.update(parts)
        return False


def _added(holder: Holder, addition: Addition, near: Frame) -> list[Value]:
    frame = frame_of(holder.draft.fix.syntax, addition.node, near) or holder.frame
    values = [frame.value(item) for item in addition.items]
    if not addition.spreads:
        return values
    if isinstance(values[0], Items) and values[0].parts():
        return list(values[0].parts())
    if isinstance(values[0], Tensor) and not values[0].nest and frame.first_mode.autograph:
        return [tensors.element(frame, addition.node, values[0])]
    raise Decline(f"`{ast.unparse(addition.items[0])}` is not evidently a list of tensors")


def _is_sized_by_pass(value: Value) -> bool:
    if value.op == "carried":
        return shape_of(value) != shape_of(value.inputs[0])
    if value.op == "index":
        subscript = value.inputs[1]
        parts = subscript.parts() if isinstance(subscript, Items) else [subscript]
        return any(isinstance(part, Slice) and not _has_fixed_width(part) for part in parts)
    if value.op in _SIZED_BY_FIRST | _SIZED_BY_SECOND:
        sizes = value.inputs[value.op in _SIZED_BY_SECOND :][:1]
        return any(map(_depends_on_pass, sizes))
    is_batch = value.op == "argument" and getattr(value, "open_batch", False)
    return value.op in _SIZED_BY_DATA or is_batch


def _has_fixed_width(part: Slice) -> bool:
    """As `x[i : i + 3]` and `x[i * k : (i + 1) * k]` have, and `x[:i]` has not."""
    lower, upper = part.lower, part.upper
    if not _depends_on_pass(lower) and not _depends_on_pass(upper):
        return True
    steps = upper.op == "add" and lower.op != "index" and _depends_on_pass(lower)
    return steps or lower.op == upper.op == "multiply"


def _depends_on_pass(value: Value, depth: int = 8) -> bool:
    if value.op in ("shape", "static-shape", "size") or not depth:
        return False
    return value.op in _OF_ONE_PASS or any(_depends_on_pass(v, depth - 1) for v in value.parts())
