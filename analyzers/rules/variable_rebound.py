from __future__ import annotations

import ast

from ..model.events import Write
from ..model.queries import escapes_trace
from ..model.syntax import brief
from ..model.values import UNKNOWN, Tensor, Value, constant, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL308",
    "variable-rebound",
    summary="A Variable is updated with `=` or `+=` and not with `assign`.",
    explanation="""
        `+=` on a `tf.Variable` raises. `self.v = self.v + x`, and `+=` on a Keras variable, swap
        the Variable for a tensor. In a trace that happens once, so each call starts from the first
        value, and the Variable is lost to checkpoints and optimizers.
    """,
    advice="Use `assign`, `assign_add` or `assign_sub`.",
    errors=(
        "`variable += value` with `tf.Variable`s is not supported",
        "with `tf.Variable`s is not supported",
    ),
    bad="""
        steps = tf.Variable(0)
        steps += 1
        assert steps == 1
    """,
    good="""
        steps = tf.Variable(0)
        steps.assign_add(1)
        assert steps == 1
    """,
)

_FROM_CALLER = ("parameter", "argument", "signature")


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    variable = write.previous
    if (
        variable is None
        or not is_variable(variable)
        or write.kind == "grow"
        or is_variable(write.value)
    ):
        return None
    name = brief(write.target)
    is_keras = variable.call is not None and variable.call.name not in (
        "tf.Variable",
        "tf.get_variable",
    )
    if isinstance(write.node, ast.AugAssign) and not is_keras and not write.mode.v1_behavior:
        if isinstance(write.node.op, (ast.Add, ast.Sub, ast.Mult, ast.Div)):
            message = f"`{name}` is a `tf.Variable`, which does not support augmented assignment."
            return RULE.fault(write, message, relies_on=[variable], cause=write.cause)
    if constant(write.value) is not None and write.kind == "attribute" and escapes_trace(write):
        message = f"This replaces the Variable `{name}` with a Python value, and does not set it."
        return RULE.fault(write, message, relies_on=[variable], raises=False, cause=write.cause)
    if not isinstance(write.value, Tensor) or write.value.op == "assign":
        return None
    if (
        write.kind == "attribute"
        and list(getattr(write.owner, "slots", {}).values()).count(variable) > 1
    ):
        return None  # Another attribute keeps the Variable, and this one is derived from it.
    if not escapes_trace(write) and not _is_training_step(write, variable):
        return None
    if not any(
        part is variable or (isinstance(part, Tensor) and part.op in _FROM_CALLER)
        for part in write.value.history()
    ):
        return None  # Weight normalisation derives a kernel from other weights on purpose.
    message = f"This replaces the Variable `{name}` with a tensor, and does not update it."
    return RULE.fault(write, message, relies_on=[variable], raises=False, cause=write.cause)


def _is_training_step(write: Write, variable: Value) -> bool:
    """Whether the update uses the Variable's own gradient, which a tape does not give a tensor."""
    lasts = write.kind == "attribute" or any(region.is_loop for region in write.regions())
    if not lasts or write.frame.mentions((".watch(",)):
        return False
    gradients = (
        part.call for part in write.value.history() if part.op == "tf.GradientTape.gradient"
    )
    return any(
        call and variable in (call.arg(1, "sources") or UNKNOWN).history() for call in gradients
    )
