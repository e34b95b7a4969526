"""`if bias:` on an optional tensor -> `if bias is not None:`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.values import NOT_CONSTANT, Items, Py
from ...analyzers.rules.base import Fault
from ..choices.conditions import whole_condition
from ..choices.site import Site
from ..planning import Decline, fixer
from ..precedence import OR, bracketed


@fixer("CTL213")
def ask_for_argument(fault: Fault) -> Fix:
    site = Site(fault)
    if fault.event.value.rank == 0:
        name = site.text(fault.node)
        site.caution(f"`{name}` is a scalar, and a zero no longer counts as not given")
    return _compare_with_none(site)


@fixer("CTL201", "CTL202")
def ask_for_attribute(fault: Fault) -> Fix | None:
    """`if self.bias:`, where only some instances have a bias."""
    node, tensor = fault.node, fault.event.value
    if not isinstance(node, ast.Attribute) or not fault.event.convertible or tensor.dtype == "bool":
        return None
    site = Site(fault)
    is_optional = any(_sets_to_none(each, node.attr) for each in ast.walk(site.syntax.tree))
    if not is_optional and tensor.rank == 0:
        return None
    if not is_optional or tensor.rank == 0:
        site.caution(
            f"check that `{site.text(node)}` is tested for presence, and not for its value"
        )
    return _compare_with_none(site)


def _sets_to_none(node: ast.AST, attribute: str) -> bool:
    match node:
        case ast.Assign([ast.Attribute(attr=name)], value) if name == attribute:
            options = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
            return any(isinstance(each, ast.Constant) and each.value is None for each in options)
    return False


def _compare_with_none(site: Site) -> Fix:
    node = site.fault.node
    assert isinstance(node, ast.expr)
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
            other = bracketed(site.text(second), OR)
            is_or = isinstance(op, ast.Or)
            text = f"{other} if {name} is None else {name}"
            text = text if is_or else f"None if {name} is None else {other}"
            site.fix.replace(parent, text)
        case _:
            raise Decline("it is one of several operands, of which one is the result")
