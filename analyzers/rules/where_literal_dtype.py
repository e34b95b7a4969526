from __future__ import annotations

from ..library.op_calls import where_arguments
from ..model.events import Call
from ..model.merging import dtype_of, dtypes_differ
from ..model.values import Tensor, constant
from .base import Fault, Rule

RULE = Rule(
    "CTL217",
    "where-literal-dtype",
    summary="A Python number as the first arm of a traced `tf.where` sets the wrong dtype.",
    explanation="""
        In a graph the first arm sets the dtype: `0` is int32 and `0.0` is float32. The second arm
        must then match. Eagerly the number adapts, which hides the fault.
    """,
    advice="Use `tf.zeros_like(x)`, or cast the number to the other arm's dtype.",
    errors=("Input 'e' of 'SelectV2' Op has type",),
    bad="""
        @tf.function(input_signature=[tf.TensorSpec([None])])
        def rectify(x):
            return tf.where(x < 0, 0, x)

        assert rectify([-1.0]) == 0
    """,
    good="""
        @tf.function(input_signature=[tf.TensorSpec([None])])
        def rectify(x):
            return tf.where(x < 0, tf.zeros_like(x), x)

        assert rectify([-1.0]) == 0
    """,
)


@RULE.on("tf.where", "tf.where_v2")
def _check(call: Call) -> Fault | None:
    parts = where_arguments(call)
    if len(parts) != 3 or not call.mode.traced or (call.v1 and call.name == "tf.where"):
        return None
    _, number, other = parts
    if constant(number) is None or not isinstance(other, Tensor):
        return None
    if not dtypes_differ(dtype_of(number), other.dtype):
        return None
    message = f"In a graph `{constant(number)!r}` is {dtype_of(number)}, "
    message += f"but the other arm is {other.dtype}."
    return RULE.fault(call, message)
