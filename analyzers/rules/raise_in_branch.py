from __future__ import annotations

import ast

from ..model.events import Jump
from ..model.queries import staged_branch
from ..model.syntax import names_in
from .base import Fault, Rule

RULE = Rule(
    "CTL212",
    "raise-in-branch",
    summary="A `raise` sits in a branch of a graph conditional, so it fires for every input.",
    explanation="""
        Both branches of `tf.cond`, and of an `if` on a tensor, are traced. The `raise` is reached
        during tracing, whatever the tensor will hold.

        The asserts in `tf.debugging` raise `InvalidArgumentError`, so callers that catch the
        exception must change. XLA drops them.
    """,
    advice="Use `tf.debugging.Assert` or one of the `tf.debugging.assert_*` functions.",
    bad="""
        @tf.function
        def root(x):
            if tf.reduce_min(x) < 0:
                raise ValueError("negative input")
            return tf.sqrt(x)

        assert root(tf.constant(4.0)) == 2
    """,
    good="""
        @tf.function
        def root(x):
            tf.debugging.assert_non_negative(x, "negative input")
            return tf.sqrt(x)

        assert root(tf.constant(4.0)) == 2
    """,
)


@RULE.on(Jump)
def _check(jump: Jump) -> Fault | None:
    """`details` is the branch's Region."""
    branch = staged_branch(jump) if isinstance(jump.node, ast.Raise) else None
    if branch is None or branch.premises:
        return None
    if branch.frame is not jump.frame and branch is not jump.frame.entered:
        return None  # A helper that always raises.
    if "NotImplementedError" in names_in(jump.node) and jump.node in getattr(
        jump.frame.syntax, "body", ()
    ):
        return None  # An abstract method.
    if branch.call is None and branch.frame is not jump.frame:
        return None
    message = "Both branches are traced, so this raises whatever the value of the condition."
    return RULE.fault(jump, message, raises=False, cause=branch.node, details=branch)
