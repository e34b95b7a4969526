from __future__ import annotations

import ast

from ..model.events import Jump, Loop
from ..model.queries import regions_in_graph
from .base import Fault, Rule

RULE = Rule(
    "CTL114",
    "python-loop-tensor-exit",
    summary="A loop that Python runs is told to stop by a tensor.",
    explanation="""
        A loop over `range(5)` or a list, or a `while` whose condition starts as a Python value,
        is unrolled during tracing. It cannot then `break` or `return` on a tensor, and its
        condition cannot become one. `continue` works. A staged loop can `break`, but cannot
        `return`.
    """,
    advice="Stage the loop: use `tf.range`, or start the `while` condition from a tensor.",
    errors=(
        "The condition of while loop started as non-Tensor, then changed to Tensor",
        "break and return statements which depend on a TF condition are not supported",
        "a return statement cannot be placed inside this TensorFlow loop",
    ),
    bad="""
        @tf.function
        def shrink(x):
            for _ in range(10):
                if tf.abs(x) < 1:
                    break
                x /= 2
            return x

        assert shrink(tf.constant(3.0)) == 0.75
    """,
    good="""
        @tf.function
        def shrink(x):
            for _ in tf.range(10):
                if tf.abs(x) < 1:
                    break
                x /= 2
            return x

        assert shrink(tf.constant(3.0)) == 0.75
    """,
)


@RULE.on(Jump)
def _jump(jump: Jump) -> Fault | None:
    """`details` is the loop's Region."""
    if not isinstance(jump.node, (ast.Break, ast.Return)) or not jump.mode.autograph:
        return None
    own = [region for region in regions_in_graph(jump) if region.frame is jump.frame]
    loop = next((region for region in own if region.kind == "loop"), None)
    if loop is None:
        return None
    word = "break" if isinstance(jump.node, ast.Break) else "return"
    if loop.staged and word == "return":
        message = "A loop that AutoGraph stages cannot `return`."
        advice = "Keep the result in a variable that is set before the loop, and `break`."
        return RULE.fault(
            jump, message, relies_on=[loop], advice=advice, cause=loop.node, details=loop
        )
    condition = next((region for region in own[: own.index(loop)] if region.staged), None)
    if condition is None or not loop.unrolled:
        return None
    message = f"Python unrolls the loop, so it cannot `{word}` on a condition that is a tensor."
    return RULE.fault(jump, message, relies_on=[condition], cause=loop.node, details=loop)


@RULE.on(Loop)
def _condition_becomes_tensor(loop: Loop) -> Fault | None:
    if not loop.is_symbolic(loop.next_test):
        return None
    message = "This condition is a Python value on entry and a tensor after one pass."
    advice = None if loop.mode.autograph else "Use `tf.while_loop`, as AutoGraph is off here."
    return RULE.fault(
        loop, message, relies_on=[loop.next_test], advice=advice, cause=loop.node, details=loop.body
    )
