"""Arithmetic on static shapes."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ..model.state import Frame
from ..model.values import (
    UNSURE,
    Items,
    Py,
    Shape,
    Slice,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_none,
)


def shape_of(value: Value | None, depth: int = 4) -> Shape | None:
    """The shape that `value` has as a tensor."""
    if isinstance(value, Tensor):
        return value.shape
    if isinstance(value, Py):
        return None if value.const is None else ()
    if isinstance(value, Items) and value.items is not None and depth:
        inner = shape_of(value.items[0], depth - 1) if value.items else ()
        return None if inner is None else (len(value.items), *inner)
    return None


def shape_named_by(value: Value | None, may_be_open: bool = False) -> Shape | None:
    """The shape that an argument such as `[2, 3]` or `tf.shape(x)` asks for.

    `may_be_open` is for a spec or placeholder, in which None leaves a size open.
    """
    if isinstance(value, StaticShape):
        return value.shape
    if isinstance(value, Tensor) and value.op == "shape":
        return shape_of(value.inputs[0])
    if isinstance(value, Items) and value.items is not None:
        return tuple(_size_named_by(item, may_be_open) for item in value.items)
    size = integer(value)
    return None if size is None else (size,)


def _size_named_by(value: Value, may_be_open: bool) -> int | None:
    size = integer(value)
    if size is None:
        return None if may_be_open and is_none(value) else UNSURE
    return max(size, UNSURE)


def broadcast(shapes: Iterable[Shape | None]) -> Shape | None:
    result: Shape = ()
    for shape in shapes:
        if shape is None:
            return None
        if len(shape) > len(result):
            result, shape = shape, result
        if shape:
            padded = (1,) * (len(result) - len(shape)) + shape
            result = tuple(_broadcast_size(a, b) for a, b in zip(result, padded, strict=True))
    return result


def _broadcast_size(a: int | None, b: int | None) -> int | None:
    if a == 1 or a == b:
        return b
    if b == 1:
        return a
    return max(a or UNSURE, b or UNSURE)


def axes_named_by(value: Value, rank: int) -> set[int] | None:
    parts = value.items if isinstance(value, Items) else [value]
    axes = [integer(part) for part in parts or ()]
    if not axes or any(axis is None or not -rank <= axis < rank for axis in axes):
        return None
    return {axis % rank for axis in axes if axis is not None}


def reduce(shape: Shape | None, axis: Value | None, keep: Value | None) -> Shape | None:
    keeps = False if keep is None else constant(keep)
    whole = axis is None or is_none(axis)
    if whole and keeps is False:
        return ()
    if shape is None or keeps is None:
        return None
    axes = set(range(len(shape))) if axis is None or whole else axes_named_by(axis, len(shape))
    if axes is None:
        return None
    return tuple(1 if n in axes else size for n, size in enumerate(shape) if keeps or n not in axes)


def with_axis(shape: Shape | None, axis: int | None, size: int | None) -> Shape | None:
    """`shape` with a new axis put in."""
    if shape is None or axis is None or not -len(shape) - 1 <= axis <= len(shape):
        return None
    axis %= len(shape) + 1
    return (*shape[:axis], size, *shape[axis:])


def concatenate(shapes: list[Shape | None], axis: int | None) -> Shape | None:
    known = [shape for shape in shapes if shape]
    if not known or axis is None or any(len(shape) != len(known[0]) for shape in known):
        return None
    rank = len(known[0])
    if not -rank <= axis < rank:
        return None
    sizes = [shape[axis] if shape else UNSURE for shape in shapes]
    total = UNSURE if UNSURE in sizes else None if None in sizes else sum(filter(None, sizes))
    merged = [max(s[n] or UNSURE for s in known) for n in range(rank)]
    open_axes = [
        len(known) == len(shapes) and all(s[n] is None for s in known) for n in range(rank)
    ]
    return tuple(
        total if n == axis % rank else None if open_axes[n] else merged[n] for n in range(rank)
    )


def constant_slice(index: Slice) -> slice | None:
    parts = (index.lower, index.upper, index.step)
    if (
        all(is_none(part) or integer(part) is not None for part in parts)
        and integer(index.step) != 0
    ):
        return slice(*map(integer, parts))
    return None


def index(shape: Shape | None, subscript: Value) -> Shape | None:
    """The shape of `x[subscript]`, for basic indexing."""
    is_tuple = isinstance(subscript, Items) and subscript.kind == "tuple"
    parts = subscript.items if isinstance(subscript, Items) and is_tuple else [subscript]
    if shape is None or parts is None:
        return None
    left = list(shape)
    result: list[int | None] = []
    for position, part in enumerate(parts):
        if adds_axis(part):
            result.append(1)
        elif constant(part) is ...:
            skipped = len(left) - sum(not adds_axis(later) for later in parts[position + 1 :])
            result, left = result + left[: max(skipped, 0)], left[max(skipped, 0) :]
        elif not left:
            return None
        elif isinstance(part, Slice):
            result.append(_sliced_size(left.pop(0), part))
        elif isinstance(part, Py) or (isinstance(part, Tensor) and part.shape == ()):
            left.pop(0)
        else:
            return None
    return (*result, *left)


def adds_axis(part: Value) -> bool:
    return is_none(part) or getattr(part, "name", "") in ("tf.newaxis", "np.newaxis")


def _sliced_size(size: int | None, part: Slice) -> int | None:
    bounds = constant_slice(part)
    if bounds == slice(None):
        return size
    if bounds is None or size is None or size == UNSURE:
        takes_one = bounds is not None and len(range(99)[bounds]) == 1
        return 1 if takes_one else UNSURE
    return len(range(size)[bounds])


def dimension(frame: Frame, node: ast.AST, shape: StaticShape, axis: int | None) -> Value:
    """One size of a static shape. Where TensorFlow does not know it, its op is "open-dimension"."""
    size: int | None = UNSURE
    if (
        axis is not None
        and shape.shape is not None
        and -len(shape.shape) <= axis < len(shape.shape)
    ):
        size = shape.shape[axis]
    elif axis == 0 and shape.open_batch:
        size = None
    inputs = (shape, Py("int") if axis is None else Py("int", axis))
    if size is None:
        return Py("NoneType", None).made_by("open-dimension", inputs, frame, node)
    value = Py("int") if size == UNSURE else Py("int", size)
    return value.made_by("dimension", inputs, frame, node)


def index_static_shape(frame: Frame, node: ast.AST, shape: StaticShape, subscript: Value) -> Value:
    if not isinstance(subscript, Slice):
        is_position = isinstance(subscript, Py)
        return dimension(frame, node, shape, integer(subscript)) if is_position else Unknown()
    bounds = constant_slice(subscript)
    part = shape.shape[bounds] if shape.shape is not None and bounds is not None else None
    from_start = bounds is not None and not bounds.start and bounds.step is None
    return StaticShape(part, shape.open_batch and from_start).made_by(
        "index", (shape, subscript), frame, node
    )
