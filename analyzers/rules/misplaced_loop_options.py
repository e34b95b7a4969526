from __future__ import annotations

from ..model.events import Call
from ..model.loops import opening_call
from .base import Fault, Rule

RULE = Rule(
    "CTL120",
    "misplaced-loop-options",
    summary="`set_loop_options` is not the first statement of its loop.",
    explanation="""
        AutoGraph reads `set_loop_options` as a directive on the loop, and only at the very top of
        the body. Anywhere else it makes the conversion fail, with an unrelated message.
    """,
    advice="Move the call to the top of the loop body.",
    errors=("must be the first statement in the loop block",),
    bad="""
        @tf.function
        def halve(x):
            while x > 1:
                x /= 2
                tf.autograph.experimental.set_loop_options(maximum_iterations=2)
            return x

        assert halve(tf.constant(16.0)) == 4
    """,
    good="""
        @tf.function
        def halve(x):
            while x > 1:
                tf.autograph.experimental.set_loop_options(maximum_iterations=2)
                x /= 2
            return x

        assert halve(tf.constant(16.0)) == 4
    """,
)


@RULE.on("tf.autograph.experimental.set_loop_options")
def _check(call: Call) -> Fault | None:
    loop = next((r for r in call.regions() if r.kind == "loop" and r.frame is call.frame), None)
    if loop is None or not call.mode.autograph or call.node is opening_call(loop.node):
        return None
    return RULE.fault(call, "AutoGraph takes this only as the first statement of the loop body.")
