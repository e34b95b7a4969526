"""`if bias:` on an optional tensor -> `if bias is not None:`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.values import NOT_CONSTANT, Items, Py
from ...analyzers.rules.base import Fault
from ..choices.conditions import whole_condition
from ..choices.site import Site
from ..planning import Decline, fixer


@fixer("CTL213")
def test_for_none(fault: Fault) -> Fix:
    site, node = Site(fault), fault.node
    assert isinstance(node, ast.Name)
    name, parent = site.text(node), site.syntax.parent(node)
    whole = whole_condition(site, node)
    asker = site.syntax.parent(whole)
    if isinstance(asker, ast.While):
        raise Decline("a loop that tests only whether it was given might never end")
    if isinstance(parent, ast.UnaryOp):
        site.fix.replace(parent, f"{name} is None")
    elif getattr(asker, "test", None) is whole:
        site.fix.replace(node, f"{name} is not None")
    else:
        _replace_operator(site, name, parent)
    if fault.event.value.rank == 0:
        site.caution(f"`{name}` is a scalar, and a zero no longer counts as not given")
    for frame in site.other_runs():
        other = frame.value(node)
        may_be_false = isinstance(other, Py) and (other.const is NOT_CONSTANT or not other.const)
        if isinstance(other, Items) or (may_be_false and other.const is not None):  # type: ignore
            site.caution(f"another caller passes a Python value as `{name}`, which may be false")
    return site.finish(f"Test `{name}` against None", readings=["presence-test"])


def _replace_operator(site: Site, name: str, parent: ast.AST) -> None:
    """`x or default` and `x and f(x)`, whose value is used."""
    match parent:
        case ast.BoolOp(op=op, values=[first, second]) if first is site.fault.node:
            other = site.text(second)
            is_or = isinstance(op, ast.Or)
            text = f"{other} if {name} is None else {name}"
            text = text if is_or else f"None if {name} is None else {other}"
            if isinstance(second, ast.IfExp | ast.Lambda):
                text = text.replace(other, f"({other})", 1)
            site.fix.replace(parent, text)
        case _:
            raise Decline("it is one of several operands, of which one is the result")
