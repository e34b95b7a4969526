from __future__ import annotations

from ..library.arrays import dtype_of_array
from ..model.events import Call
from ..model.merging import dtypes_differ
from ..model.values import Array, Tensor
from .base import Fault, Rule

RULE = Rule(
    "CTL119",
    "array-misuse",
    summary="A TensorArray is used like a list or tensor, or given another dtype than its own.",
    explanation="""
        A TensorArray has `write`, `read` and `stack`. It has no `append`, cannot be given to an
        op, and holds only the dtype that it was created with. In a graph, a wrong dtype shows
        only when the graph runs.
    """,
    advice="Use `array.write(i, x)` and `array.stack()`, with `x` of the array's dtype.",
    errors=(
        "'TensorArray' object has no attribute",
        "Invalid data types; op elements",
        "TensorArray dtype is",
        "tensor_array_ops.TensorArray'>) to a Tensor",
    ),
    bad="""
        found = tf.TensorArray(tf.float32, size=1)
        found = found.write(0, tf.size([5, 6]))
        assert found.stack() == [2]
    """,
    good="""
        found = tf.TensorArray(tf.int32, size=1)
        found = found.write(0, tf.size([5, 6]))
        assert found.stack() == [2]
    """,
)


@RULE.on("TensorArray.append", "TensorArray.extend")
def _as_list(call: Call) -> Fault:
    return RULE.fault(call, f"A TensorArray has no `{call.name.rpartition('.')[2]}`.")


@RULE.on("op:stack", "op:concat", "op:constant", "op:reduce_sum", "op:reduce_mean")
def _as_tensor(call: Call) -> Fault | None:
    if not isinstance(call.arg(0), Array):
        return None
    return RULE.fault(call, f"`{call.name}` cannot take a TensorArray.")


@RULE.on("TensorArray.write")
def _other_dtype(write: Call) -> Fault | None:
    array, value = write.receiver, write.arg(1, "value")
    if not isinstance(array, Array) or not isinstance(value, Tensor):
        return None
    if not dtypes_differ(dtype_of_array(array), value.dtype) or value.op == "carried":
        return None
    message = f"The array holds {dtype_of_array(array)}, but this writes {value.dtype}."
    return RULE.fault(write, message, cause=array.creation)
