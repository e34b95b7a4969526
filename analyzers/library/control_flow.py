"""`tf.while_loop`, `tf.cond` and their kin, which call the functions that they are given."""

from __future__ import annotations

from collections.abc import Sequence

from ..model import branches, calls
from ..model.events import Branches, Call, LoopCall, MapCall
from ..model.merging import blur, join_all
from ..model.modes import Mode, Region, RegionKind
from ..model.state import Frame
from ..model.values import (
    NONE,
    UNSURE,
    Array,
    Dict,
    Items,
    Missing,
    Py,
    Tensor,
    Unknown,
    Value,
    constant,
    is_none,
    underlying_function,
)
from . import op_calls, shapes, tensors, tracing
from .dispatch import models


def _region(call: Call, kind: RegionKind, subject: Value | None = None) -> Region:
    region = Region(kind, call.frame, call.node, staged=call.mode.traced)
    region.reason, region.call = f"`{call.name}` traces this function once", call
    region.subject = subject if subject and not subject.premises else None
    return region


def _callback_mode(call: Call) -> Mode:
    """AutoGraph does not reach a callback, unless it has converted the code that defines it."""
    return call.mode._replace(autograph=False)


def _run_callback(
    call: Call,
    region: Region,
    callee: Value,
    args: Sequence[Value] | None,
    mode: Mode | None = None,
) -> tuple[Value, Frame | None]:
    frame, run = call.frame, call.frame.run
    inner = call.passing(args or [])
    inner.partial = args is None
    mark, entered = len(run.journal), len(run.entered)
    result = calls.invoke_within(callee, inner, region, mode or _callback_mode(call))
    if region.staged:
        _strand_tensors(frame, region, mark)
    function = underlying_function(callee)
    frames = (f for f in run.entered[entered:] if f.function is function)
    return result, next(frames, None)


def _strand_tensors(frame: Frame, region: Region, mark: int) -> None:
    """A tensor that a callback stores outside itself cannot be used after it."""
    run = frame.run
    for slots, key, _ in run.journal[mark:]:
        value = slots.get(key)
        if isinstance(value, Tensor) and value.kind == "tensor" and value.symbolic:
            if (id(slots), key) in (region.outer_stores or ()):
                run.store(slots, key, Missing("left-behind", region, (id(slots), key), (value,)))


@models("tf.while_loop", "keras.ops.while_loop")
def _while_loop(call: Call) -> Value:
    frame, node = call.frame, call.node
    cond, body, loop_vars = call.arg(0, "cond"), call.arg(1, "body"), call.arg(2, "loop_vars")
    if cond is None or body is None or loop_vars is None:
        return calls.unknown_result(call)
    initial = loop_vars.items if isinstance(loop_vars, Items) else None
    is_bare = isinstance(loop_vars, Tensor) and not loop_vars.nest and call.name != "tf.while_loop"
    if is_bare:
        initial = [loop_vars]
    invariants = call.arg(3, "shape_invariants") if call.name == "tf.while_loop" else None
    reshapes = call.partial or (invariants is not None and not is_none(invariants))
    region = _region(call, "loop-body")
    inside = region.carried = [_state(call, value, reshapes) for value in initial or ()]
    arguments = None if initial is None else inside
    _run_callback(call, region, cond, arguments)
    returned, body_frame = _run_callback(call, region, body, arguments)
    event = LoopCall(
        frame, node, call, cond, body, loop_vars, initial, inside, returned, body_frame, region
    )
    frame.run.emit(event)
    if initial is None:
        return Unknown().made_by("call", (loop_vars, returned), frame, node)
    finals = [carried.final for carried in event.carried] or [Unknown()] * len(inside)
    results = [_after_loop(call, *pair) for pair in zip(inside, finals, strict=True)]
    unwraps = call.v1 and constant(call.kwargs.get("return_same_structure")) is not True
    if len(results) == 1 and (is_bare or unwraps):
        # A body that returns more than one value is the fault, not the unpacking of them.
        return Unknown() if isinstance(returned, Items) and not event.carried else results[0]
    result = Items(getattr(loop_vars, "kind", "list"), results, call.region)
    result.fields, result.call = getattr(loop_vars, "fields", ()), call
    return result.made_by("while_loop", (), frame, node)


def _state(call: Call, value: Value, reshapes: bool) -> Value:
    if isinstance(value, Py) and not call.mode.traced:
        return blur(value)
    state = tensors.as_loop_state(call.frame, call.node, value, reshapes or not call.mode.traced)
    if isinstance(state, Unknown) and call.mode.traced and not isinstance(value, Py):
        return tensors.any_tensors(call.frame, call.node, "carried", (value,))
    return state


def _after_loop(call: Call, inside: Value, final: Value) -> Value:
    if isinstance(inside, Tensor):
        result = tensors.another(call.frame, call.node, inside, "loop-result")
        result.inputs, result.premises = (inside, final), frozenset()
        return result
    if isinstance(inside, Array):
        return final if isinstance(final, Array) else inside
    return Unknown().made_by("loop-result", (inside, final), call.frame, call.node)


@models("keras.ops.fori_loop")
def _fori_loop(call: Call) -> Value:
    body, initial = call.arg(2, "body_fun"), call.arg(3, "init_val")
    if body is None or initial is None:
        return calls.unknown_result(call)
    region = _region(call, "loop-body")
    inside = _state(call, initial, reshapes=False)
    region.carried = [inside]
    returned, _ = _run_callback(call, region, body, [_state(call, Py("int"), False), inside])
    return _after_loop(call, inside, returned)


def _element_of(call: Call, elems: Value) -> Value:
    """What a mapped or folded function gets of `elems`."""
    if isinstance(elems, Tensor):
        element = tensors.element(call.frame, call.node, elems)
        element.nest, element.premises = elems.nest, frozenset()
        return element
    if isinstance(elems, Items) and elems.items and all(isinstance(v, Tensor) for v in elems.items):
        return Items(elems.kind, [_element_of(call, item) for item in elems.items], call.region)
    return tensors.any_tensors(call.frame, call.node, "element", (elems,))


@models("tf.map_fn", "keras.ops.map", "tf.vectorized_map", "keras.ops.vectorized_map")
def _map(call: Call) -> Value:
    frame = call.frame
    function, elems = call.arg(0, "fn", "f", "function"), call.arg(1, "elems", "xs", "elements")
    if function is None or elems is None:
        return calls.unknown_result(call)
    # `tf.map_fn` converts its function unless AutoGraph was switched off, which we may not see.
    converts = call.name == "tf.map_fn" and (call.mode.autograph or call.mode.session)
    mode = call.mode._replace(autograph=True if converts else None)
    outer = frame.region
    if call.name.endswith("vectorized_map") and not call.mode.traced:
        mode = call.mode._replace(traced=True, autograph=False)
        frame.region = tracing.trace_region(
            frame, call, f"`{call.name}` always traces its function"
        )
    with frame.within(frame.region, mode):
        region = _region(call, "loop-body", elems)
        element = _element_of(call, elems)
    returned, _ = _run_callback(
        call, region, function, [element], mode if mode.traced else call.mode
    )
    frame.region = outer
    frame.run.emit(MapCall(frame, call.node, call, elems, returned))
    return _stacked(call, returned)


def _stacked(call: Call, returned: Value) -> Value:
    if not isinstance(returned, Tensor) or returned.nest:
        result = op_calls.any_tensors(call)
    else:
        result = op_calls.result(call, returned.dtype, shapes.with_axis(returned.shape, 0, UNSURE))
    result.inputs = (returned,)
    return result


@models("tf.scan", "tf.foldl", "tf.foldr", "keras.ops.scan")
def _fold(call: Call) -> Value:
    function = call.arg(0, "fn", "f")
    elems, initial = call.arg(1, "elems"), call.arg(2, "initializer")
    if call.name == "keras.ops.scan":
        elems, initial = call.arg(2, "xs"), call.arg(1, "init")
    if function is None:
        return calls.unknown_result(call)
    element = _element_of(call, elems or Unknown())
    region = _region(call, "loop-body", elems)
    inside = _state(call, element if initial is None or is_none(initial) else initial, False)
    region.carried = [inside]
    returned, _ = _run_callback(call, region, function, [inside, element])
    call.frame.run.emit(MapCall(call.frame, call.node, call, elems or Unknown(), returned))
    if call.name == "tf.scan":
        return _stacked(call, returned)
    return tensors.any_tensors(call.frame, call.node, "loop-result", (inside, returned))


def _choose(call: Call, functions: Sequence[Value], predicate: Value | None) -> Value:
    results = []
    for function in functions:
        region = _region(call, "branch-body", predicate)
        results.append(_run_callback(call, region, function, [])[0])
    call.frame.run.emit(Branches(call.frame, call.node, results, functions, call))
    region = Region("branch-body", call.frame, call.node)
    if call.mode.traced and len(results) > 1:
        joined = branches.join_staged(call.frame, call.node, results, region)
    else:
        joined = join_all(results)
    # TF1 unwraps a list of one.
    return (
        Unknown() if call.v1 and isinstance(joined, Items) and len(joined.parts()) == 1 else joined
    )


@models("tf.no_op")
def _no_op(call: Call) -> Value:
    """As a branch's result it is no tensor, except to TF1's `cond`."""
    return NONE if call.mode.traced and not call.mode.session else Unknown()


@models("tf.cond", "keras.ops.cond")
def _cond(call: Call) -> Value:
    arms = [call.arg(1, "true_fn", "fn1"), call.arg(2, "false_fn", "fn2")]
    return _choose(call, [arm or Unknown() for arm in arms], call.arg(0, "pred"))


@models("tf.case", "tf.switch_case", "keras.ops.switch")
def _case(call: Call) -> Value:
    by_predicate = call.name == "tf.case"
    listed = call.arg(0, "pred_fn_pairs") if by_predicate else call.arg(1, "branch_fns", "branches")
    functions = list(listed.parts()) if isinstance(listed, (Items, Dict)) else []
    functions = [f.items[-1] if isinstance(f, Items) and f.items else f for f in functions]
    if call.name == "keras.ops.switch":
        for function in functions:
            _run_callback(call, _region(call, "branch-body"), function, call.args[2:])
        return Unknown()
    default = call.arg(1 if by_predicate else 2, "default")
    if default is not None and not is_none(default):
        functions.append(default)
    return _choose(call, functions or [Unknown()], None)
