from __future__ import annotations

from ..library.op_calls import where_arguments
from ..model.events import Call, Index
from ..model.values import Tensor, Unknown
from .base import Fault, Rule

RULE = Rule(
    "CTL405",
    "dynamic-shape-where",
    summary="The shape of a result depends on the data, which some importers cannot handle.",
    explanation="""
        One-argument `tf.where` is the `Where` op, which gives a row for each true element.
        `tf.boolean_mask` and `x[mask]` are built on it. TensorFlow, XLA and TFLite all run it, but
        a compiler or importer that needs static shapes does not. Three-argument `tf.where` is the
        `SelectV2` op, which keeps the shape.
    """,
    advice="Keep the shape, and blank out the other elements with three-argument `tf.where`.",
    severity="warning",
    default=False,
    bad="""
        @tf.function(input_signature=[tf.TensorSpec([4])])
        def gains(x):
            return tf.reduce_sum(tf.boolean_mask(x, x > 0))

        graph = gains.get_concrete_function().graph
        assert "Where" not in [op.type for op in graph.get_operations()]
    """,
    good="""
        @tf.function(input_signature=[tf.TensorSpec([4])])
        def gains(x):
            return tf.reduce_sum(tf.where(x > 0, x, 0))

        graph = gains.get_concrete_function().graph
        assert "Where" not in [op.type for op in graph.get_operations()]
    """,
)


@RULE.on("op:where", "op:boolean_mask")
def _call(call: Call) -> Fault | None:
    if call.op == "where" and (call.partial or len(where_arguments(call)) != 1):
        return None
    what = f"One-argument `{call.name}`" if call.op == "where" else f"`{call.name}`"
    return RULE.fault(call, f"{what} gives a result whose size depends on the data.", raises=False)


@RULE.on(Index)
def _subscript(event: Index) -> Fault | None:
    mask = event.index
    if not isinstance(mask, Tensor) or mask.dtype != "bool":
        return None
    if not isinstance(event.base, (Tensor, Unknown)):
        return None
    message = "A boolean index gives a result whose size depends on the data."
    return RULE.fault(event, message, relies_on=[mask], raises=False)
