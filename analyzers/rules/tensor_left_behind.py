from __future__ import annotations

from ..model.events import Read, Write
from ..model.syntax import brief, names_in
from ..model.values import Tensor
from .base import Fault, Rule
from .python_counter import is_update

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


@RULE.on(Write)
def _entry_not_carried(write: Write) -> Fault | None:
    """AutoGraph carries `d[key]` through a staged loop only if the key is fixed before it."""
    loop = next((region for region in write.crossed if region.staged), None)
    key = getattr(write.target, "slice", None)
    if loop is None or loop.kind != "loop" or key is None or isinstance(write.owner, Tensor):
        return None
    if not write.is_symbolic(write.value) or write.is_symbolic(write.frame.value(key)):
        return None
    if loop.frame is not write.frame or names_in(key).isdisjoint(
        loop.frame.module.bindings(loop.node)
    ):
        return None
    if not is_update(write):
        return None  # It may be scratch that only this pass reads.
    message = f"The staged loop does not carry `{brief(write.target)}`, as it sets the key itself."
    advice = "Write the keys out, or keep the entries in one tensor."
    return RULE.fault(write, message, relies_on=[loop], advice=advice, cause=write.cause)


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
