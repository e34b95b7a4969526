from __future__ import annotations

from ..library.op_calls import where_arguments
from ..model.events import Call, Unpack
from .base import Fault, Rule

RULE = Rule(
    "CTL210",
    "where-indices",
    summary="The coordinates from one-argument `tf.where` are used as a mask or unpacked by axis.",
    explanation="""
        `tf.where(condition)` is not NumPy's `where`. It gives one int64 matrix with a row for each
        hit. That is no mask, and `rows, cols = tf.where(m)` unpacks hits and not axes: it raises,
        or is silently wrong when there are exactly two.
    """,
    advice="Use the condition itself as the mask, or give the coordinates to `tf.gather_nd`.",
    errors=("Shapes (", "was expected to be a bool tensor but is a int64 tensor"),
    bad="""
        scores = tf.constant([1.0, 5.0, 7.0])
        assert list(tf.boolean_mask(scores, tf.where(scores > 2))) == [5, 7]
    """,
    good="""
        scores = tf.constant([1.0, 5.0, 7.0])
        assert list(tf.boolean_mask(scores, scores > 2)) == [5, 7]
    """,
)


@RULE.on("op:boolean_mask", "op:where")
def _as_mask(call: Call) -> Fault | None:
    """`details` is the result of the one-argument `tf.where`."""
    if call.op == "where":
        mask = where_arguments(call)[0] if len(where_arguments(call)) == 3 else None
    else:
        mask = call.arg(1, "mask")
    while mask is not None and mask.op in ("squeeze", "reshape", "parameter"):
        mask = mask.inputs[0] if mask.inputs else None
    if mask is None or mask.op != "where-indices":
        return None
    message = f"`{call.name}` needs a boolean mask, but gets coordinates from `tf.where`."
    return RULE.fault(call, message, details=mask)


@RULE.on(Unpack)
def _by_axis(unpack: Unpack) -> Fault | None:
    if unpack.value.op != "where-indices":
        return None
    return RULE.fault(
        unpack,
        "`tf.where` gives one row for each hit, so this does not unpack the axes.",
        advice="Use `tf.unstack(tf.where(condition), axis=1)`.",
        details=unpack.value,
    )
