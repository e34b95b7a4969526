from __future__ import annotations

import ast

from ..library.op_calls import where_arguments
from ..model.events import Branches, Call
from ..model.queries import origin, staged_branch
from ..model.values import Tensor, Value
from .base import Fault, Rule

RULE = Rule(
    "CTL205",
    "effect-outside-branch",
    summary="Work that belongs to one branch runs whichever is chosen.",
    explanation="""
        `tf.cond` skips only the ops that are made inside its functions. An assign op made before
        it, and merely returned from a branch, silently runs every time. Both arms of `tf.where`
        always run.
    """,
    advice="Make the assign op inside a branch function of `tf.cond`.",
    errors=("true_fn must be callable", "false_fn must be callable", "object is not callable"),
    bad="""
        best = tf.Variable(5)

        @tf.function
        def offer(score):
            return tf.where(score > best, best.assign(score), best)

        assert offer(tf.constant(1)) == 5
    """,
    good="""
        best = tf.Variable(5)

        @tf.function
        def offer(score):
            return tf.cond(score > best, lambda: best.assign(score), best.read_value)

        assert offer(tf.constant(1)) == 5
    """,
)


@RULE.on("op:where")
def _arm_of_where(call: Call) -> Fault | None:
    """`details` lists the assign ops."""
    parts = where_arguments(call)
    assigns = [
        arm for arm in parts[1:] if arm.op == "assign" and not _is_wanted_anyway(arm, parts[0])
    ]
    if not assigns:
        return None
    message = "Both arms of `where` always run, so this assigns whatever the condition is."
    return RULE.fault(call, message, raises=False, details=assigns)


@RULE.on(Branches)
def _made_before_cond(branches: Branches) -> Fault | None:
    call = branches.call
    condition = call and call.arg(0, "pred")
    if call is None or condition is None:
        return None
    returned = [op for result in branches.results for op in _ops_in(origin(result))]
    assigns = [
        op
        for op in returned
        if op.op == "assign" and op.call and returned.count(op) == 1
        if all(region.call is not call for region in op.call.regions())
        if not _is_wanted_anyway(op, condition)
    ]
    if not assigns:
        return None
    message = "A branch returns an assign op that was made outside it, so that op always runs."
    return RULE.fault(branches, message, raises=False, details=assigns)


def _ops_in(value: Value) -> list[Value]:
    return [op for part in value.inputs for op in _ops_in(part)] if value.op == "group" else [value]


@RULE.on("tf.control_dependencies")
def _awaited_in_branch(call: Call) -> Fault | None:
    branch, awaited = staged_branch(call), call.arg(0, "control_inputs")
    if branch is None or branch.call is None or awaited is None or not branch.call.args:
        return None
    for op in awaited.parts():
        made_outside = op.op == "assign" and op.call and branch not in op.call.regions()
        if made_outside and not _is_wanted_anyway(op, branch.call.args[0]):
            message = "This assign op was made outside the branch, so it runs whichever is chosen."
            return RULE.fault(call, message, raises=False)
    return None


@RULE.on("tf.cond", "keras.ops.cond")
def _already_computed(call: Call) -> Fault | None:
    arms = call.arg(1, "true_fn"), call.arg(2, "false_fn")
    if not any(isinstance(arm, Tensor) and not arm.nest and not arm.premises for arm in arms):
        return None
    message = (
        f"`{call.name}` needs functions, but is given a tensor that has already been computed."
    )
    return RULE.fault(call, message, advice="Pass `lambda: ...`, so that only one branch runs.")


def _is_wanted_anyway(op: Value, condition: Value) -> bool:
    """Whether the op also serves the condition, or something else besides the one branch."""
    if op in condition.history() or op.frame is None or op.node is None:
        return True
    statement = op.frame.module.parents.get(op.node)
    if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Name):
        return False
    name = statement.targets[0].id
    return sum(getattr(node, "id", "") == name for node in ast.walk(op.frame.syntax)) > 2
