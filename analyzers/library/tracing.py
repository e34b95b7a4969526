"""Where tracing starts: `tf.function` and TF1 graphs, and what every entry point shares."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..model import calls, classes
from ..model.events import Call, TracedCall
from ..model.merging import MAX_NESTING
from ..model.modes import Mode, Region
from ..model.parameters import parameters_of, presume
from ..model.state import Frame, Run
from ..model.syntax import positional_parameters
from ..model.values import (
    Choice,
    Dict,
    Function,
    Instance,
    Items,
    Object,
    Partial,
    Py,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    constant,
    is_none,
    underlying_function,
)
from . import python, shapes, tensors
from .dispatch import models

TRACED_BY_KERAS = "traced by Keras"


def enter_session(frame: Frame, node: ast.AST, reason: str, v1_behavior: bool = False) -> None:
    """From here on, `frame` builds a TF1 graph."""
    frame.mode = Mode(traced=True, session=True, v1_behavior=v1_behavior or frame.mode.v1_behavior)
    frame.region = Region("session", frame, node)
    frame.region.reason = reason


@models("tf.disable_eager_execution", "tf.disable_v2_behavior")
def _disable_eager(call: Call) -> Value:
    reason = "eager execution is switched off, so ops build a TF1 graph"
    enter_session(call.frame, call.node, reason, call.name == "tf.disable_v2_behavior")
    return Unknown()


@models("tf.enable_eager_execution", "tf.enable_v2_behavior")
def _enable_eager(call: Call) -> Value:
    call.frame.mode = Mode()
    return Unknown()


@models("tf.config.run_functions_eagerly", "tf.config.experimental_run_functions_eagerly")
def _run_functions_eagerly(call: Call) -> Value:
    frame, is_on = call.frame, constant(call.arg(0, "run_eagerly")) is True
    if frame.function is None and call.region is None:
        frame.run.functions_run_eagerly = is_on
    elif is_on and frame.function and frame.function.name == "__init__" and frame.function.owner:
        cls = frame.function.owner
        frame.run.refuted.add(cls.module.premise(cls.syntax, TRACED_BY_KERAS))
    return Unknown()


@models("tf.estimator.Estimator", "tf.estimator.tpu.TPUEstimator", "tf.contrib.tpu.TPUEstimator")
def _estimator(call: Call) -> Value:
    frame, model_fn = call.frame, call.arg(0, "model_fn")
    if model_fn is not None and underlying_function(model_fn):
        with frame.within(frame.region):
            enter_session(frame, call.node, "an Estimator builds a TF1 graph with its `model_fn`")
            inner = call.passing([])
            inner.partial = True
            calls.invoke(model_fn, inner)
    return python.new_object(call)


@models("tf.executing_eagerly")
def _executing_eagerly(call: Call) -> Value:
    return Py("bool", False) if call.mode.traced else Py("bool")


@models("tf.function")
def function(call: Call) -> Value:
    target = call.arg(0, "func")
    if target is None or is_none(target):
        return Partial(call.callee or Unknown(), (), call.kwargs, call.partial)
    traced = wrap("tf.function", target, call)
    function = underlying_function(traced)
    if function or isinstance(target, (Instance, Choice)) or target.op == "attribute":
        call.frame.run.defined(traced, call.frame.module)
        if function and function.module is not call.frame.module:
            call.frame.run.defined(traced, function.module)  # Through the project's own decorator.
        receiver = call.frame.receiver
        if isinstance(receiver, Instance) and receiver.cls.module is not call.frame.module:
            call.frame.run.defined(traced, receiver.cls.module)  # By a method of a base class.
    return traced


def wrap(wrapper: str, target: Value, call: Call) -> Wrapped:
    """`target` under a wrapper that decides how it runs."""
    if function := underlying_function(target):
        function.wrapped = True
    return Wrapped(wrapper, target, call).made_by(wrapper, (), call.frame, call.node)


def is_traced(value: Value) -> bool:
    return isinstance(value, Wrapped) and value.wrapper == "tf.function"


def call_traced(traced: Wrapped, call: Call) -> Value:
    frame, options = call.frame, traced.creation
    if frame.run.functions_run_eagerly:
        return calls.invoke(traced.target, call)
    frame.run.emit(TracedCall(frame, call.node, traced, call))
    autograph = constant(options.arg(2, "autograph") or Py("bool", True))
    xla = constant(options.arg(3, "jit_compile", "experimental_compile")) is True
    mode = frame.mode._replace(
        traced=True, autograph=autograph, xla=xla or frame.mode.xla, session=False, assumed=None
    )
    region = frame.region
    if not frame.mode.in_function:
        mode = mode._replace(presumed=False)
        name = getattr(underlying_function(traced), "name", "this function")
        region = trace_region(frame, options, f"`tf.function` traces `{name}`")
    with frame.within(region, mode):
        result = calls.invoke(traced.target, _traced_arguments(traced, call))
    return as_result(frame, call.node, result)


def trace_region(frame: Frame, place: Call, reason: str) -> Region:
    """A new trace inside `frame`, which the call `place` has asked for."""
    region = Region("trace", frame, place.node, staged=True)
    region.frame, region.call, region.reason = place.frame, place, reason
    return region


def as_result(frame: Frame, node: ast.AST, value: Value, depth: int = MAX_NESTING) -> Value:
    """What a caller gets of the value that a graph function returned."""
    value = tensors.as_graph_value(frame, node, value)
    if isinstance(value, Tensor):
        result = tensors.another(frame, node, value, "result")
        result.premises = frozenset()
        return result if frame.mode.traced else tensors.with_known_sizes(result)
    if isinstance(value, Items) and value.items is not None and depth:
        items = [as_result(frame, node, item, depth - 1) for item in value.items]
        return Items(value.kind, items, frame.region, fields=value.fields)
    if isinstance(value, Dict) and depth:
        slots = {key: as_result(frame, node, v, depth - 1) for key, v in value.slots.items()}
        return Dict(slots, frame.region, value.complete)
    return value if is_none(value) else Unknown().made_by("result", (value,), frame, node)


def open_parameters(run: Run, callee: Value) -> tuple[Function | None, list[ast.arg]]:
    """The function behind `callee`, and its parameters that no partial or instance has bound."""
    taken, named = 0, set[str]()
    while not isinstance(callee, Function):
        if isinstance(callee, Partial):
            taken, named = taken + len(callee.args), named | callee.kwargs.keys()
            callee = callee.target
        elif isinstance(callee, Wrapped):
            callee = callee.target
        elif isinstance(callee, Instance):
            method = classes.find_member(run, callee.cls, "__call__")
            if underlying_function(method) is None or method is None:
                return None, []
            callee, taken = method, taken + 1
        else:
            return None, []
    taken = min(taken, len(positional_parameters(callee.syntax.args)))
    return callee, [p for p in parameters_of(callee)[taken:] if p.arg not in named]


def _traced_arguments(traced: Wrapped, call: Call) -> Call:
    frame = call.frame
    inner = call.passing(
        [tensors.as_argument(frame, call.node, value) for value in call.args],
        {name: tensors.as_argument(frame, call.node, v) for name, v in call.kwargs.items()},
    )
    inner.partial = call.partial
    function, parameters = open_parameters(frame.run, traced.target)
    if function is None:
        return inner
    signature = traced.creation.arg(1, "input_signature")
    specs = signature.items if isinstance(signature, Items) else None
    has_signature = signature is not None and not is_none(signature)
    is_method = (
        bool(call.args) and isinstance(call.args[0], Instance) and function.owner is not None
    )
    for position, parameter in enumerate(parameters):
        given = inner.arg(position, parameter.arg)
        if is_method and position == 0:
            continue
        if specs is not None and position - is_method < len(specs):
            value = _from_spec(frame, parameter, specs[position - is_method])
        elif has_signature and specs is None and parameter.arg not in function.defaults:
            value = presume(frame, function, parameter, promised=True)
        elif isinstance(given, Unknown) or (given is None and call.partial):
            value = presume(frame, function, parameter)
            value.inputs = [given] if given and isinstance(value, Tensor) else ()
        else:
            refute_presumption(frame.run, function, parameter, given)
            continue
        replace_argument(inner, position, parameter.arg, value)
    return inner


def replace_argument(call: Call, position: int, name: str, value: Value) -> None:
    if position < len(call.args):
        call.args = [*call.args[:position], value, *call.args[position + 1 :]]
    else:
        call.kwargs[name] = value


def refute_presumption(
    run: Run, function: Function, parameter: ast.arg, given: Value | None
) -> None:
    if given is not None and not isinstance(given, (Tensor, Unknown)) and not run.muted:
        run.refuted.add(function.module.premise(function.syntax, parameter.arg))


def _from_spec(frame: Frame, parameter: ast.AST, spec: Value) -> Value:
    if isinstance(spec, Items) and spec.items is not None:
        items = [_from_spec(frame, parameter, item) for item in spec.items]
        return Items(spec.kind, items, frame.region, fields=spec.fields)
    if isinstance(spec, Dict):
        slots = {key: _from_spec(frame, parameter, part) for key, part in spec.slots.items()}
        return Dict(slots, frame.region, spec.complete)
    if not isinstance(spec, Object) or spec.name != "tf.TensorSpec":
        return (
            Unknown()
            if isinstance(spec, Object)
            else tensors.any_tensors(frame, parameter, "signature")
        )
    given = spec.creation.arg(1, "dtype")
    dtype = "float32" if given is None else tensors.dtype_named_by(given)
    shape = shapes.shape_named_by(spec.creation.arg(0, "shape"), may_be_open=True)
    return tensors.make(frame, parameter, "signature", (), dtype, shape)


def promised_arguments(frame: Frame, callee: Value, count: int | None = None) -> Iterator[Value]:
    """Arguments for a callback that a library gives tensors: `count` of them, if known."""
    function, parameters = open_parameters(frame.run, callee)
    if function is not None:
        for parameter in parameters[:count]:
            if count is None and (
                parameter.arg in function.defaults or parameter in function.syntax.args.kwonlyargs
            ):
                return
            yield presume(frame, function, parameter, promised=True)


@models(
    *("?.run", "?.experimental_run_v2", "tf.distribute.MirroredStrategy.run"),
    *("tf.distribute.TPUStrategy.run", "tf.distribute.OneDeviceStrategy.run"),
    "tf.distribute.MultiWorkerMirroredStrategy.run",
)
def _strategy_run(call: Call) -> Value:
    step, args = call.arg(0, "fn"), call.arg(1, "args")
    if step is None or underlying_function(step) is None:
        return python.unknown(call)
    known = args.items if isinstance(args, Items) else None
    inner = call.passing(known or [])
    inner.partial = (args is not None and known is None) or "kwargs" in call.kwargs
    return Unknown().made_by("call", (calls.invoke(step, inner),), call.frame, call.node)


@models("?.get_concrete_function")
def _get_concrete_function(call: Call) -> Value:
    """Traces for the given specs."""
    if call.receiver is None or underlying_function(call.receiver) is None:
        return python.unknown(call)

    def argument(value: Value) -> Value:
        is_spec = isinstance(value, Object) and value.name == "tf.TensorSpec"
        return _from_spec(call.frame, call.node, value) if is_spec else value

    kwargs = {name: argument(value) for name, value in call.kwargs.items()}
    inner = call.passing([argument(value) for value in call.args], kwargs)
    inner.partial = call.partial
    calls.invoke(call.receiver, inner)
    return Unknown()
