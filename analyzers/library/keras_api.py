"""The callables of Keras itself, and the functions and objects that they are given to trace."""

from __future__ import annotations

from collections.abc import Sequence

from ..model import calls
from ..model.events import Call
from ..model.values import (
    UNKNOWN,
    UNSURE,
    Dict,
    Instance,
    Items,
    Object,
    Partial,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    underlying_function,
)
from . import keras, op_calls, python, shapes, tensors, tracing
from .dispatch import models


@models("keras.Input")
def _input(call: Call) -> Value:
    shape = shapes.shape_named_by(call.arg(0, "shape"), may_be_open=True)
    batch = call.arg(1, "batch_size", "batch_shape", "tensor")
    size = None if batch is None else integer(batch) or UNSURE
    tensor = op_calls.result(call, None, shapes.with_axis(shape, 0, size))
    tensor.kind, tensor.batched, tensor.open_batch = "keras", True, size is None
    return tensor


@models("keras.layers.*", "keras.losses.*", "keras.Model.*", "keras.Sequential.*")
def _layer(call: Call) -> Value:
    """The making of a library's layer or loss, or a method call on one."""
    owner, _, last = call.name.rpartition(".")
    if last == "__call__":
        if owner == "keras.layers.Lambda" and isinstance(call.receiver, Object):
            _wire_lambda(call, call.receiver.creation)
        return keras.layer_result(call, owner.rpartition(".")[2])
    if last == "compile":
        return _compile(call)
    if call.receiver is not None or not last[0].isupper():
        return python.unknown(call)
    callbacks = [call.kwargs.get("activation")]
    if last in ("Lambda", "Activation"):
        callbacks.append(call.arg(0, "function"))
    for callback in filter(None, callbacks):
        _trace_callback(call, callback, 1, differentiated=True)
    return python.new_object(call)


def _wire_lambda(call: Call, creation: Call) -> None:
    """To find its output's shape, Keras calls the function on tensors of the model's own shapes."""
    function = creation.arg(0, "function")
    if function and keras.is_wiring(call) and creation.arg(1, "output_shape", "arguments") is None:
        _trace_callback(call, function, 1, differentiated=True, given=call.args[:1])


@models("keras.Sequential")
def _sequential(call: Call) -> Value:
    layers = call.arg(0, "layers")
    listed = layers.items if isinstance(layers, Items) and layers.items else []
    if listed and isinstance(listed[0], Tensor):
        flowing = listed[0]
        for layer in listed[1:]:
            flowing = calls.invoke(layer, call.passing([flowing]))
    return python.new_object(call)


@models("?.compile", "Instance.compile")
def _compile(call: Call) -> Value:
    run = call.frame.run
    if constant(call.kwargs.get("run_eagerly")) is True:
        keras.run_eagerly(run, getattr(call.receiver, "instance", call.receiver))
        return Unknown()
    metrics = [call.kwargs.get(name) for name in ("metrics", "weighted_metrics")]
    for given, differentiated in ((call.arg(1, "loss"), True), *((m, False) for m in metrics)):
        for callback in given.parts() if isinstance(given, (Items, Dict)) else [given]:
            if callback is not None:
                _trace_callback(call, callback, 2, differentiated)
    return Unknown()


@models("Instance.fit")
def _fit(call: Call) -> Value:
    """A callback may change what the model has baked in, though they lie in different files."""
    frame, model, callbacks = call.frame, call.receiver, call.kwargs.get("callbacks", UNKNOWN)
    homes = [part.cls.module for part in callbacks.parts() if isinstance(part, Instance)]
    if isinstance(model, Instance) and set(homes) - {model.cls.module} and not call.mode.traced:
        frame.run.callback_modules += homes
        for name in keras.traced_methods(frame.run, model.cls):
            with frame.within(frame.region):
                keras.trace_method(frame, model, name)
    return python.unknown(call)


@models("Instance.__init__")
def _base_init(call: Call) -> Value:
    """Keras 2 runs a layer eagerly if it is made with `dynamic=True`."""
    instance = getattr(call.receiver, "instance", None)
    given, function = call.arg(3, "dynamic"), call.frame.function
    default = function.defaults.get("dynamic") if function else None
    if isinstance(instance, Instance) and given and constant(given, constant(default)) is True:
        instance.slots["dynamic"] = given
    return Unknown()


def _trace_callback(
    call: Call, callback: Value, count: int, differentiated: bool, given: Sequence[Value] = ()
) -> None:
    frame = call.frame
    version, cls = frame.module.versions.keras, getattr(callback, "cls", None)
    if cls and count == 2 and (method := keras.called_method(frame.run, cls)):
        callback, version = Partial(method, [callback], {}), keras.keras_version(frame.run, cls)
    function = underlying_function(callback)
    if function is None or frame.mode.in_function:
        return
    claim = keras.traced_premise(function.module, function.syntax)
    frame.run.keras_callbacks.add(claim)
    mode = keras.traced_mode(frame.mode, version, differentiated)
    mode = mode._replace(session=False, presumed=False, premises=frozenset({claim}))
    with frame.within(tracing.trace_region(frame, call, f"Keras traces `{function.name}`"), mode):
        arguments = list(tracing.promised_arguments(frame, callback, count))
        for value in arguments:
            if isinstance(value, Tensor):
                value.batched = True
                # A loss or metric gets one output at a time, even if a model has several.
                value.nest &= count == 1
        given = [tensors.as_argument(frame, call.node, value) for value in given]
        calls.invoke(callback, call.passing(given or arguments))
