from __future__ import annotations

import ast

from ..model.events import Call
from ..model.modes import entered_since
from ..model.queries import as_sum, count_of, same_value
from ..model.values import Array, Value, constant, integer
from .base import Fault, Rule

RULE = Rule(
    "CTL108",
    "array-too-small",
    summary="A TensorArray is written past its fixed size.",
    explanation="""
        A TensorArray has `size` elements, and grows only with `dynamic_size=True`. A write past
        the end raises, and under XLA it silently overwrites the last element.
    """,
    advice="Make `size` cover the highest index, or pass `dynamic_size=True`.",
    errors=("Trying to modify element", "array is not resizeable"),
    bad="""
        @tf.function
        def doubling(steps):
            path = tf.TensorArray(tf.int32, size=steps).write(0, 1)
            for i in tf.range(steps):
                path = path.write(i + 1, 2 ** (i + 1))
            return path.stack()

        assert list(doubling(tf.constant(2))) == [1, 2, 4]
    """,
    good="""
        @tf.function
        def doubling(steps):
            path = tf.TensorArray(tf.int32, size=steps + 1).write(0, 1)
            for i in tf.range(steps):
                path = path.write(i + 1, 2 ** (i + 1))
            return path.stack()

        assert list(doubling(tf.constant(2))) == [1, 2, 4]
    """,
)


@RULE.on("TensorArray.write")
def _check(write: Call) -> Fault | None:
    """`details` is how many elements are missing, or None if the array must grow."""
    array, index = write.receiver, write.arg(0, "index")
    if not isinstance(array, Array) or index is None or array.creation.partial:
        return None
    size, grows = array.creation.arg(1, "size"), array.creation.arg(2, "dynamic_size")
    if size is None or (grows is not None and constant(grows, True)):
        return None
    if integer(size) == 0:
        message = "This array has size 0 and is not `dynamic_size`, so it has no room for a write."
        return RULE.fault(write, message, cause=array.creation)
    if any(region.is_branch for region in entered_since(array.creation.region, write.region)):
        return None
    highest, size_term = _highest(index, write), as_sum(size)
    if highest is None or not _same_base(highest[0], size_term[0]) or highest[1] < size_term[1]:
        return None
    missing = highest[1] - size_term[1] + 1
    message = f"The array is {count_of(missing, 'element')} too small for the last of these writes."
    return RULE.fault(write, message, cause=array.creation, details=missing)


def _same_base(a: Value | None, b: Value | None) -> bool:
    return a is b if a is None or b is None else same_value(a, b)


def _highest(index: Value, write: Call) -> tuple[Value | None, int] | None:
    """The index on the last pass, if that is evident."""
    counter, offset = as_sum(index)
    if counter is None:
        return None, offset
    source = counter.inputs[0] if counter.op in ("element", "counter") else None
    if source is None or source.op != "range" or len(source.inputs) > 2:
        return None
    loop = next((region.node for region in write.regions() if region.subject is source), None)
    if loop is None or any(isinstance(node, (ast.Break, ast.Return)) for node in ast.walk(loop)):
        return None
    base, limit = as_sum(source.inputs[-1])
    return base, limit - 1 + offset
