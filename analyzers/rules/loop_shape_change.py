from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..library.ops import OPS
from ..library.shapes import shape_of
from ..model.events import Carried, Loop, LoopCall
from ..model.loops import opening_call, runs_over_dataset, sets_loop_options
from ..model.merging import paired_parts
from ..model.values import UNSURE, Items, Py, Shape, StaticShape, Tensor, Value, integer
from .base import Fault, Rule

RULE = Rule(
    "CTL105",
    "loop-shape-change",
    summary="A loop variable changes its shape, and the loop does not allow for that.",
    explanation="""
        A graph loop fixes each variable's static shape on entry. A tensor that grows through
        `tf.concat`, shrinks through `tf.boolean_mask`, or starts as a scalar and has vectors
        added to it breaks that, unless a shape invariant leaves the changing axis open. XLA does
        not compile a growing tensor even with an invariant.
    """,
    advice="Declare the changing axis as `None` in `shape_invariants`, or use a `tf.TensorArray`.",
    errors=(
        "after one iteration",
        "which does not conform with the shape invariant",
        "Use tf.autograph.experimental.set_loop_options to set shape invariants",
    ),
    bad="""
        @tf.function
        def powers(n):
            found = tf.constant([1])
            for _ in tf.range(n):
                found = tf.concat([found, [2 * found[-1]]], axis=0)
            return found

        assert list(powers(tf.constant(2))) == [1, 2, 4]
    """,
    good="""
        @tf.function
        def powers(n):
            found = tf.constant([1])
            for _ in tf.range(n):
                tf.autograph.experimental.set_loop_options(
                    shape_invariants=[(found, tf.TensorShape([None]))]
                )
                found = tf.concat([found, [2 * found[-1]]], axis=0)
            return found

        assert list(powers(tf.constant(2))) == [1, 2, 4]
    """,
)


class Reshaping(NamedTuple):
    """The `details` of a fault, unless the tensor is nested in a structure."""

    carried: Carried
    position: int
    axis: int | None
    """The axis whose size changes, or None if the rank does."""


@RULE.on(Loop, LoopCall)
def _check(loop: Loop | LoopCall) -> Iterator[Fault]:
    if not loop.body.staged or runs_over_dataset(loop.body.subject):
        return  # A loop over a Dataset loosens its shapes by itself.
    for position, carried in enumerate(loop.carried):
        label, initial, inside, final = carried
        if not _has_invariants(loop):
            yield from _nested(loop, carried, position)
        if not isinstance(inside, Tensor) or not isinstance(final, Tensor) or final is inside:
            continue
        allowed = allowed_shape(loop, position, carried)
        axis = resized_axis(inside, final, allowed)
        if axis is not None and loop.mode.xla and final.op == "concat":
            how, certain = "grows on each pass, which XLA cannot compile", True
        elif axis is not None and _is_fixed(allowed, axis, initial, loop):
            how, certain = f"changes size along axis {axis}", allowed is not None
        elif (
            inside.rank is not None
            and final.rank not in (None, inside.rank)
            and allowed is not None
        ):
            axis, how, certain = None, f"goes from rank {inside.rank} to rank {final.rank}", True
        elif inside.rank == 0 and final.batched and allowed is not None:
            axis, how, certain = None, "starts as a scalar and becomes an array", True
        else:
            continue
        yield RULE.fault(
            loop,
            f"In this graph loop, {label} {how}.",
            relies_on=[loop.body, initial],
            warning=not certain,
            cause=(loop.node, label),
            details=Reshaping(carried, position, axis),
        )


def _nested(loop: Loop | LoopCall, carried: Carried, position: int) -> Iterator[Fault]:
    """A tensor inside a dict or tuple, such as a decoder's cache."""
    for inside, final in paired_parts(carried.inside, carried.final) or ():
        if isinstance(inside, Tensor) and isinstance(final, Tensor) and final is not inside:
            axis = resized_axis(inside, final, inside.shape)
            if axis is not None and inside.shape and _is_fixed(inside.shape, axis, inside, loop):
                message = (
                    f"A tensor in {carried.label} changes size along axis {axis} in this loop."
                )
                yield RULE.fault(loop, message, relies_on=[loop.body], cause=(loop.node, position))
        else:
            yield from _nested(loop, carried._replace(inside=inside, final=final), position)


def allowed_shape(loop: Loop | LoopCall, position: int, carried: Carried) -> Shape | None:
    """The variable's invariant if it has one, or else its shape on entry."""
    if not _has_invariants(loop):
        return shape_of(carried.initial)
    if isinstance(loop, LoopCall):
        listed = loop.call.arg(3, "shape_invariants")
        items = listed.items if isinstance(listed, Items) else None
        invariant = items[position] if items and position < len(items) else None
        return invariant.shape if isinstance(invariant, StaticShape) else None
    options = loop.frame.value(opening_call(loop.node)).call
    pairs = options.kwargs.get("shape_invariants") if options else None
    if not isinstance(pairs, Items) or pairs.items is None:
        return None
    for pair in pairs.items:
        parts = pair.parts()
        if len(parts) != 2 or not isinstance(parts[0], Tensor):
            return None
        if parts[0] is carried.inside:
            return parts[1].shape if isinstance(parts[1], StaticShape) else None
    return shape_of(carried.initial)


def _has_invariants(loop: Loop | LoopCall) -> bool:
    if isinstance(loop, Loop):
        return sets_loop_options(loop.node, "shape_invariants")
    return loop.call.partial or loop.call.arg(3, "shape_invariants") is not None


def _is_fixed(allowed: Shape | None, axis: int, initial: Value, loop: Loop | LoopCall) -> bool:
    if allowed is None and initial.op == "expand_dims" and initial.call:
        return not _has_invariants(loop) and integer(initial.call.arg(1, "axis")) == axis
    if allowed is None:
        # Without a signature, a traced function sees the full shapes of its arguments.
        is_static = initial.premises or (initial.call and initial.call.name == "tf.constant")
        return not _has_invariants(loop) and bool(is_static)
    if not -len(allowed) <= axis < len(allowed) or allowed[axis] is None:
        return False
    return allowed[axis] != UNSURE or (
        not _has_invariants(loop) and _is_made_with_int(initial, axis)
    )


def _is_made_with_int(initial: Value, axis: int) -> bool:
    """A size that is given as a Python int is static, whichever int it is."""
    is_filled = initial.op in ("zeros", "ones", "fill") and initial.call is not None
    sizes = initial.call.arg(0, "shape", "dims") if initial.call and is_filled else None
    size = sizes.items[axis] if isinstance(sizes, Items) and sizes.items else None
    # AutoGraph's `len` of a tensor may be a tensor.
    is_length = size is not None and size.op == "len" and isinstance(size.inputs[0], Tensor)
    return isinstance(size, Py) and size.kind == "int" and not is_length


def resized_axis(inside: Tensor, final: Tensor, allowed: Shape | None) -> int | None:
    step = last_reshaping(final)
    if step.op == "cond":
        arms = (arm for arm in step.inputs if isinstance(arm, Tensor) and arm is not inside)
        axes = (resized_axis(inside, arm, allowed) for arm in arms)
        return next((axis for axis in axes if axis is not None), None)
    if step.op == "boolean_mask" and last_reshaping(step.inputs[0]) is inside:
        return 0 if step.call is None or step.call.arg(2, "axis") is None else None
    if step.op == "tile" and step.call and last_reshaping(step.inputs[0]) is inside:
        multiples = step.call.arg(1, "multiples")
        counts = map(integer, multiples.items or ()) if isinstance(multiples, Items) else ()
        return next((axis for axis, count in enumerate(counts) if count not in (None, 1)), None)
    if step.op == "concat" and step.call is not None:
        parts = step.inputs[0].parts()
        axis = integer(step.call.arg(1, "axis"))
        if len(parts) > 1 and any(_is_grown_from(inside, part, axis) for part in parts):
            return axis
    if allowed and final.shape and len(allowed) == len(final.shape):
        for axis, sizes in enumerate(zip(allowed, final.shape, strict=True)):
            if UNSURE not in sizes and None not in sizes and sizes[0] != sizes[1]:
                return axis
    return None


def _is_grown_from(inside: Tensor, part: Value, axis: int | None) -> bool:
    step = last_reshaping(part)
    if step.op != "concat" or step.call is None or integer(step.call.arg(1, "axis")) != axis:
        return step is inside
    return any(_is_grown_from(inside, earlier, axis) for earlier in step.inputs[0].parts())


def last_reshaping(value: Value) -> Value:
    """The value from which `value` has its shape."""
    while value.op in OPS and value.inputs:
        rule = OPS[value.op].shape
        shaped = [v for v in value.inputs[:2] if shape_of(v) != ()]
        if rule != "first" and not (rule == "broadcast" and len(shaped) == 1):
            break
        value = value.inputs[0] if rule == "first" else shaped[0]
    return value
