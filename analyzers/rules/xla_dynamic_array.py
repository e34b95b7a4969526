from __future__ import annotations

from ..model.events import Call
from ..model.values import Array, constant, integer
from .base import Fault, Rule

RULE = Rule(
    "CTL117",
    "xla-dynamic-array",
    summary="A TensorArray is expected to grow under XLA.",
    explanation="""
        XLA needs every size in advance. With `jit_compile=True`, an array of size 0 with
        `dynamic_size=True` silently stays empty, whatever is written to it.
    """,
    advice="Give the array its full `size`. `tf.shape(x)[0]` will do.",
    errors=("XLA compilation requires a fixed tensor list size",),
    bad="""
        @tf.function(jit_compile=True)
        def doubled(x):
            found = tf.TensorArray(x.dtype, size=0, dynamic_size=True)
            for i in tf.range(tf.shape(x)[0]):
                found = found.write(i, 2 * x[i])
            return found.stack()

        assert list(doubled(tf.constant([1.0, 2.0]))) == [2, 4]
    """,
    good="""
        @tf.function(jit_compile=True)
        def doubled(x):
            found = tf.TensorArray(x.dtype, size=tf.shape(x)[0])
            for i in tf.range(tf.shape(x)[0]):
                found = found.write(i, 2 * x[i])
            return found.stack()

        assert list(doubled(tf.constant([1.0, 2.0]))) == [2, 4]
    """,
)


@RULE.on("TensorArray.write")
def _check(write: Call) -> Fault | None:
    if not write.mode.xla or not isinstance(write.receiver, Array):
        return None
    creation = write.receiver.creation
    if (
        integer(creation.arg(1, "size")) != 0
        or constant(creation.arg(2, "dynamic_size")) is not True
    ):
        return None
    message = "Under XLA this array cannot grow, so every write to it is silently lost."
    return RULE.fault(
        write, message, node=creation.node, frame=creation.frame, raises=False, cause=creation
    )
