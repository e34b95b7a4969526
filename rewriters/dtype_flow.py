"""Which inputs of an op have the dtype of its result."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ..analyzers.library.op_calls import first
from ..analyzers.library.ops import OPS
from ..analyzers.model.events import Call
from ..analyzers.model.values import Array, DType, Items, Object, Py, Tensor, Value, is_none

_KEEP_DTYPE = (
    "index element carried loop-result parameter argument result reshape ensure_shape "
    "expand_dims squeeze transpose concat stack unstack split gather boolean_mask norm "
    "constant variable assign batch "
    "conv1d conv2d conv3d avg_pool max_pool avg_pool2d max_pool2d embedding_lookup cholesky inv "
    "det softsign silu swish segment_sum unsorted_segment_sum band_part diag expm tf.map_fn"
)
_LIKE_FIRST = frozenset(_KEEP_DTYPE.split())
_LIKE_ALL = frozenset({"matmul", "matvec", "either", "cond", "range", "solve", "cross"})
_LIKE_REST = frozenset({"where", "einsum", "fill"})
_DTYPE_POSITIONS = {"cast": 1, "constant": 1, "placeholder": 0, "argmax": 2, "argmin": 2}
FIXED_DTYPES = {"shape": "int32", "TensorArray.size": "int32", "where-indices": "int64"}
FIXED_DTYPES |= {"argmax": "int64", "argmin": "int64", "one_hot": "float32", "categorical": "int64"}
"""The ops whose result has one dtype whatever they are given."""


def same_dtype_inputs(value: Value) -> Sequence[Value]:
    """Given `dtype=x.dtype`, that is `x`. Given any other dtype, there are none."""
    call = maker(value)
    if call and (argument := dtype_argument(call)):
        return argument[0].inputs if isinstance(argument[0], DType) else ()
    return _alike_inputs(value)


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
    position = OPS[key].dtype_position if key in OPS else _DTYPE_POSITIONS.get(key)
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
