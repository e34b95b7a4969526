from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.classes import own_classes
from ..model.events import TracedCall
from ..model.modes import Region, enclosing, entered_since
from ..model.syntax import last_word, names_in
from ..model.values import Instance, Items, Lazy, Object, Py, Value, integer
from .base import Fault, Rule

RULE = Rule(
    "CTL501",
    "python-argument-retraces",
    summary="A `tf.function` is traced again for each new Python number that a loop gives it.",
    explanation="""
        Python numbers are part of a function's signature, even with `reduce_retracing=True`. Each
        new value builds and keeps another graph. Tensors and NumPy scalars do not, nor does any
        argument under an `input_signature`. A new object, such as an optimizer, also retraces.
    """,
    advice="Pass the number as a tensor: `tf.constant(step)`.",
    errors=("triggered tf.function retracing",),
    severity="warning",
    bad="""
        @tf.function
        def rate(step):
            return tf.exp(-0.1 * tf.cast(step, tf.float32))

        for step in range(20):
            rate(step)
        assert rate.experimental_get_tracing_count() == 1
    """,
    good="""
        @tf.function
        def rate(step):
            return tf.exp(-0.1 * tf.cast(step, tf.float32))

        for step in range(20):
            rate(tf.constant(step))
        assert rate.experimental_get_tracing_count() == 1
    """,
)

_ARITHMETIC = ("add", "subtract", "multiply", "divide", "pow", "negative", "float", "int")
FEW_PASSES = 5
"""A loop this short is taken to want a graph for each value."""


@RULE.on(TracedCall)
def _check(event: TracedCall) -> Iterator[Fault]:
    """`details` is the argument's expression, if this call writes it out."""
    options, call = event.function.creation, event.call
    if event.mode.traced or options.partial or options.arg(1, "input_signature") is not None:
        return
    loops = [r for r in entered_since(options.region, event.region) if r.kind == "loop"]
    for value in [*call.args, *call.kwargs.values()] if loops else ():
        if isinstance(value, Py) and value.is_number and _varies(value, loops):
            written = getattr(call.node, "args", []) + [
                k.value for k in getattr(call.node, "keywords", ())
            ]
            node = next((node for node in written if call.frame.value(node) is value), None)
            yield RULE.fault(
                event,
                "This Python number differs on each pass, so each pass traces the function again.",
                node=node,
                unless=event.frame.premises("eager"),
                raises=False,
                details=node,
            )


@RULE.on(TracedCall)
def _new_optimizer(event: TracedCall) -> Fault | None:
    """A new model needs a graph of its own, but a new optimizer is seldom meant to."""
    options, call = event.function.creation, event.call
    loops = [r for r in entered_since(options.region, event.region) if r.kind == "loop"]
    if event.mode.traced or not loops or not all(map(is_long, loops)):
        return None
    for value in (*call.args, *call.kwargs.values()):
        if _is_optimizer(event, value) and loops[-1] in enclosing(getattr(value, "born", None)):
            return RULE.fault(
                event,
                "The optimizer is new on each pass, so each pass traces the function again.",
                advice="Make the optimizer once, and assign its learning rate.",
                unless=event.frame.premises("eager"),
                raises=False,
            )
    return None


def _is_optimizer(event: TracedCall, value: Value) -> bool:
    if isinstance(value, Instance):
        bases = own_classes(event.frame.run, value.cls)
        return any(last_word(base.syntax.name) == "optimizer" for base in bases)
    return isinstance(value, Object) and value.name.startswith("keras.optimizers.")


def _varies(value: Value, loops: Sequence[Region]) -> bool:
    if value.op == "counter":
        return any(loop.subject is value.inputs[0] and is_long(loop) for loop in loops)
    if value.op == "stepped":
        return any(loop.node is value.node and is_long(loop) for loop in loops)
    if value.op == "float" and any(_is_computed_in(value, loop) for loop in loops):
        return True
    return value.op in _ARITHMETIC and any(_varies(part, loops) for part in value.inputs)


def _is_computed_in(number: Value, loop: Region) -> bool:
    """Whether it is made of a tensor or other result that each pass of a long loop sets."""
    if not number.inputs or isinstance(number.inputs[0], Py) or not is_long(loop):
        return False
    if number.node is None or number.frame is not loop.frame:
        return False
    target = getattr(loop.node, "target", None)
    changing = {*loop.frame.module.bindings(loop.node), *(names_in(target) if target else ())}
    return not changing.isdisjoint(names_in(number.node))


def is_long(loop: Region) -> bool:
    """Whether a Python loop may have more than a few passes."""
    source = loop.subject
    if isinstance(source, Lazy) and source.kind == "enumerate":
        source = source.sources[0]
    if isinstance(source, Lazy) and source.kind == "range":
        bounds = [integer(bound) for bound in source.sources]
        known = [bound for bound in bounds if bound is not None]
        is_valid = 0 < len(known) == len(bounds) <= 3 and known[2:] != [0]
        return not is_valid or bool(range(*known)[FEW_PASSES:])
    return not isinstance(source, Items) or source.items is None or len(source.items) > FEW_PASSES
