from __future__ import annotations

from ..model.events import Index
from ..model.queries import origin
from ..model.values import Items, Slice, Value, integer
from .base import Fault, Rule

RULE = Rule(
    "CTL211",
    "xla-dynamic-slice",
    summary="Under XLA, a data-dependent length is indexed from its end or with a stride.",
    explanation="""
        XLA pads the result of one-argument `tf.where` or of a boolean mask to its largest possible
        size. A negative index then silently reads the padding, and a stride does not compile.
        Gathers, reductions and `x[count - 1]` are right.
    """,
    advice="Index with `tf.shape(x)[0] - 1`, or keep the full shape with `tf.where(c, a, b)`.",
    errors=("XLA has not implemented dynamic sized slice with non-trival stride",),
    bad="""
        @tf.function(jit_compile=True)
        def last_positive(x):
            return tf.where(x > 0)[-1, 0]

        assert last_positive(tf.constant([1, 1, 1, 0, 0, 0])) == 2
    """,
    good="""
        @tf.function(jit_compile=True)
        def last_positive(x):
            hits = tf.where(x > 0)
            return hits[tf.shape(hits)[0] - 1, 0]

        assert last_positive(tf.constant([1, 1, 1, 0, 0, 0])) == 2
    """,
)


@RULE.on(Index)
def _check(event: Index) -> Fault | None:
    if not event.mode.xla or not _has_dynamic_length(event.base):
        return None
    first = _first_axis(event.index)
    if isinstance(first, Slice) and (integer(first.step) or 1) != 1:
        return RULE.fault(event, "XLA cannot compile a stride over a data-dependent length.")
    if (integer(first.lower if isinstance(first, Slice) else first) or 0) < 0:
        message = "Under XLA a negative index into a data-dependent length silently reads padding."
        return RULE.fault(event, message, raises=False)
    return None


def _first_axis(index: Value) -> Value:
    return index.items[0] if isinstance(index, Items) and index.items else index


def _has_dynamic_length(value: Value) -> bool:
    value = origin(value)
    if value.op == "index":
        return isinstance(_first_axis(value.inputs[1]), Slice) and _has_dynamic_length(
            value.inputs[0]
        )
    if value.op in ("squeeze", "reshape"):
        return _has_dynamic_length(value.inputs[0])
    if value.op in ("gather", "gather_nd") and len(value.inputs) == 2:
        return _has_dynamic_length(value.inputs[1])
    return value.op in ("where-indices", "boolean_mask")
