"""Python's built-ins, the standard library and NumPy."""

from __future__ import annotations

import ast

from ..model import attributes, branches, calls, classes, loops, stores
from ..model.events import Call, Format
from ..model.formats import brace_fields
from ..model.merging import blur, join_all
from ..model.values import (
    NONE,
    UNSURE,
    Dataset,
    Dict,
    External,
    Instance,
    Items,
    Lazy,
    Object,
    Partial,
    Py,
    StaticShape,
    Super,
    Tensor,
    Unknown,
    Value,
    constant,
    is_numpy_array,
)
from . import op_calls, tensors
from .dispatch import models

_PYTHON_TYPES = frozenset({"int", "float", "bool", "str", "list", "tuple", "dict", "np.ndarray"})


def unknown(call: Call) -> Value:
    result = calls.unknown_result(call, call.receiver)
    result.call = call
    return result


@models(
    *("open", "logging.getLogger", "np.random.default_rng", "tf.random.get_global_generator"),
    *("itertools.cycle", "itertools.count", "tf.init_scope", "tf.control_dependencies"),
    *("tf.Graph.as_default", "tf.get_default_graph", "tf.get_default_graph.as_default"),
    *("dataclasses.field", "pytest.raises", "contextlib.suppress", "tf.get_logger"),
)
def new_object(call: Call) -> Value:
    inputs = [*call.args, *call.kwargs.values()]
    return Object(call.name, call, call.region).made_by("call", inputs, call.frame, call.node)


def _py(call: Call, kind: str) -> Value:
    return Py(kind).made_by(call.name, call.args, call.frame, call.node)


@models("print", "tf.print")
def _nothing(call: Call) -> Value:
    return NONE if call.name == "print" else Unknown()


@models("range")
def _range(call: Call) -> Value:
    bounds = [bound for bound in call.args if isinstance(bound, Tensor)]
    if bounds and call.mode.autograph:
        call.op = "range"
        result = op_calls.result(call, bounds[0].dtype, (UNSURE,))
        result.premises = bounds[0].premises
        return result
    if any(map(call.is_symbolic, bounds)):
        counter = tensors.make(call.frame, call.node, "element", bounds, "int32", ())
        counter.premises = bounds[0].premises
        return Items("view", None, call.region, counter)
    if any(constant(bound, 0) is None for bound in call.args):
        return Unknown()
    return Lazy("range", call.args).made_by("range", call.args, call.frame, call.node)


@models("zip", "enumerate", "reversed")
def _lazy_iterator(call: Call) -> Value:
    sources = list(call.args if call.name == "zip" else call.args[:1])
    if call.partial or not sources:
        return Unknown()
    symbolic = [position for position, source in enumerate(sources) if call.is_symbolic(source)]
    if symbolic:
        # It raises, but what the loop would do with the rows is still worth knowing.
        _iterate(call, symbolic[0])
    if any(getattr(sources[position], "nest", False) for position in symbolic[:1]):
        return Unknown()
    return Lazy(call.name, sources).made_by(call.name, sources, call.frame, call.node)


def _iterate(call: Call, position: int = 0) -> Value:
    node = call.arg_node(position) or call.node
    return loops.python_element(call.frame, node, call.args[position], call.node)


@models("list", "tuple", "set", "sorted", "collections.deque")
def _collect(call: Call) -> Value:
    kind = call.name if call.name in ("tuple", "set") else "list"
    source = call.arg(0)
    if isinstance(source, StaticShape):
        return source
    if source is None:
        known = None if call.kwargs else []
        result = Items(kind, known, call.region)
    elif isinstance(source, Items) and source.items is not None and call.name in ("list", "tuple"):
        result = Items(kind, list(source.items), call.region)
    else:
        result = Items(kind, None, call.region, _iterate(call))
    return result.made_by(call.name, (), call.frame, call.node)


@models("dict", "collections.OrderedDict", "collections.defaultdict", "collections.Counter")
def _dict(call: Call) -> Value:
    source = call.arg(0)
    result = Dict(dict(call.kwargs), call.region, source is None and not call.partial)
    if isinstance(source, Dict):
        result.slots, result.complete = source.slots | call.kwargs, source.complete
    if isinstance(source, External) and source.name == "list":
        result.default = Items("list", None, call.region)
    return result.made_by(call.name, (), call.frame, call.node)


@models("len")
def _len(call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Tensor) and call.is_symbolic(value):
        if tensors.has_open_batch(value):
            return op_calls.result(call, "int32", ()) if call.mode.autograph else Unknown()
        if value.shape and value.shape[0] != UNSURE:
            return Py("int", value.shape[0])
        return _py(call, "int") if value.shape or value.premises else Unknown()
    if isinstance(value, Items) and value.kind == "tuple" and value.items is not None:
        return Py("int", len(value.items))
    return _py(call, "int")


@models("int", "float")
def _number(call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Tensor) and call.is_symbolic(value):
        if not call.mode.autograph:
            return Unknown()
        call.op = "cast"
        result = op_calls.result(call, f"{call.name}32", value.shape)
        result.premises = value.premises
        return result
    # AutoGraph would turn an unknown tensor into a tensor.
    return Unknown() if call.mode.autograph and isinstance(value, Unknown) else _py(call, call.name)


@models("bool")
def _bool(call: Call) -> Value:
    if call.args:
        _ask(call, call.arg_node(0), call.args[0])
    return _py(call, "bool")


def _ask(call: Call, node: ast.AST | None, value: Value) -> None:
    branches.ask_truth(call.frame, node or call.node, value, call.node, convertible=False)


@models("abs")
def _abs(call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Tensor):
        result = tensors.apply_operator(call.frame, call.node, "abs", call.args)
        result.premises = value.premises
        return result
    kind = Py(value.kind) if isinstance(value, Py) else Unknown()
    return kind.made_by("abs", call.args, call.frame, call.node)


@models("max", "min")
def _extreme(call: Call) -> Value:
    candidates = call.args
    if len(candidates) == 1:
        source = candidates[0]
        candidates = source.parts() if isinstance(source, Items) else [_iterate(call)]
    compared = next((value for value in candidates if isinstance(value, Tensor)), None)
    if compared is not None and "key" not in call.kwargs:
        position = call.args.index(compared) if compared in call.args else 0
        operand = tensors.as_single(call.frame, call.node, compared)
        _ask(call, call.arg_node(position), operand)
        if operand.symbolic:
            result = tensors.apply_operator(call.frame, call.node, f"{call.name}imum", candidates)
            result.premises = compared.premises
            return result
    if all(isinstance(value, Py) for value in candidates) and candidates:
        return _py(call, getattr(join_all(candidates), "kind", ""))
    return unknown(call)


@models("any", "all")
def _any(call: Call) -> Value:
    if call.args:
        _ask(call, call.arg_node(0), _iterate(call))
    return _py(call, "bool")


@models("sum")
def _sum(call: Call) -> Value:
    element = _iterate(call) if call.args else Unknown()
    if isinstance(element, Tensor) and not element.nest:
        total = tensors.another(call.frame, call.node, element, "add_n")
        total.inputs = call.args
        return total
    return _py(call, "number") if isinstance(element, Py) else unknown(call)


@models("str", "repr", "format")
def _str(call: Call) -> Value:
    return Py("str").made_by("format", call.args[:1], call.frame, call.node)


@models("str.format")
def _format(call: Call) -> Value:
    shown = []
    for value, numeric in brace_fields(constant(call.receiver, ""), call.args, call.kwargs):
        shown.append(value)
        if isinstance(value, Tensor):
            call.frame.run.emit(Format(call.frame, call.node, value, numeric))
    return Py("str").made_by("format", shown, call.frame, call.node)


@models("isinstance")
def _isinstance(call: Call) -> Value:
    value, types = call.arg(0), call.arg(1)
    options = types.parts() if isinstance(types, Items) else [types]
    names = {getattr(option, "name", None) for option in options}
    if isinstance(value, Tensor) and not value.nest and not value.premises:
        if names <= _PYTHON_TYPES:
            return Py("bool", False)
    elif isinstance(value, (Py, Items)) and value.kind in _PYTHON_TYPES and value.kind in names:
        return Py("bool", True)
    return Py("bool")


@models("hasattr", "callable", "tf.is_tensor", "issubclass")
def _question(call: Call) -> Value:
    return _py(call, "bool")


@models("getattr")
def _getattr(call: Call) -> Value:
    owner, name = call.arg(0), constant(call.arg(1))
    if owner is None or not isinstance(name, str):
        return unknown(call)
    if len(call.args) > 2:
        # A number that starts from its default, such as a counter that is made on first use.
        default = call.args[2]
        if not isinstance(owner, Instance) or name in owner.slots:
            return unknown(call)
        is_stored = call.frame.mentions((f".{name} = ",))
        if not is_stored or not isinstance(default, Py):
            return unknown(call)
        call.frame.run.store(owner.slots, name, blur(default))
    return attributes.attribute(call.frame, call.node, owner, name)


@models("super")
def _super(call: Call) -> Value:
    function = call.frame.function
    if function is None or function.owner is None:
        return Unknown()
    instance = call.arg(1) or call.frame.receiver
    return Super(instance, function.owner) if isinstance(instance, Instance) else Unknown()


@models("iter")
def _iter(call: Call) -> Value:
    source = call.arg(0)
    if isinstance(source, Dataset):
        return Dataset(source.element, is_iterator=True)
    is_python = isinstance(source, (Items, Lazy)) or is_numpy_array(source)
    return new_object(call) if is_python else unknown(call)


@models("next")
def _next(call: Call) -> Value:
    source = call.arg(0)
    if isinstance(source, Dataset):
        return tensors.dataset_element(call.frame, call.node, source.element)
    return unknown(call)


@models("functools.partial")
def _partial(call: Call) -> Value:
    if not call.args:
        return Unknown()
    return Partial(call.args[0], call.args[1:], call.kwargs, call.partial)


@models("functools.reduce")
def _reduce(call: Call) -> Value:
    """One step stands for all, where a library's op folds a list of tensors."""
    function, items = call.arg(0), call.arg(1)
    if isinstance(function, External) and isinstance(items, Items) and len(call.args) == 2:
        element = join_all(items.parts())
        if isinstance(element, Tensor) and function.name.endswith(("maximum", "minimum")):
            return calls.invoke(function, call.passing([element, element]))
    return unknown(call)


@models("functools.update_wrapper")
def _first_argument(call: Call) -> Value:
    return call.arg(0) or Unknown()


@models("collections.namedtuple")
def _namedtuple(call: Call) -> Value:
    declared = call.arg(1, "field_names")
    fields = (
        [constant(item) for item in declared.items or ()] if isinstance(declared, Items) else []
    )
    fields = fields or constant(declared, "").replace(",", " ").split()
    if not fields or None in fields:
        return Unknown()
    result = new_object(call)
    call.kwargs["fields"] = Items("tuple", [], None, fields=tuple(fields))
    return result


@models("collections.namedtuple.__call__")
def _record(call: Call) -> Value:
    fields = call.receiver.creation.kwargs["fields"] if isinstance(call.receiver, Object) else None
    return classes.make_record(getattr(fields, "fields", ()), call)


@models(
    *("np.array", "np.asarray", "np.zeros", "np.ones", "np.arange", "np.linspace", "np.eye"),
    *("np.full", "np.stack", "np.concatenate", "np.geomspace", "np.logspace", "np.cumprod"),
    *("np.cumsum", "np.ndarray.astype", "np.ndarray.reshape", "np.ndarray.copy"),
)
def _numpy_array(call: Call) -> Value:
    if call.name in ("np.array", "np.asarray") and not isinstance(call.arg(0), Items):
        return unknown(call)  # It may be a scalar.
    return Object("np.ndarray", call, call.region).made_by("call", call.args, call.frame, call.node)


@models(*(f"np.{name}" for name in "sqrt exp log cos sin abs square clip power float32".split()))
def _numpy_elementwise(call: Call) -> Value:
    return _numpy_array(call) if is_numpy_array(call.arg(0)) else unknown(call)


@models("math.*", "time.time", "time.perf_counter", "time.monotonic", "random.random")
def _python_number(call: Call) -> Value:
    return Unknown() if any(isinstance(v, Tensor) for v in call.args) else _py(call, "number")


@models("setattr")
def _setattr(call: Call) -> Value:
    owner, name = call.arg(0), constant(call.arg(1))
    if isinstance(owner, Instance) and name is not None and len(call.args) == 3:
        stores.store_attribute(call.frame, call.node, owner, name, call.args[2], call.node)
    return NONE
