"""Keras: which methods and functions it traces, and whether AutoGraph is on there."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from ..model import calls, classes
from ..model.events import Call
from ..model.modes import Mode, Region
from ..model.modules import Module
from ..model.parameters import KERAS_BATCHES, presume
from ..model.state import Frame, Run
from ..model.values import (
    PLAIN_TYPES,
    UNSURE,
    Class,
    External,
    Function,
    Instance,
    Items,
    Object,
    Partial,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    integer,
    underlying_function,
)
from . import op_calls, tensors, tracing

ASSUMES_KERAS_3 = "Keras 3, the current release; set `keras-version = 2` if you use Keras 2"


class Role(NamedTuple):
    """What Keras does with the heirs of one base class."""

    methods: dict[str, int]
    """The traced methods, each with the number of leading arguments that are tensors."""
    differentiated: bool | None
    on_call: str | None = None
    """The method that calling an instance leads to."""
    batched: bool = True
    converts: bool = True
    """Whether Keras 2 runs AutoGraph on the methods."""


_STEPS = {"train_step": 1, "test_step": 1, "predict_step": 1}
_UPDATES = {"update_step": 1, "_resource_apply_dense": 1, "_resource_apply_sparse": 1}
_OPTIMIZER = Role({**_UPDATES, "_prepare_local": 0}, False, batched=False, converts=False)
_LAYER = Role({"call": 1}, True, "call")
_ROLES = {
    "keras.layers.": _LAYER,
    "keras.Model": Role({"call": 1, **_STEPS}, True, "call"),
    "keras.Sequential": Role({"call": 1, **_STEPS}, True, "call"),
    "keras.losses.": Role({"call": 2, "__call__": 2}, True, "call"),
    "keras.metrics.": Role({"update_state": 0, "result": 0}, False, "update_state"),
    "keras.optimizers.schedules.": Role({"__call__": 1}, False, batched=False),
    "keras.regularizers.": Role({"__call__": 1}, True),
    "keras.constraints.": Role({"__call__": 1}, False),
    "keras.optimizers.": _OPTIMIZER,
}
_NO_GRADIENTS = re.compile(r"Optimizer(V2)?$|^keras\.callbacks\.")
LAYERS_WITH_VARIABLES = frozenset(
    "Dense EinsumDense Embedding Conv1D Conv2D Conv3D Conv1DTranspose Conv2DTranspose "
    "Conv3DTranspose DepthwiseConv1D DepthwiseConv2D SeparableConv1D SeparableConv2D "
    "BatchNormalization LayerNormalization GroupNormalization LSTM GRU SimpleRNN LSTMCell GRUCell "
    "MultiHeadAttention PReLU".split()
)
LAYERS_WITH_SEEDS = frozenset("Dropout GaussianNoise GaussianDropout SpatialDropout2D".split())
"""These own a variable in Keras 3 only."""
_SAME_SHAPE = frozenset(
    "Activation ReLU LeakyReLU ELU Softmax Dropout BatchNormalization LayerNormalization "
    "Rescaling Identity GaussianNoise".split()
)
_ONE_OUTPUT = (
    *("Dense", "EinsumDense", "Conv1D", "Conv2D", "Conv3D", "Depthwise", "Separable", "Flatten"),
    *("Embedding", "Global", "Max", "Average", "Concat", "Add", "Reshape", "UpSampling"),
)
STAR_EXPORTS = {
    "keras": {
        *"activations backend callbacks constraints layers losses metrics models".split(),
        *"optimizers regularizers Input Model Sequential".split(),
    },
    "keras.layers": {"Layer", "Input", "Lambda", *LAYERS_WITH_VARIABLES, *LAYERS_WITH_SEEDS},
    "keras.models": {"Model", "Sequential"},
    "keras.losses": {"Loss"},
    "keras.metrics": {"Metric", "Mean"},
    "keras.callbacks": {"Callback"},
    "keras.optimizers": {"Optimizer", "Adam", "SGD", "RMSprop"},
}
"""The names that matter among those that `from ... import *` gives."""


def role_of(run: Run, cls: Class) -> Role | None:
    outside = [base for base in classes.lineage(run, cls) if isinstance(base, External)]
    for base in outside:
        if base.name.startswith("keras."):
            return next((r for start, r in _ROLES.items() if base.name.startswith(start)), None)
    # Which of Keras's optimizers is the base often hangs on a version test.
    updates = "_resource_apply_dense" in cls.module.bindings(cls.syntax)
    return _OPTIMIZER if updates and not outside else None


def is_outside_gradients(run: Run, cls: Class) -> bool:
    """Whether it is a metric, optimizer, callback or the like, which nothing differentiates."""
    role = role_of(run, cls)
    bases = (base.name for base in classes.lineage(run, cls) if isinstance(base, External))
    return role.differentiated is False if role else any(map(_NO_GRADIENTS.search, bases))


def keras_version(run: Run, cls: Class) -> int | None:
    """That of the file in which a Keras base class is named."""
    lineage = classes.lineage(run, cls)
    base = next(b for b in lineage if isinstance(b, External) and b.name.startswith("keras."))
    heirs = [c for c in lineage if isinstance(c, Class) and base in (c.lineage or ())]
    return heirs[-1].module.versions.keras


def traced_mode(outer: Mode, version: int | None, differentiated: bool | None) -> Mode:
    return outer._replace(
        traced=True,
        autograph=version == 2,
        assumed=None if version else ASSUMES_KERAS_3,
        differentiated=differentiated,
    )


def traced_premise(module: Module, node: ast.AST) -> str:
    return module.premise(node, tracing.TRACED_BY_KERAS)


def traced_methods(run: Run, cls: Class) -> list[str]:
    role = role_of(run, cls)
    return [name for name in role.methods if classes.find_member(run, cls, name)] if role else []


def trace_method(frame: Frame, instance: Instance, name: str) -> None:
    """Run a method as `fit` would."""
    run, cls = frame.run, instance.cls
    role, method = role_of(run, cls), classes.find_member(run, cls, name)
    if role is None or method is None:
        return
    bound = Partial(method, [instance], {})
    function, parameters = tracing.open_parameters(run, bound)
    if function is None:
        return
    call = Call(frame, function.syntax, [], {})
    call.partial = True
    if "dynamic" in instance.slots or run.functions_run_eagerly:
        calls.invoke(bound, call)
        return
    differentiated = role.differentiated if name not in _STEPS else None
    # It is a loss's own `__call__` that has Keras 2 convert `call`.
    converts = role.converts and not (name == "__call__" and role.on_call)
    version = keras_version(run, cls) if converts else 3
    frame.mode = traced_mode(frame.mode, version, differentiated)._replace(
        session=False, presumed=False, premises=frozenset({traced_premise(cls.module, cls.syntax)})
    )
    place = Call(Frame(run, cls.closure), cls.syntax, [], {})
    frame.region = tracing.trace_region(frame, place, f"Keras traces `{cls.syntax.name}.{name}`")
    for position, parameter in enumerate(parameters):
        promised = position < role.methods[name] or parameter.arg in KERAS_BATCHES
        promised &= getattr(parameter.annotation, "id", "") not in PLAIN_TYPES or not role.batched
        if role is _OPTIMIZER and not promised and not (name in _UPDATES and position == 1):
            continue  # Devices, dtypes and dicts of coefficients.
        value = call.kwargs[parameter.arg] = presume(frame, function, parameter, promised)
        if promised and isinstance(value, Tensor):
            value.batched = role.batched
            # Labels, and a layer's ids or lengths, may have one axis only.
            value.wide = parameter.arg == "y_pred"
            value.is_layer_input = role is _LAYER
            if not role.batched:
                value.shape, value.nest = None if role is _OPTIMIZER else (), False
        if name in _UPDATES and position == 1:
            variable = call.kwargs[parameter.arg] = Tensor(None, None, True)
            variable.kind, variable.op = "variable", "variable"
    calls.invoke(bound, call)


def build(instance: Instance, frame: Frame) -> None:
    run = frame.run
    method = classes.find_member(run, instance.cls, "build")
    if method is not None and role_of(run, instance.cls):
        call = Call(frame, instance.creation.node, [instance, StaticShape(None)], {})
        function = underlying_function(method)
        parameters = function.syntax.args.args if function else ()
        call.args, call.partial = call.args[: min(len(parameters), 1)], True
        calls.invoke_within(method, call, Region("once", frame, call.node), frame.mode.eager)


def called_method(run: Run, cls: Class) -> Value | None:
    """The project's method that calling an instance leads to."""
    role = role_of(run, cls)
    return classes.find_member(run, cls, role.on_call) if role and role.on_call else None


def call_instance(instance: Instance, call: Call) -> Value:
    frame, run, cls = call.frame, call.frame.run, instance.cls
    method = called_method(run, cls)
    if method is None:
        return layer_result(call, "") if role_of(run, cls) else calls.unknown_result(call)
    bound = Partial(method, [instance], {})
    function, parameters = tracing.open_parameters(run, bound)
    if function and len(call.args) > len(parameters) and not function.syntax.args.vararg:
        return layer_result(call, "")  # An attribute holds another layer than this when called so.
    for position, parameter in enumerate(parameters):
        if function is not None:
            tracing.refute_presumption(run, function, parameter, call.arg(position, parameter.arg))
    # Keras fills in `training` and `mask` from the enclosing call.
    call.partial |= any(p.arg in ("training", "mask") for p in parameters)
    wired = is_wiring(call)
    if not frame.mode.traced and not wired:
        return calls.invoke(bound, call)
    if function is not None and not _adds_to_its_own_run(function, call):
        return layer_result(call, "", wired)
    mode = traced_mode(frame.mode, keras_version(run, cls), frame.mode.differentiated)
    region = frame.region
    if wired:
        reason = f"Keras traces `{cls.syntax.name}.call` while the model is built"
        region, mode = tracing.trace_region(frame, call, reason), mode._replace(differentiated=True)
    with frame.within(region, mode):
        if wired:
            call.args = [tensors.as_argument(frame, call.node, value) for value in call.args]
        result = calls.invoke(bound, call)
    if wired:
        return layer_result(call, "", wired=True) if isinstance(result, Tensor) else Unknown()
    return result


def _adds_to_its_own_run(method: Function, call: Call) -> bool:
    """Every layer is traced on its own. This call matters if it is near, or knows the shapes."""
    if method.module is call.frame.run.module or call.mode.xla:
        return True
    given = [value for value in call.args if isinstance(value, Tensor)]
    has_shapes = any(tensor.shape is not None or tensor.open_batch for tensor in given)
    return has_shapes and call.frame.depth < 3


def is_wiring(call: Call) -> bool:
    first = call.arg(0, "inputs")
    parts = first.parts() if isinstance(first, Items) else [first]
    return any(isinstance(part, Tensor) and part.kind == "keras" for part in parts)


def layer_result(call: Call, layer: str, wired: bool = False) -> Value:
    source = call.arg(0, "inputs")
    result = op_calls.any_tensors(call)
    result.inputs = [*result.inputs, call.receiver or Unknown()]
    if wired or is_wiring(call):
        result.kind, result.batched = "keras", True
    if layer in _SAME_SHAPE or layer.startswith(_ONE_OUTPUT):
        result.nest, result.batched = False, True
        result.wide = layer.startswith(("Dense", "Conv", "Embedding", "Flatten", "Global"))
    if isinstance(source, Tensor) and (not result.nest or result.kind == "keras"):
        result.open_batch = tensors.has_open_batch(source)
        if layer in _SAME_SHAPE:
            result.shape, result.batched = source.shape, source.batched
        elif layer == "Dense" and source.shape and isinstance(call.receiver, Object):
            units = integer(call.receiver.creation.arg(0, "units")) or UNSURE
            result.shape = (*source.shape[:-1], units)
    return result


def run_eagerly(run: Run, model: Value | None) -> None:
    """Keras traces nothing of `model`, which may hold any layer or callback made so far."""
    instances = [*_all_instances(run), *([model] if isinstance(model, Instance) else [])]
    run.refuted.update(traced_premise(i.cls.module, i.cls.syntax) for i in instances)
    run.refuted.update(run.keras_callbacks)


def _all_instances(run: Run) -> list[Instance]:
    """The instances made so far, and those that their constructors make."""
    for instance in run.instances:
        classes.construct(run, instance)
    return run.instances
