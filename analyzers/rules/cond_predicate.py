from __future__ import annotations

import ast

from ..model.events import Call
from ..model.queries import COMPARISONS, may_suit_other_callers
from ..model.values import Py, Tensor, Value, constant
from .base import Fault, Rule

RULE = Rule(
    "CTL203",
    "cond-predicate",
    summary="`tf.cond` is given a predicate that is no scalar tensor.",
    explanation="""
        `tf.cond` runs one branch for the whole tensor. A predicate with several elements traces
        well and fails when the graph runs. A Python bool raises in a graph, though not eagerly.
    """,
    advice="Use `tf.where` to choose for each element.",
    errors=(
        "The second input must be a scalar",
        "pred must not be a Python bool",
        "Shape must be rank 0 but is rank",
        "The truth value of an array with more than one element is ambiguous",
    ),
    bad="""
        x = tf.constant([2.0, -2.0])
        assert list(tf.cond(x > 0, lambda: x, lambda: -x)) == [2, 2]
    """,
    good="""
        x = tf.constant([2.0, -2.0])
        assert list(tf.where(x > 0, x, -x)) == [2, 2]
    """,
)


@RULE.on("tf.cond", "keras.ops.cond")
def _check(call: Call) -> Fault | None:
    predicate = call.arg(0, "pred")
    if isinstance(predicate, Tensor) and predicate.has_many_elements and not predicate.nest:
        if call.mode.traced or any((size or 0) > 1 for size in predicate.shape or ()):
            message = f"The predicate has several elements, but `{call.name}` needs a scalar."
            return RULE.fault(call, message, relies_on=[predicate])
    if not isinstance(predicate, Py) or predicate.kind != "bool" or predicate.op == "identity":
        return None
    if call.mode.traced and call.name == "tf.cond" and _is_evident(call, predicate):
        message = "The predicate is a Python bool, which `tf.cond` refuses in a graph."
        advice = "Use a plain `if` for a Python value."
        return RULE.fault(call, message, warning=predicate.op == "declared", advice=advice)
    return None


def _is_evident(call: Call, predicate: Value) -> bool:
    """A default of False shows nothing of what callers pass."""
    if may_suit_other_callers(call, predicate):
        return False
    is_test = isinstance(call.arg_node(0, "pred"), ast.Compare)
    is_sure = constant(predicate) is not None or predicate.op == "declared"
    return is_sure or (is_test and predicate.op in COMPARISONS)
