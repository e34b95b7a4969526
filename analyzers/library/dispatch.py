"""Finds the model of a library callable or method, runs it, and announces the call."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module

from ..model.events import Call
from ..model.values import (
    Array,
    Dataset,
    Dict,
    Instance,
    Items,
    Object,
    Py,
    StaticShape,
    Super,
    Tensor,
    Value,
)
from .ops import NOT_TENSORS, OPS, TENSOR_NAMESPACES, gives_one_tensor, op_of

Model = Callable[[Call], Value]

_MODELS: dict[str, Model] = {}
_MODULES_WITH_MODELS = (
    *("arrays", "containers", "control_flow", "datasets", "keras_api", "nests"),
    *("python", "tracing", "variables", "wrappers"),
)
_RECEIVERS: dict[type, str] = {
    Tensor: "Tensor",
    Array: "TensorArray",
    Dataset: "Dataset",
    Items: "list",
    Dict: "dict",
    Py: "str",
    StaticShape: "TensorShape",
    Instance: "Instance",
    Super: "Instance",
}


def models(*names: str) -> Callable[[Model], Model]:
    """Declare what these callables do.

    A method is named "TensorArray.write", or "?.map" on an unknown receiver. "keras.layers.*"
    stands for every name that starts so and has no model of its own.
    """

    def register(model: Model) -> Model:
        _MODELS.update(dict.fromkeys(names, model))
        return model

    return register


def call_method(call: Call, method: str) -> Value:
    receiver = call.receiver
    owner = receiver.name if isinstance(receiver, Object) else _RECEIVERS.get(type(receiver), "?")
    return run_model(call, f"{owner}.{method}")


def run_model(call: Call, name: str) -> Value:
    call.name = name
    call.op, model = _model_of(name)
    call.result = model(call)
    call.frame.run.emit(call)
    return call.result


@cache
def _load_models() -> None:
    for module in _MODULES_WITH_MODELS:
        import_module(f".{module}", __package__)


@cache
def _model_of(name: str) -> tuple[str, Model]:
    from . import op_calls, python

    _load_models()
    op = op_of(name)
    namespace, _, last = name.rpartition(".")
    if name in _MODELS:
        return op, _MODELS[name]
    if op in OPS:
        return op, op_calls.by_table
    if op in op_calls.SPECIAL:
        return op, op_calls.SPECIAL[op]
    if namespace in TENSOR_NAMESPACES and last[0].islower() and last not in NOT_TENSORS:
        return op, op_calls.result if gives_one_tensor(name) else op_calls.any_tensors
    while namespace:
        if f"{namespace}.*" in _MODELS:
            return "", _MODELS[f"{namespace}.*"]
        namespace = namespace.rpartition(".")[0]
    return "", python.new_object if last[:1].isupper() else python.unknown
