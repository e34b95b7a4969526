"""`self.v = self.v + x` and `v -= x` on a Variable -> `assign`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Write
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Class, Value, constant
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft, last_name, quoted
from ..effects.updates import (
    assign_and_go_on,
    assign_instead,
    assignment_to,
    is_kept,
    is_passed_down,
    is_remade,
    shapes_differ,
    step_of,
)
from ..liveness import is_live_after
from ..names import body_of, local_names, names_written, occurrences, own_nodes, parameters
from ..planning import Decline, fixer
from ..syntax import Function

_TAKE_VALUES = ("stack", "concat", "add_n", "sum", "len", "reduce_sum", "reduce_mean")
_SHARED = "the Variable in {} comes from elsewhere, and all that share it now see it change"


@fixer("CTL308")
def assign_to_the_variable(fault: Fault) -> Fix:
    write: Write = fault.event
    draft, target, variable = Draft(FixBuilder(fault.frame.module)), write.target, write.previous
    if not isinstance(target, ast.expr) or isinstance(target, ast.Call):
        raise Decline("the Variable is not replaced by an assignment statement")
    if write.mode.session or write.mode.v1_behavior:
        raise Decline("in a TF1 graph an assign op runs only if something depends on it")
    statement, _ = assignment_to(draft, target)
    if shapes_differ(variable, write.value):
        raise Decline("the new value has another shape than the Variable")
    if isinstance(target, ast.Name):
        _require_update_is_meant(draft, write, target, statement)
    elif write.kind == "attribute" and not isinstance(getattr(target, "value", None), ast.Name):
        draft.doubt(f"{quoted(target)} belongs to another object, whose Variable now changes")
    elif write.kind == "attribute" and not fault.raises and _may_be_shared(write):
        draft.doubt(_SHARED.format(quoted(target)))
    made = variable.call if variable else None
    is_trained = made is not None and constant(made.arg(None, "trainable")) is not False
    if is_trained and write.mode.differentiated and not fault.raises:
        draft.doubt(f"{quoted(target)} is trained, and no gradient flows through `assign`")
    step = step_of(target, statement)
    same_shape = step is not None and _fits(write.frame, variable, write.frame.value(step[1]))
    if fault.raises or not assign_and_go_on(draft, write.frame, target, write.value):
        assign_instead(draft, target, same_shape=same_shape)
    _keep_earlier_values(draft, write, statement)
    _keep_histories(draft, write)
    _assign_in_other_methods(draft, write, statement)
    return draft.finish("Use `assign`", readings=["variable-update"] if fault.raises else [])


def _may_be_shared(write: Write) -> bool:
    """Whether the object may have been given the Variable. Rebinding leaves that one alone."""
    made = write.previous.call if write.previous else None
    if made and all(frame.receiver is not write.owner for frame in made.frame.stack()):
        targets = getattr(made.frame.module.parents.get(made.node), "targets", ())
        if [getattr(target, "attr", None) for target in targets] != [write.key]:
            return True
    # Another caller may pass one where this one let the object make its own.
    cls = getattr(write.owner, "cls", None)
    classes = [c for c in (cls, *(cls.lineage or ())) if isinstance(c, Class)] if cls else []
    for method in (method for each in classes for method in each.syntax.body):
        if isinstance(method, ast.FunctionDef) and method.name in ("__init__", "build"):
            for node in own_nodes(method.body):
                match node:
                    case ast.Assign([*_, ast.Attribute(_, name)], value) | ast.AnnAssign(
                        ast.Attribute(_, name), _, ast.expr() as value
                    ) if name == write.key and _hands_on(value, set(parameters(method)[1:])):
                        return True
    return False


def _hands_on(value: ast.expr, names: set[str]) -> bool:
    """Whether `value` may be the very object that one of `names` is or holds."""
    match value:
        case ast.IfExp():
            return _hands_on(value.body, names) or _hands_on(value.orelse, names)
        case ast.BoolOp():
            return any(_hands_on(part, names) for part in value.values)
        case ast.Attribute(owner) | ast.Subscript(owner):
            return _hands_on(owner, names)
        case ast.Call(ast.Attribute(owner, "get" | "pop")):
            return _hands_on(owner, names)
    return getattr(value, "id", "") in names


def _fits(frame: Frame, variable: Value | None, step: Value) -> bool:
    """Whether the step has the Variable's shape, whoever calls the function."""
    given = {value for node, value in frame.values.items() if isinstance(node, ast.arg)}
    if variable not in given and getattr(variable, "shape", None) == ():
        return True
    own = (value for value in (step, *step.inputs) if value not in given)
    return any(value.op.endswith("gradient") and value.frame is frame for value in own)


def _require_update_is_meant(
    draft: Draft, write: Write, target: ast.Name, statement: ast.stmt
) -> None:
    """`h = self.bias; h += x` wants a new tensor, and must leave the Variable alone."""
    scope = draft.syntax.scope_of(statement)
    if target.id not in local_names(scope):
        return
    stores = (n for n in occurrences(target.id, body_of(scope)) if isinstance(n.ctx, ast.Store))
    values = (getattr(draft.syntax.parent(node), "value", None) for node in stores)
    if write.previous is not None and write.previous.node in values:
        return
    if is_live_after(draft.syntax, target.id, statement, exported=False):
        raise Decline(f"`{target.id}` may be meant to hold a new tensor, and not to change")
    if isinstance(scope, Function) and target.id in parameters(scope):
        draft.doubt(f"`{target.id}` must be a Variable for every caller")


def _keep_earlier_values(draft: Draft, write: Write, statement: ast.stmt) -> None:
    """After `old = self.v`, here or in a caller, the update must not show in `old`."""
    name, row = last_name(write.target), statement.lineno
    for frame in write.frame.stack():
        own = draft.in_module(frame.module)
        for node, value in frame.values.items():
            is_read = isinstance(getattr(node, "ctx", None), ast.Load) and value is write.previous
            if is_read and isinstance(node, type(write.target)) and last_name(node) == name:
                assert isinstance(node, ast.expr)
                holder = own.syntax.statement_of(node)
                if is_passed_down(own, node, write.frame):
                    _copy(own, node)
                elif holder.lineno < row and is_kept(own, node):
                    _copy_value(own, node, holder)
        # In a caller, a plain name is that of an argument, which must stay the Variable.
        if write.kind != "attribute":
            break
        row = getattr(frame.call_node, "lineno", 0)


def _keep_histories(draft: Draft, write: Write) -> None:
    """In `history.append(self.v)`, each item must keep the value of its time."""
    owner = write.frame.function.owner if write.frame.function else None
    methods = owner.syntax.body if owner and write.kind == "attribute" else []
    for method in methods:
        is_setup = getattr(method, "name", "") in ("__init__", "build")
        if method is not write.frame.syntax and not is_setup:
            for node in ast.walk(method):
                match node:
                    case ast.Call(ast.Attribute(attr="append"), [item]):
                        if ast.unparse(item) == ast.unparse(write.target):
                            _copy(draft, item)


def _copy(draft: Draft, node: ast.expr) -> None:
    draft.put(node, f"{draft.tf('identity', node)}({draft.fix.text(node)})")


def _copy_value(draft: Draft, node: ast.expr, holder: ast.stmt) -> None:
    outer = parent = draft.syntax.parent(node)
    while isinstance(outer, ast.List | ast.Tuple | ast.Dict | ast.IfExp):
        outer = draft.syntax.parent(outer)
    if not isinstance(outer, ast.Assign | ast.AnnAssign) and not isinstance(parent, ast.Call):
        return
    if any(isinstance(target, ast.Attribute) for target in getattr(outer, "targets", ())):
        raise Decline(f"line {holder.lineno} keeps the Variable under another name")
    if isinstance(parent, ast.List | ast.Tuple | ast.Dict) and _is_handed_on(draft, holder):
        return draft.doubt(f"line {holder.lineno} keeps the Variable, and not its old value")
    _copy(draft, node)


def _is_handed_on(draft: Draft, holder: ast.stmt) -> bool:
    """Whether what `holder` names goes to a call that may need Variables, as a tape does."""
    scope = body_of(draft.syntax.scope_of(holder))
    users = (
        draft.syntax.parent(n) for name in names_written(holder) for n in occurrences(name, scope)
    )
    return any(isinstance(n, ast.Call) and last_name(n.func) not in _TAKE_VALUES for n in users)


def _assign_in_other_methods(draft: Draft, write: Write, statement: ast.stmt) -> None:
    """A `reset` that rebinds the attribute would leave the graph with the old Variable."""
    function, place = write.frame.function, ast.unparse(write.target)
    if write.kind != "attribute" or function is None or function.owner is None:
        return
    for method in function.owner.syntax.body:
        if getattr(method, "name", "__init__") in ("__init__", "build"):
            continue
        stores = (n for n in ast.walk(method) if isinstance(getattr(n, "ctx", None), ast.Store))
        for node in stores:
            if (
                isinstance(node, ast.expr)
                and ast.unparse(node) == place
                and node is not write.target
            ):
                other, value = assignment_to(draft, node)
                made = ast.unparse(getattr(value, "func", value))
                if made.endswith(("Variable", "add_weight", "None")):
                    draft.doubt(f"line {other.lineno} still replaces {quoted(node)}")
                elif method is not write.frame.syntax or other.lineno > statement.lineno:
                    assign_instead(draft, node, same_shape=False)
                    if _may_be_shared(write):
                        draft.doubt(_SHARED.format(quoted(node)))
                    variable = write.previous
                    first = variable.call.arg_node(0) if variable and variable.call else None
                    is_number = (
                        isinstance(value, ast.Constant) and getattr(variable, "shape", None) == ()
                    )
                    if not (is_number or step_of(node, other) or is_remade(value, first, method)):
                        draft.doubt(f"{quoted(value)} must have the Variable's dtype and shape")
