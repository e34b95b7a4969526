"""The function or method under check: finding it, describing it, and making its arguments."""

from __future__ import annotations

import ast
import importlib
import inspect
import os
import sys
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from ...requests import VerifyError
from .. import syntax
from ..inputs.guesses import SIZE, template
from ..jobs import MODULE, Plan, Program
from ..trials import ARGUMENTS, CONSTRUCTOR, KEYWORDS, Case, Example, Parameter, Spec
from ..values import Made, leaves
from .loading import Loader
from .tensors import assembled, fields_of, frozen, is_record, with_tensors

KERAS_PLUMBING = {"name", "dtype", "trainable", "seed", "scope", "reuse"}


class Subject:
    def __init__(self, plan: Plan, program: Program, loader: Loader) -> None:
        self._plan, self._program, self._loader = plan, program, loader
        self._class_name, _, self.name = program.name.rpartition(".")
        self._provided: list[Any] = []
        self._instance: Any = None

    def lookup(self, name: str, path: str = "") -> Any:
        module = self._loader.need(path or self._program.path, [name])
        if name not in vars(module):
            raise self._loader.failures.get(name) or NameError(f"{name} is not defined")
        return vars(module)[name]

    @property
    def owner(self) -> Any:
        """The class of which the entry needs an instance."""
        if not self._class_name:
            return None
        owner = self.lookup(self._class_name)
        unbound = inspect.getattr_static(owner, self.name)
        return None if isinstance(unbound, (staticmethod, classmethod)) else owner

    @property
    def is_layer(self) -> bool:
        return self.name == "call" and hasattr(self.owner, "add_weight")

    def construct(self, case: Case) -> Any:
        if self._instance is not None or self.owner is None:
            return self._instance
        instance = self.owner(**self.live(with_tensors(case.get(CONSTRUCTOR, {}))))
        if self.name in ("train_step", "test_step") and not getattr(instance, "optimizer", True):
            instance.compile(optimizer="sgd", loss="mse")
        return instance

    def function(self, instance: Any, companion: str = "") -> Callable[..., Any]:
        class_name, _, name = (companion or self._program.name).rpartition(".")
        if name == "__init__":
            return lambda: None
        if not class_name:
            return self.lookup(name)
        if self.is_layer and not companion:
            return instance
        return getattr(self.lookup(class_name) if instance is None else instance, name)

    def arguments(self, case: Case) -> tuple[list[Any], dict[str, Any]]:
        """How to call with a case whose arrays are tensors already."""
        named = list(self.live(case.get(ARGUMENTS, {})).items())
        # Keras takes only tensors by position.
        count = len(named)
        if self.is_layer:
            tensors = [all(map(tf.is_tensor, tf.nest.flatten(value))) for _, value in named]
            count = max(1, [*tensors, False].index(False))
        keywords = dict(named[count:]) | self.live(case.get(KEYWORDS, {}))
        return [value for _, value in named[:count]], keywords

    def live(self, tree: Any) -> Any:
        return assembled(tree, self._make)

    def _make(self, made: Made, parts: Any) -> Any:
        if made.kind == "code":
            return self.evaluate(made)
        if made.kind == "provided":
            return self._provided[int(made.detail)]
        record = self.lookup(made.detail) if made.kind == "record" else None
        if not (isinstance(record, type) and is_record(record)):
            raise TypeError(f"no argument can be made from {made.detail or made.kind}")
        return record(**parts)

    def evaluate(self, code: Made, instance: Any = None) -> Any:
        """The value of the last line of `code`, in the module that it came from."""
        path = code.origin if code.origin in self._program.texts else self._program.path
        *setup, last = (tree := ast.parse(code.detail)).body
        scope = (
            {"tf": tf} | vars(self._loader.need(path, syntax.free_names(tree))) | {"self": instance}
        )
        exec(compile(ast.Module(setup, []), "<call site>", "exec"), scope)
        return eval(ast.unparse(last), scope)

    def trace_options(self, instance: Any = None) -> dict[str, Any]:
        code = Made("code", detail=f"dict({self._program.trace_options})")
        return self.evaluate(code, instance)

    def parameters(self) -> dict[str, list[Parameter]]:
        if self.name == MODULE:
            return {"": []}
        found = {name: self._parameters(name) for name in self._plan.companions}
        found[""] = [] if self.name == "__init__" else self._parameters(self._program.name)
        if self.owner is not None and self._instance is None:
            declared = _describe(self.owner.__init__, True)
            is_own = not getattr(self.owner.__init__, "__module__", "keras").startswith(
                ("keras.", "tf_keras.", "tensorflow.")
            )
            found[CONSTRUCTOR] = [
                p for p in declared if not p.optional or (is_own and p.name not in KERAS_PLUMBING)
            ]
        return found

    def _parameters(self, name: str) -> list[Parameter]:
        class_name, _, own_name = name.rpartition(".")
        function = self.lookup(class_name or own_name)
        takes_self = False
        if class_name:
            function = inspect.getattr_static(function, own_name)
            takes_self = not isinstance(function, staticmethod)
            function = getattr(function, "__func__", function)
        signature = getattr(function, "input_signature", None)
        if name == self._program.name and "self" not in self._program.trace_options:
            signature = signature or self.trace_options().get("input_signature")
        parameters = _describe(function, takes_self)
        for index, spec in enumerate((signature or ())[: len(parameters)]):
            parameters[index] = parameters[index]._replace(spec=_specs(spec), optional=False)
        return parameters

    def set_up(self, factory_name: str, working_folder: str) -> list[Example]:
        """Run the factory of `--setup`. Both files' names import this side's module."""
        module = self._loader.need(self._program.path, [self._class_name or self.name])
        stems = {
            os.path.splitext(os.path.basename(program.path))[0]
            for program in (self._plan.before, self._plan.after)
        }
        sys.modules.update(dict.fromkeys(stems if len(stems) > 1 else (), module))
        vars(module).setdefault("__getattr__", self._late_attribute)
        sys.path.append(working_folder)
        module_name, _, function_name = factory_name.partition(":")
        try:
            factory = getattr(importlib.import_module(module_name), function_name)
        except (ImportError, AttributeError) as error:
            raise VerifyError(f"--setup {factory_name}: {error}; check its name") from error
        returned = factory(*[module] * len(inspect.signature(factory).parameters))
        if not (isinstance(returned, tuple) and len(returned) == 2):
            raise VerifyError(f"--setup {factory_name} must return (instance or None, inputs)")
        self._instance, inputs = returned
        if self._instance is not None and not isinstance(self._instance, self.owner or ()):
            raise TypeError(f"--setup gave no instance of {self._class_name or 'this function'}")
        calls = inputs if isinstance(inputs, list) else [] if inputs is None else [inputs]
        return [self._example(call) for call in calls]

    def _late_attribute(self, name: str) -> Any:
        module = self._loader.need(self._program.path, [name])
        if name not in vars(module):
            raise AttributeError(name)
        return vars(module)[name]

    def _example(self, call: Any) -> Example:
        def carried(value: Any) -> Any:
            tree = frozen(value)
            if not is_opaque(tree):
                return tree
            self._provided.append(value)
            return Made("provided", detail=str(len(self._provided) - 1))

        if isinstance(call, dict):
            return {"named": {name: carried(value) for name, value in call.items()}}
        return {"positional": [*map(carried, call if type(call) is tuple else [call])]}


def is_opaque(tree: Any) -> bool:
    return any(isinstance(v, Made) and v.kind in ("opaque", "symbolic") for _, v in leaves(tree))


def _describe(function: Any, takes_self: bool) -> list[Parameter]:
    function = getattr(function, "python_function", function)
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    described = []
    for p in list(inspect.signature(function).parameters.values())[takes_self:]:
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            optional = p.default is not p.empty
            annotation = _annotation("" if p.annotation is p.empty else p.annotation, scope)
            default = frozen(p.default) if optional else None
            keyword_only = p.kind is p.KEYWORD_ONLY
            described.append(Parameter(p.name, optional, default, keyword_only, annotation))
    return described


def _annotation(annotation: Any, scope: dict[str, Any]) -> Any:
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        annotation = scope.get(annotation, annotation)
    if isinstance(annotation, type) and is_record(annotation):
        hints = getattr(annotation, "__annotations__", {})
        parts = {name: _annotation(hints.get(name, ""), {}) for name in fields_of(annotation)}
        return Made("record", parts, annotation.__name__)
    return annotation.__name__ if type(annotation) is type else str(annotation)


def spec_of(dtype: Any, shape: Any) -> Spec:
    shape = tf.TensorShape(shape)
    return Spec(tf.as_dtype(dtype).name, None if shape.rank is None else tuple(shape.as_list()))


def _ragged_example(spec: Any) -> Made | None:
    """A value that meets the spec, with rows of unequal lengths."""
    if spec.shape.rank is None or any(spec.shape[1 : spec.ragged_rank + 1]):
        return None
    rows, splits = spec.shape[0] or SIZE, []
    for _ in range(spec.ragged_rank):
        lengths = np.resize([2, 1, 3], rows)
        splits.append(np.array([0, *np.cumsum(lengths)], spec.row_splits_dtype.name))
        rows = int(lengths.sum())
    inner = [size or SIZE for size in spec.shape[spec.ragged_rank + 1 :]]
    return Made("ragged", [template(spec.dtype.name, (rows, *inner)), splits])


def _specs(spec: Any) -> Any:
    if isinstance(spec, tf.TensorSpec):
        return spec_of(spec.dtype, spec.shape)
    if isinstance(spec, tf.RaggedTensorSpec):
        return _ragged_example(spec)
    if is_record(spec):
        parts = {name: _specs(getattr(spec, name)) for name in fields_of(spec)}
        return Made("record", parts, type(spec).__name__)
    if isinstance(spec, dict):
        return {key: _specs(value) for key, value in spec.items()}
    return type(spec)(map(_specs, spec)) if isinstance(spec, (list, tuple)) else None
