from __future__ import annotations

import ast
from collections.abc import Iterator

from ..model.events import Finish
from ..model.state import Frame
from ..model.values import Items, Value, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL409",
    "variable-equality",
    summary="A TF1 file asks with `==` or `in` which Variable it has, and TF2 compares the values.",
    explanation="""
        In TF1, `v == w` and `v in variables` ask whether two Variables are one object. With eager
        execution TF2 compares their elements. That raises for arrays, and silently confuses two
        scalars that hold the same number. This rule needs `--tensorflow-version 2`. Other uses of
        `==` on tensors are already wrong in TF1, and `identity-compare` reports them.
    """,
    advice="Compare with `is`.",
    errors=("The truth value of an array with more than one element is ambiguous",),
    bad="""
        def inputs():
            return tf.placeholder(tf.float32, [None, 2])

        scale, shift = tf.Variable(1.0), tf.Variable(1.0)
        assert len([v for v in (scale, shift) if v != shift]) == 1
    """,
    good="""
        def inputs():
            return tf.placeholder(tf.float32, [None, 2])

        scale, shift = tf.Variable(1.0), tf.Variable(1.0)
        assert len([v for v in (scale, shift) if v is not shift]) == 1
    """,
)

_VARIABLE_LISTS = ("tf.trainable_variables", "tf.global_variables", "tf.local_variables")


@RULE.on(Finish)
def _check(finish: Finish) -> Iterator[Fault]:
    """`in` has no event, nor has a comparison with an unknown value, so look at what ran."""
    module = finish.frame.module
    if not module.versions.moves_to_tf2:
        return
    for frame in (finish.frame, *finish.frame.run.entered):
        for node in frame.values if frame.module is module else ():
            if isinstance(node, ast.Compare) and len(node.ops) == 1 and _asks_which(frame, node):
                message = (
                    "TF1 asks here whether Variables are one object. TF2 compares their values."
                )
                yield RULE.fault(finish, message, node=node, frame=frame, raises=False)


def _asks_which(frame: Frame, node: ast.Compare) -> bool:
    left, right = node.left, node.comparators[0]
    if isinstance(node.ops[0], (ast.In, ast.NotIn)):
        listed = frame.value(right)
        return _holds_variables(listed) or (
            _is_variable(frame, left) and getattr(listed, "kind", "") in ("list", "tuple")
        )
    is_equality = isinstance(node.ops[0], (ast.Eq, ast.NotEq))
    return is_equality and _is_variable(frame, left) and _is_variable(frame, right)


def _holds_variables(value: Value) -> bool:
    if isinstance(value, Items):
        return value.kind != "set" and any(map(is_variable, value.parts()))
    return value.call is not None and value.call.name in _VARIABLE_LISTS


def _is_variable(frame: Frame, node: ast.expr) -> bool:
    """A Variable, or the `v` of `for v in tf.trainable_variables()`."""
    if is_variable(frame.value(node)):
        return True
    name, parents = getattr(node, "id", None), frame.module.parents
    outer: ast.AST | None = node
    while name and (outer := parents.get(outer or node)):
        for loop in [outer] if isinstance(outer, ast.For) else getattr(outer, "generators", ()):
            if getattr(loop.target, "id", None) == name:
                return _holds_variables(frame.value(loop.iter))
    return False
