from __future__ import annotations

from ..model.events import Call
from ..model.queries import is_guarded, may_suit_other_callers, origin, tensors_in
from ..model.syntax import brief
from ..model.values import ON_ONE_PATH, Tensor, Unknown, Value
from .base import Fault, Rule

RULE = Rule(
    "CTL310",
    "host-call-on-tensor",
    summary="Python or NumPy needs the value of a symbolic tensor.",
    explanation="""
        `.numpy()`, `np.*` and `math.*` need numbers, and a tensor has none while it is traced.
        AutoGraph converts `float()`, `int()` and `len()`, so those fail only where it is off.
        Static sizes such as `x.shape[-1]` are Python ints, and are fine.
    """,
    advice="Use the TensorFlow op for it, or move the call out of the traced code.",
    errors=(
        "object has no attribute 'numpy'",
        "Cannot convert a symbolic tf.Tensor",
        "numpy() is only available when eager execution is enabled",
        "must be real number, not",
        "argument must be a string or a real number, not",
        "len is not well defined for a symbolic Tensor",
    ),
    bad="""
        import numpy as np

        @tf.function
        def energy(x):
            return np.mean(tf.square(x))

        assert energy(tf.constant([2.0])) == 4
    """,
    good="""
        @tf.function
        def energy(x):
            return tf.reduce_mean(tf.square(x))

        assert energy(tf.constant([2.0])) == 4
    """,
)

# These look only at a tensor's static properties, or defer to its own operators.
_HARMLESS = (
    "shape",
    "ndim",
    "size",
    "isscalar",
    "issubdtype",
    "result_type",
    "finfo",
    "iinfo",
    "dtype",
    "iterable",
)


def _fault(call: Call, tensor: Value, on_autograph: bool = False, warning: bool = False) -> Fault:
    called = brief(getattr(call.node, "func", call.node))
    message = f"`{called}` needs the value of a tensor, which is symbolic here."
    return RULE.fault(call, message, relies_on=[tensor], on_autograph=on_autograph, warning=warning)


@RULE.on("Tensor.numpy", "Tensor.tolist", "Tensor.item", "?.numpy")
def _to_numpy(call: Call) -> Fault | None:
    receiver = call.receiver
    if receiver is None or not call.mode.traced or (call.mode.session and call.name == "?.numpy"):
        return None
    # Whatever has `.numpy()` and was computed from a symbolic tensor is one too.
    computed = isinstance(receiver, Unknown) and receiver.op == "call"
    tensor = next(filter(call.is_symbolic, receiver.inputs if computed else [receiver]), None)
    if tensor is None and call.name == "?.numpy" and _is_passed_on(call, receiver):
        return _fault(call, receiver, warning=True)
    return tensor and _fault(
        call, tensor if computed or tensor.premises == ON_ONE_PATH else Unknown()
    )


def _is_passed_on(call: Call, receiver: Value) -> bool:
    """Whether traced code made it, with a call that we did not follow. It might be a constant."""
    made = origin(receiver)
    is_traced = made.frame is not None and made.frame.first_mode.in_function
    if not is_traced or made.op not in ("call", "part"):
        return False
    return not is_guarded(call) and not may_suit_other_callers(call, receiver)


@RULE.on("np.*", "math.*", "scipy.*")
def _library(call: Call) -> Fault | None:
    if (
        not call.mode.traced
        or call.receiver is not None
        or call.name.rpartition(".")[2] in _HARMLESS
    ):
        return None
    given = (tensor for value in call.args for tensor in tensors_in(value))
    tensor = next((t for t in given if call.is_symbolic(t) and not (t.nest and t.premises)), None)
    return tensor and _fault(call, tensor)


@RULE.on("float", "int", "len", "round")
def _builtin(call: Call) -> Fault | None:
    tensor = call.arg(0)
    if not isinstance(tensor, Tensor) or not call.is_symbolic(tensor):
        return None
    if (call.mode.autograph is not False and call.name != "round") or (
        tensor.nest and (tensor.premises or call.name == "len")
    ):
        return None
    if may_suit_other_callers(call, tensor):
        return None
    if call.name == "int" and call.mode.session:
        return None  # It works on a graph's constants.
    return _fault(call, tensor, on_autograph=call.name != "round")
