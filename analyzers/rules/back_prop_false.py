from __future__ import annotations

import ast

from ..model.events import Call
from ..model.values import constant
from .base import Fault, Rule
from .tf1_calls import TF1_PARAMETERS, callee_node, tf1_argument

RULE = Rule(
    "CTL410",
    "back-prop-false",
    summary="`back_prop=False` stops gradients in a graph, but not in eager execution.",
    explanation="""
        `tf.while_loop`, `tf.map_fn`, `tf.scan`, `tf.foldl` and `tf.foldr` still take
        `back_prop=False`, but it is deprecated and eager execution ignores it. Code that moves out
        of a TF1 graph, or is debugged eagerly, silently trains through the loop.
    """,
    advice="Drop the argument, and apply `tf.stop_gradient` to the results.",
    severity="warning",
    default=False,
    bad="""
        x = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            y = tf.map_fn(tf.square, x, back_prop=False)
        assert tape.gradient(y, x) is None
    """,
    good="""
        x = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            y = tf.stop_gradient(tf.map_fn(tf.square, x))
        assert tape.gradient(y, x) is None
    """,
)


@RULE.on(*(name for name, parameters in TF1_PARAMETERS.items() if "back_prop" in parameters))
def _check(call: Call) -> Fault | None:
    if constant(tf1_argument(call, "back_prop")) is not False or not callee_node(call):
        return None
    written = call.arg_node(TF1_PARAMETERS[call.name].index("back_prop"), "back_prop")
    if not isinstance(written, ast.Constant):
        return None  # A setting that is passed on may be true for another caller.
    message = "`back_prop=False` is deprecated, and lets gradients through when run eagerly."
    return RULE.fault(call, message, node=written, raises=False)
