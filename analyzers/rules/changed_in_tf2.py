from __future__ import annotations

from ..library.op_calls import where_arguments
from ..model.events import Call
from .base import Fault, Rule
from .tf1_calls import CONTROL_FLOW, ControlFlow, changes_version, difference_in_tf2, missing_axes

RULE = Rule(
    "CTL406",
    "changed-in-tf2",
    summary="Control flow in a TF1 file fails, or means something else, on TensorFlow 2.",
    explanation="""
        With `--tensorflow-version 2`, `import tensorflow as tf` in a file that was written for TF1
        comes to mean TF2. Then `tf.where_v2` is gone, and a rank-1 condition in `tf.where` picks
        columns and not rows. `tf.cond` and `tf.while_loop` stop unwrapping a single result, and
        refuse some arguments. A call that means the same in both versions is not reported.
    """,
    advice="Name the version: `tf.compat.v1` for the old meaning, `tf.compat.v2` for the new one.",
    errors=("has no attribute 'where_v2'",),
    bad="""
        def inputs():
            return tf.placeholder(tf.float32, [None, 2])

        a, b = tf.ones([2, 2]), tf.zeros([2, 2])
        picked = tf.where(tf.constant([True, False]), a, b)
        tf.test.TestCase().assertAllEqual(picked, [[1, 1], [0, 0]])
    """,
    good="""
        def inputs():
            return tf.placeholder(tf.float32, [None, 2])

        a, b = tf.ones([2, 2]), tf.zeros([2, 2])
        picked = tf.compat.v1.where(tf.constant([True, False]), a, b)
        tf.test.TestCase().assertAllEqual(picked, [[1, 1], [0, 0]])
    """,
)


@RULE.on("tf.where_v2")
def _where_v2(call: Call) -> Fault | None:
    if not changes_version(call):
        return None
    return RULE.fault(call, "TF2 has no `tf.where_v2`, so this raises AttributeError.")


@RULE.on("tf.where")
def _where(call: Call) -> Fault | None:
    if not changes_version(call) or len(where_arguments(call)) != 3:
        return None
    missing = missing_axes(call)
    if missing == 0:
        return None
    message = "picks rows in TF1, but TF2's `tf.where` lines it up with the last axis."
    message = (
        f"This condition {message}" if missing else f"If the condition is a vector, it {message}"
    )
    return RULE.fault(call, message, warning=missing is None, raises=False)


@RULE.on(*CONTROL_FLOW)
def _control_flow(event: ControlFlow) -> Fault | None:
    if event.call is None or not changes_version(event.call):
        return None
    message = difference_in_tf2(event)
    return RULE.fault(event, message, raises=False) if message else None
