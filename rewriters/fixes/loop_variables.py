"""Makes `loop_vars`, `cond`, `body` and the result of a `tf.while_loop` agree."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import LoopCall
from ...analyzers.model.values import Dict
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..loops.body_results import BodyResults
from ..loops.matching import Matching
from ..loops.while_call import Display, WhileCall
from ..planning import Decline, fixer


@fixer("CTL102")
def match_loop_variables(fault: Fault) -> Fix:
    event = fault.event
    if not isinstance(event, LoopCall):
        raise Decline("only you know which structure the accumulator is meant to have")
    loop = WhileCall(Draft(FixBuilder(event.frame.module)), event.call)
    if fault.details == "nesting":
        raise Decline("a loop variable changes its structure, and only you know which is meant")
    if fault.details == "loop_vars":
        return _put_in_sequence(loop, event)
    matching = Matching(loop, event)
    matching.complete()
    BodyResults(matching).complete()
    loop.commit()
    return loop.fix.finish(
        "Pass the same variables through `cond`, `body` and `loop_vars`",
        caution="; ".join(matching.cautions) or None,
        readings=["loose-loop-vars"],
    )


def _put_in_sequence(loop: WhileCall, event: LoopCall) -> Fix:
    fix, given = loop.fix, event.call.arg_node(2, "loop_vars")
    if given is None or len(loop.body.names) != 1 or len(loop.cond.names) != 1:
        raise Decline("`cond` and `body` do not take one variable each")
    holder = fix.syntax.parent(given)
    if isinstance(holder, ast.keyword):
        fix.replace_item(holder, f"loop_vars=({fix.text(given)},)")
    else:
        fix.replace_item(given, f"({fix.text(given)},)")
    if isinstance(event.loop_vars, Dict):
        loop.body.require_sole_use()
        for returned in loop.body.results():
            if not isinstance(returned, Display):
                loop.body.fix.replace(returned, f"({loop.body.fix.text(returned)},)")
    caution = None
    match fix.syntax.parent(loop.node):
        case _ if loop.targets or loop.unwraps:
            if loop.unwraps == bool(loop.targets):
                raise Decline("TF1 returns a single loop variable bare, so it cannot be unpacked")
        case ast.Assign([target]):
            fix.replace(target, f"({fix.text(target)},)")
        case ast.Subscript(_, ast.Constant(0)):
            caution = "check that `[0]` is meant to pick the loop variable, not its first row"
        case _:
            sequence = f"({fix.text(given)},)"
            fix = FixBuilder(fix.module)
            if isinstance(event.loop_vars, Dict):
                raise Decline("the loop is part of a larger expression")
            fix.replace(loop.node, f"{_with_argument(fix, loop.node, given, sequence)}[0]")
    return fix.finish(
        "Put the loop variable in a tuple", caution=caution, readings=["single-result"]
    )


def _with_argument(fix: FixBuilder, call: ast.Call, old: ast.expr, new: str) -> str:
    def text(node: ast.expr) -> str:
        return new if node is old else fix.text(node)

    arguments = [*map(text, call.args), *(f"{k.arg}={text(k.value)}" for k in call.keywords)]
    return f"{fix.operand(call.func)}({', '.join(arguments)})"
