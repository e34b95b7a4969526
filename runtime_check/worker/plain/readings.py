"""Meanings for originals that fail even as plain Python. None shares code with a fix."""

from __future__ import annotations

import ast
import copy
import sys
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

from .. import syntax
from ..execution.patching import substitute, v1, wrap
from ..execution.tensors import as_variable, is_concrete
from ..trials import READING_USED
from .elementwise import Elementwise, is_vector, pick, with_values
from .instrument import probe
from .loops import Loops
from .probes import Probes


class Assignment(NamedTuple):
    variable: Any
    result: Any
    previous: Any
    redo: Callable[[], Any]


class Readings:
    """What the readings do at run time. `ReadingRewriter` puts in the calls."""

    index = np.s_

    def __init__(self, probes: Probes, names: Collection[str]) -> None:
        self.assignments: list[Assignment] = []
        self.made: dict[str, Any] = {}
        self.loops = Loops(probes, names)
        self.elementwise = Elementwise(lambda: probes.at(READING_USED), self.assignments)
        self._conditions: list[tuple[Any, Any]] = []
        self._lazy = "lazy-arms" in names
        for method in "assign", "assign_add", "assign_sub", "_strided_slice_assign":
            wrap(ResourceVariable, method, self._logged)
        for api in tf, v1:
            if "elementwise-if" in names:
                wrap(api, "cond", self._elementwise_cond)
            if "lazy-arms" in names:
                wrap(api, "cond", self._lazy_cond)
                wrap(api, "where", self._lazy_where)
            if "indices-as-mask" in names:
                wrap(api, "where", self._masking_where)
                wrap(api, "boolean_mask", self._masking)
        if "elementwise-if" in names:
            wrap(tf.__internal__.smart_cond, "smart_cond", self._elementwise_cond)  # type: ignore
        if "tf1-select" in names:
            tf.select = v1.select = _select  # type: ignore
            for name, module in list(sys.modules.items()):
                if name.endswith("keras.backend"):
                    module.switch = _switch  # type: ignore
        if "broadcast-where" in names:
            substitute(v1, "where", _filling(v1.where))

    def start(self) -> None:
        self.assignments.clear()
        self._conditions.clear()

    def _logged(self, original: Any, variable: Any, /, *arguments: Any, **keywords: Any) -> Any:
        previous = variable.read_value() if self._lazy else None

        def assign() -> Any:
            return original(variable, *arguments, **keywords)

        self.assignments.append(Assignment(variable, result := assign(), previous, assign))
        return result

    def _elementwise_cond(
        self, original: Any, pred: Any, true_fn: Any, false_fn: Any, **keywords: Any
    ) -> Any:
        if is_vector(pred):
            return self.elementwise.choose(pred, true_fn, false_fn)
        return original(pred, true_fn, false_fn, **keywords)

    def _lazy_cond(self, _: Any, pred: Any, true_fn: Any, false_fn: Any, **__: Any) -> Any:
        chosen, other = (true_fn, false_fn) if pred else (false_fn, true_fn)
        count = len(self.assignments)
        unchosen = other()
        self._undo(self.assignments[count:])
        return self._only(chosen(), unchosen)

    def _lazy_where(self, original: Any, condition: Any, *arms: Any, **keywords: Any) -> Any:
        if len(arms) != 2 or is_vector(condition):
            return original(condition, *arms, **keywords)
        return tf.identity(self._only(*(arms if condition else arms[::-1])))

    def _only(self, chosen: Any, unchosen: Any) -> Any:
        """Takes back the assignments that are the unchosen arm."""

        def made_by(arm: Any) -> list[Assignment]:
            results = tf.nest.flatten(arm)
            return [a for a in self.assignments if any(a.result is result for result in results)]

        wanted, both = made_by(chosen), made_by([chosen, unchosen])
        self._undo(both)
        for assignment in wanted:
            assignment.redo()
        return chosen

    def _undo(self, assignments: list[Assignment]) -> None:
        for assignment in reversed(assignments):
            assignment.variable.assign(assignment.previous)

    def _masking_where(self, original: Any, condition: Any, *arms: Any, **keywords: Any) -> Any:
        if arms or keywords.keys() - {"name"}:
            return original(self._as_mask(condition), *arms, **keywords)
        self._conditions.append((indices := original(condition), condition))
        return indices

    def _masking(self, original: Any, tensor: Any, mask: Any, *rest: Any, **keywords: Any) -> Any:
        return original(tensor, self._as_mask(mask), *rest, **keywords)

    def _as_mask(self, value: Any) -> Any:
        return next((mask for indices, mask in self._conditions if indices is value), value)

    def with_item(self, target: Any, index: Any, value: Any) -> Any:
        """`target[index] = value`. Returns what the target's name should now be bound to."""
        if not _is_array(target):
            target[index] = value
            return target
        old = tf.convert_to_tensor(target)
        sources = _positions(old)
        index = _numpy_index(self._as_mask(index))
        new = tf.convert_to_tensor(value, old.dtype)
        sources[index] = sources.size + _positions(new)
        result = tf.gather(tf.concat([tf.reshape(old, [-1]), tf.reshape(new, [-1])], 0), sources)
        return self.update(target, result)

    def item(self, target: Any, index: Any) -> Any:
        if not _is_array(target):
            return target[index]
        return tf.gather(tf.reshape(target, [-1]), _positions(target)[_numpy_index(index)])

    def update(self, old: Any, new: Any) -> Any:
        """What a name that held `old` holds once `new` is assigned to it."""
        if as_variable(old) is None or as_variable(new) is not None:
            return new
        old.assign(new)
        return old

    def same(self, left: Any, right: Any) -> Any:
        return left == right if _is_array(left) else left is right

    def present(self, value: Any) -> Any:
        return _is_array(value) or value

    def bound_now(self, function: Any) -> Any:
        return with_values(function, lambda value: value)

    def once(self, place: str, callee: Any) -> Any:
        """`callee`, or for a class whose objects own variables, a maker that remembers."""
        owns_variables = isinstance(callee, type) and any(
            hasattr(callee, method) for method in ("add_weight", "add_variable", "name_scope")
        )
        if not owns_variables:
            return callee

        def remembered(*arguments: Any, **keywords: Any) -> Any:
            if place not in self.made:
                self.made[place] = callee(*arguments, **keywords)
            return self.made[place]

        return remembered


def _is_array(value: Any) -> bool:
    return is_concrete(value) or as_variable(value) is not None


def _positions(tensor: Any) -> np.ndarray:
    shape = [*map(int, tensor.shape)]
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


def _numpy_index(index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple(map(_numpy_index, index))
    return index.numpy() if is_concrete(index) else index


def _select(condition: Any, t: Any, e: Any, name: Any = None) -> Any:
    shape = tuple(np.shape(condition))
    if tuple(np.shape(t))[: len(shape)] != shape and np.ndim(t):
        raise ValueError("the condition must match the arms, or their rows")
    return pick(condition, t, e)


def _switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    arms = [then_expression, else_expression]
    if not np.ndim(condition):
        arms = [arms[0] if condition else arms[1]]
    arms = [arm() if callable(arm) else arm for arm in arms]
    return pick(condition, *arms) if np.ndim(condition) else arms[0]


def _filling(where: Any) -> Callable[..., Any]:
    def filled(condition: Any, x: Any = None, y: Any = None, name: Any = None) -> Any:
        return where(condition) if x is None else pick(condition, x, y)

    return filled


def _loaded(target: ast.expr) -> Any:
    value: Any = copy.deepcopy(target)
    value.ctx = ast.Load()
    return value


def _index(subscript: ast.Subscript) -> ast.expr:
    """The index as a value: `np.s_[...]`."""
    return ast.Subscript(probe("readings.index").func, copy.deepcopy(subscript.slice), ast.Load())


class ReadingRewriter(ast.NodeTransformer):
    def __init__(self, names: Collection[str], changed: Collection[int]) -> None:
        self._names, self._changed = names, changed
        self._locals: set[str] | None = None
        self._loops = 0

    def _is_changed(self, node: Any) -> bool:
        return any(line in self._changed for line in range(node.lineno, node.end_lineno + 1))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._locals = self._locals, syntax.local_names(node)
        loops, self._loops = self._loops, 0
        self.generic_visit(node)
        self._locals, self._loops = outer, loops
        if loops and "early-binding" in self._names:
            node.decorator_list.append(probe("readings.bound_now").func)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        early = self._loops and "early-binding" in self._names
        return probe("readings.bound_now", node) if early else node

    def visit_For(self, node: ast.AST) -> ast.AST:
        self._loops += 1
        self.generic_visit(node)
        self._loops -= 1
        return node

    visit_While = visit_ListComp = visit_DictComp = visit_GeneratorExp = visit_For

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        return (len(node.targets) == 1 and self._stored(node, node.targets[0], node.value)) or node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        old = _loaded(node.target)
        if isinstance(old, ast.Subscript):
            old = probe("readings.item", old.value, _index(old))
        return self._stored(node, node.target, ast.BinOp(old, node.op, node.value)) or node

    def _stored(self, node: ast.stmt, target: ast.expr, value: ast.expr) -> ast.stmt | None:
        if not self._is_changed(node):
            return None
        if isinstance(target, ast.Subscript) and "numpy-assignment" in self._names:
            holder: Any = copy.deepcopy(target.value)
            value = probe("readings.with_item", target.value, _index(target), value)
            if isinstance(holder, ast.Name) and holder.id not in (self._locals or [holder.id]):
                return ast.copy_location(ast.Expr(value), node)
            holder.ctx = ast.Store()
            return ast.copy_location(ast.Assign([holder], value), node)
        if "variable-update" not in self._names or isinstance(target, (ast.Tuple, ast.List)):
            return None
        old = _loaded(target)
        if isinstance(node, ast.Assign) and isinstance(target, ast.Attribute):
            arguments = [target.value, ast.Constant(target.attr), ast.Constant(None)]
            old = ast.Call(ast.Name("getattr", ast.Load()), arguments, [])
        elif isinstance(node, ast.Assign) and syntax.root_name(old) not in syntax.free_names(value):
            return None
        return ast.copy_location(ast.Assign([target], probe("readings.update", old, value)), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        right = node.comparators[0]
        on_number = isinstance(right, ast.Constant) and isinstance(right.value, (int, float))
        is_identity = len(node.ops) == 1 and isinstance(node.ops[0], (ast.Is, ast.IsNot))
        if not ("value-comparison" in self._names and on_number and is_identity):
            return node
        same = ast.copy_location(probe("readings.same", node.left, right), node)
        return same if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), same)

    def visit_If(self, node: ast.If | ast.IfExp) -> ast.AST:
        if "presence-test" in self._names and self._is_changed(node.test):
            node.test = _presence(node.test)
        return self.generic_visit(node)

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        given, *others = node.values
        defaulted = isinstance(node.op, ast.Or) and len(others) == 1 and syntax.last_name(given)
        if "presence-test" in self._names and defaulted and self._is_changed(node):
            return ast.copy_location(ast.IfExp(_presence(given), given, others[0]), node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callee = node.func
        if not hasattr(node, "lineno") or not self._is_changed(node):
            return node
        assigns = isinstance(callee, ast.Attribute) and callee.attr == "assign" and node.args
        if assigns and isinstance(item := callee.value, ast.Subscript):  # type: ignore
            if "numpy-assignment" in self._names:
                stored = probe("readings.with_item", item.value, _index(item), node.args[0])
                return ast.copy_location(stored, node)
        elif "created-once" in self._names and self._locals is not None:
            node.func = probe("readings.once", f"made at {node.lineno}:{node.col_offset}", callee)
        return node


def _presence(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test.operand = _presence(test.operand)
    elif isinstance(test, ast.BoolOp):
        test.values = [*map(_presence, test.values)]
    elif syntax.last_name(test):
        return ast.copy_location(probe("readings.present", test), test)
    return test
