"""What the model says of TensorFlow and Keras agrees with the installed ones."""

# ruff: noqa: E501 - each program below is one line of a table

import ast
import json

import pytest
from ctlflow.analyzers.library.keras import LAYERS_WITH_SEEDS, LAYERS_WITH_VARIABLES, STAR_EXPORTS
from ctlflow.analyzers.library.ops import LEAST_AXES, OPS, gives_one_tensor
from ctlflow.analyzers.model import names, statements
from ctlflow.analyzers.model.state import Frame, Run
from ctlflow.analyzers.model.values import UNSURE, Tensor
from ctlflow.analyzers.model.workspace import Workspace
from ctlflow.analyzers.project import Options, Project
from support.analysis import ROOT, lint_files
from support.tensorflow_runs import check_on_tensorflow

SETUP = """
import keras
import tensorflow as tf
x = tf.ones([2, 3], tf.float64)
v = tf.ones([3], tf.float64)
i = tf.constant([0, 1])
b = x > 0
s = tf.constant(["1.5"])
png = tf.io.encode_png(tf.ones([2, 2, 3], tf.uint8))
jpeg = tf.io.encode_jpeg(tf.ones([2, 2, 3], tf.uint8))
"""
ARGUMENTS = {
    "first": "x",
    "broadcast": "x, v",
    "reduce": "x, axis=1",
    "given": "[4, 2]",
    "scalar": "x",
    "logical_not": "b",
    "logical_and logical_or logical_xor": "b, b",
    "reduce_any reduce_all": "b, 0, True",
    "reverse": "x, [0]",
    "roll": "x, 1, 0",
    "clip_by_value": "x, 0, 1",
    "clip_by_norm dropout": "x, 0.5",
    "tensor_scatter_nd_update tensor_scatter_nd_add": "x, [[0]], [v]",
    "timestamp": "",
    "global_norm add_n": "[x, x]",
    "tile": "x, [1, 2]",
    "slice strided_slice": "v, [0], [1]",
    "gather_nd": "x, [[0]]",
    "tensordot": "x, v, 1",
    "repeat": "x, 2",
    "broadcast_to": "v, [2, 3]",
    "diag_part trace": "x",
    "bias_add": "x, v",
    "eye": "2",
    "histogram_fixed_width": "i, [0, 2]",
    "confusion_matrix": "i, i",
    "sequence_mask": "i, 3",
    "einsum": "'ij->i', x",
    "scatter_nd": "[[0]], [1.0], [2]",
    "searchsorted": "v, v",
    "to_number": "s",
    "reverse_sequence": "x, i, 1, 0",
    "space_to_depth depth_to_space": "tf.ones([1, 2, 2, 4]), 2",
    "batch_gather": "x, i[:, None]",
    "segment_sum segment_mean segment_max": "x, i",
    "unsorted_segment_sum": "x, i, 2",
    "scalar_mul": "2.0, x",
    "decode_png": "png",
    "decode_jpeg": "jpeg",
}
NAMESPACES = (
    "tf",
    "tf.math",
    "tf.nn",
    "tf.linalg",
    "tf.random",
    "tf.strings",
    "tf.io",
    "tf.compat.v1",
)
OTHER_EXPRESSIONS = """
    x[0]; x[:, 1:]; x[..., None]; x[tf.newaxis, 0, ::2]; x[b]; x * 2; v - x; i / 2; -i; x @ x[:1, :, None]
    tf.cast(i, tf.float32); tf.shape(x); tf.range(4); tf.range(0.0, 2.0); tf.fill([2], 1.0)
    tf.reshape(x, [-1, 2]); tf.expand_dims(x, -1); tf.squeeze(x[:1], 0); tf.transpose(x)
    tf.concat([x, x], 1); tf.stack([v, v], -1); tf.gather(x, i); tf.boolean_mask(v, v > 0)
    tf.where(b); tf.where(b, x, v); tf.linalg.matvec(x, v); tf.matmul(x, x, transpose_b=True)
    tf.norm(x, axis=0); tf.argmax(x); tf.argmin(x, 1, tf.int32); tf.linspace(0.0, 1.0, 5)
    tf.constant([[1, 2.0]]); tf.zeros([2], tf.int64); tf.zeros_like(x, tf.int32); tf.Variable([1])
    tf.image.resize(x[..., None], (2, 2)); tf.map_fn(lambda row: row[0], x); tf.unstack(x)[0]
    keras.ops.sum(x, axis=0); keras.ops.max(x); keras.ops.power(x, v); keras.ops.concatenate([x, x])
    tf.pad(x, [[1, 0], [0, 2]]); tf.TensorArray(tf.int32, 2).unstack(i).stack(); keras.layers.Dense(4)(x)
    tf.one_hot(i, 3); tf.one_hot(i, 3, dtype=tf.int32); tf.shape(x, tf.int64); tf.size(x, tf.int64)
    tf.math.count_nonzero(x, None, False, tf.float32); tf.abs(tf.cast(x, tf.complex64)); keras.ops.sum(b)
    tf.nn.sparse_softmax_cross_entropy_with_logits(i, x); tf.nn.softmax_cross_entropy_with_logits(x, x)
    tf.math.top_k(x, 2).values; tf.unique(i)[0]; tf.nn.moments(x, [0])[0]; tf.dtypes.cast(i, tf.float32)
    tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=x)
    tf.clip_by_global_norm([x, v], 1.0)[1]; tf.reduce_mean(i); tf.reduce_mean(tf.einsum("ij->i", x))
"""


def modelled(expressions):
    path = f"{ROOT}/program.py"
    text = SETUP + "\n".join(f"({expression})" for expression in expressions)
    project = Project(ROOT, (path,), frozenset(), Options(frozenset()))
    module = Workspace(project, {path: text.encode()}).module(path)
    run = Run(module, lambda event: None)
    frame = Frame(run, names.global_scope(run, module))
    statements.execute(frame, module.tree.body)
    return [frame.value(s.value) for s in module.tree.body if isinstance(s, ast.Expr)]


def test_dtypes_and_shapes_are_tensorflows():
    arguments = {op: text for ops, text in ARGUMENTS.items() for op in ops.split()}
    calls = {op: arguments.get(op, arguments.get(rule.shape)) for op, rule in OPS.items()}
    others = [part.strip() for line in OTHER_EXPRESSIONS.splitlines() for part in line.split(";")]
    script = f"""{SETUP}
import json
home = lambda op: next(n for n in {NAMESPACES} if callable(getattr(eval(n), op, None)))
texts = [f"{{home(op)}}.{{op}}({{given}})" for op, given in {calls}.items()] + {list(filter(None, others))}
print(json.dumps({{t: [eval(t).dtype.name, eval(t).shape.as_list()] for t in texts}}))
"""
    real = json.loads(check_on_tensorflow(script))
    for (text, (dtype, shape)), value in zip(real.items(), modelled(real), strict=True):
        assert isinstance(value, Tensor), text
        assert value.dtype in (None, dtype, "float" if "float" in dtype else None), text
        if value.shape is not None:
            assert len(value.shape) == len(shape), text
            assert all(a in (b, UNSURE) for a, b in zip(value.shape, shape, strict=True)), text


FOR_AXES = """
    concat([x, x], 0); nn.softmax(v); nn.log_softmax(v); one_hot(1, 2); sequence_mask(1, 2); cumsum(v)
    math.cumprod(v); sort(v); argsort(v); linalg.diag_part(x); math.segment_sum(i, i)
    math.segment_mean(i, i); math.segment_max(i, i); math.unsorted_segment_sum(i, i, 2)
    math.unsorted_segment_mean(i, i, 2); nn.conv1d(c[0], c[0], 1, "SAME"); nn.conv2d(c, c, 1, "SAME")
    nn.conv3d(c[None], c[None], [1] * 5, "SAME"); nn.convolution(c, c); nn.depthwise_conv2d(c, c, [1] * 4, "SAME")
    nn.max_pool(c, 1, 1, "SAME"); nn.avg_pool(c, 1, 1, "SAME"); nn.bias_add(x, v); image.resize(c[0], (2, 2))
    linalg.band_part(x, 0, 0); linalg.cholesky(c[0, 0]); linalg.triangular_solve(c[0, 0], c[0, 0]); eye(1)
"""


def test_the_listed_ops_give_axes():
    calls = [part.strip() for line in FOR_AXES.strip().splitlines() for part in line.split(";")]
    least = {call: LEAST_AXES[call.partition("(")[0].rpartition(".")[2]] for call in calls}
    assert len(least) == len(LEAST_AXES)
    check_on_tensorflow(f"""{SETUP}
c = tf.ones([1, 1, 1, 1])
for call, axes in {least}.items():
    assert eval("tf." + call).shape.rank >= axes, call
""")


def test_the_listed_layers_own_variables():
    check_on_tensorflow(f"""
        import keras
        for name in {sorted(LAYERS_WITH_VARIABLES | LAYERS_WITH_SEEDS)}:
            rank = next((int(d[0]) + 2 for d in ("1D", "2D", "3D") if d in name), 3 - ("Cell" in name))
            given = {{"EinsumDense": ("abc,cd->abd", (4, 2)), "Embedding": (3, 2), "MultiHeadAttention": (2, 2)}}
            usual = (0.5,) if name in {sorted(LAYERS_WITH_SEEDS)} else () if name in ("PReLU", "BatchNormalization", "LayerNormalization") else (2, 2) if "Conv" in name else (2,)
            layer, shape = getattr(keras.layers, name)(*given.get(name, usual)), (4,) * rank
            layer.build(*[shape] * (1 + (name == "MultiHeadAttention")))
            assert layer.variables, name
    """)


CHOICE = """
import keras
import tensorflow as tf

def choose(x):
    if tf.reduce_sum(x) > 0:
        x = x + 1.0
    return x

def fit(layer=None, **options):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1), layer or keras.layers.Identity()])
    model.compile(**({"loss": "mse"} | options))
    model.fit(one[None], one[None], verbose=0)

one = keras.ops.ones([1])
"""
ENTRY_POINTS = {
    "tf.function": "tf.function(choose)(one)",
    "autograph=False": "tf.function(choose, autograph=False)(one)",
    "do_not_convert": "tf.function(lambda x: tf.autograph.experimental.do_not_convert(choose)(x))(one)",
    "Dataset.map": "tf.data.Dataset.from_tensors(one).map(choose)",
    "cond with a lambda": "tf.function(lambda x: tf.cond(x[0] > 0, lambda: choose(x), lambda: x))(one)",
    "while_loop with a module's function": "tf.function(lambda x: tf.while_loop(lambda x: x[0] < 3, choose, [x]))(one)",
    "eager while_loop": "tf.while_loop(lambda x: x[0] < 3, choose, [one])",
    "map_fn": "tf.function(lambda x: tf.map_fn(choose, x))(one)",
    "vectorized_map": "tf.vectorized_map(choose, one)",
    "py_function": "tf.function(lambda x: tf.py_function(choose, [x], tf.float32), autograph=False)(one)",
    "custom_gradient": "def both(x):\n    return choose(x), lambda up: up\nwrapped = tf.custom_gradient(both)\ntf.function(lambda x: wrapped(x))(one)",
    "Graph": "with tf.Graph().as_default():\n    choose(tf.ones([1]))",
    "Lambda": "fit(keras.layers.Lambda(choose, output_shape=(1,)))",
    "call": "class L(keras.layers.Layer):\n    def call(self, x):\n        return choose(x)\nfit(L())",
    "call with tf.function": "class L(keras.layers.Layer):\n    @tf.function\n    def call(self, x):\n        return choose(x)\nfit(L())",
    "Loss": "class L(keras.losses.Loss):\n    def call(self, a, b):\n        return choose(b)\nfit(loss=L())",
    "update_step": "class O(keras.optimizers.SGD):\n    def update_step(self, gradient, variable, rate):\n        self.assign_sub(variable, choose(gradient))\nfit(optimizer=O())",
    "group_by_window": "tf.data.Dataset.from_tensors(one).group_by_window(lambda x: tf.cast(choose(x)[0], tf.int64), lambda _, d: d, 1)",
    "bucket_by_sequence_length": "tf.data.Dataset.from_tensors(one).bucket_by_sequence_length(lambda x: tf.cast(choose(x)[0], tf.int32), [2], [1, 1])",
    "Loss.__call__": "class L(keras.losses.Loss):\n    def __call__(self, a, b, sample_weight=None):\n        return choose(b)\nfit(loss=L())",
    "schedule": "class S(keras.optimizers.schedules.LearningRateSchedule):\n    def __call__(self, step):\n        return choose(tf.cast(step, tf.float32))\nfit(optimizer=keras.optimizers.SGD(S()))",
}  # fmt: skip


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_a_tensor_if_is_reported_exactly_where_it_fails(entry):
    program = CHOICE + ENTRY_POINTS[entry] + "\n"
    script = """
        try:
            import program
        except Exception as error:
            assert "as a Python `bool`" in str(error), error
            print("CTL201")
    """
    real = check_on_tensorflow(script, {"program.py": program}).split()
    assert [finding.code for finding in lint_files({"program.py": program})] == real


def test_star_imports_give_the_listed_names():
    checks = (
        f"given = {{}}; exec('from {module} import *', given); assert not {names} - given.keys()"
        for module, names in STAR_EXPORTS.items()
    )
    check_on_tensorflow("\n".join(checks))


def test_functions_said_to_give_one_tensor_document_no_tuple():
    listing = """
import inspect, json, re
import tensorflow as tf
several = []
for namespace in ("nn", "linalg"):
    for name, function in inspect.getmembers(getattr(tf, namespace), inspect.isfunction):
        returns = (inspect.getdoc(function) or "").partition("Returns:")[2].strip()
        if re.match(r"(A|a) (named ?)?(tuple|pair)|Tuple|Two|Four", returns):
            several.append(f"tf.{namespace}.{name}")
print(json.dumps(several))
"""
    several = json.loads(check_on_tensorflow(listing).splitlines()[-1])
    assert "tf.nn.moments" in several
    assert [name for name in several if gives_one_tensor(name)] == []
