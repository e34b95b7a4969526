"""`array.write(i, x)` -> `array = array.write(i, x)`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.values import Array
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..liveness import is_live_after
from ..names import body_of, local_names, occurrences, parameters
from ..planning import Decline, fixer
from ..syntax import Function, Syntax


@fixer("CTL107")
def keep_the_result(fault: Fault) -> Fix | None:
    statement = fault.node
    if not isinstance(statement, ast.Expr):
        return None
    fix = FixBuilder(fault.frame.module)
    name = _array_name(fault, statement.value)
    scope = fix.syntax.scope_of(statement)
    if name not in local_names(scope):
        raise Decline(f"`{name}` comes from outside the function, and must be passed in and out")
    if not is_live_after(fix.syntax, name, statement):
        raise Decline(f"`{name}` is neither read nor returned after the write")
    mentions = occurrences(name, body_of(scope))
    if any(_makes_alias(fix.syntax, mention) for mention in mentions):
        raise Decline(f"`{name}` has another name too, which would not see the write")
    if isinstance(scope, Function) and name in parameters(scope):
        _require_handed_back(fault, fix.syntax, name, mentions)
    fix.replace_statements(statement, f"{name} = {fix.text(statement)}")
    return fix.finish(f"Assign the result to `{name}`")


def _array_name(fault: Fault, call: ast.expr) -> str:
    """The `a` of `a.write(0, x)`, or of `a.write(0, x).write(1, y)`."""
    node = call
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        node = node.func.value
        if not isinstance(fault.frame.value(node), Array):
            break
        if isinstance(node, ast.Name):
            return node.id
    raise Decline("the array is not in a local variable that could take the result")


def _makes_alias(syntax: Syntax, mention: ast.Name) -> bool:
    """Whether it is the `a` of `b = a`, `b = [a]`, `a = b`, `a = b = ...` or `b = a.write(...)`."""
    statement = syntax.statement_of(mention)
    if not isinstance(statement, ast.Assign):
        return False
    value = statement.value
    if isinstance(mention.ctx, ast.Store):
        is_copy = isinstance(value, ast.Name | ast.Attribute | ast.Subscript)
        return mention in statement.targets and (is_copy or len(statement.targets) > 1)
    holders = (n for n in syntax.ancestors(mention) if isinstance(n, ast.expr))
    if all(isinstance(holder, ast.List | ast.Tuple | ast.Dict) for holder in holders):
        return True
    match value, statement.targets:
        case ast.Call(func=ast.Attribute(value=owner, attr="write")), [ast.Name(id=target)]:
            return owner is mention and target != mention.id
    return False


def _require_handed_back(fault: Fault, syntax: Syntax, name: str, mentions: list[ast.Name]) -> None:
    """Eagerly the caller's array changes too. Rebinding a parameter gives it only by `return`."""
    holders = (syntax.parent(mention) for mention in mentions)
    holders = (syntax.parent(h) if isinstance(h, ast.Tuple | ast.List) else h for h in holders)
    if not any(isinstance(holder, ast.Return) for holder in holders):
        raise Decline(
            f"`{name}` is a parameter that is not returned, so the caller keeps the old one"
        )
    caller, call = fault.frame.caller, fault.frame.call_node
    if caller and call and isinstance(caller.module.parents.get(call), ast.Expr):
        raise Decline("the caller drops the array that this function returns")
