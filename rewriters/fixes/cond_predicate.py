"""`tf.cond` on a vector -> `tf.where`, and on a Python bool -> a conditional expression."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.values import Py
from ...analyzers.rules.base import Fault
from ..choices.site import Site
from ..choices.where import cond_arguments, rewrite_as_where
from ..names import names_read, parameters
from ..planning import fixer
from ..precedence import OR, bracketed
from ..syntax import Function


@fixer("CTL203")
def suit_the_predicate(fault: Fault) -> Fix | None:
    site, call = Site(fault), fault.node
    if not isinstance(call, ast.Call):
        return None
    test, *functions = cond_arguments(call)
    if not isinstance(site.value(test), Py):
        rewrite_as_where(site, call)
        return site.finish(f"Choose with {site.title('where')}", readings=["elementwise-if"])
    if _is_up_to_callers(site, test):
        site.fix.replace(test, site.call("convert_to_tensor", site.text(test)))
        return site.finish("Make the predicate a tensor")
    first, second = (_called(site, function) for function in functions)
    condition = bracketed(site.text(test), OR)
    site.fix.replace(call, f"{bracketed(first, OR)} if {condition} else {second}")
    return site.finish("Choose in Python")


def _is_up_to_callers(site: Site, test: ast.expr) -> bool:
    """Whether another caller, or another instance, could make the predicate a tensor."""
    scopes = (node for node in site.syntax.ancestors(test) if isinstance(node, Function))
    names = {name for scope in scopes for name in parameters(scope)}
    parts = site.value(test).history()
    is_static = any(part.op in ("static-shape", "dimension", "len") for part in parts)
    is_passed = any(part in site.given for part in site.value(test).history())
    return not is_static and (is_passed or not names.isdisjoint(names_read(test)))


def _called(site: Site, function: ast.expr) -> str:
    if isinstance(function, ast.Lambda) and not parameters(function):
        return site.text(function.body)
    return f"{site.fix.operand(function)}()"
