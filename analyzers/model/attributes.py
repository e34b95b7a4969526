"""Reading an attribute of any value."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from ..library import tensors
from ..library.spellings import member
from . import classes, expressions, names
from .events import Read
from .following import is_worth_constructing
from .merging import blur, join_all
from .state import Frame, Slots
from .values import (
    Choice,
    Class,
    External,
    Instance,
    Items,
    Missing,
    Object,
    Package,
    Py,
    StaticShape,
    Super,
    Tensor,
    Unknown,
    Value,
)


def evaluate_attribute(frame: Frame, node: ast.Attribute) -> Value:
    owner = expressions.evaluate(frame, node.value)
    if type(owner) is External and node.attr in owner.members:
        return owner.members[node.attr]
    return attribute(frame, node, owner, node.attr)


def attribute(frame: Frame, node: ast.AST, owner: Value, name: str) -> Value:
    find = _FINDERS.get(type(owner))
    return (find and find(frame, node, owner, name)) or Unknown().made_by(
        "attribute", (owner, Py("str", name)), frame, node
    )


def _of_library(frame: Frame, node: ast.AST, owner: External, name: str) -> Value:
    return owner.members.get(name) or member(owner, name)


def _of_instance(frame: Frame, node: ast.AST, owner: Instance, name: str) -> Value | None:
    if not owner.constructed and is_worth_constructing(frame, owner):
        if classes.may_store(frame.run, owner.cls, name):
            classes.construct(frame.run, owner)
    found = read_slot(frame, node, owner, owner.slots, name)
    return found or classes.bound_member(frame, node, owner, owner.cls, name)


def _of_package(frame: Frame, node: ast.AST, owner: Package, name: str) -> Value:
    return names.package_member(frame.run, owner, name)


def _of_super(frame: Frame, node: ast.AST, owner: Super, name: str) -> Value | None:
    instance = owner.instance
    if not isinstance(instance, Instance):
        return None
    return classes.bound_member(frame, node, instance, instance.cls, name, owner.after)


def _of_class(frame: Frame, node: ast.AST, owner: Class, name: str) -> Value | None:
    return classes.bound_member(frame, node, None, owner, name)


def _of_choice(frame: Frame, node: ast.AST, owner: Choice, name: str) -> Value:
    return join_all(attribute(frame, node, option, name) for option in owner.options)


def _of_record(frame: Frame, node: ast.AST, owner: Items, name: str) -> Value | None:
    return owner.items[owner.fields.index(name)] if name in owner.fields and owner.items else None


def _of_namespace(frame: Frame, node: ast.AST, owner: Object, name: str) -> Value | None:
    """Stores to it are not followed, so a setting keeps only its sort."""
    is_plain = owner.name in ("types.SimpleNamespace", "argparse.Namespace")
    given = owner.creation.kwargs.get(name) if is_plain else None
    return blur(given) if isinstance(given, Py) else None


def _of_shape(frame: Frame, node: ast.AST, owner: StaticShape, name: str) -> Value | None:
    if name not in ("rank", "ndims"):
        return None
    return Py("int") if owner.shape is None else Py("int", len(owner.shape))


_Finder = Callable[[Frame, ast.AST, Any, str], Value | None]
METHOD_FINDERS: dict[type, _Finder] = {
    External: _of_library,
    Instance: _of_instance,
    Package: _of_package,
    Super: _of_super,
    Class: _of_class,
    Choice: _of_choice,
}
"""The methods of other values are modelled by name, in `library`."""
_FINDERS: dict[type, _Finder] = {
    **METHOD_FINDERS,
    Tensor: lambda frame, node, owner, name: tensors.attribute(frame, node, owner, name),
    Items: _of_record,
    Object: _of_namespace,
    StaticShape: _of_shape,
}


def read_slot(frame: Frame, node: ast.AST, owner: Value, slots: Slots, key: Any) -> Value | None:
    value = slots.get(key)
    if type(value) is Missing:
        frame.run.emit(Read(frame, node, value))
        return Unknown()
    if value is not None and frame.mode.traced:
        names.note_read(frame, node, owner, key, value)
    return value
