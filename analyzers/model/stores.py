"""Assignment to names, attributes and items, and the growth of containers."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from ..library import keras
from . import classes, expressions, loops, operators
from .events import Unpack, Write
from .merging import forget_length, join, join_all
from .modes import Region, entered_since
from .state import Frame, Scope
from .values import (
    UNKNOWN,
    Dict,
    Instance,
    Items,
    Py,
    Slice,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_variable,
)


def assign(frame: Frame, target: ast.expr, value: Value, statement: ast.AST) -> None:
    if type(target) is ast.Name:
        frame.values[target] = value
        _store_name(frame, target, value, statement)
    elif isinstance(target, ast.Attribute):
        owner = expressions.evaluate(frame, target.value)
        store_attribute(frame, target, owner, target.attr, value, statement)
    elif isinstance(target, ast.Subscript):
        owner = expressions.evaluate(frame, target.value)
        store_item(
            frame, target, owner, expressions.evaluate(frame, target.slice), value, statement
        )
    elif isinstance(target, (ast.Tuple, ast.List)):
        _unpack(frame, target, value, statement)


def augment(frame: Frame, node: ast.AugAssign) -> None:
    target = node.target
    current = expressions.evaluate(frame, target)
    change = expressions.evaluate(frame, node.value)
    if isinstance(current, Items) and current.kind == "list" and isinstance(node.op, ast.Add):
        extend(frame, node, target, current, change)
        return
    value = operators.binary(frame, node, node.op, current, change)
    frame.values[node] = value
    if isinstance(target, ast.Name):
        _store_name(frame, target, value, node)
    elif isinstance(target, ast.Attribute):
        store_attribute(frame, target, frame.value(target.value), target.attr, value, node)
    else:
        store_item(frame, target, frame.value(target.value), frame.value(target.slice), value, node)


def _store_name(frame: Frame, target: ast.Name, value: Value, statement: ast.AST) -> None:
    name = target.id
    scope = frame.scope.outer_names.get(name, frame.scope)
    previous = scope.slots.get(name)
    is_global_state = scope.parent is None and isinstance(previous, (Py, Tensor))
    if scope is not frame.scope or is_global_state or (previous and is_variable(previous)):
        announce(frame, statement, "name", target, scope, name, value, previous)
    frame.run.store(scope.slots, name, value)


def store_attribute(
    frame: Frame, target: ast.AST, owner: Value, name: str, value: Value, statement: ast.AST
) -> None:
    if name == "run_eagerly" and constant(value) is True:
        keras.run_eagerly(frame.run, owner)
    if isinstance(owner, Instance):
        classes.construct(frame.run, owner)
        if classes.has_setter(frame.run, owner.cls, name):
            return
        previous = owner.slots.get(name)
        announce(frame, statement, "attribute", target, owner, name, value, previous)
        frame.run.store(owner.slots, name, value)


def store_item(
    frame: Frame, target: ast.AST, owner: Value, index: Value, value: Value, statement: ast.AST
) -> None:
    key = constant(index)
    if isinstance(owner, Tensor):
        announce(frame, statement, "item", target, owner, key, value, None)
    elif isinstance(owner, Dict):
        announce(frame, statement, "item", target, owner, key, value, owner.slots.get(key))
        if key is None:
            owner.complete, owner.default = False, None
            for known in owner.slots:
                frame.run.store(owner.slots, known, Unknown())
        else:
            owner.complete &= key in owner.slots or owner.born is frame.region
            frame.run.store(owner.slots, key, value)
    elif isinstance(owner, StaticShape):
        forget_sizes(frame, getattr(target, "value", target))
    elif isinstance(owner, Items):
        _store_list_item(frame, target, owner, index, value, statement)


def forget_sizes(frame: Frame, node: ast.AST) -> None:
    """A list of static sizes is being changed, usually to fill in the open ones."""
    if isinstance(node, ast.Name):
        frame.run.store(frame.scope.slots, node.id, Unknown())


def _store_list_item(
    frame: Frame, target: ast.AST, owner: Items, index: Value, value: Value, statement: ast.AST
) -> None:
    position, items = integer(index), owner.items
    if items is not None and position is not None and -len(items) <= position < len(items):
        announce(frame, statement, "item", target, owner, position, value, items[position])
        items[position] = value if owner.born is frame.region else join(items[position], value)
        return
    announce(frame, statement, "item", target, owner, None, value, None)
    forget_length(owner)
    replaces_one = owner.element is not None and not isinstance(index, Slice)
    owner.element = join(owner.element or value, value) if replaces_one else UNKNOWN


def append(frame: Frame, node: ast.AST, target: ast.AST, items: Items, value: Value) -> None:
    announce(frame, node, "grow", target, items, None, value, None)
    _add(frame, items, [value], exactly=True)


def extend(frame: Frame, node: ast.AST, target: ast.AST, items: Items, more: Value) -> None:
    if isinstance(more, Items):
        added, exactly = list(more.parts()), more.items is not None
    else:
        added, exactly = [UNKNOWN], False
    announce(frame, node, "grow", target, items, None, join_all(added), None)
    _add(frame, items, added, exactly)


def _add(frame: Frame, items: Items, added: Sequence[Value], exactly: bool) -> None:
    if exactly and items.items is not None and items.born is frame.region and items.kind == "list":
        items.items = [*items.items, *added]
    else:
        forget_length(items)
        items.element = join_all([*items.parts(), *added])


def announce(
    frame: Frame,
    node: ast.AST,
    kind: Literal["name", "attribute", "item", "grow"],
    target: ast.AST,
    owner: Value | Scope,
    key: Any,
    value: Value,
    previous: Value | None,
) -> None:
    born: Region | None = getattr(owner, "born", frame.region)
    crossed = entered_since(born, frame.region)
    write = Write(frame, node, kind, target, owner, key, value, previous, crossed)
    for region in crossed:
        if region.call is not None:
            region.outer_stores = region.outer_stores or Counter()
            region.outer_stores[write.cause] += 1
    frame.run.emit(write)


def _unpack(frame: Frame, target: ast.Tuple | ast.List, value: Value, statement: ast.AST) -> None:
    frame.values[target] = value
    if isinstance(value, Tensor) or value.op == "while_loop":
        frame.run.emit(Unpack(frame, target, value))
    count = len(target.elts)
    stars = [n for n, part in enumerate(target.elts) if isinstance(part, ast.Starred)]
    items = value.items if isinstance(value, Items) and value.kind != "set" else None
    if items is not None and stars and len(items) >= count - 1:
        end = len(items) - (count - 1 - stars[0])
        middle = Items("list", items[stars[0] : end], frame.region)
        parts = [*items[: stars[0]], middle, *items[end:]]
    elif items is not None and len(items) == count and not stars:
        parts = items
    elif items is not None or stars:
        parts = [Unknown() for _ in range(count)]
    else:
        source = getattr(statement, "value", target)
        parts = loops.unpacked_elements(frame, source, value, target)
    for part, item in zip(target.elts, parts, strict=True):
        assign(frame, part.value if isinstance(part, ast.Starred) else part, item, statement)
