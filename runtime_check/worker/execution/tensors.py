"""Between live TensorFlow values and the plain trees of `values`."""

from __future__ import annotations

import dataclasses
import itertools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.ops import EagerTensor

from ..values import Made, children, mapped, rebuilt, tensors, updated

ELEMENTS_SEEN = 32
"""How much of a Dataset or a generator is compared."""

SCALARS = (bool, int, float, complex, str, bytes, type(None))


def is_concrete(value: Any) -> bool:
    """Whether `value` is a tensor or a variable whose numbers can be read now."""
    if isinstance(value, tf.Variable):
        return tf.executing_eagerly()
    return isinstance(value, EagerTensor) and value.dtype not in (tf.variant, tf.resource)


def as_variable(value: Any) -> Any:
    """The `tf.Variable` that `value` is or, for Keras 3, holds. Otherwise None."""
    if isinstance(value, tf.Variable):
        return value
    if type(value).__module__.startswith("keras.") and type(value).__name__.endswith("Variable"):
        return value._value
    return None


def is_record(value: Any) -> bool:
    return hasattr(value, "_fields") or dataclasses.is_dataclass(value)


def fields_of(record: Any) -> list[str]:
    if hasattr(record, "_fields"):
        return list(record._fields)
    return [field.name for field in dataclasses.fields(record)]


def unpacked(value: Any) -> Any:
    """A tree whose tensors and variables are still live, so that gradients can be taken."""
    if isinstance(value, np.generic):
        return (
            value.item() if isinstance(value, (np.str_, np.bytes_)) else unpacked(np.asarray(value))
        )
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, np.ndarray):
        return Made("numpy", value.copy())
    if (variable := as_variable(value)) is not None:
        return Made("variable", variable)
    if isinstance(value, (tf.Tensor, tf.Operation)):
        return value
    if isinstance(value, tf.IndexedSlices):
        return tf.convert_to_tensor(value)
    if isinstance(value, tf.RaggedTensor):
        return Made("ragged", [value.flat_values, list(value.nested_row_splits)])
    if isinstance(value, tf.SparseTensor):
        return Made("sparse", [value.indices, value.values, value.dense_shape])
    if isinstance(value, tf.TensorArray):
        return Made("array", value.stack())
    if isinstance(value, tf.DType):
        return Made("dtype", detail=value.name)
    if isinstance(value, tf.TensorShape):
        return Made("shape", value.as_list() if value.rank is not None else None)
    if isinstance(value, (tf.data.Dataset, types.GeneratorType)) and tf.executing_eagerly():
        return Made("dataset", [*map(unpacked, itertools.islice(value, ELEMENTS_SEEN))])
    if is_record(value) and not isinstance(value, type):
        parts = {name: unpacked(getattr(value, name)) for name in fields_of(value)}
        return Made("record", parts, type(value).__name__)
    if isinstance(value, types.SimpleNamespace):
        return Made("namespace", unpacked(vars(value)))
    if isinstance(value, Mapping):
        return {key: unpacked(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return (tuple if isinstance(value, tuple) else list)(map(unpacked, value))
    return Made("opaque", detail=type(value).__name__)


def to_array(leaf: Any) -> Any:
    """A leaf of `unpacked`, with its numbers read."""
    if is_concrete(leaf):
        return np.array(leaf.numpy(), object if leaf.dtype == tf.string else None)
    if isinstance(leaf, (tf.Tensor, tf.Variable)):
        return Made("symbolic", detail="a symbolic tensor, left over from tracing")
    return None if isinstance(leaf, tf.Operation) else leaf


def frozen(value: Any) -> Any:
    return mapped(to_array, unpacked(value))


def to_tensor(array: np.ndarray) -> Any:
    return tf.constant(array, tf.string if array.dtype == object else None)


def assembled(tree: Any, make: Callable[[Made, Any], Any]) -> Any:
    """The live value for a tree whose arrays are tensors already. `make` knows the user's code."""
    contents = children(tree)
    if contents is not None:
        contents = {key: assembled(child, make) for key, child in contents.items()}
    if not isinstance(tree, Made):
        return tree if contents is None else rebuilt(tree, contents)
    parts = contents and contents[...]
    maker = _MAKERS.get(tree.kind)
    if tree.kind == "dtype":
        return tf.as_dtype(tree.detail)
    return maker(parts) if maker else make(tree, parts)


def _dataset(elements: list[Any]) -> Any:
    stacked = tf.nest.map_structure(lambda *each: tf.stack(each), *elements)
    return tf.data.Dataset.from_tensor_slices(stacked)


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "numpy": lambda array: array.copy()[()],
    "variable": tf.Variable,
    "ragged": lambda parts: tf.RaggedTensor.from_nested_row_splits(*parts),  # type: ignore
    "sparse": lambda parts: tf.SparseTensor(*parts),
    "shape": tf.TensorShape,
    "namespace": lambda parts: types.SimpleNamespace(**parts),
    "dataset": _dataset,
}


def with_tensors(tree: Any, convert: Callable[[np.ndarray], Any] = to_tensor) -> Any:
    """`tree` with a tensor for each array that stands for one."""
    return updated(tree, {path: convert(array) for path, array in tensors(tree).items()})
