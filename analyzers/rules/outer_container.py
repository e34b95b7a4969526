from __future__ import annotations

import ast

from ..model.events import Write
from ..model.queries import escapes_trace, is_guarded, records_traces, staged_branch, tensors_in
from ..model.syntax import brief, names_in, walk
from ..model.values import Unknown, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL303",
    "outer-container",
    summary="Traced code adds to a Python container that outlives the trace.",
    explanation="""
        The `append` runs once, while the function is traced. The container then holds one symbolic
        tensor, or one constant, however often the graph runs.
    """,
    advice="Return the value and collect it in the caller, or keep it in a Variable or a metric.",
    errors=("is out of scope and cannot be used here", "object has no attribute 'numpy'"),
    bad="""
        losses = []

        @tf.function
        def step(x):
            losses.append(tf.square(x))

        step(tf.constant(1.0)), step(tf.constant(2.0))
        assert len(losses) == 2
    """,
    good="""
        losses = []

        @tf.function
        def step(x):
            return tf.square(x)

        losses += [step(tf.constant(1.0)), step(tf.constant(2.0))]
        assert len(losses) == 2
    """,
)


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    if write.kind != "grow" or not escapes_trace(write) or is_guarded(write):
        return None
    name = brief(write.target)
    holds_data = any(map(write.is_symbolic, tensors_in(write.value))) and not is_variable(
        write.value
    )
    in_branch = staged_branch(write) is not None
    if records_traces(write) or not (holds_data or in_branch or _is_computed_in_graph(write)):
        return None
    message = (
        f"`{name}` gets an element only while this is traced, and not each time the graph runs."
    )
    return RULE.fault(write, message, raises=False, cause=write.owner)


def _is_computed_in_graph(write: Write) -> bool:
    """Whether the element comes from a call on symbolic tensors, such as a model's or a loss's."""
    value = write.value
    if not isinstance(value, Unknown) or value.op not in ("call", "either"):
        return False
    return any(map(write.is_symbolic, value.inputs)) or _goes_into_result(write)


def _goes_into_result(write: Write) -> bool:
    """Whether the traced function also returns it, or computes what it returns from it."""
    kept = getattr(write.node, "args", [None])[-1]
    if not isinstance(kept, ast.Name) or not isinstance(write.target, ast.Name):
        return False
    returns = (node for node in walk(write.frame.syntax) if isinstance(node, ast.Return))
    is_global = write.target.id not in write.frame.scope.slots
    return is_global and any(kept.id in names_in(node) for node in returns)
