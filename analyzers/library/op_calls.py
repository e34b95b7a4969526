"""The results of ops: by the table in `ops`, or by a function here where a row cannot say it."""

from __future__ import annotations

from collections.abc import Callable

from ..model.events import Call
from ..model.merging import dtype_of, join_all
from ..model.values import (
    UNSURE,
    Dict,
    Items,
    Shape,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_none,
)
from . import shapes, tensors
from .ops import LEAST_AXES, OPS, PAIRS
from .shapes import shape_of

_FIRST = ("x", "input", "input_tensor", "tensor", "t", "value", "features", "logits", "a", "x1")
SPECIAL: dict[str, Callable[[Call], Value]] = {}


def _special(*ops: str) -> Callable[[Callable[[Call], Value]], Callable[[Call], Value]]:
    def register(function: Callable[[Call], Value]) -> Callable[[Call], Value]:
        SPECIAL.update(dict.fromkeys(ops, function))
        return function

    return register


def result(call: Call, dtype: str | None = None, shape: Shape | None = None) -> Tensor:
    inputs = [*call.args, *call.kwargs.values()] if call.kwargs else call.args
    tensor = tensors.make(call.frame, call.node, call.op or call.name, inputs, dtype, shape)
    tensor.call = call
    if axes := LEAST_AXES.get(call.op):
        tensor.batched, tensor.wide = True, axes > 1
    if call.partial:
        tensor.dtype = tensor.shape = None
    return tensor


def any_tensors(call: Call) -> Tensor:
    tensor = result(call)
    tensor.nest = True
    return tensor


def first(call: Call) -> Value:
    return call.arg(0, *_FIRST) or Unknown()


def chosen_dtype(call: Call, position: int | None, default: str | None) -> str | None:
    given = call.arg(position, "dtype", "out_type", "output_type")
    return default if given is None or is_none(given) else tensors.dtype_named_by(given)


def by_table(call: Call) -> Value:
    rule, operand = OPS[call.op], first(call)
    operands = [operand]
    shape: Shape | None = None
    if rule.shape == "first":
        shape = shape_of(operand)
    elif rule.shape == "broadcast":
        operands.append(call.arg(1, "y", "x2") or Unknown())
        shape = shapes.broadcast(map(shape_of, operands))
    elif rule.shape == "reduce":
        axis = call.arg(1, "axis", "reduction_indices")
        shape = shapes.reduce(shape_of(operand), axis, call.arg(2, "keepdims", "keep_dims"))
    elif rule.shape == "given":
        shape = shapes.shape_named_by(call.arg(0, "shape"))
    elif rule.shape == "scalar":
        shape = ()
    dtype = rule.dtype
    if dtype in ("first", "common", "float"):
        has_tensor = any(isinstance(value, Tensor) for value in operands)
        own = tensors.common_dtype(operands) if has_tensor else None
        if len(operands) == 1:
            own = dtype_of(operand)
        if (call.op == "abs" and "complex" in (own or "")) or (
            own == "bool" and rule.shape == "reduce"
        ):
            own = None  # The first is real, and Keras counts in the second.
        # A mean of integers is rounded down, so one of an unknown dtype is taken for floats.
        is_float = dtype == "float" or (own is None and call.op == "reduce_mean")
        dtype = tensors.as_float(own) if is_float else own
    if call.kwargs or rule.dtype_position:
        dtype = chosen_dtype(call, rule.dtype_position, dtype)
    if call.name.startswith("keras") and rule.shape == "given" and len(call.args) > 2:
        dtype = None
    tensor = result(call, dtype, shape)
    # With `keepdims`, a reduction over some axes is still no scalar.
    keeps_axes = rule.shape == "reduce" and constant(call.kwargs.get("keepdims")) is True
    if rule.shape in ("first", "broadcast") or (keeps_axes and call.arg(1, "axis")):
        tensors.keep_batch(tensor, operands)
        tensor.open_batch &= not keeps_axes
    elif rule.shape == "reduce":
        tensor.batched = _leaves_an_axis(operand, call.arg(1, "axis", "reduction_indices"))
    return tensor


def _leaves_an_axis(operand: Value, axis: Value | None) -> bool:
    axes = [integer(part) for part in (axis.parts() if isinstance(axis, Items) else [axis])]
    spares_first = bool(axes) and all((number or 0) > 0 for number in axes)
    return spares_first or (axes in ([0], [-1]) and tensors.is_wide(operand))


@_special("constant")
def _constant(call: Call) -> Value:
    value = first(call)
    explicit = call.arg(2, "shape") if call.name == "tf.constant" else None
    shape = shapes.shape_named_by(explicit) if explicit else shape_of(value)
    own = None if "dtype_hint" in call.kwargs else dtype_of(value)
    return tensors.keep_batch(result(call, chosen_dtype(call, 1, own), shape), [value])


_CASTS = {"to_float": "float32", "to_double": "float64", "to_int32": "int32", "to_int64": "int64"}


@_special("cast", *_CASTS)
def _cast(call: Call) -> Value:
    dtype = _CASTS.get(call.op) or chosen_dtype(call, 1, None)
    return tensors.keep_batch(result(call, dtype, shape_of(first(call))), [first(call)])


@_special("shape")
def _shape(call: Call) -> Value:
    shape = shape_of(first(call))
    tensor = result(
        call, chosen_dtype(call, 1, "int32"), (UNSURE if shape is None else len(shape),)
    )
    tensor.inputs = [first(call)]
    return tensor


@_special("range")
def _range(call: Call) -> Value:
    bounds = [*call.args[:3], *(v for k, v in call.kwargs.items() if k not in ("dtype", "name"))]
    dtypes = {dtype_of(bound) for bound in bounds}
    dtype = "int32" if dtypes == {"int32"} else tensors.common_dtype(bounds)
    size = integer(bounds[0]) if len(bounds) == 1 else None
    return result(call, chosen_dtype(call, 3, dtype), (UNSURE if size is None else size,))


@_special("linspace")
def _linspace(call: Call) -> Value:
    is_plain = shape_of(call.arg(0, "start")) == () and call.name == "tf.linspace"
    return result(call, None, (integer(call.arg(2, "num")) or UNSURE,) if is_plain else None)


@_special("pad")
def _pad(call: Call) -> Value:
    value, paddings = first(call), call.arg(1, "paddings", "pad_width")
    shape = shape_of(value)
    widths = (
        [[integer(n) for n in pair.parts()] for pair in paddings.parts()]
        if isinstance(paddings, Items) and paddings.items
        else []
    )
    if not shape or len(widths) != len(shape):
        return result(call, dtype_of(value), shape and (UNSURE,) * len(shape))
    return result(call, dtype_of(value), tuple(map(_padded, shape, widths)))


def _padded(size: int | None, widths: list[int | None]) -> int | None:
    if len(widths) != 2 or None in widths or size == UNSURE:
        return UNSURE
    return size if size is None else size + sum(filter(None, widths))


@_special("one_hot")
def _one_hot(call: Call) -> Value:
    is_plain = len(call.args) <= 2 and call.kwargs.keys() <= {"depth", "num_classes", "dtype"}
    if not is_plain:
        return result(call)
    depth = integer(call.arg(1, "depth", "num_classes")) or UNSURE
    dtype = chosen_dtype(call, None, "float32" if call.name == "tf.one_hot" else None)
    return result(call, dtype, shapes.with_axis(shape_of(call.arg(0, "indices")), -1, depth))


@_special("fill")
def _fill(call: Call) -> Value:
    return result(call, dtype_of(call.arg(1, "value")), shapes.shape_named_by(call.arg(0, "dims")))


@_special("reshape", "ensure_shape")
def _reshape(call: Call) -> Value:
    shape = shapes.shape_named_by(call.arg(1, "shape", "newshape"))
    return result(call, dtype_of(first(call)), shape)


def _axis(call: Call, default: int | None) -> int | None:
    axis = call.arg(1, "axis")
    return default if axis is None else integer(axis)


@_special("expand_dims")
def _expand_dims(call: Call) -> Value:
    value = first(call)
    tensor = result(call, dtype_of(value), shapes.with_axis(shape_of(value), _axis(call, None), 1))
    tensor.batched = tensor.wide = isinstance(value, Tensor) and value.has_many_elements
    return tensor


@_special("squeeze")
def _squeeze(call: Call) -> Value:
    value, axis = first(call), call.arg(1, "axis")
    return result(call, dtype_of(value), axis and shapes.reduce(shape_of(value), axis, None))


@_special("transpose")
def _transpose(call: Call) -> Value:
    value, order = first(call), call.arg(1, "perm", "axes")
    shape = shape_of(value)
    return result(
        call, dtype_of(value), shape and (shape[::-1] if order is None else (UNSURE,) * len(shape))
    )


@_special("concat", "stack")
def _join(call: Call) -> Value:
    values = call.arg(0, "values", "xs", "x", "tensors")
    if not isinstance(values, Items):
        return result(call)
    parts = values.parts()
    dtype = tensors.common_dtype(parts) or dtype_of(values)
    if call.op == "stack":
        count = UNSURE if values.items is None else len(parts)
        shape = shapes.with_axis(shape_of(parts[0]) if parts else None, _axis(call, 0), count)
    else:
        known = [shape_of(part) for part in parts] + [None] * (values.items is None)
        shape = shapes.concatenate(known, _axis(call, 0 if "keras.ops" in call.name else None))
    return result(call, dtype, shape)


@_special("unstack", "split")
def _take_apart(call: Call) -> Value:
    value = first(call)
    shape = shape_of(value)
    piece = None if not shape else (UNSURE,) * (len(shape) - (call.op == "unstack"))
    part = result(call, dtype_of(value), piece)
    part.batched = call.op == "split" or _leaves_an_axis(value, call.arg(2, "axis"))
    return Items("list", None, call.region, part)


@_special("gather")
def _gather(call: Call) -> Value:
    values, indices = call.arg(0, "params"), call.arg(1, "indices")
    shape, picked = shape_of(values), shape_of(indices)
    is_plain = len(call.args) + len(call.kwargs) == 2
    return result(
        call,
        dtype_of(values),
        (*picked, *shape[1:]) if is_plain and shape and picked is not None else None,
    )


@_special("boolean_mask")
def _boolean_mask(call: Call) -> Value:
    tensor = tensors.masked(call.frame, call.node, first(call), call.arg(1, "mask") or Unknown())
    tensor.call = call
    if call.arg(2, "axis") is not None:
        tensor.shape, tensor.open_batch = None, False
    return tensor


def where_arguments(call: Call) -> list[Value]:
    """The condition and, unless it is the one-argument form, both arms."""
    named = (
        ("condition",),
        ("x", "x1", "t", "then_expression"),
        ("y", "x2", "e", "else_expression"),
    )
    found = (call.arg(position, *names) for position, names in enumerate(named))
    return [value for value in found if value is not None and not is_none(value)]


@_special("where", "select")
def _where(call: Call) -> Value:
    parts = where_arguments(call)
    if len(parts) == 3:
        by_rows = call.v1 or call.op == "select"
        shape = shapes.broadcast(map(shape_of, parts[1:] if by_rows else parts))
        tensor = result(call, tensors.common_dtype(parts[1:]), shape)
        tensor.op, tensor.inputs = "where", parts
        return tensors.keep_batch(tensor, parts)
    if len(parts) != 1 or call.partial or call.name.startswith("keras"):
        return any_tensors(call)
    shape = shape_of(parts[0])
    count = None if call.mode.traced else UNSURE
    indices = result(call, "int64", (count, UNSURE if shape is None else len(shape)))
    indices.op = "where-indices"
    return indices


@_special("matmul", "matvec")
def _product(call: Call) -> Value:
    operands = [first(call), call.arg(1, "b", "x2") or Unknown()]
    a, b = map(shape_of, operands)
    shape = None
    if a and b and len(a) == 2 and len(b) == 1 + (call.op == "matmul"):
        is_plain = len(call.args) + len(call.kwargs) == 2
        shape = (a[0], *b[1:]) if is_plain else (UNSURE,) * len(b)
    product = result(call, tensors.common_dtype(operands), shape)
    product.batched = product.wide = call.op == "matmul" and call.name.startswith("tf.")
    return product


@_special(
    *(f"{kind}_cross_entropy_with_logits" for kind in ("sigmoid", "softmax", "sparse_softmax"))
)
def _cross_entropy(call: Call) -> Value:
    logits = call.arg(None if call.v1 else 1, "logits")
    shape = None if call.kwargs.keys() & {"axis", "dim"} else shape_of(logits)
    is_reduced = "softmax" in call.op
    loss = result(
        call, tensors.as_float(dtype_of(logits)), shape[:-1] if shape and is_reduced else shape
    )
    loss.batched = logits is not None and tensors.is_wide(logits)
    return loss


@_special("resize")
def _resize(call: Call) -> Value:
    """Only the nearest-neighbour method keeps the dtype."""
    is_bilinear = call.name == "tf.image.resize" and not call.v1 and call.arg(2, "method") is None
    return result(call, "float32" if is_bilinear else None)


@_special("norm")
def _norm(call: Call) -> Value:
    value = first(call)
    shape = shapes.reduce(
        shape_of(value), call.arg(2, "axis"), call.arg(3, "keepdims", "keep_dims")
    )
    norm = result(call, tensors.as_float(dtype_of(value)), shape)
    norm.batched = _leaves_an_axis(value, call.arg(2, "axis"))
    return norm


@_special("clip_by_global_norm")
def _clip_together(call: Call) -> Value:
    clipped = Unknown().made_by("call", call.args, call.frame, call.node)
    return Items("tuple", [clipped, result(call, "float", ())], call.region)


@_special(*PAIRS)
def _pair(call: Call) -> Value:
    fields, keeps_axes = PAIRS[call.op]
    parts = [result(call, dtype_of(first(call))), result(call)]
    for part in parts:
        part.batched = keeps_axes
    return Items("tuple", list(parts), call.region, fields=fields)


@_special("argmax", "argmin")
def _position(call: Call) -> Value:
    shape = shape_of(first(call))
    axis = call.arg(1, "axis")
    if not call.name.startswith("tf."):
        return result(call)
    reduced = shapes.reduce(shape, axis, None) if axis else shape[1:] if shape else None
    positions = result(call, chosen_dtype(call, 2, "int64"), reduced)
    positions.batched = _leaves_an_axis(first(call), axis)
    return positions


@_special("assign", "assign_add", "assign_sub")
def assignment(call: Call) -> Value:
    variable = call.receiver or call.arg(0, "ref")
    if isinstance(variable, Tensor):
        variable.assigned = call
    tensor = result(call, dtype_of(variable), shape_of(variable))
    tensor.op = "assign"
    if "read_value" in call.kwargs:
        return Unknown().made_by("assign", tensor.inputs, call.frame, call.node)  # It is an op.
    return tensor


@_special("gradients")
def gradients(call: Call) -> Value:
    sources = call.arg(1, "xs", "sources")
    if isinstance(sources, Tensor) and not sources.nest:
        gradient = result(call, sources.dtype, sources.shape)
        return Items("list", [gradient], call.region) if call.op == "gradients" else gradient
    if isinstance(sources, Items):
        like = join_all(sources.parts())
        element = result(call, dtype_of(like))
        element.nest = any(isinstance(part, (Items, Dict)) for part in sources.parts())
        return Items(sources.kind, None, call.region, element)
    return Unknown().made_by("gradient", call.args, call.frame, call.node)
