"""Swapping TensorFlow's functions for others, in one side's own process."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Callable
from typing import Any

import tensorflow as tf

# Importing these by name makes modules of their own, which must be patched as well.
v1: Any = importlib.import_module("tensorflow.compat.v1")
v2: Any = importlib.import_module("tensorflow.compat.v2")

_PUBLIC = re.compile(r"tensorflow(\.(_api|compat)\..*)?|keras(?!\.src).*")

# Each public function is exported by several modules. Listed once, before any fork.
_EXPORTS: dict[int, list[tuple[Any, str]]] = {}
for _name, _module in list(sys.modules.items()):
    if _PUBLIC.fullmatch(_name):
        for _attribute, _value in list(vars(_module).items()):
            if callable(_value):
                _EXPORTS.setdefault(id(_value), []).append((_module, _attribute))


def replace_public(original: Any, replacement: Any) -> None:
    """Give users `replacement` under every public name of `original`."""
    exports = _EXPORTS.get(id(original), [])
    for module, attribute in exports:
        setattr(module, attribute, replacement)
    _EXPORTS[id(replacement)] = exports


def wrap(owner: Any, attribute: str, wrapper: Callable[..., Any]) -> None:
    """Send calls of `owner.attribute` to `wrapper`, with the original as its first argument."""
    original = getattr(owner, attribute)

    # AutoGraph would otherwise convert the checker's own code along with the user's.
    @tf.autograph.experimental.do_not_convert
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(original, *arguments, **keywords)

    setattr(owner, attribute, wrapped)
    replace_public(original, wrapped)


def substitute(owner: Any, attribute: str, replacement: Callable[..., Any]) -> None:
    wrap(owner, attribute, lambda _, /, *arguments, **keywords: replacement(*arguments, **keywords))
