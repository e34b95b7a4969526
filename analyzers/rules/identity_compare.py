from __future__ import annotations

import ast

from ..model.events import Identity
from ..model.values import Py, Tensor, Value, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL209",
    "identity-compare",
    summary="A tensor is compared by identity, so the answer never depends on its value.",
    explanation="""
        `t is True` is always false. So is `t == 1` in a TF1 graph, and anywhere after
        `disable_v2_behavior()`, because there `==` compares the Python objects. `if` and
        `tf.where` accept that `False` without a word.
    """,
    advice="Test the tensor itself, or use `tf.equal`, with `tf.cond` where AutoGraph is off.",
    errors=("pred must not be a Python bool",),
    bad="""
        @tf.function(input_signature=[tf.TensorSpec([], tf.bool)])
        def sign(positive):
            return 1 if positive is True else -1

        assert sign(True) == 1
    """,
    good="""
        @tf.function(input_signature=[tf.TensorSpec([], tf.bool)])
        def sign(positive):
            return 1 if positive else -1

        assert sign(True) == 1
    """,
)


@RULE.on(Identity)
def _check(identity: Identity) -> Fault | None:
    operands = identity.left, identity.right
    if any(getattr(value, "nest", False) or value.premises for value in operands):
        return None
    if isinstance(getattr(identity.node, "ops", [None])[0], (ast.Is, ast.IsNot)):
        # A function that takes both flags and tensors tests for the flags in this way.
        tensor = identity.left
        if tensor.frame is not identity.frame and tensor.op not in ("signature", "variable"):
            return None
        message = "`is` compares identity, and a tensor is never `True` or `False`."
    elif all(map(is_variable, operands)) or identity.left is identity.right:
        return None  # Asking whether two variables, or two items of a list, are one is an idiom.
    elif not all(map(_is_numeric, operands)):
        return None
    elif identity.mode.presumed and not _is_tested(identity):
        return None  # `compat.v1` code is also run with TF2's behaviour, where `==` works.
    else:
        message = "In a TF1 graph this compares the Python objects, whatever their values are."
    return RULE.fault(identity, message, raises=False, on_autograph=identity.mode.presumed)


def _is_tested(identity: Identity) -> bool:
    """Python cannot test the result in a graph, whichever meaning `==` has."""
    node = identity.node
    is_single = len(getattr(node, "ops", ())) == 1
    return is_single and getattr(identity.frame.module.parents[node], "test", None) is node


def _is_numeric(value: Value) -> bool:
    return isinstance(value, Tensor) or (
        isinstance(value, Py) and (value.is_number or value.kind == "bool")
    )
