"""Making, indexing and taking apart abstract tensors."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ..model.merging import MAX_NESTING, blur, dtype_of, is_float
from ..model.state import Frame
from ..model.values import (
    UNSURE,
    Dict,
    DType,
    External,
    Items,
    Py,
    Shape,
    Slice,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    constant,
    is_numpy_array,
)
from . import shapes
from .ops import OPS

_DTYPES = frozenset(
    "float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool "
    "string complex64 complex128".split()
)


def make(
    frame: Frame,
    node: ast.AST,
    op: str,
    inputs: Sequence[Value],
    dtype: str | None = None,
    shape: Shape | None = None,
) -> Tensor:
    tensor = Tensor(dtype, shape, frame.mode.traced)
    tensor.op, tensor.inputs, tensor.frame, tensor.node = op, inputs, frame, node
    for value in inputs:
        if type(value) is Tensor and value.kind == "keras":
            tensor.kind = "keras"
    return tensor


def dtype_named_by(value: Value | None) -> str | None:
    if isinstance(value, DType):
        return value.name
    name = value.name if isinstance(value, External) else getattr(value, "const", "")
    name = name.rpartition(".")[2] if isinstance(name, str) else ""
    return name if name in _DTYPES else None


def apply_operator(frame: Frame, node: ast.AST, op: str, operands: Sequence[Value]) -> Tensor:
    """An element-wise op, or `@`."""
    rule = OPS.get(op)
    dtype = "bool" if rule and rule.dtype == "bool" else common_dtype(operands)
    if rule is None:
        return make(frame, node, op, operands, dtype)
    if rule.dtype == "float":
        dtype = as_float(dtype)
    shape = shapes.broadcast([shapes.shape_of(operand) for operand in operands])
    return keep_batch(make(frame, node, op, operands, dtype, shape), operands)


def keep_batch(result: Tensor, operands: Sequence[Value]) -> Tensor:
    if result.shape is None:
        for operand in operands:
            if isinstance(operand, Tensor) and operand.has_many_elements:
                result.batched = True
                result.wide = is_wide(operand)
                result.open_batch = operand is operands[0] and has_open_batch(operand)
                break
    return result


def is_wide(value: Value) -> bool:
    return isinstance(value, Tensor) and (value.wide or (value.rank or 0) > 1)


def has_open_batch(tensor: Tensor) -> bool:
    return tensor.shape[0] is None if tensor.shape else tensor.open_batch


def as_float(dtype: str | None) -> str:
    return dtype if dtype and (is_float(dtype) or "complex" in dtype) else "float"


def common_dtype(operands: Sequence[Value]) -> str | None:
    """Python numbers adapt to tensors. A loop's state yields too, so that a clash shows."""
    found = fallback = None
    for operand in operands:
        if isinstance(operand, Tensor) and operand.op != "carried":
            if found in (None, "float"):
                found = operand.dtype or found
        elif isinstance(operand, Tensor):
            fallback = operand.dtype or fallback
        elif isinstance(operand, Py) and operand.kind == "float":
            found = found or "float"
    return fallback if found is None or (found == "float" and is_float(fallback)) else found


def index(frame: Frame, node: ast.AST, base: Tensor, subscript: Value) -> Value:
    inputs = (base, subscript)
    if isinstance(subscript, Tensor) and subscript.dtype == "bool":
        return masked(frame, node, base, subscript)
    if base.nest or (isinstance(subscript, Py) and subscript.kind == "str"):
        if not (isinstance(subscript, Items) and subscript.kind == "tuple"):
            return part_of_nest(frame, node, base).made_by("index", inputs, frame, node)
        note_single(frame, base)
    result = make(frame, node, "index", inputs, base.dtype, shapes.index(base.shape, subscript))
    result.premises = base.premises
    if result.shape is None:
        parts = subscript.parts() if isinstance(subscript, Items) else [subscript]
        kept = sum(isinstance(part, Slice) and part.lower is part.upper for part in parts)
        skips = bool(parts) and constant(parts[0]) is ... and len(parts) == 2 and base.wide
        result.batched, result.wide = kept > 0 or skips, kept > 1
        is_whole = kept and isinstance(parts[0], Slice) and parts[0].lower is parts[0].upper
        result.open_batch = bool(is_whole) and base.open_batch
    return result


def masked(frame: Frame, node: ast.AST, tensor: Value, mask: Value) -> Tensor:
    shape, mask_shape = shapes.shape_of(tensor), shapes.shape_of(mask)
    size = None if frame.mode.traced else UNSURE
    kept = None if shape is None or mask_shape is None else (size, *shape[len(mask_shape) :])
    result = make(frame, node, "boolean_mask", (tensor, mask), dtype_of(tensor), kept)
    result.batched, result.open_batch = True, size is None
    return result


def attribute(frame: Frame, node: ast.AST, tensor: Tensor, name: str) -> Value | None:
    if name == "shape":
        note_single(frame, tensor)
        shape = StaticShape(tensor.shape, has_open_batch(tensor))
        return shape.made_by("static-shape", (tensor,), frame, node)
    if name == "dtype":
        return DType(tensor.dtype).made_by("dtype", (tensor,), frame, node)
    if name == "ndim":
        return Py("int") if tensor.shape is None else Py("int", len(tensor.shape))
    return None


def dimensions(frame: Frame, node: ast.AST, shape: StaticShape, count: int) -> list[Value]:
    return [shapes.dimension(frame, node, shape, axis) for axis in range(count)]


def element(frame: Frame, node: ast.AST, tensor: Tensor) -> Tensor:
    shape = tensor.shape[1:] if tensor.shape else None
    result = make(frame, node, "element", (tensor,), tensor.dtype, shape)
    result.nest, result.premises = tensor.nest, tensor.premises
    return result


def part_of_nest(frame: Frame, node: ast.AST, nest: Tensor) -> Tensor:
    part = make(frame, node, "part", (nest,))
    part.nest, part.premises, part.symbolic = True, nest.premises, nest.symbolic
    return part


def another(frame: Frame, node: ast.AST, tensor: Tensor, op: str = "part") -> Tensor:
    """A tensor like `tensor`, as a value of its own in the present mode."""
    twin = make(frame, node, op, (tensor,), tensor.dtype, tensor.shape)
    twin.nest, twin.premises = tensor.nest, tensor.premises
    twin.batched, twin.wide, twin.open_batch = tensor.batched, tensor.wide, tensor.open_batch
    return twin


def with_known_sizes(tensor: Tensor) -> Tensor:
    """Outside a graph no size is open, though we may not know it."""
    tensor.open_batch = False
    tensor.shape = tensor.shape and tuple(UNSURE if size is None else size for size in tensor.shape)
    return tensor


def note_single(frame: Frame, tensor: Tensor) -> None:
    """A use has shown that it is no structure, unless a Python condition chose that use."""
    if tensor.nest and not (frame.region and frame.region.kind == "branch"):
        tensor.nest = False


def as_single(frame: Frame, node: ast.AST, tensor: Tensor) -> Tensor:
    """`tensor`, where its use shows that it is no structure."""
    single = another(frame, node, tensor, "identity")
    single.nest, single.symbolic = (
        False,
        tensor.symbolic or (frame.mode.traced and tensor.kind == "variable"),
    )
    return single


def any_tensors(frame: Frame, node: ast.AST, op: str, inputs: Sequence[Value] = ()) -> Tensor:
    """A tensor or a structure of tensors."""
    result = make(frame, node, op, inputs)
    result.nest = True
    return result


def dataset_element(frame: Frame, node: ast.AST, element: Value) -> Value:
    if isinstance(element, Unknown):
        return any_tensors(frame, node, "element")
    return as_argument(frame, node, element)


def as_argument(frame: Frame, node: ast.AST, value: Value, depth: int = MAX_NESTING) -> Value:
    """`value` as it arrives inside a trace: tensors and NumPy arrays become placeholders."""
    if isinstance(value, Tensor) and value.kind != "variable":
        placeholder = another(frame, node, value, "argument")
        placeholder.kind = "tensor"
        return placeholder if frame.mode.traced else with_known_sizes(placeholder)
    if is_numpy_array(value):
        placeholder = make(frame, node, "argument", (value,))
        placeholder.batched = True
        return placeholder
    if isinstance(value, Items) and value.items is not None and depth:
        items = [as_argument(frame, node, item, depth - 1) for item in value.items]
        if any(new is not old for new, old in zip(items, value.items, strict=True)):
            return Items(value.kind, items, frame.region, fields=value.fields)
    if isinstance(value, Dict) and value.slots and depth:
        slots = {key: as_argument(frame, node, v, depth - 1) for key, v in value.slots.items()}
        return Dict(slots, frame.region, value.complete)
    return value


def as_graph_value(frame: Frame, node: ast.AST, value: Value) -> Value:
    """Graph control flow turns the numbers that pass through it into tensors."""
    if isinstance(value, Py) and (value.is_number or value.kind == "bool"):
        return make(frame, node, "constant", (value,), dtype_of(value), ())
    return value


def as_loop_state(
    frame: Frame, node: ast.AST, value: Value, reshapes: bool, depth: int = MAX_NESTING
) -> Value:
    """`value` as a graph loop's body sees it. With `reshapes`, its shape may change."""
    if isinstance(value, Py) and (value.is_number or value.kind == "bool"):
        return make(frame, node, "carried", (value,), dtype_of(value), ())
    if isinstance(value, Tensor):
        state = another(frame, node, value, "carried")
        if reshapes:
            state.shape, state.open_batch = value.shape and (UNSURE,) * len(value.shape), False
        return state
    if isinstance(value, Items) and depth:
        items = value.items and [
            as_loop_state(frame, node, v, reshapes, depth - 1) for v in value.items
        ]
        state = Items(value.kind, items, value.born, value.element, value.fields)
        return state.made_by("carried", (value,), frame, node)
    if isinstance(value, Dict) and depth:
        slots = {
            k: as_loop_state(frame, node, v, reshapes, depth - 1) for k, v in value.slots.items()
        }
        return Dict(slots, value.born, value.complete).made_by("carried", (value,), frame, node)
    return blur(value) if isinstance(value, Py) else value
