"""The reading that takes a branch on a vector element by element.

Results are put together by indexing, never by `tf.where`, so the reading shares none of that op's
rules for broadcasting and gradients with the fixes that it judges.
"""

from __future__ import annotations

import ast
import copy
import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .. import syntax
from ..execution.tensors import is_concrete
from .instrument import probe


class _Unbound:
    """Stands for a name that an arm did not bind. Any use of it raises."""


def is_vector(condition: Any) -> bool:
    return is_concrete(condition) and condition.shape.num_elements() != 1


def with_values(function: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of `function` in which each value that it takes from outside is `change(value)`."""
    if not isinstance(function, types.FunctionType):
        return function

    def copied(cell: types.CellType) -> types.CellType:
        try:
            return types.CellType(change(cell.cell_contents))
        except ValueError:  # It is not bound yet.
            return cell

    outer = function.__globals__
    used = {name: change(outer[name]) for name in function.__code__.co_names if name in outer}
    clone = types.FunctionType(
        function.__code__,
        outer | used,
        function.__name__,
        tuple(map(change, function.__defaults__ or ())),
        tuple(map(copied, function.__closure__ or ())),
    )
    clone.__kwdefaults__ = function.__kwdefaults__
    return clone


def _spread(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of lower rank picks rows if it can, and columns otherwise."""
    by_rows = mask.shape + (1,) * (len(shape) - mask.ndim)
    fits = all(a in (1, b) or b == 1 for a, b in zip(by_rows, shape, strict=False))
    lined_up = mask.reshape(by_rows) if fits else mask
    return np.broadcast_to(lined_up, np.broadcast_shapes(lined_up.shape, shape))


def pick(condition: Any, first: Any, second: Any) -> Any:
    """Each element from `first` where the condition holds, and from `second` where it does not."""
    if first is second:
        return first
    if _Unbound in (type(first), type(second)):
        return _Unbound()
    if tf.nest.is_nested(first):
        return tf.nest.map_structure(functools.partial(pick, condition), first, second)
    typed = [arm for arm in (first, second) if tf.is_tensor(arm)]
    dtype = typed[0].dtype if typed else tf.convert_to_tensor([first, second]).dtype
    arms = [tf.convert_to_tensor(arm, dtype) for arm in (first, second)]
    shape = np.broadcast_shapes(*(arm.numpy().shape for arm in arms))
    mask = _spread(np.asarray(condition).astype(bool), shape)
    both = tf.concat([tf.reshape(tf.broadcast_to(arm, mask.shape), [-1]) for arm in arms], 0)
    positions = np.arange(mask.size).reshape(mask.shape)
    return tf.gather(both, positions + mask.size * ~mask)


def _on_chosen(arm: Callable[[], Any], mask: np.ndarray) -> Any:
    """An arm's result, with no gradient from the elements that did not choose it.

    Those are replaced by copies of one that did, where the arm is known to be well behaved. That
    is right only for an arm that treats each element alone, so the values must bear it out.
    """
    whole = arm()
    if mask.all():
        return whole
    chosen = np.flatnonzero(mask)
    sources = np.where(mask.ravel(), np.arange(mask.size), chosen[0])
    leading = mask.shape[: max([1, *(a + 1 for a, n in enumerate(mask.shape) if n > 1)])]

    def harmless(value: Any) -> Any:
        is_float = is_concrete(value) and value.dtype.is_floating
        if not is_float or value.numpy().shape[: len(leading)] != leading:
            return value
        rows = tf.gather(tf.reshape(value, [mask.size, -1]), sources)
        return tf.reshape(rows, value.shape)

    def kept(cleaned: Any, original: Any) -> Any:
        if not is_concrete(original) or not original.dtype.is_floating:
            return original
        same = np.array_equal(pick(mask, cleaned, 0), pick(mask, original, 0), equal_nan=True)
        return cleaned if same else original

    return tf.nest.map_structure(kept, with_values(arm, harmless)(), whole)


class Elementwise:
    unbound = _Unbound()

    def __init__(self, used: Callable[[], None], assignments: list[Any]) -> None:
        self._used, self._assignments = used, assignments

    def choose(self, condition: Any, first: Callable[[], Any], second: Callable[[], Any]) -> Any:
        if not is_vector(condition):
            return first() if condition else second()
        self._used()
        mask = np.asarray(condition).astype(bool)
        assigned = len(self._assignments)
        # An arm that nothing chose still decides the result's shape, but has no gradient.
        results = [
            _on_chosen(arm, own) if own.any() else tf.nest.map_structure(_stopped, arm())
            for arm, own in ((first, mask), (second, ~mask))
        ]
        if len(self._assignments) > assigned:
            raise ValueError("a branch that assigns has no meaning element by element")
        return pick(mask, *results)

    def combine(self, is_and: bool, *operands: Callable[[], Any]) -> Any:
        value = operands[0]()
        for operand in operands[1:]:
            if is_vector(value):
                self._used()
                join = np.logical_and if is_and else np.logical_or
                value = tf.constant(join(np.asarray(value), np.asarray(operand())))
            elif bool(value) == is_and:
                value = operand()
            else:
                break
        return value

    def negate(self, value: Any) -> Any:
        if not is_vector(value):
            return not value
        self._used()
        return tf.constant(np.logical_not(np.asarray(value)))

    def extreme(self, builtin: Any, first: Any, second: Any) -> Any:
        """`max` and `min` keep the first of two equal values."""
        better = second > first if builtin is max else second < first
        return self.choose(better, lambda: second, lambda: first)


def _stopped(value: Any) -> Any:
    return tf.stop_gradient(value) if is_concrete(value) else value


def _thunk(body: ast.expr) -> ast.expr:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), body)


def _reading(method: str, *arguments: Any) -> ast.Call:
    return probe(f"readings.elementwise.{method}", *arguments)


class ElementwiseRewriter(ast.NodeTransformer):
    """Hands each branch's arms, as functions, to `Elementwise`."""

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        return _reading("choose", node.test, _thunk(node.body), _thunk(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        return _reading("combine", isinstance(node.op, ast.And), *map(_thunk, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _reading("negate", node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) == 1:
            return node
        sides = [node.left, *node.comparators]
        links = [ast.Compare(sides[i], [op], [sides[i + 1]]) for i, op in enumerate(node.ops)]
        return _reading("combine", True, *map(_thunk, links))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_builtin = isinstance(node.func, ast.Name) and node.func.id in ("max", "min")
        if is_builtin and len(node.args) == 2 and not node.keywords:
            return _reading("extreme", node.func, *node.args)
        return node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, syntax.Function):
            node.body = _with_tails(node.body)
        return super().generic_visit(node)

    def visit_If(self, node: ast.If) -> Any:
        inside = [n for arm in node.body + node.orelse for n in syntax.in_scope(arm)]
        returns = any(isinstance(n, ast.Return) for n in inside)
        movable = not any(map(_is_tied_to_place, inside)) and (not returns or _ends(node))
        self.generic_visit(node)
        if not movable:
            return node
        names = sorted(set().union(*map(syntax.bound_names, node.body + node.orelse)) - _ARMS)
        listed = "".join(f"{name}, " for name in names)
        defaults = ", ".join(f"{name}=locals().get({name!r}, {_UNBOUND})" for name in names)
        arms = []
        for name, body in ("_first_", node.body), ("_second_", node.orelse):
            arm: Any = _parsed(f"def {name}({defaults}): return ({listed})", node)
            arm.body = body if returns else body + arm.body
            arms.append(arm)
        last: Any = _parsed("return 0" if returns else f"({listed}) = 0", node)
        last.value = _reading("choose", node.test, *(ast.Name(a.name, ast.Load()) for a in arms))
        return [*arms, last]


_UNBOUND = ast.unparse(_reading("unbound").func)
_ARMS = {"_first_", "_second_"}


def _parsed(source: str, place: ast.AST) -> ast.stmt:
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


def _is_tied_to_place(node: ast.AST) -> bool:
    """Whether `node` would mean something else in a function of its own, or if run twice."""
    stores = isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store)
    tied = (ast.Break, ast.Continue, ast.Yield, ast.Global, ast.Nonlocal, ast.Raise)
    return stores or isinstance(node, tied) or syntax.last_name(node) in ("super", "append")


def _ends(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return all(arm and _ends(arm[-1]) for arm in (statement.body, statement.orelse))
    return isinstance(statement, (ast.Return, ast.Raise))


def _with_tails(block: list[ast.stmt]) -> list[ast.stmt]:
    """A block in which an `if` that may return has what follows it inside its arms."""
    for index, statement in enumerate(block):
        if isinstance(statement, ast.If) and any(
            isinstance(node, ast.Return) for node in syntax.in_scope(statement)
        ):
            for arm in statement.body, statement.orelse:
                tail = [] if arm and _ends(arm[-1]) else copy.deepcopy(block[index + 1 :])
                arm[:] = _with_tails(arm + tail)
            return block[: index + 1]
    return block
