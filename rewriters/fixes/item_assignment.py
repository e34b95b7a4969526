"""`t[i] = v` -> `t = tf.tensor_scatter_nd_update(t, [[i]], [v])`, or `t[i].assign(v)`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.values import Tensor, is_variable
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..liveness import is_live_after
from ..names import body_of, local_names, occurrences, parameters
from ..planning import Decline, fixer
from ..precedence import ATOM, PRODUCT
from ..scatter import Scatter
from ..syntax import Function


@fixer("CTL110")
def update_the_tensor(fault: Fault) -> Fix:
    fix, frame = FixBuilder(fault.frame.module), fault.frame
    match fault.event.node:
        case ast.Assign([ast.Subscript() as target], value):
            update = Scatter(fix, frame, target, fix.text(value), frame.value(value))
        case ast.AugAssign(ast.Subscript() as target, operator, value):
            sign = ast.unparse(ast.BinOp(ast.Name("a"), operator, ast.Name("b"))).split()[1]
            change = fix.operand(value, level=PRODUCT if sign in ("+", "-") else ATOM)
            update = Scatter(fix, frame, target, f"{fix.text(target)} {sign} {change}", None)
        case _:
            raise Decline("the statement assigns to several things")
    if is_variable(update.tensor):
        if fault.event.mode.session:
            raise Decline("in a TF1 graph, an assignment runs only if something depends on it")
        is_cut = update.tensor.frame is frame and isinstance(update.value, Tensor)
        cautions = ["no gradient flows through `assign`"] if is_cut else []
        message, new = "Assign to the Variable's slice", update.assignment()
    else:
        cautions = _check_name(fault, update)
        message, new = "Scatter the update", update.rebinding()
        cautions += [f"check that `{part}` is a single index" for part in sorted(update.unclear)]
    fix.replace_statements(update.statement, new)
    return fix.finish(message, caution="; ".join(cautions) or None, readings=["numpy-assignment"])


def _check_name(fault: Fault, update: Scatter) -> list[str]:
    """Rebinding changes one name, where NumPy would change the array for all its holders."""
    syntax, name, cautions = update.fix.syntax, update.name, []
    scope = syntax.scope_of(update.statement)
    if name not in local_names(scope):
        raise Decline(f"`{name}` is not a local variable that could take the new tensor")
    if not is_live_after(syntax, name, update.statement):
        raise Decline(f"`{name}` is not read afterwards, so it is meant to change in place")
    for mention in occurrences(name, body_of(scope)):
        match syntax.parent(mention):
            case ast.Assign(value=ast.Name() | ast.Attribute(), lineno=row):
                cautions = [f"only `{name}` changes, not its other name on line {row}"]
    caller, call = fault.frame.caller, fault.frame.call_node or scope
    is_given = isinstance(scope, Function) and name in parameters(scope)
    if is_given and caller and isinstance(caller.module.parents.get(call), ast.Expr):
        raise Decline(f"the caller expects `{name}` to change in place")
    if fault.presumed:
        cautions.append(f"if a caller passes a list as `{name}`, it no longer changes")
    return cautions
