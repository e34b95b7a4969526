"""The built-ins `max` and `min` on tensors -> `tf.maximum` and `tf.minimum`."""

from __future__ import annotations

import ast
from functools import reduce

from ...analyzers.findings import Fix
from ...analyzers.model.values import Items, Py, Tensor, Value
from ..planning import Decline
from .pairs import Term, leading, term_of
from .ranks import has_many_elements
from .site import Site

_OPS = {"max": "maximum", "min": "minimum"}


def rewrite_extreme(site: Site, call: ast.Call) -> Fix:
    while site.callee(outer := site.syntax.parent(call)) in _OPS and isinstance(outer, ast.Call):
        call = outer
    if any(isinstance(frame.value(call), Py) for frame in site.other_runs()):
        site.caution("another caller passes Python numbers, and now gets a tensor")
    site.extent = [call]
    term = _term(site, call)
    if not term.is_tensor:
        raise Decline("its arguments are not written out")
    if any(map(has_many_elements, term.values)):
        site.readings.add("elementwise-if")
    site.fix.replace(call, term.text)
    return site.finish(f"Use {site.title(_OPS[site.callee(call)])}", changes=["nan-propagates"])


def _term(site: Site, node: ast.expr) -> Term:
    op = _OPS.get(site.callee(node))
    if op is None or not isinstance(node, ast.Call):
        return term_of(site, node)
    arguments = node.args
    if len(arguments) == 1 and isinstance(arguments[0], ast.List | ast.Tuple):
        arguments = arguments[0].elts
    elif len(arguments) == 1 and not node.keywords and _lists_tensors(site.value(arguments[0])):
        # Unlike `reduce_max`, this gives the gradient of a tie to the first, as Python does.
        fold = site.fix.spell("functools.reduce", node)
        text = f"{fold}({site.spell(op)}, {site.text(arguments[0])})"
        return Term(text, site.value(arguments[0]).parts(), True)
    if node.keywords or len(arguments) < 2 or any(isinstance(a, ast.Starred) for a in arguments):
        raise Decline("its arguments are not written out")
    terms = [_term(site, argument) for argument in arguments]
    return reduce(lambda first, second: _combined(site, node, first, second), terms)


def _lists_tensors(value: Value) -> bool:
    return isinstance(value, Items) and all(isinstance(part, Tensor) for part in value.parts())


def _combined(site: Site, call: ast.Call, first: Term, second: Term) -> Term:
    """Both kinds of function settle a tie for the first, which so gets the gradient."""
    name, values = site.callee(call), [*first.values, *second.values]
    if not first.is_tensor and not second.is_tensor:
        return Term(f"{name}({first.text}, {second.text})", values, False)
    lead = leading(site, first, second)
    if lead is None:
        site.caution("the arguments change places, which changes the gradient where they are equal")
    texts = (second.text, first.text) if lead is None else (lead, second.text)
    return Term(site.call(_OPS[name], *texts), values, True)
