"""Repairs to the arms of an existing `tf.where`: NaN gradients, and a number that comes first."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.values import UNKNOWN, Unknown
from ...analyzers.rules.base import Fault
from ..choices.arms import Arms, Place
from ..choices.conditions import is_repeatable, negated
from ..choices.lines import Lines, name_for
from ..choices.pairs import leading, term_of
from ..choices.ranks import extra_axes, has_many_elements, with_axes
from ..choices.site import Site
from ..choices.sorts import is_number
from ..choices.steps import Step
from ..planning import Decline, fixer
from ..selections import is_always_evaluated


@fixer("CTL207")
def guard_the_operands(fault: Fault) -> Fix:
    site, call = Site(fault), fault.event
    if call.op != "where":
        raise Decline(f"`{call.name}` must become `where` first")
    site.on_keras = call.name.startswith("keras.")
    match call.node:
        case ast.Call(ast.Attribute(owner, "where")) if site.on_keras:
            site.keras_ops = site.text(owner)
    test, *arms = _arguments(call)
    lines = Lines(site, has_room=is_always_evaluated(site.syntax, call.node))
    writer = Arms(site, lines, is_new=False)
    flagged = (hazard.operand for hazard, _ in fault.details)
    writer.tensors.update(
        {v for o in flagged for v in o.history() if type(v) is Unknown and not is_number(v)}
        - {UNKNOWN}
    )
    token = lines.define(site.text(test), name_for(test), is_repeatable=is_repeatable(site, test))
    by_rows = call.v1 and call.name == "tf.where"
    texts = {test: token}
    for arm, chosen in zip(arms, (True, False), strict=True):
        if any(way == chosen for _, way in fault.details):
            is_lined_up = extra_axes(site.value(test), [site.value(arm)]) is not None
            if by_rows and has_many_elements(site.value(test)) and not is_lined_up:
                site.caution("check that the condition has the rank of the arms")
            step = Step(token, site.value(test), chosen, by_rows)
            texts[arm] = writer.text(arm, Place((step,), {}))
    if not writer.guards:
        raise Decline("the op lies behind one that does not work element by element")
    statements, resolved = lines.resolve([*texts.values()])
    if statements:
        site.fix.insert_before(site.statement, "\n".join(statements))
    for node, text in zip(texts, resolved, strict=True):
        if text != site.text(node):
            site.fix.replace(node, text)
    return site.finish("Give the op a harmless operand where its arm is not chosen")


@fixer("CTL217")
def type_the_number(fault: Fault) -> Fix:
    site = Site(fault)
    site.on_keras = False
    test, number, other = _arguments(fault.event)
    first, second = term_of(site, number), term_of(site, other)
    if lead := leading(site, first, second):
        site.fix.replace(number, lead)
    else:
        # A number adapts when it comes second.
        site.fix.replace(test, negated(site.text(test)))
        site.fix.replace(number, second.text)
        site.fix.replace(other, first.text)
    site.changes.clear()
    return site.finish("Give the number the other arm's dtype")


@fixer("CTL218")
def line_up_the_rows(fault: Fault) -> Fix:
    site = Site(fault)
    site.on_keras = fault.event.name.startswith("keras.")
    test, *arms = _arguments(fault.event)
    if any(0 < (getattr(site.value(arm), "rank", 0) or 0) <= fault.details for arm in arms):
        site.caution("one arm has fewer axes too, and is still lined up with the last")
    site.fix.replace(test, with_axes(site, site.text(test), fault.details))
    return site.finish("Line the condition up with the first axis", readings=["tf1-select"])


def _arguments(call: Call) -> list[ast.expr]:
    names = ("condition",), ("x", "x1"), ("y", "x2")
    nodes = [call.arg_node(position, *options) for position, options in enumerate(names)]
    if None in nodes:
        raise Decline("the arguments of `where` are not written out")
    return [node for node in nodes if node]
