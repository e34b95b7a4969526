from __future__ import annotations

import ast

from ..model.events import TracedCall
from ..model.modes import Region, enclosing, entered_since
from ..model.parameters import parameters_of
from ..model.syntax import brief, called_name, names_in, walk, words_in
from ..model.values import (
    Function,
    Instance,
    Object,
    Partial,
    Tensor,
    Value,
    Wrapped,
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
        loop, or inside a function that a loop calls, throws them away after each use. So does
        `tf.function(f)(x)` in a method. A factory that returns the function, or a wrapper around a
        different function on each pass, is fine.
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

_DATA = frozenset({"dataset", "ds", "batches", "loader", "dataloader"})
_MAKES_TENSOR = ("convert_to_tensor", "constant", "cast")
_LOOPS = ("for ", "while")
_RUN_ONCE = frozenset({"init", "build", "export", "save", "setup", "test", "main"})


@RULE.on(TracedCall)
def _check(event: TracedCall) -> Fault | None:
    """`details` is the loop's Region, which the other check's faults lack."""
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
    if not is_long(loop) or any(r.kind == "once" or _may_vary(r, loop) for r in around):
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


@RULE.on(TracedCall)
def _wrapped_and_dropped(event: TracedCall) -> Fault | None:
    """`tf.function(f)(x)` in a method, closure or library, there to be called again and again."""
    creation, frame = event.function.creation, event.frame
    caller, node = frame.function, creation.node
    if event.mode.traced or caller is None or not _is_used_once(event):
        return None
    is_direct = getattr(event.node, "func", None) is node
    is_held = caller.owner or caller.closure.parent or (is_direct and frame.module.is_library)
    is_reused = is_held and not caller.is_veiled and frame.caller and frame.caller.is_imagined
    is_setup = not _RUN_ONCE.isdisjoint(words_in(caller.name))
    # With an option such as `jit_compile`, the wrapper may be wanted whatever it costs.
    if not is_reused or is_setup or creation.kwargs or frame.module.is_test:
        return None
    if any(region.kind == "loop" for region in event.regions()):
        return None
    message = (
        f"This wrapper is dropped after one use, so each call of `{caller.name}` traces again."
    )
    return RULE.fault(event, message, node=node, raises=False)


def _is_used_once(event: TracedCall) -> bool:
    """Whether it is called where it is made, or is kept in a name for this one call."""
    creation, frame = event.function.creation, event.frame
    called = getattr(event.node, "func", None)
    if called is creation.node:
        return True
    if creation.frame is not frame or frame.mentions(_LOOPS):
        return False  # With a loop, it may run long enough to repay its trace.
    reads = [
        n for n in walk(frame.syntax) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    ]
    return isinstance(called, ast.Name) and [name.id for name in reads].count(called.id) == 1


def _may_vary(branch: Region, loop: Region) -> bool:
    """Whether a condition may hold on some passes only, unlike a flag that the loop leaves."""
    is_flag = isinstance(branch.test, ast.Name) and branch.frame is loop.frame
    is_set = getattr(branch.test, "id", "") in loop.frame.module.bindings(loop.node)
    is_counter = branch.subject is not None and branch.subject.op in ("counter", "element")
    return branch.is_branch and (not is_flag or is_set or is_counter)


def _depends_on_pass(target: Value, loop: Region) -> bool:
    """Whether each pass has a function of its own, such as that of a new model."""
    while isinstance(target, (Partial, Wrapped)):
        bound = [*target.args, *target.kwargs.values()] if isinstance(target, Partial) else []
        if any(_belongs_to_pass(value, loop) for value in bound):
            return True
        target = target.target
    if not isinstance(target, Function):
        return _belongs_to_pass(target, loop)
    own = {parameter.arg for parameter in parameters_of(target)}
    free = names_in(target.syntax) - own if target.closure.parent else set[str]()
    captured = map(target.closure.slots.get, free - _used_as_data(target, loop))
    return any(_belongs_to_pass(value, loop) for value in captured if value)


def _used_as_data(function: Function, loop: Region) -> set[str]:
    """The names that it only hands on, if they go to an op or the loop runs over batches."""
    source = getattr(loop.node, "iter", None)
    over_data = source is not None and not _DATA.isdisjoint(words_in(ast.unparse(source)))
    nodes = walk(function.syntax)
    handed = {
        argument
        for node in nodes
        if isinstance(node, ast.Call) and (over_data or called_name(node) in _MAKES_TENSOR)
        for argument in node.args
    }
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return {name.id for name in names} - {name.id for name in names if name not in handed}


def _belongs_to_pass(value: Value, loop: Region) -> bool:
    """Plain tensors and counters do not count, since they could be arguments."""
    if isinstance(value, (Instance, Object, Function)):
        return loop in enclosing(value.born)
    if is_variable(value) and value.call:
        return loop in value.call.regions()
    if isinstance(value, Tensor) or value.op in ("counter", "stepped"):
        return False
    varying = (part for part in value.history() if part.op in ("element", "call"))
    return not all(_is_made_before(part, loop) for part in varying)


def _is_made_before(value: Value, loop: Region) -> bool:
    if value.frame is None:
        return False
    if value.frame is loop.frame:
        return getattr(value.node, "end_lineno", 0) < getattr(loop.node, "lineno", 0)
    return loop not in enclosing(value.frame.entered)
