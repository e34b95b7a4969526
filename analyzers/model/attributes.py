"""Reading an attribute of any value."""

from __future__ import annotations

import ast
from typing import Any

from ..library import tensors
from ..library.spellings import member, resolve
from . import classes, expressions, names
from .events import Read
from .merging import join_all
from .state import Frame, Slots
from .values import (
    Choice,
    Class,
    External,
    Instance,
    Items,
    Missing,
    Package,
    Py,
    StaticShape,
    Super,
    Tensor,
    Unknown,
    Value,
)


def evaluate_attribute(frame: Frame, node: ast.Attribute) -> Value:
    return attribute(frame, node, expressions.evaluate(frame, node.value), node.attr)


def attribute(frame: Frame, node: ast.AST, owner: Value, name: str) -> Value:
    return find_attribute(frame, node, owner, name) or Unknown().made_by(
        "attribute", (owner, Py("str", name)), frame, node
    )


def find_attribute(frame: Frame, node: ast.AST, owner: Value, name: str) -> Value | None:
    if isinstance(owner, External):
        return resolve(member(owner, name))
    if isinstance(owner, Instance):
        if not owner.constructed and classes.may_store(frame.run, owner.cls, name):
            classes.construct(frame.run, owner)
        found = read_slot(frame, node, owner, owner.slots, name)
        return found or classes.bound_member(frame, node, owner, owner.cls, name)
    if isinstance(owner, Package):
        return names.package_member(frame.run, owner, name)
    if isinstance(owner, Tensor):
        return tensors.attribute(frame, node, owner, name)
    if isinstance(owner, Super) and isinstance(owner.instance, Instance):
        instance = owner.instance
        return classes.bound_member(frame, node, instance, instance.cls, name, owner.after)
    if isinstance(owner, Class):
        return classes.bound_member(frame, node, None, owner, name)
    if isinstance(owner, Items) and name in owner.fields and owner.items is not None:
        return owner.items[owner.fields.index(name)]
    if isinstance(owner, StaticShape) and name in ("rank", "ndims"):
        return Py("int") if owner.shape is None else Py("int", len(owner.shape))
    if isinstance(owner, Choice):
        return join_all(attribute(frame, node, option, name) for option in owner.options)
    return None


def read_slot(frame: Frame, node: ast.AST, owner: Value, slots: Slots, key: Any) -> Value | None:
    value = slots.get(key)
    if isinstance(value, Missing):
        frame.run.emit(Read(frame, node, value))
        return Unknown()
    if value is not None and frame.mode.traced:
        names.note_read(frame, node, owner, key, value)
    return value
