"""Python asks a tensor for its truth -> `tf.cond`, `tf.where`, `tf.while_loop` or tensor logic."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.library.shapes import shape_of
from ...analyzers.model.syntax import brief, statements_in
from ...analyzers.model.values import Py, Value
from ...analyzers.rules.base import Fault
from ..choices.cond import rewrite_as_cond
from ..choices.conditions import (
    Test,
    is_elementwise,
    is_truth_value,
    predicate,
    tested_values,
    whole_condition,
)
from ..choices.extremes import rewrite_extreme
from ..choices.last_elif import end_with_else
from ..choices.loop import rewrite_while
from ..choices.site import Site, is_keras_tensor
from ..choices.static_ranks import ask_static_ranks
from ..choices.where import rewrite_as_where
from ..names import names_written
from ..planning import Decline, fixer

_COMBINING = ("add", "subtract", "multiply", "divide")


@fixer("CTL201", "CTL202", "CTL209")
def choose_in_the_graph(fault: Fault) -> Fix | None:
    site = Site(fault)
    if fault.presumed:
        site.caution(f"check that `{brief(fault.node)}` is always a tensor, and no Python value")
    asker = getattr(fault.event, "construct", None)
    if isinstance(asker, ast.Call) and site.callee(asker) in ("max", "min"):
        return rewrite_extreme(site, asker)
    if not isinstance(fault.node, ast.expr) or isinstance(asker, ast.Match):
        raise Decline("`match` has no like in a graph; `tf.switch_case` comes closest")
    test = whole_condition(site, fault.node)
    construct = site.syntax.parent(test)
    if isinstance(construct, ast.Assert) and fault.rule.code != "CTL209":
        return None
    if isinstance(construct, ast.comprehension):
        raise Decline("the length of the comprehension would depend on the data")
    if not tested_values(site, test):
        return None
    if fix := ask_static_ranks(site, test):
        return fix
    _heed_other_callers(site, test)
    is_asked = isinstance(construct, ast.If | ast.IfExp | ast.While) and construct.test is test
    by_element = is_elementwise(site, test)
    if by_element:
        site.readings.add("elementwise-if")
    is_wiring = any(map(is_keras_tensor, tested_values(site, test)))
    if not is_asked or (site.mode.autograph is not False and not by_element and not is_wiring):
        return _rewrite_condition(site, test, is_asked)
    if isinstance(construct, ast.While):
        if by_element:
            raise Decline("a person must choose between `tf.reduce_any` and `tf.reduce_all`")
        if is_wiring:
            raise Decline("a functional model cannot loop; the loop belongs in a layer")
        return rewrite_while(site, construct)
    assert isinstance(construct, ast.If | ast.IfExp)
    if isinstance(construct, ast.If) and end_with_else(site, construct):
        # What is left is an ordinary chain, which is fixed as a sequel.
        return site.finish("End the chain with `else`, and choose in the graph")
    if is_wiring or by_element or _continues_by_element(site, construct):
        if not is_wiring:
            site.readings.add("elementwise-if")
        if by_element and _may_want_one_answer(site, construct):
            site.caution("every branch gives a scalar; check that one for each element is meant")
        rewrite_as_where(site, construct)
        return site.finish(f"Choose with {site.title('where')}")
    rewrite_as_cond(site, construct)
    return site.finish(f"Choose with {site.title('cond')}")


def _rewrite_condition(site: Site, test: ast.expr, is_asked: bool) -> Fix:
    """The condition alone, where it is just a value or AutoGraph converts what asks it."""
    if not is_asked and not is_truth_value(site, test):
        raise Decline(f"`{brief(test)}` picks one of its operands, which need not be boolean")
    if is_asked and site.fault.rule.code == "CTL209":
        assert isinstance(site.fault.node, ast.expr)
        test = site.fault.node
    site.fix.replace(test, predicate(site, Test([], [test], True), may_be_bool=True))
    return site.finish("Compute the condition as a tensor")


def _may_want_one_answer(site: Site, node: ast.If | ast.IfExp) -> bool:
    """Whether the branches give only scalars, and nothing combines those with an array.

    Then `tf.reduce_any` or `tf.reduce_all` is as likely to be meant as a choice for each element.
    """
    if isinstance(node, ast.IfExp):
        results = [node.body, node.orelse]
    else:
        block = list(site.syntax.block_of(node))
        falls_through = not node.orelse and isinstance(node.body[-1], ast.Return)
        steps = statements_in(block[block.index(node) :] if falls_through else [node])
        results = [s.value for s in steps if isinstance(s, ast.Assign | ast.Return) and s.value]
        if not node.orelse and not falls_through:
            # The other branch is what the names held before.
            changed = set(names_written([node]))
            earlier = [s for s in block[: block.index(node)] if changed & {*names_written([s])}]
            if not earlier or not isinstance(earlier[-1], ast.Assign):
                return False
            results.append(earlier[-1].value)
        if not results or any(isinstance(s, ast.AugAssign) for s in statements_in([node])):
            return False
    if any(shape_of(site.value(result)) != () for result in results):
        return False
    chosen = {site.value(result) for result in results}
    frames = list(site.frame.stack())[:2]
    later = (value for frame in frames for value in frame.values.values())
    return not any(value.op in _COMBINING and _meets_array(value, chosen) for value in later)


def _meets_array(value: Value, chosen: set[Value]) -> bool:
    has_array = any(getattr(part, "has_many_elements", False) for part in value.inputs)
    return has_array and not chosen.isdisjoint(value.history())


def _continues_by_element(site: Site, node: ast.If | ast.IfExp) -> bool:
    """Whether an `elif` further down has several elements."""
    rest = node.orelse if isinstance(node, ast.If) else []
    while len(rest) == 1 and isinstance(rest[0], ast.If):
        if is_elementwise(site, rest[0].test):
            return True
        rest = rest[0].orelse
    return False


def _heed_other_callers(site: Site, test: ast.expr) -> None:
    others = [frame.value(site.fault.node) for frame in site.other_runs()]
    if any(isinstance(value, Py) for value in others) and site.fault.rule.code != "CTL209":
        site.caution(f"another caller makes `{brief(test)}` a Python value; check that call")
