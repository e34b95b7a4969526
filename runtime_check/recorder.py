"""Notes the real arguments of a project's functions as they are called, for `verify --input`."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Collection
from types import CodeType, FrameType
from typing import Any

from .user_inputs import RECORDING_FORMAT, RECORDING_VERSION

CALLS_KEPT = 8
CALLS_SEEN = 200
"""After so many calls of one function, no more are looked at."""
LARGEST_ARGUMENT = 250_000
"""In elements. A larger argument is left out, and `verify` finds one of its own."""

Record = dict[str, Any]


def encoded_argument(value: Any, arrays_are_tensors: bool = False) -> Any:
    """`value` as JSON data, or NotImplemented if it is not just data."""
    import numpy as np
    import tensorflow as tf

    from .worker.execution.tensors import frozen
    from .worker.values import Made, arrays, encode, leaves

    # Reading a dataset or a generator would take its elements from the code under test.
    if any(
        inspect.isgenerator(v) or isinstance(v, tf.data.Dataset) for v in tf.nest.flatten(value)
    ):
        return NotImplemented
    tree = value if arrays_are_tensors and isinstance(value, np.ndarray) else frozen(value)
    is_data = not any(
        isinstance(leaf, complex)
        or (isinstance(leaf, Made) and leaf.kind in ("opaque", "symbolic"))
        for _, leaf in leaves(tree)
    )
    is_small = sum(array.size for array in arrays(tree).values()) <= LARGEST_ARGUMENT
    return encode(tree) if is_data and (is_small or arrays_are_tensors) else NotImplemented


class Recorder:
    def __init__(self, root: str, wanted: Collection[str]) -> None:
        self.calls: list[Record] = []
        self._root, self._wanted = os.path.join(os.path.realpath(root), ""), wanted
        self._is_own: dict[CodeType, bool] = {}
        self._seen: dict[tuple[str, str], int] = {}
        self._constructors: dict[int, Record] = {}

    def start(self) -> None:
        threading.setprofile(self._notice)
        sys.setprofile(self._notice)

    def stop(self) -> None:
        sys.setprofile(None)
        threading.setprofile(None)

    def _notice(self, frame: FrameType, event: str, _: Any) -> None:
        if event != "call":
            return
        code = frame.f_code
        try:
            if self._owns(code):
                names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
                values = {name: frame.f_locals[name] for name in names if name in frame.f_locals}
                self._note(code, values, frame.f_globals)
            elif code.co_name == "__call__" and code.co_filename.endswith(
                "polymorphic_function.py"
            ):
                self._note_traced(
                    **{name: frame.f_locals[name] for name in ("args", "kwds")},
                    function=frame.f_locals["self"],
                )
        except Exception:
            # Recording must never be the reason that a test fails.
            return

    def _owns(self, code: CodeType) -> bool:
        if code not in self._is_own:
            path = os.path.realpath(code.co_filename)
            is_test = os.path.basename(path).startswith(("test_", "conftest"))
            self._is_own[code] = (
                path.startswith(self._root)
                and os.path.isfile(path)
                and not (is_test or "site-packages" in path)
                and not code.co_flags & inspect.CO_GENERATOR
            )
        return self._is_own[code]

    def _note_traced(self, function: Any, args: Any, kwds: Any) -> None:
        """A `tf.function`'s own frame sees only symbolic tensors, so its call is noted instead."""
        target = getattr(function.python_function, "__wrapped__", function.python_function)
        plain = inspect.unwrap(getattr(target, "__func__", target))
        if self._owns(plain.__code__):
            holder = getattr(target, "__self__", None)
            instance = [] if holder is None else [getattr(holder, "target", holder)]
            given = inspect.signature(plain).bind(*instance, *args, **kwds).arguments
            self._note(plain.__code__, given, plain.__globals__)

    def _note(self, code: CodeType, values: dict[str, Any], scope: dict[str, Any]) -> None:
        instance = values.pop("self", None)
        name = _qualified(code, instance, scope)
        key = code.co_filename, name
        if not name or "tensorflow" not in sys.modules:
            return
        if code.co_name == "__init__":
            # A base class's `__init__` comes later, with other arguments.
            if type(instance).__name__ == name.partition(".")[0]:
                self._constructors[id(instance)] = _encoded(values)
            return
        self._seen[key] = self._seen.get(key, 0) + 1
        if self._seen[key] > CALLS_SEEN or (self._wanted and name not in self._wanted):
            return
        if not sys.modules["tensorflow"].executing_eagerly():
            return
        arguments = _encoded(values)
        if self._wanted or "shape" in _outline(arguments):
            constructor = {} if instance is None else self._constructors.get(id(instance), {})
            call = {"file": os.path.realpath(code.co_filename), "function": name}
            self.add(call | {"constructor": constructor, "arguments": arguments})

    def add(self, call: Record) -> None:
        """Keep a call, unless enough are kept or two of them already have its shapes."""
        same = [
            c for c in self.calls if (c["file"], c["function"]) == (call["file"], call["function"])
        ]
        alike = [other for other in same if _outline(other) == _outline(call)]
        if len(same) < CALLS_KEPT and len(alike) < 2 and call not in alike:
            self.calls.append(call)

    def recording(self, folder: str) -> Record:
        """What is saved in a file in `folder`. Its paths are relative, so it can be committed."""
        calls = [
            call
            | {"file": os.path.relpath(call["file"], os.path.realpath(folder)).replace(os.sep, "/")}
            for call in self.calls
        ]
        return {"format": RECORDING_FORMAT, "version": RECORDING_VERSION, "calls": calls}


def _qualified(code: CodeType, instance: Any, scope: dict[str, Any]) -> str:
    """`function` or `Class.method`. Nothing for a nested function, which has no such name."""
    owners = [(f"{kind.__name__}.", vars(kind)) for kind in type(instance).__mro__]
    for prefix, names in owners if instance is not None else [("", scope)]:
        function = names.get(code.co_name)
        function = inspect.unwrap(getattr(function, "python_function", function))  # type: ignore
        if getattr(function, "__code__", None) is code:
            return prefix + code.co_name
    return ""


def _encoded(values: dict[str, Any]) -> Record:
    encoded = {name: encoded_argument(value) for name, value in values.items()}
    return {name: data for name, data in encoded.items() if data is not NotImplemented}


def _outline(data: Any) -> str:
    """Encoded data without its tensors' numbers."""
    if isinstance(data, dict):
        return repr({key: _outline(value) for key, value in data.items() if key != "values"})
    return repr([*map(_outline, data)] if isinstance(data, list) else data)
