from __future__ import annotations

from collections.abc import Sequence

from ..library.ops import OPS
from ..model.events import Call, Event, Operation
from ..model.queries import regions_in_graph
from ..model.syntax import brief
from ..model.values import Items, Py, StaticShape, Tensor, Value, constant
from .base import Fault, Rule

RULE = Rule(
    "CTL311",
    "unknown-dimension",
    summary="A static size that is None is used as a number.",
    explanation="""
        `x.shape[0]` is what TensorFlow knows while it traces. That is None under an open
        `input_signature`, after `batch()` without `drop_remainder`, for a placeholder, after a
        boolean mask, and while a functional Keras model is built.
    """,
    advice="Use `tf.shape(x)`, which holds the sizes when the graph runs.",
    errors=(
        "'NoneType' object cannot be interpreted as an integer",
        "Cannot convert a partially known TensorShape",
        "unsupported operand type(s) for",
        "Failed to convert elements of",
        "Attempt to convert a value (None) with an unsupported type",
        "None values not supported",
        "but got None of type 'NoneType'",
        "Cannot infer argument `num` from shape",
    ),
    bad="""
        @tf.function(input_signature=[tf.TensorSpec([None])])
        def weights(x):
            return tf.ones([x.shape[0], 1])

        assert weights([1.0, 2.0]).shape == (2, 1)
    """,
    good="""
        @tf.function(input_signature=[tf.TensorSpec([None])])
        def weights(x):
            return tf.ones([tf.shape(x)[0], 1])

        assert weights([1.0, 2.0]).shape == (2, 1)
    """,
)

_NEED_SIZES = (
    *("zeros", "ones", "fill", "reshape", "tile", "range", "eye", "uniform", "normal", "cast"),
    *("truncated_normal", "broadcast_to", "repeat", "constant", "split", "divide", "multiply"),
)


def _open_size(value: Value) -> Value | None:
    if value.op == "open-dimension":
        return value
    if isinstance(value, StaticShape) and value.op != "TensorShape":
        return value if value.open_batch or None in (value.shape or ()) else None
    sizes = value.parts() if isinstance(value, Items) else ()
    return next((size for size in sizes if size.op == "open-dimension"), None)


@RULE.on(
    Operation,
    "range",
    "int",
    "float",
    "np.zeros",
    "np.ones",
    "np.arange",
    "tf.TensorArray",
    *(f"op:{op}" for op in _NEED_SIZES),
)
def _check(event: Call | Operation) -> Fault | None:
    """`details` is the size or shape. Its `node` is the expression that reads it."""
    if isinstance(event, Call):
        given = [*event.args, *(v for name, v in event.kwargs.items() if name != "element_shape")]
        if event.name == "keras.ops.reshape":
            return None
    else:
        given = [value for value in event.operands if isinstance(value, Py)]
    size = next(filter(None, map(_open_size, given)), None)
    if size is None:
        return _batch_size_of_layer(event, given)
    if size.node is None or _is_checked(event):
        return None
    what = "has a None in it" if isinstance(size, StaticShape) else "is None"
    message = f"`{brief(size.node)}` {what} while this is traced, as the size is left open."
    return RULE.fault(event, message, node=size.node, frame=size.frame, details=size)


def _batch_size_of_layer(event: Event, given: Sequence[Value]) -> Fault | None:
    """A library's layer must suit any model, and a functional one leaves the batch size open."""
    if getattr(event, "op", "") != "reshape" or not event.frame.module.is_library:
        return None
    if not event.mode.premises or event.frame.receiver is None:
        return None  # Helpers, and loops over the batch, are often written for a fixed size.
    for value in given:
        for size in value.parts() if isinstance(value, Items) else [value]:
            if (
                size.op == "dimension"
                and size.node
                and _is_batch_size(size)
                and not _is_checked(event)
            ):
                message = f"`{brief(size.node)}` is None when Keras leaves the batch size open."
                return RULE.fault(
                    event, message, node=size.node, frame=size.frame, warning=True, details=size
                )
    return None


def _is_batch_size(size: Value) -> bool:
    shape, axis = size.inputs
    if constant(axis) != 0 or constant(size) is not None or shape.op != "static-shape":
        return False
    tensor = shape.inputs[0]
    while tensor.inputs and _keeps_first_axis(tensor):
        first = tensor.inputs[0]
        tensor = first.parts()[0] if isinstance(first, Items) and first.parts() else first
    return isinstance(tensor, Tensor) and tensor.is_layer_input


def _keeps_first_axis(tensor: Value) -> bool:
    rule, call = OPS.get(tensor.op), tensor.call
    if tensor.op in ("concat", "expand_dims") or (rule and rule.shape == "reduce"):
        return call is not None and constant(call.arg(1, "axis"), 0) not in (0, None)
    if tensor.op == "matmul":
        return call is None or not call.kwargs
    is_layer = tensor.op.startswith("keras.layers.")
    is_same = tensor.op in ("cast", "constant", "part", "either")
    return is_layer or is_same or (rule is not None and rule.shape in ("first", "broadcast"))


def _is_checked(event: Event) -> bool:
    """Whether the line is under a test that may be about the size being known."""
    tests = [region.subject for region in regions_in_graph(event) if region.test and region.subject]
    return any(
        isinstance(v, StaticShape)
        for test in tests
        if constant(test) is None
        for v in test.history()
    )
