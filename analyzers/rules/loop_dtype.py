from __future__ import annotations

from collections.abc import Iterator

from ..model.events import Loop, LoopCall
from ..model.merging import dtype_conflict, dtype_of
from ..model.values import Tensor
from .base import Fault, Rule

RULE = Rule(
    "CTL104",
    "loop-dtype",
    summary="A loop variable changes its dtype from one pass to the next.",
    explanation="""
        A graph loop turns each Python number that it carries into a tensor: `0` becomes int32 and
        `0.0` float32. Adding a tensor of another dtype then raises, although the same loop works
        eagerly, where the number adapts.
    """,
    advice="Start from a value of the dtype that the body gives, such as `tf.zeros([], x.dtype)`.",
    errors=(
        "that does not match type",
        "before the loop, but dtype",
        "cannot compute AddV2 as input",
    ),
    bad="""
        @tf.function
        def harmonic(n):
            total = 0
            for i in tf.range(n):
                total += 1 / tf.cast(i + 1, tf.float32)
            return total

        assert harmonic(tf.constant(2)) == 1.5
    """,
    good="""
        @tf.function
        def harmonic(n):
            total = 0.0
            for i in tf.range(n):
                total += 1 / tf.cast(i + 1, tf.float32)
            return total

        assert harmonic(tf.constant(2)) == 1.5
    """,
)


@RULE.on(Loop, LoopCall)
def _check(loop: Loop | LoopCall) -> Iterator[Fault]:
    """`details` is the Carried."""
    if not loop.body.staged:
        return
    for carried in loop.carried:
        conflict = dtype_conflict(carried.inside, carried.final)
        # A Python number that the body gives is converted to the variable's dtype.
        if conflict and isinstance(conflict[1], Tensor) and conflict[1].op != "constant":
            before, after = map(dtype_of, conflict)
            yield RULE.fault(
                loop,
                f"The loop starts {carried.label} as {before}, and its body makes it {after}.",
                relies_on=[loop.body],
                cause=(loop.node, carried.label),
                details=carried,
            )
