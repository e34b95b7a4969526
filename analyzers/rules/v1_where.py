from __future__ import annotations

from ..library.op_calls import where_arguments
from ..model.events import Call
from .base import Fault, Rule
from .tf1_calls import callee_node, changes_version, missing_axes

RULE = Rule(
    "CTL402",
    "v1-where",
    summary="TF1's three-argument `tf.where` is used.",
    explanation="""
        `tf.compat.v1.where` still works, but it is not TF2's `tf.where`. With a rank-1 condition
        it picks rows, where TF2's lines the condition up with the last axis. So dropping
        `compat.v1`, or changing the import, is silently wrong on square inputs.
    """,
    advice="Use TF2's `tf.where`, and add trailing axes to a condition on rows.",
    severity="warning",
    default=False,
    bad="""
        a, b = tf.ones([2, 2]), tf.zeros([2, 2])
        rows = tf.constant([True, False])
        picked = tf.compat.v1.where(rows, a, b)
        assert list(picked[0]) == list(tf.where(rows, a, b)[0])
    """,
    good="""
        a, b = tf.ones([2, 2]), tf.zeros([2, 2])
        rows = tf.constant([True, False])
        picked = tf.where(rows[:, tf.newaxis], a, b)
        assert list(picked[0]) == [1, 1]
    """,
)


@RULE.on("tf.where")
def _check(call: Call) -> Fault | None:
    name = callee_node(call)
    if not call.v1 or name is None or len(where_arguments(call)) != 3:
        return None
    missing = missing_axes(call)
    if missing == 0 and changes_version(call):
        return None
    message = "This is TF1's `where`."
    if missing:
        message += " Its condition picks rows, where TF2's would pick columns."
    elif missing is None:
        message += " If its condition is a vector it picks rows, where TF2's would pick columns."
    return RULE.fault(call, message, node=name, raises=False)
