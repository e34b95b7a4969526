"""Readings that give an original the meaning it had on TensorFlow 1."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import control_flow_ops, functional_ops
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

from ..execution.patching import v1, wrap

_OLD_KEYWORDS = {"fn1", "fn2", "strict", "return_same_structure"}


def install(readings: Collection[str]) -> None:
    """Call this last, so that the functions it hands on are the ones that run as plain Python."""
    if "tf1-arguments" in readings:
        for name in "cond", "while_loop":
            wrap(tf, name, _old_if_asked(getattr(v1, name)))
        for name in "cond", "while_loop", "case", "switch_case", "Assert":
            setattr(control_flow_ops, name, getattr(v1, name))
        functional_ops.map_fn = v1.map_fn  # type: ignore
    if "tf1-names" in readings:
        for name in "where", "where_v2", "cond", "while_loop":
            setattr(tf, name, getattr(v1, name))
        wrap(ResourceVariable, "__eq__", _by_identity(True))
        wrap(ResourceVariable, "__ne__", _by_identity(False))


def _old_if_asked(old: Callable[..., Any]) -> Callable[..., Any]:
    def either(new: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return (new if _OLD_KEYWORDS.isdisjoint(keywords) else old)(*arguments, **keywords)

    return either


def _by_identity(if_same: bool) -> Callable[..., Any]:
    def compare(by_value: Any, variable: Any, other: Any) -> Any:
        if isinstance(other, ResourceVariable):
            return (variable is other) == if_same
        return by_value(variable, other)

    return compare
