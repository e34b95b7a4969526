"""The place that is being rewritten: what is known there, and what the fix has gathered so far."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ...analyzers.findings import Change, Fix, Reading
from ...analyzers.library.ops import op_of
from ...analyzers.model.state import Frame
from ...analyzers.model.values import UNKNOWN, External, Tensor, Value
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..spelling import requires_tensorflow, spelling

_IN_KERAS = {"constant": "convert_to_tensor", "reduce_any": "any", "reduce_all": "all"}


class Site:
    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        self.frame = fault.frame
        self.mode = fault.event.mode
        self.fix = FixBuilder(fault.frame.module)
        self.syntax = self.fix.syntax
        self.statement = self.syntax.statement_of(fault.node)
        """The first statement that is rewritten."""
        self.extent: Sequence[ast.AST] = [fault.node]
        """All the code that is rewritten."""
        self.swaps: dict[Any, str] = {}
        """New text for inner nodes, which `text` puts in wherever it quotes them."""
        self.frames = [fault.frame]
        """Where `value` looks: also in the functions whose bodies are taken in."""
        self.assumed: dict[ast.AST, Value] = {}
        self.moved: set[ast.stmt] = set()
        """Earlier statements that the rewrite has taken in."""
        self.keras_ops: str | None = None
        """How the code at hand writes `keras.ops`, where no import of the file shows it."""
        self.readings: set[Reading] = set()
        self.changes: set[Change] = set()
        self._cautions: list[str] = []

    def value(self, node: ast.AST | None) -> Value:
        tables = (self.assumed, *(frame.values for frame in self.frames))
        return next((table[node] for table in tables if node in table), UNKNOWN)

    def text(self, node: Any, swaps: Mapping[Any, str] | None = None) -> str:
        return self.fix.text(node, {**self.swaps, **(swaps or {})})

    def callee(self, node: ast.AST) -> str:
        """The name of the library function that `node` calls, such as "tf.math.log" or "max"."""
        function = self.value(node.func) if isinstance(node, ast.Call) else None
        return function.name if isinstance(function, External) else ""

    def op(self, node: ast.AST) -> str:
        return op_of(self.callee(node))

    def frames_below(self, call: ast.AST) -> list[Frame]:
        """The runs of the project's functions that `call` led to, outermost first."""
        return self._frames_by_call.get(call, [])

    @cached_property
    def _frames_by_call(self) -> dict[ast.AST | None, list[Frame]]:
        found: dict[ast.AST | None, list[Frame]] = {}
        entered = self.frame.run.entered
        start = entered.index(self.frame) + 1 if self.frame in entered else 0
        for frame in entered[start:]:
            inner = [f for f in frame.stack() if f.depth > self.frame.depth]
            if inner and inner[-1].caller is self.frame:
                for link in inner:
                    found.setdefault(link.call_node, []).append(frame)
        return found

    @cached_property
    def given(self) -> list[Value]:
        """The values of the function's parameters."""
        return [value for node, value in self.frame.values.items() if isinstance(node, ast.arg)]

    def other_runs(self) -> list[Frame]:
        """The same function as other callers in this file have run it."""
        entered = self.frame.run.entered
        return [f for f in entered if f.syntax is self.frame.syntax and f is not self.frame]

    @cached_property
    def on_keras(self) -> bool:
        """Whether new code is written on `keras.ops`, which keeps it free of any one backend."""
        version = self.frame.module.versions.keras
        if version == 2 or self.mode.session:
            return False
        if any(isinstance(v, Tensor) and v.kind == "keras" for v in self.frame.values.values()):
            return is_keras_tensor(self.value(self.fault.node)) or self._prefers_keras(version)
        return self._prefers_keras(version)

    def _prefers_keras(self, version: int | None) -> bool:
        values = (value for frame in self.frames for value in frame.values.values())
        names = [value.name for value in values if isinstance(value, External)]
        if any(name.startswith("tf.") and op_of(name) and name[3].islower() for name in names):
            return False
        if any(name.startswith("keras.ops.") for name in names):
            return True
        is_portable = not requires_tensorflow(self.syntax, self.fault.node)
        return version == 3 and is_portable and bool(self.has_name("keras.ops"))

    def has_name(self, dotted: str) -> str | None:
        """How the file writes `dotted`, if it can with the imports that it has."""
        tf1 = self.frame.module.versions.written_for_tf1
        return spelling(self.syntax, dotted, self.fault.node, tf1=tf1)

    def spell(self, name: str) -> str:
        """A name from `tensorflow`, or its like from `keras.ops`."""
        if self.on_keras:
            ops = self.keras_ops and f"{self.keras_ops}.{_IN_KERAS.get(name, name)}"
            return ops or self.fix.spell(f"keras.ops.{_IN_KERAS.get(name, name)}", self.fault.node)
        return self.fix.spell(f"tensorflow.{name}", self.fault.node)

    def call(self, name: str, *arguments: str) -> str:
        return f"{self.spell(name)}({', '.join(arguments)})"

    def dtype(self, name: str) -> str:
        return f'"{name}"' if self.on_keras else self.spell(name)

    def title(self, name: str) -> str:
        return f"`{'keras.ops' if self.on_keras else 'tf'}.{name}`"

    def caution(self, text: str) -> None:
        """Make the fix unsafe."""
        self._cautions.append(text)

    def finish(
        self, message: str, *, readings: Iterable[Reading] = (), changes: Iterable[Change] = ()
    ) -> Fix:
        return self.fix.finish(
            message,
            caution="; ".join(dict.fromkeys(self._cautions)) or None,
            readings=sorted(self.readings.union(readings)),
            changes=sorted(self.changes.union(changes)),
        )


def is_keras_tensor(value: Value) -> bool:
    return isinstance(value, Tensor) and value.kind == "keras"
