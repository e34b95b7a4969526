from __future__ import annotations

from ..model.events import Write
from ..model.queries import escapes_trace
from ..model.syntax import brief
from .base import Fault, Rule

RULE = Rule(
    "CTL214",
    "python-effect-in-branch",
    summary="A list grows in a branch of a graph conditional, so it grows for every input.",
    explanation="""
        Both branches of `tf.cond`, and of an `if` on a tensor, run once in Python while they are
        traced. A list from outside gets what both append, whichever is chosen later, and a tensor
        that was made in the branch cannot be used outside it.
    """,
    advice="Let the branches give a value, and append that after the conditional.",
    errors=("InaccessibleTensorError", "is out of scope and cannot be used here"),
    bad="""
        @tf.function
        def loss(x):
            terms = [x]
            if tf.abs(x) > 1:
                terms.append(x * x)
            return tf.add_n(terms)

        assert loss(tf.constant(0.5)) == 0.5
    """,
    good="""
        @tf.function
        def loss(x):
            terms = [x]
            terms.append(x * x if tf.abs(x) > 1 else 0.0)
            return tf.add_n(terms)

        assert loss(tf.constant(0.5)) == 0.5
    """,
)


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    if write.kind != "grow" or not write.mode.traced or escapes_trace(write):
        return None
    staged = [region for region in write.crossed if region.staged]
    if not staged or any(region.is_loop for region in staged) or not staged[0].is_branch:
        return None
    message = (
        f"Both branches are traced, so `{brief(write.target)}` grows whatever the condition is."
    )
    return RULE.fault(write, message, relies_on=staged[:1], raises=False, cause=write.owner)
