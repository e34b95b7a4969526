from __future__ import annotations

from ..library.op_calls import where_arguments
from ..library.shapes import shape_of
from ..model.events import Call
from ..model.values import Tensor
from .base import Fault, Rule

RULE = Rule(
    "CTL404",
    "v1-where-broadcast",
    summary="TF1's `tf.where` is given arms of different ranks.",
    explanation="""
        `tf.compat.v1.where` does not broadcast its arms, so it refuses a scalar beside an array.
        TF2's `tf.where`, which TF1 calls `where_v2`, does broadcast.
    """,
    advice="Use `where_v2`, or fill the scalar to the other arm's shape.",
    errors=(
        "Shapes must be equal rank, but are",
        "'then' and 'else' must have the same size",
        "of type Select must have the same size and shape",
    ),
    bad="""
        x = tf.constant([1.0, -1.0])
        assert list(tf.compat.v1.where(x > 0, x, 0.0)) == [1, 0]
    """,
    good="""
        x = tf.constant([1.0, -1.0])
        assert list(tf.where(x > 0, x, 0.0)) == [1, 0]
    """,
)


@RULE.on("tf.where")
def _check(call: Call) -> Fault | None:
    parts = where_arguments(call)
    if not call.v1 or len(parts) != 3:
        return None
    condition, arm = shape_of(parts[0]) or (), shape_of(parts[1]) or ()
    is_column = len(condition) == len(arm) > 1 and condition[-1:] == (1,)
    if is_column and any((size or 0) > 1 for size in arm[-1:]):
        return RULE.fault(call, "TF1's `where` does not broadcast, so it refuses this condition.")
    scalars = [shape_of(arm) == () for arm in parts[1:]]
    arrays = [isinstance(part, Tensor) and (bool(part.shape) or part.batched) for part in parts]
    if not any(scalars) or not any(arrays):
        return None
    return RULE.fault(call, "TF1's `where` does not broadcast, so it refuses this scalar arm.")
