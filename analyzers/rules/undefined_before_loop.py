from __future__ import annotations

import ast
from collections.abc import Iterator

from ..model.events import Loop, LoopCall, Read
from ..model.syntax import brief
from ..model.values import Tensor, is_none
from .base import Fault, Rule

RULE = Rule(
    "CTL116",
    "undefined-before-loop",
    summary="A graph loop carries a value that has no usable start.",
    explanation="""
        A graph loop needs a tensor for each thing that it carries. `None` in `loop_vars` raises.
        AutoGraph makes up zeros for a name that is unset or `None` before the loop, so a test of
        `is None` for the first pass is silently never true. In a loop over a Dataset it makes up
        nothing, and reading the name afterwards raises.
    """,
    advice="Set it before the loop to a tensor of the dtype and shape that the body gives it.",
    errors=(
        "must be defined before the loop",
        "may not be None before the loop",
        "None values not supported",
        "Could not build a TypeSpec",
    ),
    bad="""
        @tf.function
        def product(values):
            result = None
            for value in tf.convert_to_tensor(values):
                result = value if result is None else result * value
            return result

        assert product(tf.constant([2.0, 3.0])) == 6
    """,
    good="""
        @tf.function
        def product(values):
            result = 1.0
            for value in tf.convert_to_tensor(values):
                result = result * value
            return result

        assert product(tf.constant([2.0, 3.0])) == 6
    """,
)


@RULE.on(Read)
def _first_bound_in_loop(read: Read) -> Fault | None:
    if read.missing.reason == "later-in-loop":
        message = f"`{brief(read.node)}` is read here before the staged loop first sets it."
        return RULE.fault(read, message, relies_on=[read.missing.region], cause=read.missing.cause)
    if read.missing.reason != "dataset-loop":
        return None
    message = f"`{brief(read.node)}` is first set in a staged Dataset loop, so it is unset here."
    return RULE.fault(read, message, cause=read.missing.cause)


@RULE.on(LoopCall)
def _none_in_loop_vars(loop: LoopCall) -> Iterator[Fault]:
    for label, initial, _, final in loop.carried if loop.body.staged else ():
        if is_none(initial) and isinstance(final, Tensor):
            message = f"The loop starts {label} as None, and its body makes it a tensor."
            yield RULE.fault(loop, message, cause=loop.call)


@RULE.on(Loop)
def _first_pass_test(loop: Loop) -> Iterator[Fault]:
    unset = {label.strip("`") for label, initial, _, _ in loop.carried if is_none(initial)}
    for node in ast.walk(loop.node) if unset and loop.body.staged else ():
        if isinstance(node, ast.Compare) and getattr(node.left, "id", None) in unset:
            if isinstance(node.ops[0], (ast.Is, ast.IsNot)):
                yield RULE.fault(
                    loop,
                    f"AutoGraph starts `{brief(node.left)}` as zeros, so it is never None.",
                    node=node,
                    relies_on=[loop.body],
                    raises=False,
                )
