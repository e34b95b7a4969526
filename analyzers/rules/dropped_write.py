from __future__ import annotations

import ast
from collections.abc import Iterator

from ..model.events import Call, Discard, LoopCall
from ..model.modes import entered_since
from ..model.syntax import brief
from ..model.values import Array
from .base import Fault, Rule

RULE = Rule(
    "CTL107",
    "dropped-write",
    summary="The result of `TensorArray.write` is dropped, or never leaves the loop.",
    explanation="""
        In a graph, `write`, `unstack` and `scatter` return a new array and leave the old one as it
        was. If the result is dropped, or the array is no loop variable, it silently stays all
        zeros, or empty. Eagerly the write happens in place, which hides the fault.
    """,
    advice="Keep the result, `array = array.write(i, x)`, and carry the array through the loop.",
    errors=("Object was never used (type <class 'tensorflow.python.ops.tensor_array_ops",),
    bad="""
        @tf.function
        def count(n):
            found = tf.TensorArray(tf.int32, size=n, element_shape=[])
            for i in tf.range(n):
                found.write(i, i)
            return found.stack()

        assert list(count(tf.constant(3))) == [0, 1, 2]
    """,
    good="""
        @tf.function
        def count(n):
            found = tf.TensorArray(tf.int32, size=n, element_shape=[])
            for i in tf.range(n):
                found = found.write(i, i)
            return found.stack()

        assert list(count(tf.constant(3))) == [0, 1, 2]
    """,
)

_WRITES = ("write", "unstack", "scatter", "split")


@RULE.on(Discard)
def _dropped(discard: Discard) -> Fault | None:
    array = discard.value
    if isinstance(array, Array) and discard.mode.traced and array.op in _WRITES:
        message = f"`{array.op}` returns a new TensorArray. Dropping it silently loses the write."
        return RULE.fault(discard, message, raises=False, cause=array.node)
    return None


@RULE.on("?.write", "Tensor.write")
def _dropped_by_unknown(write: Call) -> Fault | None:
    """Only a TensorArray takes a position and a symbolic tensor."""
    if len(write.args) != 2 or not write.is_symbolic(write.args[1]):
        return None
    if getattr(write.args[0], "kind", "") == "str" or "writer" in brief(write.receiver_node):
        return None
    if not isinstance(write.frame.module.parents.get(write.node), ast.Expr):
        return None
    message = "A TensorArray's `write` returns a new array. Dropping it silently loses the write."
    return RULE.fault(write, message, warning=True, raises=False, cause=write.node)


@RULE.on("TensorArray.write")
def _through_closure(write: Call) -> Fault | None:
    array = write.receiver
    if not isinstance(array, Array) or write.mode.session or write.mode.v1_behavior:
        return None
    crossed = entered_since(array.creation.region, write.region)
    body = next((r for r in crossed if r.staged and r.kind == "loop-body"), None)
    if body is None or isinstance(write.frame.module.parents.get(write.node), ast.Expr):
        return None
    carried = (value for state in body.carried for value in state.history())
    if any(isinstance(value, Array) and value.creation is array.creation for value in carried):
        return None
    if write.frame.mentions((".read(", ".stack(")):
        return None  # Scratch for this one pass.
    message = "This array is no loop variable, so what the body writes to it is silently lost."
    return RULE.fault(write, message, raises=False, cause=write.node)


@RULE.on(LoopCall)
def _not_carried(loop: LoopCall) -> Iterator[Fault]:
    """The body writes, and returns the array as it was."""
    for label, _, inside, final in loop.carried if loop.body.staged else ():
        if isinstance(inside, Array) and final is inside:
            for use in inside.uses:
                is_kept = not isinstance(use.frame.module.parents.get(use.node), ast.Expr)
                if use.name == "TensorArray.write" and loop.body in use.regions() and is_kept:
                    message = f"`body` returns {label} as it was before this write, which is lost."
                    yield RULE.fault(loop, message, node=use.node, frame=use.frame, raises=False)
