"""Which inputs of an op have the dtype of its result."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from ..analyzers.library.op_calls import first
from ..analyzers.library.ops import OPS
from ..analyzers.model.events import Call
from ..analyzers.model.merging import dtype_of
from ..analyzers.model.values import Array, DType, Items, Object, Py, Tensor, Value, is_none

_KEEP_DTYPE = (
    "index element carried loop-result parameter argument result reshape ensure_shape "
    "expand_dims squeeze transpose concat stack unstack split gather boolean_mask norm "
    "constant variable assign batch "
    "conv1d conv2d conv3d avg_pool max_pool avg_pool2d max_pool2d embedding_lookup cholesky inv "
    "det softsign silu swish segment_sum unsorted_segment_sum band_part diag expm tf.map_fn "
    "pad matrix_transpose logdet eigvalsh pinv set_diag flip_left_right flip_up_down rot90 "
    "central_crop crop_to_bounding_box segment_mean segment_max unsorted_segment_mean hard_sigmoid"
)
_LIKE_FIRST = frozenset(_KEEP_DTYPE.split())
_LIKE_ALL = frozenset({"matmul", "matvec", "either", "cond", "range", "solve", "cross"})
_LIKE_REST = frozenset({"where", "einsum", "fill"})
_DTYPE_POSITIONS = {"cast": 1, "constant": 1, "placeholder": 0, "argmax": 2, "argmin": 2}
_DTYPE_POSITIONS |= {"shape": 1, "size": 1, "count_nonzero": 3}
FIXED_DTYPES = {"shape": "int32", "TensorArray.size": "int32", "where-indices": "int64"}
FIXED_DTYPES |= {"argmax": "int64", "argmin": "int64", "one_hot": "float32", "categorical": "int64"}
"""The ops whose result has one dtype whatever they are given."""


def same_dtype_inputs(value: Value) -> Sequence[Value]:
    """Given `dtype=x.dtype`, that is `x`. Given any other dtype, there are none."""
    call = maker(value)
    if call and (argument := dtype_argument(call)):
        return argument[0].inputs if isinstance(argument[0], DType) else ()
    inputs = _alike_inputs(value)
    if call and call.name.startswith("keras.ops.") and _promotes_integers(value, inputs):
        return [part for part in inputs if not _is_whole(part)]
    return inputs


def _promotes_integers(value: Value, inputs: Sequence[Value]) -> bool:
    """Unlike TensorFlow's ops, those of Keras make a float or a count where one is needed."""
    gives_float = value.op == "reduce_mean" or (value.op in OPS and OPS[value.op].dtype == "float")
    counts = value.op in ("reduce_sum", "cumsum") and "bool" in map(dtype_of, inputs)
    return gives_float or counts or not all(map(_is_whole, inputs))


def _is_whole(value: Value) -> bool:
    dtype = dtype_of(value) or ""
    is_range = value.op == "range" or (value.op == "element" and value.inputs[0].op == "range")
    return "int" in dtype or dtype == "bool" or (is_range and not dtype)


def maker(value: Value) -> Call | None:
    if value.op.startswith("TensorArray.") and value.op not in FIXED_DTYPES:
        array = value.inputs[0]
        return array.creation if isinstance(array, Array) else None
    if value.op == "part" and value.inputs:
        call = value.inputs[0].call
        return call if call and isinstance(call.receiver, Object) else None
    return value.call


def dtype_argument(call: Call) -> tuple[Value, ast.expr | None] | None:
    key = call.op or call.name
    position = _DTYPE_POSITIONS.get(key, OPS[key].dtype_position if key in OPS else None)
    where = 0 if call.name == "tf.TensorArray" else position, "dtype", "out_type", "output_type"
    dtype = call.arg(*where)
    return None if dtype is None or is_none(dtype) else (dtype, call.arg_node(*where))


def _alike_inputs(value: Value) -> Sequence[Value]:
    if isinstance(value, Items):
        return value.parts()
    rule, inputs = OPS.get(value.op), value.inputs
    if isinstance(value, Py) or not inputs:
        return ()
    if rule and rule.dtype not in ("first", "common", "float"):
        return ()
    if value.op == "tf.GradientTape.gradient" and value.call:
        source = value.call.arg(1, "sources")
        return [source] if isinstance(source, Tensor) and not source.nest else ()
    if value.op.endswith("cross_entropy_with_logits") and value.call:
        return [*filter(None, [value.call.arg(1, "logits")])]
    if value.op == "abs" and any(map(_is_complex, value.history())):
        return ()
    if value.op == "index":
        # An item of a tuple or dict need not be like the other items.
        may_be_record = not isinstance(inputs[0], Tensor) or inputs[0].nest
        return () if may_be_record and isinstance(inputs[1], Py) else inputs[:1]
    if value.op == "part":
        return () if getattr(inputs[0], "nest", True) else inputs
    if rule and rule.shape == "broadcast":
        return inputs[:2]
    if value.op in _LIKE_ALL:
        return inputs[: 2 if value.call and value.op != "range" else 3]
    if value.op in _LIKE_REST:
        return [v for v in inputs[1:] if getattr(v, "kind", "") != "str"]
    if rule or value.op in _LIKE_FIRST:
        by_keyword = value.call and not value.call.args and value.call.receiver is None
        return [first(value.call)] if by_keyword and value.call else inputs[:1]
    return ()


def _is_complex(value: Value) -> bool:
    shown = (
        getattr(value, "dtype", None),
        getattr(value, "kind", ""),
        value.call and value.call.name,
    )
    return any(re.search("complex|fft|tft|eig$", str(text)) for text in shown)
