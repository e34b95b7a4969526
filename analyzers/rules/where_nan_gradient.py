from __future__ import annotations

import ast

from ..library.keras import is_outside_gradients
from ..library.op_calls import where_arguments
from ..model.events import Call
from ..model.gradients import carries_gradient, hazards_in, nan_hazards, shields
from ..model.syntax import called_name
from .base import Fault, Rule

RULE = Rule(
    "CTL207",
    "where-nan-gradient",
    summary="The arm that `tf.where` does not choose makes the gradient NaN.",
    explanation="""
        `tf.where` computes both arms for every element, and the gradient of the unchosen one is
        multiplied by zero. Zero times infinity is NaN, so a log or a division at 0, a fractional
        power below it, or an overflowing `exp` poisons the gradient while the values look right.
        Under XLA a plain square root does too.

        This is reported only where the condition itself tests for the bad input. A public
        function counts as differentiated unless the project calls it where no gradient flows.
        Adding an epsilon is no repair: it changes small values, and is still NaN below zero.
    """,
    advice="Give the op a harmless operand where its arm is not chosen, with an inner `tf.where`.",
    severity="warning",
    bad="""
        x = tf.Variable([0.0, 1.0])
        with tf.GradientTape() as tape:
            y = tf.where(x > 0, tf.math.log(x), 0.0)
        assert list(tape.gradient(y, x)) == [0, 1]
    """,
    good="""
        x = tf.Variable([0.0, 1.0])
        with tf.GradientTape() as tape:
            y = tf.where(x > 0, tf.math.log(tf.where(x > 0, x, 1.0)), 0.0)
        assert list(tape.gradient(y, x)) == [0, 1]
    """,
)

_WORDS = {"divide": "division", "pow": "power", "subtract": "subtraction", "multiply": "product"}


@RULE.on("op:where", "tf.select", "keras.backend.switch")
def _check(call: Call) -> Fault | None:
    """`details` lists each Hazard with the value of the condition under which its arm is chosen."""
    parts = where_arguments(call)
    if len(parts) != 3 or call.mode.differentiated is False:
        return None
    found = [
        (hazard, chosen)
        for arm, chosen in ((parts[1], True), (parts[2], False))
        for hazard in hazards_in(arm, call.mode.xla)
        if shields(parts[0], chosen, hazard) and carries_gradient(hazard.result)
    ]
    found += [
        (hazard, chosen)
        for arm, chosen in ((parts[1], True), (parts[2], False))
        for hazard in nan_hazards(parts[0], chosen, arm)
    ]
    unless = [] if call.mode.differentiated else _presumed_differentiated(call)
    if not found or unless is None or _result_takes_no_gradient(call):
        return None
    op = found[0][0].result.op
    return RULE.fault(
        call,
        f"The {_WORDS.get(op, f'`{op}`')} also runs where its arm is not chosen, "
        "and makes the gradient NaN there.",
        unless=unless,
        raises=False,
        details=found,
    )


def _result_takes_no_gradient(call: Call) -> bool:
    """Whether it goes straight into `stop_gradient` or an assignment."""
    node, parents = call.node, call.frame.module.parents
    while isinstance(node := parents[node], (ast.expr, ast.keyword)):
        if isinstance(node, ast.Call) and called_name(node).startswith(("stop_gradient", "assign")):
            return True
    return False


def _presumed_differentiated(call: Call) -> list[str] | None:
    """The premises under which code outside a tape is differentiated, or None if it is not."""
    frames = [frame for frame in call.frame.stack() if frame.function]
    if not frames:
        return [] if call.mode.session else None
    entry = frames[-1]
    has_unseen_callers = call.mode.session or (entry.caller and entry.caller.is_imagined)
    name = entry.function.name if entry.function else ""
    if not has_unseen_callers or (name.startswith("_") and not name.endswith("__")):
        return None
    owner = entry.function.owner if entry.function else None
    if owner and is_outside_gradients(entry.run, owner):
        return None
    if any(frame.mentions(("GradientTape",)) for frame in frames):
        return None  # It has a tape of its own, and this line is outside it.
    return [frame.module.premise(frame.syntax, "differentiated") for frame in frames]
