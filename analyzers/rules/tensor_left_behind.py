from __future__ import annotations

from ..model.events import Read
from ..model.syntax import brief
from .base import Fault, Rule

RULE = Rule(
    "CTL115",
    "tensor-left-behind",
    summary="A loop body or branch function stores a tensor outside, where it is later read.",
    explanation="""
        The functions given to `tf.while_loop`, `tf.scan`, `tf.map_fn` and `tf.cond` are traced
        into graphs of their own. A tensor can leave one only as a return value. One that is put
        on `self`, in a dict or in a `nonlocal` name cannot be used afterwards.
    """,
    advice="Return the value from the function, as a further loop variable or result.",
    errors=("InaccessibleTensorError", "is out of scope and cannot be used here"),
    bad="""
        @tf.function
        def total(values):
            seen = tf.constant(0)

            def body(i):
                nonlocal seen
                seen += values[i]
                return [i + 1]

            tf.while_loop(lambda i: i < 2, body, [0])
            return seen

        assert total(tf.constant([1, 2])) == 3
    """,
    good="""
        @tf.function
        def total(values):
            def body(i, seen):
                return i + 1, seen + values[i]

            return tf.while_loop(lambda i, seen: i < 2, body, [0, 0])[1]

        assert total(tf.constant([1, 2])) == 3
    """,
)


@RULE.on(Read)
def _check(read: Read) -> Fault | None:
    missing = read.missing
    call = missing.region.call
    if missing.reason != "left-behind" or call is None:
        return None
    message = (
        f"`{brief(read.node)}` holds a tensor made inside `{call.name}`, which cannot leave it."
    )
    return RULE.fault(read, message, cause=missing.cause)
