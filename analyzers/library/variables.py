"""Variables, placeholders, and the methods of tensors and shapes."""

from __future__ import annotations

from ..model import stores
from ..model.events import Call
from ..model.merging import dtype_of
from ..model.values import Items, Object, Py, StaticShape, Tensor, Unknown, Value
from . import op_calls, python, shapes, tensors, tracing
from .dispatch import models

VARIABLE_MAKERS = (
    *("tf.Variable", "tf.get_variable", "keras.Variable", "keras.backend.variable"),
    *("Instance.add_weight", "Instance.add_variable"),
)


@models(*VARIABLE_MAKERS)
def _variable(call: Call) -> Value:
    initial = call.arg(0, "initial_value") if call.name == "tf.Variable" else None
    shape = shapes.shape_of(initial)
    if call.name == "tf.get_variable":
        shape = shapes.shape_named_by(call.arg(1, "shape"))
    elif "shape" in call.kwargs:
        shape = shapes.shape_named_by(call.kwargs["shape"])
    variable = op_calls.result(call, op_calls.chosen_dtype(call, None, dtype_of(initial)), shape)
    variable.kind, variable.op = "variable", "variable"
    return variable


@models("tf.placeholder", "tf.placeholder_with_default")
def _placeholder(call: Call) -> Value:
    # It raises when run eagerly, so a graph is being built.
    if not call.mode.traced or call.mode.presumed:
        tracing.enter_session(call.frame, call.node, "a placeholder shows that this is a TF1 graph")
    dtype = tensors.dtype_named_by(call.arg(0, "dtype")) or dtype_of(call.arg(0, "input"))
    return op_calls.result(
        call, dtype, shapes.shape_named_by(call.arg(1, "shape"), may_be_open=True)
    )


models("Tensor.assign", "Tensor.assign_add", "Tensor.assign_sub")(op_calls.assignment)


@models("?.assign", "?.assign_add", "?.assign_sub")
def _assign_to_unknown(call: Call) -> Value:
    """Few things but a Variable have these methods, and none that a graph would use."""
    return (
        op_calls.assignment(call)
        if call.mode.traced and len(call.args) == 1
        else python.unknown(call)
    )


@models("tf.group")
def _group(call: Call) -> Value:
    ops = [
        op for value in call.args for op in (value.parts() if isinstance(value, Items) else [value])
    ]
    return Unknown().made_by("group", ops, call.frame, call.node)


models("tf.GradientTape.gradient")(op_calls.gradients)


@models(
    *(f"tf.sparse.{n}" for n in ("to_dense", "reduce_sum", "reduce_max", "sparse_dense_matmul"))
)
def _dense_result(call: Call) -> Value:
    return python.unknown(call) if "output_is_sparse" in call.kwargs else op_calls.result(call)


@models("tf.train.get_or_create_global_step", "tf.train.create_global_step")
def _global_step(call: Call) -> Value:
    step = op_calls.result(call, "int64", ())
    step.kind, step.op = "variable", "variable"
    return step


@models(
    *(f"tf.layers.{name}" for name in ("dense", "conv1d", "conv2d", "conv2d_transpose", "flatten")),
    *(f"tf.layers.{name}" for name in ("batch_normalization", "dropout", "max_pooling2d")),
)
def _v1_layer(call: Call) -> Value:
    output = op_calls.result(call)
    output.batched = True
    return output


@models("tf.train.*")
def _training(call: Call) -> Value:
    """A TF1 optimizer's step is an op that assigns, when it is run."""
    last = call.name.rpartition(".")[2]
    if call.mode.session and last in ("minimize", "apply_gradients"):
        step = op_calls.any_tensors(call)
        step.op = "assign"
        return step
    return python.new_object(call) if last[0].isupper() else python.unknown(call)


@models("Tensor.read_value", "Tensor.value")
def _read(call: Call) -> Value:
    variable = call.receiver
    if isinstance(variable, Tensor) and variable.kind == "variable":
        return tensors.another(call.frame, call.node, variable, "identity")
    return Unknown()


@models("Tensor.pop", "Tensor.get")
def _entry(call: Call) -> Value:
    """Of a dict of tensors, such as a Dataset's features."""
    features = call.receiver
    if isinstance(features, Tensor) and features.nest and len(call.args) == 1:
        return tensors.part_of_nest(call.frame, call.node, features)
    return Unknown()


@models("Tensor.get_shape")
def _get_shape(call: Call) -> Value:
    tensor = call.receiver
    shape = isinstance(tensor, Tensor) and tensors.attribute(call.frame, call.node, tensor, "shape")
    return shape or Unknown()


@models("Tensor.set_shape")
def _set_shape(call: Call) -> Value:
    if isinstance(call.receiver, Tensor):
        call.receiver.shape, call.receiver.open_batch = None, False
    return Unknown()


@models("tf.TensorShape")
def _tensor_shape(call: Call) -> Value:
    shape = StaticShape(shapes.shape_named_by(call.arg(0, "dims"), may_be_open=True))
    return shape.made_by("TensorShape", call.args, call.frame, call.node)


@models("TensorShape.as_list")
def _as_list(call: Call) -> Value:
    return call.receiver or Unknown()


@models(*(f"TensorShape.{name}" for name in ("append", "insert", "pop", "extend", "reverse")))
def _change_list(call: Call) -> Value:
    stores.forget_sizes(call.frame, call.receiver_node)
    return Unknown()


@models("keras.backend.ndim")
def _ndim(call: Call) -> Value:
    rank = getattr(call.arg(0, "x"), "rank", None)
    return Py("int") if rank is None else Py("int", rank)


@models("keras.backend.int_shape")
def _int_shape(call: Call) -> Value:
    call.receiver = call.arg(0, "x")
    return _get_shape(call)


@models("tf.random.Generator.from_seed", "tf.random.Generator.from_non_deterministic_state")
def _generator(call: Call) -> Value:
    return Object("tf.random.Generator", call, call.region)


@models("tf.random.Generator.normal", "tf.random.Generator.uniform")
def _draw(call: Call) -> Value:
    dtype = op_calls.chosen_dtype(call, 3, "float32")
    return op_calls.result(call, dtype, shapes.shape_named_by(call.arg(0, "shape")))
