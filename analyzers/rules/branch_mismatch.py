from __future__ import annotations

import ast
from collections.abc import Sequence

from ..model.events import Branches, Read
from ..model.merging import describe, dtype_conflict, dtype_of, structure_conflict
from ..model.syntax import brief
from ..model.values import Function, Items, Py, Unknown, Value
from .base import Fault, Rule

RULE = Rule(
    "CTL204",
    "branch-mismatch",
    summary="The branches of a graph conditional give different structures or dtypes.",
    explanation="""
        Both branches of `tf.cond`, or of an `if` that AutoGraph stages, become one op with one
        signature. They must agree in structure and dtype: `0` is int32, and a tensor is not
        `None`. That also holds for a name that is set in a branch and read afterwards. Shapes may
        differ, and an `if` on a Python value may do as it likes.
    """,
    advice="Give every branch a value of the same structure and dtype.",
    errors=(
        "must also be initialized in the",
        "must have the same nested structure in the main and else branches",
        "must have the same number, type, and overall structure of return values",
        "in the main branch, but dtype",
        "must also have a return statement",
        "is None at the end of the",
    ),
    bad="""
        @tf.function
        def penalty(x):
            if tf.reduce_sum(x) > 1:
                charge = tf.reduce_sum(x)
            return charge

        assert penalty(tf.constant([0.5])) == 0
    """,
    good="""
        @tf.function
        def penalty(x):
            charge = 0.0
            if tf.reduce_sum(x) > 1:
                charge = tf.reduce_sum(x)
            return charge

        assert penalty(tf.constant([0.5])) == 0
    """,
)


@RULE.on(Branches)
def _results_differ(branches: Branches) -> Fault | None:
    """`details` is the pair of parts that disagree."""
    if not branches.mode.traced or len(branches.results) < 2:
        return None
    first, *others = branches.results
    for other in others:
        conflict = structure_conflict(first, other) or dtype_conflict(first, other)
        if conflict and not _is_unwrapped(branches, conflict):
            message = f"One branch gives {_in_words(conflict, 'and another')}."
            condition = None if branches.call else branches.region
            return RULE.fault(
                branches, message, relies_on=[condition], cause=branches.node, details=conflict
            )
    return None


@RULE.on(Branches)
def _nothing_to_use(branches: Branches) -> Fault | None:
    """The result is kept, so the branch that we cannot see into gives something."""
    call = branches.call
    if call is None or not branches.mode.traced or {*map(type, branches.results)} != {Py, Unknown}:
        return None
    bodies = (f.syntax.body for f in branches.functions if isinstance(f, Function))
    if not any(isinstance(body, ast.Constant) and body.value is None for body in bodies):
        return None
    statement = call.frame.module.parents[call.node]
    if not isinstance(statement, ast.Assign) or brief(statement.targets[0]) == "_":
        return None
    message = "One branch gives None, yet the result is kept."
    return RULE.fault(branches, message, warning=True, cause=branches.node)


def _is_unwrapped(branches: Branches, conflict: tuple[Value, Value]) -> bool:
    """TF1's `cond` treats a list of one as its element."""
    is_v1 = branches.call is not None and branches.call.v1
    return is_v1 and any(isinstance(part, Items) and len(part.parts()) == 1 for part in conflict)


def _in_words(conflict: Sequence[Value], link: str) -> str:
    a, b = conflict
    words = map(describe if structure_conflict(a, b) else dtype_of, conflict)
    return f" {link} ".join(map(str, words))


@RULE.on(Read)
def _name_differs(read: Read) -> Fault | None:
    missing, name = read.missing, brief(read.node)
    if missing.reason == "one-branch":
        message = f"`{name}` is set in only one branch of this staged `if`, and is read afterwards."
    elif missing.reason == "branches-differ":
        both = _in_words(missing.arms, "after one branch of this staged `if`, and")
        message = f"`{name}` is {both} after the other."
    else:
        return None
    region = missing.region
    return RULE.fault(
        read,
        message,
        node=region.node,
        frame=region.frame,
        relies_on=[region],
        cause=missing.cause,
        details=missing.arms,
    )
