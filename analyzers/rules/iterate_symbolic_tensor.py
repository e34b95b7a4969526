from __future__ import annotations

import ast

from ..model.events import Call, Iteration
from ..model.queries import may_suit_other_callers
from ..model.syntax import brief
from .base import Fault, Rule

RULE = Rule(
    "CTL112",
    "iterate-symbolic-tensor",
    summary="Python iterates over a tensor whose elements exist only when the graph runs.",
    explanation="""
        AutoGraph stages a `for` statement over a tensor, and nothing else. `enumerate`, `zip`,
        `reversed`, `sum`, comprehensions and `a, b = x` all raise on a symbolic tensor, whatever
        its static shape. Where AutoGraph is off, as in a Keras 3 `call`, so do `for` and `range`.
    """,
    advice="Loop over `tf.range` and index, or use `tf.map_fn`, `tf.while_loop` or `tf.unstack`.",
    errors=(
        "Iterating over a symbolic `tf.Tensor` is not allowed",
        "Iterating over a symbolic KerasTensor is not supported",
        "object cannot be interpreted as an integer",
    ),
    bad="""
        @tf.function(input_signature=[tf.TensorSpec([None, 2])])
        def lengths(rows):
            return tf.stack([tf.norm(row) for row in rows])

        assert lengths([[3.0, 4.0]]) == 5
    """,
    good="""
        @tf.function(input_signature=[tf.TensorSpec([None, 2])])
        def lengths(rows):
            return tf.map_fn(tf.norm, rows)

        assert lengths([[3.0, 4.0]]) == 5
    """,
)


@RULE.on(Iteration)
def _iterated(iteration: Iteration) -> Fault | None:
    tensor, construct = iteration.value, iteration.construct
    if not iteration.is_symbolic(tensor) or tensor.op == "where-indices":
        return None
    is_unpacked = isinstance(construct, (ast.Tuple, ast.List))
    if is_unpacked and tensor.frame is not iteration.frame and tensor.shape is None:
        return None  # The use says that callers pass a pair.
    if may_suit_other_callers(iteration, tensor):
        return None
    is_for = isinstance(construct, ast.For)
    if is_for and iteration.mode.autograph is not False:
        return None
    # TF1 and Keras unroll a tensor whose first axis has a static size.
    if (iteration.mode.v1_behavior and not is_for) or tensor.kind == "keras":
        return None
    if is_for:
        why = "AutoGraph is off here, so `for` cannot"
    elif isinstance(construct, ast.Call):
        why = f"`{brief(construct.func)}` cannot"
    else:
        why = f"{'Unpacking' if hasattr(construct, 'elts') else 'A comprehension'} cannot"
    message = f"{why} iterate over the symbolic tensor `{brief(iteration.node)}`."
    return RULE.fault(iteration, message, relies_on=[tensor], on_autograph=is_for, cause=construct)


@RULE.on("range")
def _counted(call: Call) -> Fault | None:
    bound = next(filter(call.is_symbolic, call.args), None)
    if bound is None or call.mode.autograph is not False:
        return None
    # In a TF1 graph `range` takes a tensor whose value is a known constant.
    if call.mode.session and not any(v.op == "placeholder" for v in bound.history()):
        return None
    message = "AutoGraph is off here, so `range` cannot count up to a symbolic tensor."
    return RULE.fault(call, message, relies_on=[bound], on_autograph=True)
