from __future__ import annotations

from ..model.events import Recursion
from .base import Fault, Rule

RULE = Rule(
    "CTL216",
    "tensor-recursion",
    summary="A recursion ends only on a tensor condition, so tracing it never ends.",
    explanation="""
        Both branches of a graph conditional are traced, the recursive one too, and so on without
        end. Recursion that stops on a Python value unrolls into a finite graph.
    """,
    advice="Write it as a loop.",
    errors=("maximum recursion depth exceeded", "RecursionError"),
    bad="""
        def gcd(a, b):
            if tf.equal(b, 0):
                return a
            return gcd(b, a % b)

        assert tf.function(gcd)(tf.constant(12), tf.constant(8)) == 4
    """,
    good="""
        def gcd(a, b):
            while tf.not_equal(b, 0):
                a, b = b, a % b
            return a

        assert tf.function(gcd)(tf.constant(12), tf.constant(8)) == 4
    """,
)


@RULE.on(Recursion)
def _check(recursion: Recursion) -> Fault | None:
    conditions = [region for region in recursion.crossed if region.is_branch or region.is_loop]
    if not conditions or not all(region.staged for region in conditions):
        return None
    message = (
        f"Only a tensor stops `{recursion.function.name}` calling itself, so tracing never ends."
    )
    return RULE.fault(recursion, message, relies_on=conditions, cause=recursion.function.syntax)
