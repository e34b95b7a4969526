"""Stand-ins for placeholders, Sessions and their kin, which let graph-building code be checked.

Placeholders are inputs. The code runs up to its first real use of a Session, and what it would
fetch is its result. A Keras functional model is treated alike, with `Input` for a placeholder.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import tensorflow as tf

from .. import scripts, syntax
from ..outline import outline_of
from ..trials import Spec
from ..values import dtype_named
from .patching import substitute, v1, wrap
from .subject import spec_of

MakeInput = Callable[[str, Spec], Any]


class Fetched(BaseException):
    """Ends the building of a graph. Its argument is what the code was about to run."""


class Inert(contextlib.nullcontext):
    """Stands for an initialiser or a training op, and in eager code for a Graph."""

    def __enter__(self) -> Inert:
        return self

    def run(self, *arguments: Any, **keywords: Any) -> Inert:
        return self

    as_default = finalize = close = run


class StandIns:
    def __init__(
        self, sources: Collection[str], make_input: MakeInput, graph: Callable[[], Any]
    ) -> None:
        self._sources, self._make_input = sources, make_input
        self.reset()
        fetch = self.fetch

        class Session(Inert):
            def __init__(self, *arguments: Any, **keywords: Any) -> None:
                self.graph = graph()

            def run(self, fetches: Any = None, *arguments: Any, **keywords: Any) -> Any:
                return fetch(fetches)

        for name in "Session", "InteractiveSession":
            substitute(v1, name, Session)
        for name in "global", "local":
            substitute(v1, f"{name}_variables_initializer", Inert)
        substitute(v1, "initialize_all_variables", Inert)
        substitute(v1, "reset_default_graph", lambda: None)
        substitute(v1, "placeholder", self._placeholder)
        substitute(v1.train.Optimizer, "minimize", self._minimize)
        substitute(tf, "Graph", graph)
        substitute(tf.Tensor, "eval", lambda tensor, *_, **__: fetch(tensor))

    def reset(self) -> None:
        self.placeholders: dict[str, Spec] = {}
        self.variables: list[Any] = []
        self.losses: list[Any] = []

    def stand_in_for_keras(self, is_plain: bool) -> None:
        """Plain Python gets tensors from `Input`. As written, the model is built and called."""
        import keras
        from keras.src.models.functional import Functional

        values: dict[int, Any] = {}

        def make_input(original: Any, /, *arguments: Any, **keywords: Any) -> Any:
            symbol = original(*arguments, **keywords)
            values[id(symbol)] = self._placeholder(symbol.dtype, symbol.shape, keywords.get("name"))
            return values[id(symbol)] if is_plain else symbol

        def make_model(
            original: Any, model: Any, /, inputs: Any, outputs: Any, **more: Any
        ) -> None:
            if not is_plain:
                original(model, inputs, outputs, **more)
                outputs = model(tf.nest.map_structure(lambda symbol: values[id(symbol)], inputs))
            raise Fetched(tf.nest.flatten(outputs))

        wrap(keras, "Input", make_input)
        signature = inspect.signature(Functional.__init__)
        wrap(Functional, "__init__", make_model)
        Functional.__init__.__signature__ = signature  # type: ignore  # Keras reads it.

    def _placeholder(self, dtype: Any, shape: Any = None, name: Any = None) -> Any:
        label = _assigned_name(self._user_frame()) or name or "placeholder"
        label += "'" * sum(known.rstrip("'") == label for known in self.placeholders)
        self.placeholders[label] = spec_of(dtype, shape)
        return self._make_input(label, self.placeholders[label])

    def _minimize(self, _: Any, loss: Any, *arguments: Any, **keywords: Any) -> Inert:
        self.losses.append(loss)
        return Inert()

    def fetch(self, fetches: Any) -> None:
        """Stop at the first real fetch, and gather what the same function would fetch later."""
        starts = {id(getattr(variable, "initializer", None)) for variable in self.variables}
        is_idle = all(isinstance(p, Inert) or id(p) in starts for p in tf.nest.flatten(fetches))
        if is_idle and not self.losses:
            return
        frame, later = self._user_frame(), []
        for expression in _fetches_below(frame) if frame else []:
            with contextlib.suppress(NameError, AttributeError):
                later.append(eval(ast.unparse(expression), frame.f_globals, frame.f_locals))
        raise Fetched([fetches, *later] if later else fetches)

    def _user_frame(self) -> Any:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename not in self._sources:
            frame = frame.f_back
        return frame


def blank(spec: Spec) -> np.ndarray:
    """A value for a placeholder that the trial does not know of yet."""
    shape = [2 if size is None else size for size in spec.shape or ()]
    return np.full(shape, b"" if spec.dtype == "string" else 1, dtype_named(spec.dtype))


def _assigned_name(frame: Any) -> str | None:
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno) if frame else ""
    match = re.match(r"\s*(?:self\.)?(\w+)\s*=[^=]", line)
    return match and match[1]


def _fetches_below(frame: Any) -> list[ast.expr]:
    outline = outline_of("".join(linecache.getlines(frame.f_code.co_filename)))
    around = [f for f in outline.functions.values() if frame.f_lineno in syntax.all_lines(f)]
    return [e for f in around for e in scripts.fetches(f) if e.lineno > frame.f_lineno]
