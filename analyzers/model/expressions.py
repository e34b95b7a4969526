"""The value of each kind of expression."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from . import attributes, branches, calls, loops, names, operators, stores
from .events import Format
from .merging import join_all
from .state import Frame
from .values import NONE, UNKNOWN, Dict, Items, Missing, Py, Slice, Tensor, Unknown, Value, constant


def evaluate(frame: Frame, node: ast.expr) -> Value:
    # A third of all expressions are local names, so these take a short cut.
    value = frame.scope.slots.get(node.id) if type(node) is ast.Name else None
    if value is None or type(value) is Missing:
        value = _EVALUATORS[type(node)](frame, node)
    frame.values[node] = value
    return value


def evaluate_all(frame: Frame, nodes: list[ast.expr]) -> tuple[list[Value], list[Value] | None]:
    """The values of a display or of arguments, up to any `*` of unknown length, and the rest."""
    values: list[Value] = []
    rest: list[Value] | None = None
    into = values
    for node in nodes:
        if type(node) is not ast.Starred:
            into.append(evaluate(frame, node))
            continue
        spread = evaluate(frame, node.value)
        if isinstance(spread, Items) and spread.items is not None and spread.kind != "set":
            into += spread.items
        else:
            into = rest = rest or []
            into.append(loops.python_element(frame, node.value, spread, node))
    return values, rest


def _constant(frame: Frame, node: ast.Constant) -> Value:
    value = node.value
    return NONE if value is None else Py(type(value).__name__, value)


def _display(frame: Frame, node: ast.List | ast.Tuple | ast.Set) -> Value:
    kind = "list" if type(node) is ast.List else "tuple" if type(node) is ast.Tuple else "set"
    values, rest = evaluate_all(frame, node.elts)
    if rest is None:
        items = Items(kind, values, frame.region)
    else:
        items = Items(kind, None, frame.region, join_all([*values, *rest]))
    items.node, items.frame = node, frame
    return items


def _dict(frame: Frame, node: ast.Dict) -> Value:
    result = Dict({}, frame.region)
    result.node, result.frame = node, frame
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key = constant(evaluate(frame, key_node)) if key_node else None
        value = evaluate(frame, value_node)
        if key is not None:
            result.slots[key] = value
        elif key_node is None and isinstance(value, Dict) and value.complete:
            result.slots.update(value.slots)
        else:
            result.complete = False
    return result


def _slice(frame: Frame, node: ast.Slice) -> Value:
    parts = (node.lower, node.upper, node.step)
    return Slice(*(NONE if part is None else evaluate(frame, part) for part in parts))


def _f_string(frame: Frame, node: ast.JoinedStr) -> Value:
    shown = []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value = evaluate(frame, part.value)
            shown.append(value)
            if isinstance(value, Tensor):
                numeric = part.format_spec is not None and part.conversion == -1
                frame.run.emit(Format(frame, node, value, numeric))
    return Py("str").made_by("format", shown, frame, node)


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    stores.assign(frame, node.target, value, node)
    return value


def _suspension(frame: Frame, node: ast.Yield | ast.YieldFrom | ast.Await) -> Value:
    frame.suspends = True
    if node.value is not None:
        evaluate(frame, node.value)
    return Unknown()


def _first_use(frame: Frame, node: ast.AST) -> Value:
    """The table is filled late, because the modules that it names import this one."""
    _EVALUATORS.update(dict.fromkeys(_EVALUATORS, lambda frame, node: UNKNOWN))
    _EVALUATORS.update(
        {
            ast.Name: names.load,
            ast.Constant: _constant,
            ast.Attribute: attributes.evaluate_attribute,
            ast.Call: calls.evaluate_call,
            ast.Subscript: operators.evaluate_subscript,
            ast.BinOp: operators.evaluate_binary,
            ast.UnaryOp: operators.evaluate_unary,
            ast.Compare: operators.evaluate_comparison,
            ast.BoolOp: branches.evaluate_boolean,
            ast.IfExp: branches.evaluate_conditional,
            ast.List: _display,
            ast.Tuple: _display,
            ast.Set: _display,
            ast.Dict: _dict,
            ast.Slice: _slice,
            ast.JoinedStr: _f_string,
            ast.NamedExpr: _named,
            ast.Lambda: calls.make_function,
            ast.ListComp: loops.evaluate_comprehension,
            ast.SetComp: loops.evaluate_comprehension,
            ast.DictComp: loops.evaluate_comprehension,
            ast.GeneratorExp: loops.evaluate_comprehension,
            ast.Yield: _suspension,
            ast.YieldFrom: _suspension,
            ast.Await: _suspension,
        }
    )
    return _EVALUATORS[type(node)](frame, node)


_EVALUATORS: dict[type, Callable[[Frame, Any], Value]]
_EVALUATORS = dict.fromkeys(ast.expr.__subclasses__(), _first_use)
