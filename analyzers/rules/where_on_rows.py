from __future__ import annotations

from ..library.op_calls import where_arguments
from ..library.shapes import shape_of
from ..model.events import Call
from ..model.values import UNSURE
from .base import Fault, Rule

RULE = Rule(
    "CTL218",
    "where-on-rows",
    summary="`tf.where` gets one condition for each row, and lines it up with the columns.",
    explanation="""
        `tf.where` broadcasts as NumPy does, from the last axis. A condition with one element for
        each row raises, or silently picks columns when the input is square. TF1's `where` did
        pick rows.
    """,
    advice="Add trailing axes to the condition: `condition[:, tf.newaxis]`.",
    errors=("must be broadcastable", "Dimensions must be equal"),
    bad="""
        @tf.function(input_signature=[tf.TensorSpec([None], tf.bool), tf.TensorSpec([None, 2])])
        def reset(done, state):
            return tf.where(done, tf.zeros_like(state), state)

        assert list(reset([True, False], tf.ones([2, 2]))[0]) == [0, 0]
    """,
    good="""
        @tf.function(input_signature=[tf.TensorSpec([None], tf.bool), tf.TensorSpec([None, 2])])
        def reset(done, state):
            return tf.where(done[:, tf.newaxis], tf.zeros_like(state), state)

        assert list(reset([True, False], tf.ones([2, 2]))[0]) == [0, 0]
    """,
)


@RULE.on("tf.where", "keras.ops.where")
def _check(call: Call) -> Fault | None:
    """`details` is how many axes the condition lacks."""
    shapes = [shape_of(part) for part in where_arguments(call)]
    if call.v1 or len(shapes) != 3 or shapes[0] is None or len(shapes[0]) != 1:
        return None
    size = shapes[0][0]
    for arm in shapes[1:]:
        if arm and len(arm) > 1 and size == arm[0] and size not in (UNSURE, 1):
            if arm[-1] not in (size, None, UNSURE, 1):
                message = (
                    "The condition is as long as the first axis, but is lined up with the last."
                )
                return RULE.fault(call, message, warning=size is None, details=len(arm) - 1)
    return None
