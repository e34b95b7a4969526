"""Decorators and callbacks that change how a function runs."""

from __future__ import annotations

from ..model import calls
from ..model.events import Call
from ..model.modes import Region
from ..model.values import (
    Function,
    Items,
    Partial,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    underlying_function,
)
from . import op_calls, tensors, tracing
from .dispatch import models

HOST_CALLS = ("tf.py_function", "tf.numpy_function", "tf.py_func")
_NO_AUTOGRAPH = "tf.autograph.experimental.do_not_convert"
_CONVERTERS = (
    "tf.autograph.to_graph",
    "tf.contrib.autograph.to_graph",
    "tf.contrib.autograph.convert",
)
_CACHES = ("functools.cache", "functools.lru_cache", "functools.cached_property")


@models("staticmethod", "classmethod", "property")
def _descriptor(call: Call) -> Value:
    return Wrapped(call.name, call.args[0], call) if call.args else Unknown()


@models(
    *("tf.custom_gradient", "keras.ops.custom_gradient", "tf.recompute_grad"),
    *(_NO_AUTOGRAPH, *_CONVERTERS, *_CACHES),
)
def _wrapper(call: Call) -> Value:
    target = call.arg(0, "f", "func", "entity")
    if target is None or underlying_function(target) is None:
        return Partial(call.callee or Unknown(), (), {})
    if call.name == _NO_AUTOGRAPH and isinstance(target, Function):
        target.converted = False
    wrapped = tracing.wrap(call.name, target, call)
    call.frame.run.defined(wrapped, call.frame.module)
    if call.name == "functools.cached_property":
        return Wrapped("property", wrapped, call)
    return wrapped


def call_wrapped(wrapped: Wrapped, call: Call) -> Value:
    frame, wrapper = call.frame, wrapped.wrapper
    wrapped.called = True
    if wrapper == "tf.function":
        return tracing.call_traced(wrapped, call)
    if wrapper in HOST_CALLS:
        return _run_on_host(wrapper, wrapped.target, call, call)
    if wrapper in _CACHES:
        cached = call.passing(call.args)
        cached.name = f"{wrapper}.__call__"
        once = Region("once", frame, call.node)
        cached.result = calls.invoke_within(wrapped.target, call, once, frame.mode)
        frame.run.emit(cached)
        return cached.result
    if wrapper.endswith("custom_gradient"):
        return _run_custom_gradient(wrapped, call)
    mode = frame.mode
    if wrapper == _NO_AUTOGRAPH:
        mode = mode._replace(autograph=False, assumed=None)
    elif wrapper in _CONVERTERS:
        mode = mode._replace(autograph=mode.traced, assumed=None)
    elif wrapper == "tf.recompute_grad":
        mode = mode._replace(autograph=None)
    return calls.invoke_within(wrapped.target, call, frame.region, mode)


def _run_custom_gradient(wrapped: Wrapped, call: Call) -> Value:
    frame = call.frame
    mode = frame.mode._replace(autograph=False, differentiated=False, assumed=None)
    returned = calls.invoke_within(wrapped.target, call, frame.region, mode)
    if not isinstance(returned, Items) or returned.items is None or len(returned.items) != 2:
        return Unknown()
    output, backward = returned.items
    with frame.within(frame.region, mode):
        if isinstance(output, Tensor) and not output.nest:
            upstream: list[Value] = [tensors.another(frame, call.node, output, "upstream")]
        else:
            upstream = list(tracing.promised_arguments(frame, backward))
        gradient = call.passing(upstream)
        gradient.partial = True
        calls.invoke(backward, gradient)
    result = tensors.another(frame, call.node, output) if isinstance(output, Tensor) else Unknown()
    return result.made_by("custom_gradient", call.args, frame, call.node)


@models(*HOST_CALLS)
def _host_call(call: Call) -> Value:
    target, inputs = call.arg(0, "func"), call.arg(1, "inp")
    if target is None:
        return Partial(call.callee or Unknown(), (), call.kwargs)
    wrapped = tracing.wrap(call.name, target, call)
    if inputs is None:
        return wrapped
    known = inputs.items if isinstance(inputs, Items) else None
    inner = call.passing(known or [])
    inner.partial = known is None
    return _run_on_host(call.name, target, inner, call)


def _run_on_host(wrapper: str, target: Value, inner: Call, call: Call) -> Value:
    """The result's inputs are what was passed in, then what the Python function returned."""
    frame, passed = call.frame, list(inner.args)
    with frame.within(frame.region, frame.mode.eager._replace(differentiated=False)):
        as_tensors = wrapper == "tf.py_function"
        host = inner.passing([_on_host(call, value, as_tensors) for value in passed])
        host.partial = inner.partial
        returned = calls.invoke(target, host)
    if getattr(call.arg(2, "Tout"), "items", None) == []:
        return Unknown()  # It is an op, with no tensor.
    result = op_calls.any_tensors(call)
    result.op, result.inputs = wrapper, [Items("list", passed, None), returned]
    return result


def _on_host(call: Call, value: Value, as_tensor: bool) -> Value:
    if not as_tensor or not isinstance(value, Tensor):
        return Unknown()
    return tensors.make(call.frame, call.node, "host-argument", (value,), value.dtype)
