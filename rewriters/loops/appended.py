"""A tensor that a loop only appends to with `tf.concat` -> a TensorArray, joined after the loop.

Each `tf.concat` copies all that came before, so with a shape invariant the time is quadratic.
"""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...analyzers.model.events import Carried, Loop, LoopCall
from ...analyzers.model.state import Frame
from ...analyzers.model.values import UNSURE, Shape, Tensor, Value, integer
from ..builder import FixBuilder
from ..liveness import is_live_after
from ..names import body_of, declared_outer, occurrences, own_nodes, uses
from ..planning import Decline
from ..reaching import given_values, is_always_tensor, own_shape, stores_of
from .array_size import may_be_compiled, write_position
from .axes import first_axis_moved, first_axis_swapped
from .invariants import opened_shape
from .passes import for_passes


class _Append(NamedTuple):
    """`name = tf.concat([name, *pieces], axis)`."""

    statement: ast.Assign
    pieces: list[ast.expr]
    axis: int


def collect_in_array(fix: FixBuilder, loop: Loop | LoopCall, carried: Carried) -> bool:
    """Rewrite one variable of the loop. If that may not be right, edit nothing and say False."""
    if not isinstance(loop, Loop) or not _suits_an_array(fix, loop):
        return False
    node, frame, initial = loop.node, loop.frame, carried.initial
    assert isinstance(node, ast.For | ast.While)
    name, given = carried.label.strip("`"), given_values(frame)
    appends = _only_appends(fix, frame, node, name)
    if not appends or not _starts_as_tensor(loop, initial):
        return False
    shape = _shape_for_every_caller(frame, initial)
    axis, *others = {each.axis % len(shape) if shape else each.axis for each in appends}
    pieces = [frame.value(piece) for each in appends for piece in each.pieces]
    # A transposed Python list would no longer take the tensor's dtype.
    can_swap = shape and all(is_always_tensor(piece, given) for piece in pieces)
    if others or (axis and not can_swap):
        return False
    rewrite = _Rewrite(fix, node, name, shape, axis)
    if not loop.mode.xla:
        rewrite.with_growing_array(appends)
        return True
    statement, row = appends[0].statement, _single_row(frame, appends[0].pieces[0], axis)
    if row is None or pieces[1:] or statement not in node.body:
        return False
    try:
        passes = for_passes(fix, loop.body, node)
    except Decline:
        return False
    position = write_position(fix, passes, node, statement)
    rewrite.with_fixed_array(statement, row, passes.number, position)
    return True


class _Rewrite:
    def __init__(
        self, fix: FixBuilder, loop: ast.stmt, name: str, shape: Shape | None, axis: int
    ) -> None:
        self.fix, self.loop, self.name, self.shape, self.axis = fix, loop, name, shape, axis
        self.array = fix.fresh_name(f"{name}_pieces", loop)

    def with_growing_array(self, appends: list[_Append]) -> None:
        """The first value is the first piece, so there is something to join after no pass."""
        fix, name, array = self.fix, self.name, self.array
        if self.shape:
            sizes = self._sizes()
            sizes[self.axis] = sizes[0]
            shape = f"[{', '.join(['None', *sizes[1:]])}]"
        else:
            shape = opened_shape(name, 0, fix.spell("tensorflow.TensorShape", self.loop))
        self._create(f"size=0, dynamic_size=True, infer_shape=False, element_shape={shape}")
        fix.insert_before(self.loop, self._write("0", self._swapped(name)))
        for statement, pieces, _ in appends:
            stored = (self._swapped(fix.text(piece)) for piece in pieces)
            writes = (self._write(f"{array}.size()", piece) for piece in stored)
            fix.replace_statements(statement, "\n".join(writes))
        fix.insert_after(self.loop, f"{name} = {self._swapped(f'{array}.concat()')}")

    def with_fixed_array(self, append: ast.stmt, row: ast.expr, size: str, position: str) -> None:
        """Under XLA all of an array's elements have one shape, so the first value stays out."""
        fix, name, axis = self.fix, self.name, self.axis
        others = [size for n, size in enumerate(self._sizes()) if n != axis]
        shape = f"[{', '.join(others)}]" if self.shape else f"{name}.shape[1:]"
        self._create(f"size={size}, element_shape={shape}")
        fix.replace_statements(append, self._write(position, fix.text(row)))
        concat, rank = fix.spell("tensorflow.concat", self.loop), len(self.shape or ())
        rows = first_axis_moved(fix, self.loop, f"{self.array}.stack()", axis, rank)
        fix.insert_after(self.loop, f"{name} = {concat}([{name}, {rows}], axis={axis})")

    def _create(self, options: str) -> None:
        maker = self.fix.spell("tensorflow.TensorArray", self.loop)
        self.fix.insert_before(self.loop, f"{self.array} = {maker}({self.name}.dtype, {options})")

    def _sizes(self) -> list[str]:
        return [
            f"{self.name}.shape[{n}]" if size in (None, UNSURE) else str(size)
            for n, size in enumerate(self.shape or ())
        ]

    def _write(self, position: str, element: str) -> str:
        return f"{self.array} = {self.array}.write({position}, {element})"

    def _swapped(self, tensor: str) -> str:
        """A TensorArray joins along axis 0 only."""
        return first_axis_swapped(self.fix, self.loop, tensor, self.axis, len(self.shape or ()))


def _suits_an_array(fix: FixBuilder, loop: Loop) -> bool:
    if loop.mode.v1_behavior or loop.mode.session or not loop.frame.function:
        return False
    # Should XLA be turned on, a growing array would silently stay empty.
    if may_be_compiled(loop) and not loop.mode.xla:
        return False
    # An outer graph loop may carry the tensor too, and a handler may read it half grown.
    is_nested = any(region.staged and region.is_loop for region in loop.regions())
    is_tried = any(hasattr(outer, "handlers") for outer in fix.syntax.ancestors(loop.node))
    return not is_nested and not is_tried


def _starts_as_tensor(loop: Loop, initial: Value) -> bool:
    """For every caller. A Python list has no `dtype`, but can grow in a loop that is not staged."""
    function, subject, given = loop.frame.function, loop.body.subject, given_values(loop.frame)
    is_always_staged = bool(
        function and function.wrapped and subject and is_always_tensor(subject, given)
    )
    return isinstance(initial, Tensor) and (is_always_staged or is_always_tensor(initial, given))


def _only_appends(
    fix: FixBuilder, frame: Frame, loop: ast.For | ast.While, name: str
) -> list[_Append]:
    """The statements that append to `name`, or none if the loop does anything else with it."""
    is_captured = any(u.name == name and u.kind == "capture" for u in uses(body_of(frame.syntax)))
    is_shared = is_captured or name in declared_outer(frame.syntax)
    if is_shared or loop.orelse or not is_live_after(fix.syntax, name, loop):
        return []
    nodes = list(own_nodes(loop.body))
    appends = [found for node in nodes if (found := _append(frame, node, name))]
    inner_loops = [node for node in nodes if isinstance(node, ast.For | ast.While)]
    is_alone = len(occurrences(name, loop)) == 2 * len(stores_of(name, loop)) == 2 * len(appends)
    return appends if is_alone and not stores_of(name, inner_loops) else []


def _append(frame: Frame, node: ast.AST, name: str) -> _Append | None:
    match node:
        case ast.Assign([ast.Name(target)], ast.Call() as written) if target == name:
            call = frame.value(written).call
        case _:
            return None
    if call is None or call.node is not written or call.name != "tf.concat":
        return None
    axis = _literal(frame, call.arg_node(1, "axis"))
    if axis is None or len(written.args) + len(written.keywords) != 2:
        return None
    match call.arg_node(0, "values"):
        case ast.List([ast.Name(first), *pieces]) | ast.Tuple([ast.Name(first), *pieces]):
            is_plain = pieces and not any(isinstance(piece, ast.Starred) for piece in pieces)
            return _Append(node, pieces, axis) if first == name and is_plain else None
    return None


def _literal(frame: Frame, node: ast.expr | None) -> int | None:
    """An integer that is written out, and so the same for every caller."""
    is_written = isinstance(getattr(node, "operand", node), ast.Constant)
    return integer(frame.value(node)) if is_written else None


def _shape_for_every_caller(frame: Frame, initial: Value) -> Shape | None:
    if shape := own_shape(frame, initial):
        return shape
    if initial.op in ("zeros", "ones", "fill") and initial.call:
        match initial.call.arg_node(0, "shape", "dims"):
            case ast.List(sizes) | ast.Tuple(sizes):
                is_plain = not any(isinstance(size, ast.Starred) for size in sizes)
                return (UNSURE,) * len(sizes) if is_plain else None
    return None


def _single_row(frame: Frame, piece: ast.expr, axis: int) -> ast.expr | None:
    """The `x` of `[x]`, `x[None]` or `tf.expand_dims(x, 0)`, or of their like for `axis`."""
    call = frame.value(piece).call
    if call and call.node is piece and call.name == "tf.expand_dims":
        is_along_axis = _literal(frame, call.arg_node(1, "axis")) == axis
        return call.arg_node(0, "input") if is_along_axis else None
    match piece:
        case ast.List([row]) if axis == 0 and not isinstance(row, ast.Starred):
            return row
        case ast.Subscript(row, index):
            parts = [ast.unparse(part) for part in getattr(index, "elts", [index])]
            adds_axis = parts[axis:][:1] in (["None"], ["tf.newaxis"])
            is_whole = set(parts[:axis]) <= {":"} and set(parts[axis + 1 :]) <= {":", "..."}
            return row if adds_axis and is_whole and not isinstance(index, ast.List) else None
    return None
