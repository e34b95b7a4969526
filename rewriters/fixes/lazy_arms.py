"""An assign op that runs whichever arm is chosen -> one that is made inside its branch."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.queries import staged_branch
from ...analyzers.model.values import Py, Tensor, Value, is_variable, underlying_function
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft, quoted
from ..effects.sorts import is_scalar
from ..names import body_of, local_names, names_read, occurrences
from ..planning import Decline, fixer
from ..reaching import stores_of
from ..syntax import Function


@fixer("CTL205")
def assign_inside_the_branch(fault: Fault) -> Fix:
    draft, choice = Draft(FixBuilder(fault.frame.module)), fault.node
    if not isinstance(choice, ast.Call):
        raise Decline("the choice is no call of its own")
    if getattr(fault.event, "name", "").endswith(".cond"):
        return _pass_functions(draft, fault, choice)
    # Without details, the ops are those that a branch waits for with `tf.control_dependencies`.
    for op in fault.details or [op for op in fault.event.args[0].parts() if op.op == "assign"]:
        if op.node not in ast.walk(choice):
            _move_to_its_use(draft, fault, op)
    if isinstance(fault.event, Call) and fault.event.op == "where":
        _where_to_cond(draft, fault.event, choice)
    return draft.finish("Assign inside a branch of `tf.cond`", readings=["lazy-arms"])


def _pass_functions(draft: Draft, fault: Fault, choice: ast.Call) -> Fix:
    """`tf.cond(p, f(x), g(x))` -> `tf.cond(p, lambda: f(x), lambda: g(x))`."""
    for position, name in enumerate(("true_fn", "false_fn"), 1):
        arm, value = fault.event.arg_node(position, name), fault.event.arg(position, name)
        if underlying_function(value) is not None:
            continue
        if arm is None or not isinstance(value, Tensor | Py):
            raise Decline("one branch may or may not be a function")
        is_made_here = value.node in [*ast.walk(choice)] or any(
            frame.call_node is arm for frame in (value.frame.stack() if value.frame else ())
        )
        if value.op == "assign" and not is_made_here:
            _move_to_its_use(draft, fault, value)
        match arm:
            case ast.Call(ast.Name() | ast.Attribute(ast.Name()) as function, [], []):
                draft.put(arm, draft.text(function))
            case _:
                draft.wrap(arm, lambda text: f"lambda: {text}")
    return draft.finish("Pass each branch as a function", readings=["lazy-arms"])


def _move_to_its_use(draft: Draft, fault: Fault, op: Value) -> None:
    branch = staged_branch(fault.event) if fault.details is None else None
    is_in_branch = branch is not None and fault.frame is not op.frame
    frame, call = (
        (branch.frame, branch.node) if branch and is_in_branch else (fault.frame, fault.node)
    )
    is_here = op.frame is frame and frame.module is fault.frame.module
    statement = draft.syntax.parent(op.node) if op.node and is_here else None
    match statement:
        case ast.Assign(targets=[ast.Name() as target]):
            uses = [n for n in occurrences(target.id, body_of(frame.syntax)) if n is not target]
        case _:
            raise Decline("the assign op is not made in this function, under a name of its own")
    choice = draft.syntax.statement_of(call)
    if len(uses) != 1 or not isinstance(uses[0].ctx, ast.Load):
        raise Decline(f"`{target.id}` has other uses too")
    if choice.lineno < statement.lineno:
        raise Decline(f"`{target.id}` is not made before the choice")
    if choice not in draft.syntax.block_of(statement):
        raise Decline(f"`{target.id}` is made in another block than the choice")
    function = next((n for n in draft.syntax.ancestors(uses[0]) if isinstance(n, Function)), None)
    for name in names_read(statement.value):
        rows = [getattr(store, "lineno", 0) for store in stores_of(name, body_of(frame.syntax))]
        is_hidden = function and function is not frame.syntax and name in local_names(function)
        if is_hidden or any(statement.lineno <= row < choice.lineno for row in rows):
            raise Decline(f"`{name}` changes between the assign op and the choice")
    draft.put(uses[0], draft.fix.text(statement.value))
    draft.fix.delete(statement)


def _where_to_cond(draft: Draft, call: Call, choice: ast.Call) -> None:
    if len(choice.args) != 3 or any(keyword.arg != "name" for keyword in choice.keywords):
        raise Decline("the arguments of `where` are given by keyword")
    condition, *arms = choice.args
    tested = call.frame.value(condition)
    if not isinstance(tested, Tensor) or tested.has_many_elements:
        raise Decline("the condition is not known to be a scalar tensor, which `tf.cond` needs")
    if not is_scalar(tested):
        draft.doubt(f"{quoted(condition)} must be a scalar")
    values = [call.frame.value(arm) for arm in arms]
    if not all(isinstance(value, Tensor) for value in values):
        raise Decline("an arm is no tensor, and `tf.cond` neither broadcasts nor converts it")
    if len({getattr(value, "rank", None) for value in values} - {None}) > 1:
        raise Decline("the arms differ in rank, and `tf.cond` does not broadcast")

    def text() -> str:
        functions = [
            f"lambda: {draft.tf('identity', arm)}({draft.text(arm)})"
            if is_variable(value)
            else f"lambda: {draft.text(arm)}"
            for arm, value in zip(arms, values, strict=True)
        ]
        names = [f"name={draft.text(keyword.value)}" for keyword in choice.keywords]
        return (
            f"{draft.tf('cond', choice)}({', '.join([draft.text(condition), *functions, *names])})"
        )

    draft.put(choice, text)
