from __future__ import annotations

from ..model.events import Write
from ..model.merging import dtype_of
from ..model.queries import COMPARISONS
from ..model.syntax import brief
from ..model.values import Tensor, Value, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL110",
    "item-assignment",
    summary="An element or slice of a tensor is assigned to.",
    explanation="""
        Tensors are immutable, in every mode, and a Variable is changed only through its methods.
        Assigning into a Variable also cuts the gradient, so a scatter is usually the right repair.
    """,
    advice="Use `tf.tensor_scatter_nd_update`, a TensorArray, or `variable[i].assign(x)`.",
    errors=("object does not support item assignment", "cannot be interpreted as an integer"),
    bad="""
        row = tf.zeros([3])
        row[1] = 5.0
        assert list(row) == [0, 5, 0]
    """,
    good="""
        row = tf.zeros([3])
        row = tf.tensor_scatter_nd_update(row, [[1]], [5.0])
        assert list(row) == [0, 5, 0]
    """,
)


def is_mask(index: Value) -> bool:
    return dtype_of(index) == "bool" or index.op in COMPARISONS


def assigned_tensor(write: Write) -> Tensor | None:
    owner = write.owner
    is_tensor = isinstance(owner, Tensor) and not isinstance(write.key, str)
    if getattr(owner, "nest", False):
        index = write.frame.value(getattr(write.target, "slice", None))
        is_tensor = isinstance(index, Tensor) and index.dtype == "bool"
    return owner if write.kind == "item" and is_tensor and isinstance(owner, Tensor) else None


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    tensor = assigned_tensor(write)
    if tensor is None or is_mask(write.frame.value(getattr(write.target, "slice", None))):
        return None
    what = (
        "a Variable, which needs `assign`"
        if is_variable(tensor)
        else "a tensor, which is immutable"
    )
    name = brief(getattr(write.target, "value", write.target))
    return RULE.fault(write, f"`{name}` is {what}, so this raises.", relies_on=[tensor])
