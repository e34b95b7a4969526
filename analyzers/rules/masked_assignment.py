from __future__ import annotations

from ..model.events import Call, Write
from ..model.syntax import brief
from ..model.values import is_variable
from .base import Fault, Rule
from .item_assignment import assigned_tensor, is_mask

RULE = Rule(
    "CTL208",
    "masked-assignment",
    summary="A tensor is assigned to through a boolean mask, as in NumPy.",
    explanation="""
        Tensors are immutable, and a Variable cannot be assigned through a mask either. When you
        turn `x[mask] = v` into `tf.where`, note that a rank-1 mask picks rows in the first and
        columns in the second.
    """,
    advice="Use `x = tf.where(mask, v, x)`, or `x.assign(tf.where(mask, v, x))` for a Variable.",
    errors=(
        "object does not support item assignment",
        "only integer scalar arrays can be converted to a scalar index",
    ),
    bad="""
        x = tf.constant([1.0, -1.0])
        x[x < 0] = 0.0
        assert list(x) == [1, 0]
    """,
    good="""
        x = tf.constant([1.0, -1.0])
        x = tf.where(x < 0, tf.zeros_like(x), x)
        assert list(x) == [1, 0]
    """,
)


@RULE.on("Tensor.assign", "Tensor.assign_add", "Tensor.assign_sub")
def _assigned_through_mask(call: Call) -> Fault | None:
    if call.receiver is None or call.receiver.op != "boolean_mask":
        return None
    return RULE.fault(call, "A mask picks out a new tensor, which cannot be assigned to.")


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    tensor = assigned_tensor(write)
    if tensor is None or not is_mask(write.frame.value(getattr(write.target, "slice", None))):
        return None
    name = brief(getattr(write.target, "value", write.target))
    what = "a Variable" if is_variable(tensor) else "a tensor"
    message = f"`{name}` is {what}, which cannot be assigned to through a mask."
    return RULE.fault(write, message, relies_on=[tensor])
