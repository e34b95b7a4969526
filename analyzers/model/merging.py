"""Combining values that reach one place by several ways."""

from __future__ import annotations

from collections.abc import Iterable

from .values import (
    NOT_CONSTANT,
    ON_ONE_PATH,
    UNKNOWN,
    UNSURE,
    Array,
    Choice,
    Class,
    Dataset,
    Dict,
    External,
    Function,
    Instance,
    Items,
    Missing,
    Object,
    Partial,
    Py,
    Shape,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    is_none,
)

MAX_OPTIONS = 8
MAX_NESTING = 4
_GIVEN = ("constant", "index", "part", "parameter")
_CALLABLES = (Function, Partial, Wrapped, Instance, Class, Choice, Object)


def join(a: Value, b: Value, depth: int = MAX_NESTING) -> Value:
    """What is true of a value that is either `a` or `b`."""
    if a is b:
        return a
    for value in (a, b):
        if type(value) is Missing and value.reason == "one-branch":
            return value  # To read it fails on that path.
    if type(a) is Unknown or type(b) is Unknown:
        known, other = (a, b) if type(b) is Unknown else (b, a)
        if type(known) is Tensor and _holds_data(known) and not _may_be_static(other):
            return _on_one_path(known, other)
        return _either(a, b)
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return _join_tensors(a, b)
    if isinstance(a, Py) and isinstance(b, Py):
        if a.kind == b.kind:
            same = a.const is not NOT_CONSTANT and a.const == b.const
            return a if same else Py(a.kind)
        return Py("number" if a.is_number and b.is_number else "")
    if isinstance(a, Items) and isinstance(b, Items) and a.kind == b.kind and depth:
        if a.items is not None and b.items is not None and len(a.items) == len(b.items):
            items = [join(x, y, depth - 1) for x, y in zip(a.items, b.items, strict=True)]
            return Items(a.kind, items, _younger(a, b).born, fields=a.fields)
        return Items(a.kind, None, _younger(a, b).born, join_all([*a.parts(), *b.parts()], 1))
    if isinstance(a, Dataset) and isinstance(b, Dataset) and depth:
        return Dataset(join(a.element, b.element, depth - 1), a.is_iterator)
    if isinstance(a, Array) and isinstance(b, Array) and a.creation is b.creation:
        return Array(a.creation, a.uses)
    if isinstance(a, External) or isinstance(b, External):
        # Only the project's own options in a table of callables are followed.
        a, b = (Choice([UNKNOWN]) if isinstance(v, External) else v for v in (a, b))
    if isinstance(a, _CALLABLES) and isinstance(b, _CALLABLES):
        options = list(dict.fromkeys([*_options(a), *_options(b)]))
        if len(options) <= MAX_OPTIONS:
            return Choice(options)
    return _either(a, b)


def _holds_data(tensor: Tensor) -> bool:
    """Sizes and settings are often Python numbers on one path and tensors on another."""
    if tensor.kind != "tensor":
        return tensor.kind == "variable"
    if not tensor.symbolic or tensor.premises - ON_ONE_PATH or tensor.op in _GIVEN:
        return False
    is_scalar = tensor.op == "shape" or not tensor.has_many_elements
    return not (is_scalar and tensor.dtype in ("int32", "int64", "bool"))


def _may_be_static(value: Value) -> bool:
    if value.op == "either":
        return any(type(part) not in (Unknown, Tensor) for part in _alternatives(value))
    name = value.call.name if value.call else ""
    return name.startswith("np.") or name.endswith("_value")


def _on_one_path(tensor: Tensor, unknown: Value) -> Tensor:
    """What is wrong for a tensor is wrong on that path, whatever comes by the other."""
    joined = Tensor(None, None, tensor.symbolic)
    joined.op, joined.inputs, joined.premises = "either", (tensor, unknown), ON_ONE_PATH
    joined.kind, joined.nest = tensor.kind, tensor.nest
    joined.call = tensor.call if tensor.kind == "variable" else None
    return joined


def _either(a: Value, b: Value) -> Value:
    either = Unknown()
    either.op, either.inputs = "either", (a, b)
    return either


def present(value: Value) -> Value:
    """`value` where its use shows that it is not None."""
    if value.op != "either" or type(value) is not Unknown:
        return value
    options = _alternatives(value)
    kept = [option for option in options if not is_none(option)]
    return join_all(kept) if len(kept) < len(options) else value


def _alternatives(value: Value, depth: int = MAX_OPTIONS) -> list[Value]:
    if value.op != "either" or type(value) is not Unknown or not depth:
        return [value]
    return [option for part in value.inputs for option in _alternatives(part, depth - 1)]


def join_all(values: Iterable[Value], depth: int = MAX_NESTING) -> Value:
    joined = None
    for value in values:
        joined = value if joined is None else join(joined, value, depth)
    return joined or UNKNOWN


def _younger(a: Items, b: Items) -> Items:
    return max(a, b, key=lambda items: items.born.depth if items.born else -1)


def _options(value: Value) -> Iterable[Value]:
    return value.options if isinstance(value, Choice) else (value,)


def _join_tensors(a: Tensor, b: Tensor) -> Tensor:
    dtype = a.dtype if a.dtype == b.dtype else None
    tensor = Tensor(dtype, _common_shape(a.shape, b.shape), a.symbolic and b.symbolic)
    tensor.op, tensor.inputs = "either", (a, b)
    tensor.kind = a.kind if a.kind == b.kind else "tensor"
    tensor.nest = a.nest or b.nest
    tensor.batched = a.has_many_elements and b.has_many_elements
    tensor.wide = a.wide and b.wide
    tensor.premises = a.premises | b.premises
    return tensor


def _common_shape(a: Shape | None, b: Shape | None) -> Shape | None:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else UNSURE for x, y in zip(a, b, strict=True))


def blur(value: Value, depth: int = MAX_NESTING) -> Value:
    """Another value of the same sort: no constant, size or history carries over."""
    if isinstance(value, Py):
        return Unknown() if value.const is None else Py(value.kind)
    if isinstance(value, Tensor):
        if value.kind == "variable":
            return value
        tensor = Tensor(None, None, value.symbolic)
        tensor.kind, tensor.nest, tensor.premises = value.kind, value.nest, value.premises
        tensor.op, tensor.inputs = "call", (Unknown(),)
        return tensor
    if isinstance(value, Items) and value.kind == "tuple" and value.items is not None and depth:
        items = [blur(item, depth - 1) for item in value.items]
        return Items("tuple", items, value.born, fields=value.fields)
    if isinstance(value, Dataset):
        return Dataset(blur(value.element), value.is_iterator)
    return (
        Unknown()
        if isinstance(value, (Items, Dict, StaticShape, Missing, Unknown, Array))
        else value
    )


def forget_length(items: Items) -> None:
    """Note that a list changes in a way that we do not follow."""
    if items.items is not None:
        items.element = join_all(items.items) if items.items else None
        items.items = None


def dtype_of(value: Value | None, depth: int = MAX_NESTING) -> str | None:
    """The dtype that `value` has as a tensor."""
    if isinstance(value, Tensor):
        return value.dtype
    if isinstance(value, Py):
        return {"int": "int32", "float": "float32", "bool": "bool", "str": "string"}.get(value.kind)
    if isinstance(value, Items) and value.items and depth:
        tensors = [item for item in value.items if not isinstance(item, (Py, Items))]
        dtypes = {dtype_of(item, depth - 1) for item in tensors or value.items}
        return "float32" if dtypes == {"int32", "float32"} else _only(dtypes)
    return None


def _only(dtypes: set[str | None]) -> str | None:
    return dtypes.pop() if len(dtypes) == 1 else None


def is_float(dtype: str | None) -> bool:
    return dtype is not None and "float" in dtype


def dtypes_differ(a: str | None, b: str | None) -> bool:
    if a is None or b is None:
        return False
    return is_float(a) != is_float(b) if "float" in (a, b) else a != b


def describe(value: Value) -> str | None:
    """A value's structure in words, if it is certain."""
    if is_none(value):
        return "None"
    if isinstance(value, Py) and value.is_number:
        return "a number"
    if isinstance(value, Tensor):
        return "a tensor"
    if isinstance(value, Array):
        return "a TensorArray"
    if isinstance(value, Items) and value.items is not None:
        return f"a {value.kind} of {len(value.items)}"
    if isinstance(value, Dict) and value.complete:
        return f"a dict with the keys {', '.join(sorted(map(repr, value.slots)))}"
    return None


def structure_conflict(a: Value, b: Value, depth: int = MAX_NESTING) -> tuple[Value, Value] | None:
    """The first parts at which `a` and `b` certainly nest differently."""
    if is_none(a) != is_none(b) and (isinstance(a, Tensor) or isinstance(b, Tensor)):
        return a, b
    if not depth or any(describe(v) is None or getattr(v, "nest", False) for v in (a, b)):
        return None
    pairs = paired_parts(a, b)
    if pairs is not None:
        conflicts = (structure_conflict(x, y, depth - 1) for x, y in pairs)
        return next(filter(None, conflicts), None)
    if isinstance(a, (Items, Dict)) or isinstance(b, (Items, Dict)) or is_none(a) != is_none(b):
        return a, b
    return (a, b) if isinstance(a, Array) != isinstance(b, Array) else None


def dtype_conflict(a: Value, b: Value, depth: int = MAX_NESTING) -> tuple[Value, Value] | None:
    """The first tensors or numbers, in like places of `a` and `b`, whose dtypes differ."""
    pairs = paired_parts(a, b)
    if pairs is not None and depth:
        return next(filter(None, (dtype_conflict(x, y, depth - 1) for x, y in pairs)), None)
    leaves = isinstance(a, (Tensor, Py)) and isinstance(b, (Tensor, Py))
    return (a, b) if leaves and dtypes_differ(dtype_of(a), dtype_of(b)) else None


def paired_parts(a: Value, b: Value) -> list[tuple[Value, Value]] | None:
    """The like parts of two containers of one size, or None if they are not that."""
    if isinstance(a, Items) and isinstance(b, Items):
        if a.items is not None and b.items is not None and len(a.items) == len(b.items):
            return list(zip(a.items, b.items, strict=True))
    elif isinstance(a, Dict) and isinstance(b, Dict) and a.slots.keys() == b.slots.keys():
        return [(a.slots[key], b.slots[key]) for key in a.slots]
    return None
