from __future__ import annotations

from ..model.events import MapCall
from ..model.merging import describe, dtype_conflict, dtype_of, structure_conflict
from ..model.values import Items, Py, is_none
from .base import Fault, Rule

RULE = Rule(
    "CTL106",
    "map-fn-signature",
    summary="`tf.map_fn` returns another dtype or structure than it is given, and does not say so.",
    explanation="""
        `tf.map_fn` takes its output to be like `elems` unless `fn_output_signature` says
        otherwise. In a graph, a clash of dtypes shows only when the graph runs.
    """,
    advice="Pass `fn_output_signature` with the dtypes that the function returns.",
    errors=(
        "Invalid data types; op elements",
        "TensorArray dtype is",
        "The two structures don't have the same nested structure",
        "Tensor conversion requested dtype",
    ),
    bad="""
        halves = tf.map_fn(lambda i: tf.cast(i, tf.float32) / 2, tf.range(3))
        assert list(halves) == [0.0, 0.5, 1.0]
    """,
    good="""
        halves = tf.map_fn(
            lambda i: tf.cast(i, tf.float32) / 2, tf.range(3), fn_output_signature=tf.float32
        )
        assert list(halves) == [0.0, 0.5, 1.0]
    """,
)


@RULE.on(MapCall)
def _check(mapped: MapCall) -> Fault | None:
    call = mapped.call
    declared = call.arg(2, "dtype", "fn_output_signature")
    if call.name != "tf.map_fn" or call.partial or (declared is not None and not is_none(declared)):
        return None
    if any(isinstance(part, Py) for part in mapped.elems.parts()) and isinstance(
        mapped.elems, Items
    ):
        return None
    if conflict := structure_conflict(mapped.elems, mapped.returned):
        given, returned = map(describe, conflict)
    elif conflict := dtype_conflict(mapped.elems, mapped.returned):
        given, returned = map(dtype_of, conflict)
    else:
        return None
    return RULE.fault(mapped, f"`elems` is {given} but the function returns {returned}.")
