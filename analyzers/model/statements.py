"""The effect of each kind of statement. A runner returns whether execution goes on after it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any

from ..library import contexts
from . import branches, calls, classes, expressions, loops, names, stores
from .events import Discard, Jump, Try
from .modes import Region
from .state import Frame, Return
from .syntax import bound_name
from .values import NONE, Array, Dict, Items, Object, Tensor, Unknown


def execute(frame: Frame, block: Iterable[ast.AST]) -> bool:
    for statement in block:  # noqa: SIM110 - a generator here costs a tenth of all analysis
        if not _RUNNERS[type(statement)](frame, statement):
            return False
    return True


def _assign(frame: Frame, node: ast.Assign) -> bool:
    value = expressions.evaluate(frame, node.value)
    for target in node.targets:
        stores.assign(frame, target, value, node)
    return True


def _annotated_assign(frame: Frame, node: ast.AnnAssign) -> bool:
    if node.value is not None:
        stores.assign(frame, node.target, expressions.evaluate(frame, node.value), node)
    return True


def _augmented_assign(frame: Frame, node: ast.AugAssign) -> bool:
    stores.augment(frame, node)
    return True


def _expression(frame: Frame, node: ast.Expr) -> bool:
    if type(node.value) is not ast.Constant:
        value = expressions.evaluate(frame, node.value)
        if isinstance(value, (Tensor, Array)):
            frame.run.emit(Discard(frame, node, value))
    return True


def _return(frame: Frame, node: ast.Return) -> bool:
    value = NONE if node.value is None else expressions.evaluate(frame, node.value)
    frame.returns.append(Return(value, node, frame.region))
    return _jump(frame, node)


def _jump(frame: Frame, node: ast.stmt) -> bool:
    region = frame.region
    # A plain `return` leaves only its function.
    is_plain = region is frame.entered and type(node) is ast.Return
    if region is not None and region.in_graph and not is_plain:
        frame.run.emit(Jump(frame, node))
    return False


def _assert(frame: Frame, node: ast.Assert) -> bool:
    value = expressions.evaluate(frame, node.test)
    branches.ask_truth(frame, node.test, value, node, convertible=False)
    return True


def _delete(frame: Frame, node: ast.Delete) -> bool:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            container = expressions.evaluate(frame, target.value)
            if isinstance(container, Items):
                container.items, container.element = None, Unknown()
            elif isinstance(container, Dict):
                container.complete = False
    return True


def _declare(frame: Frame, node: ast.Global | ast.Nonlocal) -> bool:
    for name in node.names:
        scope = frame.scope.parent
        while scope and scope.parent and (isinstance(node, ast.Global) or name not in scope.slots):
            scope = scope.parent
        if scope is not None:
            frame.scope.outer_names[name] = scope
            names.lookup_global(frame.run, scope, name)
    return True


def _import(frame: Frame, node: ast.Import | ast.ImportFrom) -> bool:
    for name in map(bound_name, node.names):
        if name != "*" and (frame.function is not None or _is_also_assigned(frame, name)):
            names.run_import(frame, node, name)
    return True


def _is_also_assigned(frame: Frame, name: str) -> bool:
    """A module's other imports wait until they are used, so most imported files stay unopened."""
    binders = frame.module.binders(name)
    return len(binders) > 1 and not all(
        isinstance(s, (ast.Import, ast.ImportFrom)) for s in binders
    )


def _define_function(frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    function = calls.make_function(frame, node)
    frame.run.store(frame.scope.slots, node.name, calls.decorate(frame, node, function))
    return True


def _define_class(frame: Frame, node: ast.ClassDef) -> bool:
    frame.run.store(frame.scope.slots, node.name, classes.make_class(frame, node))
    return True


def _with(frame: Frame, node: ast.With | ast.AsyncWith) -> bool:
    region, mode = frame.region, frame.mode
    for item in node.items:
        manager = expressions.evaluate(frame, item.context_expr)
        contexts.enter(frame, item.context_expr, manager)
        if item.optional_vars is not None:
            bound = manager if isinstance(manager, Object) else Unknown()
            stores.assign(frame, item.optional_vars, bound, node)
    if frame.region is region:
        return execute(frame, node.body)
    swallows = frame.region is not None and frame.region.kind == "try"
    goes_on = execute(frame, node.body)
    frame.region, frame.mode = region, mode
    return goes_on or swallows


def _try(frame: Frame, node: ast.Try) -> bool:
    region = frame.region
    if node.handlers:
        frame.region = Region("try", frame, node)
    goes_on = execute(frame, node.body)
    frame.region = region
    if node.handlers and frame.mode.traced:
        for handler in node.handlers:
            if handler.type is not None:
                expressions.evaluate(frame, handler.type)
        frame.run.emit(Try(frame, node))
    for handler in node.handlers:
        if handler.name:
            frame.run.store(frame.scope.slots, handler.name, Unknown())
    if node.handlers:
        arms = [(handler, handler.body) for handler in node.handlers]
        goes_on = branches.run_alternatives(frame, [(node, node.orelse), *arms][not goes_on :])
    return execute(frame, node.finalbody) and goes_on


def _match(frame: Frame, node: ast.Match) -> bool:
    subject = expressions.evaluate(frame, node.subject)
    patterns = [part for case in node.cases for part in ast.walk(case.pattern)]
    if any(isinstance(case.pattern, ast.MatchValue) for case in node.cases):
        branches.ask_truth(frame, node.subject, subject, node, convertible=False)
    for pattern in patterns:
        if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
            frame.run.store(frame.scope.slots, name, Unknown())
    return branches.run_alternatives(frame, [*((node, c.body) for c in node.cases), (node, [])])


def _first_use(frame: Frame, node: ast.AST) -> bool:
    """The table is filled late, because the modules that it names import this one."""
    _RUNNERS.update(dict.fromkeys(_RUNNERS, lambda frame, node: True))
    _RUNNERS.update(
        {
            ast.Assign: _assign,
            ast.AnnAssign: _annotated_assign,
            ast.AugAssign: _augmented_assign,
            ast.Expr: _expression,
            ast.Return: _return,
            ast.Raise: _jump,
            ast.Break: _jump,
            ast.Continue: _jump,
            ast.Assert: _assert,
            ast.Delete: _delete,
            ast.Global: _declare,
            ast.Nonlocal: _declare,
            ast.Import: _import,
            ast.ImportFrom: _import,
            ast.FunctionDef: _define_function,
            ast.AsyncFunctionDef: _define_function,
            ast.ClassDef: _define_class,
            ast.With: _with,
            ast.AsyncWith: _with,
            ast.Try: _try,
            ast.Match: _match,
            ast.If: branches.run_if,
            ast.For: loops.run_for,
            ast.AsyncFor: loops.run_for,
            ast.While: loops.run_while,
        }
    )
    return _RUNNERS[type(node)](frame, node)


_RUNNERS: dict[type, Callable[[Frame, Any], bool]]
_RUNNERS = dict.fromkeys(ast.stmt.__subclasses__(), _first_use)
