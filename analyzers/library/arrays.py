"""TensorArray."""

from __future__ import annotations

from ..model.events import Call
from ..model.values import UNSURE, Array, Unknown, Value
from . import op_calls, shapes, tensors
from .dispatch import models


def dtype_of_array(array: Array) -> str | None:
    return tensors.dtype_named_by(array.creation.arg(0, "dtype"))


@models("tf.TensorArray")
def _create(call: Call) -> Value:
    return Array(call, []).made_by("array", (), call.frame, call.node)


@models("TensorArray.*")
def _method(call: Call) -> Value:
    array = call.receiver
    if not isinstance(array, Array):
        return Unknown()
    array.uses.append(call)
    method = call.name.rpartition(".")[2]
    if method in ("write", "unstack", "scatter", "split", "identity"):
        inputs = (array, *call.args, *call.kwargs.values())
        return Array(array.creation, array.uses).made_by(method, inputs, call.frame, call.node)
    if method == "size":
        return op_calls.result(call, "int32", ())
    if method not in ("read", "stack", "gather", "concat"):
        return Unknown()
    element = shapes.shape_named_by(array.creation.kwargs.get("element_shape"))
    shape = {"read": element, "concat": None}.get(method, shapes.with_axis(element, 0, UNSURE))
    result = op_calls.result(call, dtype_of_array(array), shape)
    result.inputs = (array, *call.args)
    return result
