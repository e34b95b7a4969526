from __future__ import annotations

from ..model.events import TracedCall
from ..model.modes import Region, enclosing, entered_since
from ..model.queries import origin
from ..model.syntax import brief, names_in
from ..model.values import (
    Function,
    Instance,
    Object,
    Partial,
    Py,
    Tensor,
    Unknown,
    Value,
    is_variable,
    underlying_function,
)
from .base import Fault, Rule
from .python_argument_retraces import is_long

RULE = Rule(
    "CTL502",
    "function-made-per-call",
    summary="A new `tf.function` is made for one call, again and again, and is traced each time.",
    explanation="""
        Traces belong to the object that `tf.function` returns. Wrapping or decorating inside a
        loop, or inside a function that a loop calls, throws them away after each use. A factory
        that returns the function, or a wrapper around a different function on each pass, is fine.
    """,
    advice="Create the `tf.function` once, outside the loop, and pass what varies as tensors.",
    errors=("triggered tf.function retracing",),
    severity="warning",
    bad="""
        traces = []

        def double(x):
            traces.append(1)
            return 2 * x

        for _ in range(20):
            tf.function(double)(tf.ones(2))
        assert len(traces) == 1
    """,
    good="""
        traces = []

        def double(x):
            traces.append(1)
            return 2 * x

        fast_double = tf.function(double)
        for _ in range(20):
            fast_double(tf.ones(2))
        assert len(traces) == 1
    """,
)


@RULE.on(TracedCall)
def _check(event: TracedCall) -> Fault | None:
    """`details` is the loop's Region."""
    creation, function = event.function.creation, underlying_function(event.function)
    if event.mode.traced or creation.mode.traced:
        return None
    since = entered_since(creation.region, event.region)
    loop = next((region for region in creation.regions() if region.kind == "loop"), None)
    if loop is None or loop not in event.regions() or any(region.is_loop for region in since):
        return None
    if loop.frame not in event.frame.stack():
        return None
    around = entered_since(loop, creation.region)
    if not is_long(loop) or any(region.is_branch or region.kind == "once" for region in around):
        return None
    if _depends_on_pass(event.function.target, loop):
        return None
    name = function.name if function else brief(creation.arg_node(0, "func") or creation.node)
    return RULE.fault(
        event,
        f"`{name}` is wrapped anew on each pass of a loop, so each call traces it again.",
        node=creation.node,
        frame=creation.frame,
        raises=False,
        details=loop,
    )


def _is_setting_of_pass(value: Value, loop: Region) -> bool:
    """Whether it is the loop's own element, and no data that could be an argument."""
    element = origin(value)
    return (
        element.op == "element"
        and loop.subject in element.inputs
        and not isinstance(element, Tensor)
    )


def _depends_on_pass(target: Value, loop: Region) -> bool:
    """Whether the function belongs to an object that the loop makes, such as a new model."""
    while isinstance(target, Partial):
        if any(loop in enclosing(getattr(value, "born", None)) for value in target.args):
            return True
        target = target.target
    if isinstance(target, Unknown):
        return any(
            value.op not in ("parameter", "attribute") and not isinstance(value, (Py, Instance))
            for value in target.history()
        )
    if isinstance(target, (Instance, Object)):
        return loop in enclosing(target.born)
    if not isinstance(target, Function) or target.closure.parent is None:
        return False
    captured = (target.closure.slots.get(name) for name in names_in(target.syntax))
    captured = list(filter(None, captured))
    if any(_is_setting_of_pass(value, loop) for value in captured):
        return True
    made = (
        value for value in captured if isinstance(value, (Instance, Object)) or is_variable(value)
    )
    return any(
        loop in enclosing(value.call.region if value.call else getattr(value, "born", None))
        for value in made
        if value
    )
