from __future__ import annotations

import ast
from collections.abc import Iterator

from ..model.events import Call
from ..model.loops import sets_loop_options
from ..model.merging import dtype_of
from ..model.state import Frame
from ..model.values import Value
from .base import Fault, Rule

RULE = Rule(
    "CTL118",
    "xla-unbounded-gradient",
    summary="A `while` loop is differentiated under XLA without `maximum_iterations`.",
    explanation="""
        The gradient of a loop keeps the values of every pass, and XLA must know how many there
        can be. This holds for `tf.while_loop` even with a condition like `i < 3`, and for a
        `while` that AutoGraph stages. A `for` over `tf.range` has its bound already.
    """,
    advice="Set `maximum_iterations`, in `tf.while_loop` or through `set_loop_options`.",
    errors=("XLA compilation requires a fixed tensor list size",),
    bad="""
        @tf.function(jit_compile=True)
        def slope(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                _, y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * y), (0, x))
            return tape.gradient(y, x)

        assert slope(tf.constant(1.0)) == 4
    """,
    good="""
        @tf.function(jit_compile=True)
        def slope(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                _, y = tf.while_loop(
                    lambda i, y: i < 2, lambda i, y: (i + 1, y * y), (0, x), maximum_iterations=2
                )
            return tape.gradient(y, x)

        assert slope(tf.constant(1.0)) == 4
    """,
)

_TAPE_OUTSIDE = "Move the tape into the compiled function, and set `maximum_iterations`."


@RULE.on("tf.GradientTape.gradient")
def _check(gradient: Call) -> Iterator[Fault]:
    target, sources = gradient.arg(0, "target"), gradient.arg(1, "sources")
    if target is None or sources is None:
        return
    for state in target.history():
        loop = state.frame and state.op == "carried" and _unbounded_loop(state, state.frame)
        if loop and dtype_of(state) not in ("int32", "int64", "bool") and state.frame:
            yield RULE.fault(
                gradient,
                "This loop is differentiated under XLA, which needs a bound on its passes.",
                node=state.node,
                frame=state.frame,
                advice=None if gradient.mode.xla else _TAPE_OUTSIDE,
                cause=state.node,
            )


def _unbounded_loop(state: Value, frame: Frame) -> bool:
    if not frame.first_mode.xla:
        return False
    if isinstance(state.node, ast.While):
        return not sets_loop_options(state.node, "maximum_iterations")
    if not isinstance(state.node, ast.Call) or not getattr(
        frame.value(state.node.func), "name", ""
    ).endswith("while_loop"):
        return False
    return all(keyword.arg not in ("maximum_iterations", None) for keyword in state.node.keywords)
