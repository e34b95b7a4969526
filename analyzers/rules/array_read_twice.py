from __future__ import annotations

from ..model.events import Call
from ..model.modes import entered_since
from ..model.queries import as_sum, same_value
from ..model.values import Array, Py, Value, constant
from .base import Fault, Rule

RULE = Rule(
    "CTL109",
    "array-read-twice",
    summary="A TensorArray element is used again after a read has cleared it.",
    explanation="""
        By default `read` clears the element, when run eagerly or under TF1 control flow. A second
        read raises, and eagerly `stack()` silently gives zeros in its place. Under `tf.function`
        nothing is cleared.
    """,
    advice="Create the array with `clear_after_read=False`.",
    errors=("twice because it was cleared after a previous read",),
    bad="""
        path = tf.TensorArray(tf.int32, size=3).write(0, 1)
        for i in range(2):
            path = path.write(i + 1, 2 * path.read(i))
        assert list(path.stack()) == [1, 2, 4]
    """,
    good="""
        path = tf.TensorArray(tf.int32, size=3, clear_after_read=False).write(0, 1)
        for i in range(2):
            path = path.write(i + 1, 2 * path.read(i))
        assert list(path.stack()) == [1, 2, 4]
    """,
)


@RULE.on("TensorArray.read", "TensorArray.stack", "TensorArray.concat")
def _check(use: Call) -> Fault | None:
    array = use.receiver
    if not isinstance(array, Array) or (use.mode.traced and not use.mode.v1_behavior):
        return None
    creation = array.creation
    if (
        creation.partial
        or constant(creation.arg(3, "clear_after_read") or Py("", True)) is not True
    ):
        return None
    reads = [call for call in array.uses if call.name == "TensorArray.read" and call is not use]
    if not any(_clears_for(read, use, array) for read in reads):
        return None
    return RULE.fault(
        use,
        "This array clears each element that is read, and such an element is used again later.",
        node=creation.node,
        frame=creation.frame,
        unless=() if use.mode.traced else use.frame.premises("eager"),
        raises=False,
        cause=creation,
    )


def _clears_for(read: Call, use: Call, array: Array) -> bool:
    if any(region.is_branch for region in entered_since(use.region, read.region)):
        return False  # The two may exclude each other.
    index, again = read.args[:1], use.args[:1]
    writes = [call for call in array.uses[array.uses.index(read) :] if call.name.endswith("write")]
    if not index or any(call.args and same_value(call.args[0], index[0]) for call in writes):
        return False
    if use.name != "TensorArray.read":
        return True
    return bool(again) and (same_value(index[0], again[0]) or _are_neighbours(index[0], again[0]))


def _are_neighbours(a: Value, b: Value) -> bool:
    """Whether the indices are such as `i` and `i - 1`, for a counter that moves by one."""
    (counter, offset), (other, other_offset) = as_sum(a), as_sum(b)
    is_shared = counter is not None and counter is other and _moves_by_one(counter)
    return is_shared and abs(offset - other_offset) == 1


def _moves_by_one(counter: Value) -> bool:
    if counter.op in ("element", "counter"):
        return counter.inputs[0].op == "range" and len(counter.inputs[0].inputs) < 3
    return counter.op == "carried"
