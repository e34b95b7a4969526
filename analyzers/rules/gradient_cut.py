from __future__ import annotations

import ast
from collections.abc import Iterator

from ..library.keras import LAYERS_WITH_VARIABLES
from ..library.tensors import dtype_named_by
from ..library.wrappers import HOST_CALLS
from ..model.events import Call
from ..model.gradients import carries_gradient
from ..model.merging import is_float
from ..model.queries import COMPARISONS
from ..model.values import UNKNOWN, Dict, Items, Tensor, Value, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL309",
    "gradient-cut",
    summary="A gradient is asked for across an op that does not pass one.",
    explanation="""
        `tf.numpy_function` has no gradient, so its term gives None or silently drops out of a sum.
        `tf.py_function` is differentiable only through the TensorFlow ops inside it, and gives
        zero once the value passes through NumPy. No gradient flows through `assign` into a
        Variable that is then read.
    """,
    advice="Compute the value with TensorFlow ops, or give it a `tf.custom_gradient`.",
    errors=("No gradients provided for any variable", "None values not supported"),
    bad="""
        import numpy as np

        x = tf.Variable(0.0)
        with tf.GradientTape() as tape:
            y = tf.numpy_function(np.sin, [x], tf.float32)
        assert tape.gradient(y, x) == 1
    """,
    good="""
        x = tf.Variable(0.0)
        with tf.GradientTape() as tape:
            y = tf.sin(x)
        assert tape.gradient(y, x) == 1
    """,
)


@RULE.on("tf.GradientTape.gradient")
def _check(gradient: Call) -> Iterator[Fault]:
    target, wanted = gradient.arg(0, "target"), gradient.arg(1, "sources")
    if target is None or wanted is None:
        return
    sources = set(wanted.parts() if isinstance(wanted, (Items, Dict)) else [wanted]) - {UNKNOWN}
    reached, cuts = _flow(target, gradient)
    for call, lost, what in cuts:
        cut_off = sources.intersection(lost.history())
        # A Variable is often updated under the tape for other reasons, such as a moving average.
        if cut_off and (call.name in HOST_CALLS or cut_off.isdisjoint(reached)):
            yield RULE.fault(
                gradient,
                f"No gradient flows through {what}, yet one is asked for across it.",
                node=call.node,
                frame=call.frame,
                raises=False,
                cause=call.node,
            )


@RULE.on(*HOST_CALLS)
def _without_tape(call: Call) -> Fault | None:
    """A layer's `call` and a library's function are differentiated, by tapes that we do not see."""
    if (
        not call.mode.traced
        or call.mode.differentiated is False
        or call.result.op not in HOST_CALLS
    ):
        return None
    passed, returned = call.result.inputs
    if not _returns_floats(call) or (
        call.name == "tf.py_function" and not _leaves_tensorflow(returned)
    ):
        return None
    statement = call.frame.module.parents[call.node]
    if isinstance(statement, ast.Expr) or call.frame.mentions(
        ("stop_gradient", "gradient_override_map")
    ):
        return None
    in_layer = call.mode.differentiated and call.mode.premises
    if not (in_layer and any(map(_is_learnt, _flow(passed, call)[0]))) and not _stands_for_op(call):
        return None
    message = f"No gradient flows through the NumPy in `{call.name}`, to what comes before it."
    return RULE.fault(
        call,
        message,
        warning=True,
        raises=False,
        cause=call.node,
        unless=call.frame.premises("differentiated"),
    )


def _stands_for_op(call: Call) -> bool:
    """Whether a library computes with it as with an op: it keeps the dtype of its data."""
    declared, passed = call.arg(2, "Tout"), call.result.inputs[0]
    keeps_dtype = declared and declared.op == "dtype" and call.is_symbolic(declared.inputs[0])
    return bool(keeps_dtype) and call.frame.module.is_library and carries_gradient(passed)


def _is_learnt(value: Value) -> bool:
    layer = value.call.name.split(".")[-2:-1] if value.call else ()
    return is_variable(value) or not LAYERS_WITH_VARIABLES.isdisjoint(layer)


def _flow(target: Value, gradient: Call) -> tuple[set[Value], list[tuple[Call, Value, str]]]:
    """What the gradient of `target` reaches, and each call that stops it with what lies behind."""
    reached, cuts, waiting = set[Value](), [], [target]
    while waiting:
        value = waiting.pop()
        if value in reached or value.op in ("stop_gradient", "custom_gradient", *COMPARISONS):
            continue
        reached.add(value)
        assigned = value.assigned if isinstance(value, Tensor) else None
        if value.call and value.call.name == "Tensor.numpy" and value.call.receiver:
            if any(region.subject is gradient.receiver for region in value.call.regions()):
                cuts.append((value.call, value.call.receiver, "`.numpy()`"))
            continue
        if value.op in HOST_CALLS and value.call:
            passed, returned = value.inputs
            if _returns_floats(value.call) and (
                value.op != "tf.py_function" or _leaves_tensorflow(returned)
            ):
                cuts.append((value.call, passed, f"the NumPy in `{value.op}`"))
                continue
        elif (
            assigned
            and assigned.args
            and any(r.subject is gradient.receiver for r in assigned.regions())
        ):
            cuts.append((assigned, assigned.args[-1], "`assign`"))
        if value.op != "variable":
            waiting += value.parts()
    return reached, cuts


def _returns_floats(call: Call) -> bool:
    declared = call.arg(2, "Tout")
    kinds = declared.parts() if isinstance(declared, Items) else [declared]
    return any(dtype_named_by(kind) is None or is_float(dtype_named_by(kind)) for kind in kinds)


def _leaves_tensorflow(returned: Value) -> bool:
    """Whether every way from the arguments to the result passes through NumPy."""
    waiting, seen, left = [returned], set[Value](), False
    while waiting:
        value = waiting.pop()
        if value.op == "host-argument":
            return False
        if (
            value.call and value.call.name.startswith(("np.", "Tensor.numpy", "scipy."))
        ) or value.op == "float":
            left = True
        elif value not in seen:
            seen.add(value)
            waiting += value.parts()
    return left
