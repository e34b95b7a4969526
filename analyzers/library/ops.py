"""What each TensorFlow and Keras op returns. The tests check this against real TensorFlow."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

ShapeRule = Literal["first", "broadcast", "reduce", "given", "scalar", "unknown"]
"""Like the first argument, all broadcast, reduced over `axis`, or given as the first argument."""


class Op(NamedTuple):
    shape: ShapeRule
    dtype: str | None
    """A dtype's name, "first", "common", "float" for the arguments' own float type, or None."""
    dtype_position: int | None = None
    """Where a `dtype` argument may be passed without its keyword."""


def _all(names: str, op: Op) -> dict[str, Op]:
    return dict.fromkeys(names.split(), op)


OPS: dict[str, Op] = {
    **_all(
        "identity stop_gradient negative square sign floor ceil round relu relu6 reverse roll "
        "cumsum cumprod sort clip_by_value tensor_scatter_nd_update tensor_scatter_nd_add "
        "logical_not abs",
        Op("first", "first"),
    ),
    **_all("zeros_like ones_like", Op("first", "first", 1)),
    **_all(
        "exp expm1 log log1p sqrt rsqrt reciprocal sin cos tan tanh sinh cosh asin acos atan "
        "acosh atanh sigmoid softplus softmax log_softmax log_sigmoid erf lgamma elu selu gelu "
        "leaky_relu l2_normalize dropout clip_by_norm",
        Op("first", "float"),
    ),
    **_all("is_nan is_inf is_finite", Op("first", "bool")),
    **_all("to_number", Op("first", "float32", 1)),
    **_all("as_string", Op("first", "string")),
    **_all("decode_jpeg decode_png", Op("unknown", "uint8")),
    **_all("argsort", Op("first", "int32")),
    **_all(
        "add subtract multiply floordiv floormod pow maximum minimum squared_difference "
        "logical_and logical_or logical_xor",
        Op("broadcast", "common"),
    ),
    **_all("divide divide_no_nan multiply_no_nan xlogy atan2", Op("broadcast", "float")),
    **_all("equal not_equal less less_equal greater greater_equal", Op("broadcast", "bool")),
    **_all("reduce_sum reduce_mean reduce_max reduce_min reduce_prod", Op("reduce", "first")),
    **_all("reduce_std reduce_variance reduce_logsumexp", Op("reduce", "float")),
    **_all("reduce_any reduce_all", Op("reduce", "bool")),
    **_all("count_nonzero", Op("reduce", "int64", 3)),
    **_all("zeros ones", Op("given", "float32", 1)),
    **_all("uniform normal truncated_normal", Op("given", "float32", 3)),
    **_all("size", Op("scalar", "int32", 1)),
    **_all("rank", Op("scalar", "int32")),
    **_all("timestamp", Op("scalar", "float64")),
    **_all("global_norm", Op("scalar", None)),
    **_all(
        "tile slice strided_slice gather_nd tensordot repeat broadcast_to diag_part trace "
        "bias_add add_n reverse_sequence space_to_depth depth_to_space batch_gather "
        "unsorted_segment_sum segment_sum segment_mean segment_max",
        Op("unknown", "first"),
    ),
    **_all("histogram_fixed_width", Op("unknown", "int32", 3)),
    **_all("eye", Op("unknown", "float32", 3)),
    **_all("confusion_matrix", Op("unknown", "int32", 4)),
    **_all(
        "einsum scatter_nd sequence_mask searchsorted scalar_mul",
        Op("unknown", None),
    ),
}

PAIRS = {
    "top_k": (("values", "indices"), True),
    "unique": (("y", "idx"), True),
    "moments": (("mean", "variance"), False),
}
"""Ops that give two tensors: their names, and whether they always have an axis."""

LEAST_AXES = {
    **dict.fromkeys(
        "concat softmax log_softmax one_hot sequence_mask cumsum cumprod sort argsort diag_part "
        "segment_sum segment_mean segment_max unsorted_segment_sum unsorted_segment_mean".split(),
        1,
    ),
    **dict.fromkeys(
        "conv1d conv2d conv3d convolution depthwise_conv2d max_pool avg_pool bias_add resize "
        "band_part cholesky triangular_solve eye".split(),
        2,
    ),
}
"""Ops whose result has at least so many axes, whatever they are given."""

NO_GRADIENT = frozenset(
    "stop_gradient zeros_like ones_like shape size rank argmax argmin argsort one_hot sign floor "
    "ceil round floordiv count_nonzero sequence_mask uniform normal truncated_normal bincount "
    "histogram_fixed_width".split()
)

TENSOR_NAMESPACES = (
    *("tf.math", "tf.nn", "tf.linalg", "tf.image", "tf.random", "tf.strings", "tf.signal"),
    *(
        "tf.bitwise",
        "tf.io",
        "keras.backend",
        "keras.ops",
        "keras.ops.nn",
        "keras.activations",
        "keras.losses",
    ),
    "keras.random",
)
"""Their other functions give a tensor or a structure of tensors, except these:"""
NOT_TENSORS = frozenset(
    "set_seed set_random_seed get_seed get_global_generator set_global_generator get serialize "
    "deserialize shape is_tensor convert_to_numpy dtype ndim custom_gradient eval "
    "floatx epsilon image_data_format backend learning_phase clear_session get_value set_value "
    "int_shape is_sparse is_keras_tensor get_uid set_floatx set_epsilon function name_scope "
    "batch_get_value batch_set_value get_session set_session count_params cast_to_floatx "
    "standardize_dtype result_type is_float_dtype is_int_dtype set_image_data_format "
    "set_learning_phase get_graph in_train_phase reset_uids "
    "inverse_stft_window_fn write_file write_graph tf_record_iterator create_rng_state".split()
)

_ONE_RESULT = (
    "tf.math",
    "tf.image",
    "tf.strings",
    "keras.activations",
    "tf.nn",
    "tf.linalg",
    "tf.bitwise",
)
_SEVERAL_RESULTS = re.compile(
    r"_k|with_offsets|bounding_box|suppression|gradients|moments|ctc_|argmax|statistics|sampler"
    r"|fractional|isotonic|fused|rnn|accidental|^(eig|eigh|eigh_tridiagonal|svd|qr|lu|normalize)$"
    r"|slogdet|collapse"
)


def gives_one_tensor(name: str) -> bool:
    """For a function of TENSOR_NAMESPACES that has no row above."""
    namespace, _, last = name.rpartition(".")
    return namespace in _ONE_RESULT and not _SEVERAL_RESULTS.search(last)


_SYNONYMS = {
    "tf": {
        **{"truediv": "divide", "realdiv": "divide", "div": "divide", "mod": "floormod"},
        **{"div_no_nan": "divide_no_nan", "where_v2": "where", "convert_to_tensor": "constant"},
        **{"random_uniform": "uniform", "random_normal": "normal"},
    },
    "keras": {
        **{name: f"reduce_{name}" for name in ("sum", "mean", "max", "min", "prod", "std")},
        **{"any": "reduce_any", "all": "reduce_all", "var": "reduce_variance"},
        **{"power": "pow", "absolute": "abs", "true_divide": "divide", "concatenate": "concat"},
        **{"clip": "clip_by_value", "isnan": "is_nan", "isinf": "is_inf", "isfinite": "is_finite"},
        **{"convert_to_tensor": "constant", "array": "constant", "arange": "range"},
        **{"arccos": "acos", "arcsin": "asin", "random_uniform": "uniform"},
        **{"random_normal": "normal", "dot": "tensordot", "batch_dot": "tensordot"},
    },
}
_OP_NAMESPACES = ("tf", *TENSOR_NAMESPACES)
# The same name means something else there.
_FALSE_FRIENDS = frozenset(
    "keras.ops.shape keras.ops.size keras.ops.split keras.ops.slice tf.strings.split "
    "tf.image.transpose tf.random.split tf.strings.length tf.random.Generator".split()
)


def op_of(name: str) -> str:
    """The op behind a callable's name, or "" if it is no op."""
    namespace, _, last = name.rpartition(".")
    if namespace not in _OP_NAMESPACES or name in _FALSE_FRIENDS:
        return ""
    return _SYNONYMS[name.partition(".")[0]].get(last, last)
