"""Loop options: `set_loop_options` moved to the top, and `maximum_iterations` for XLA."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import is_bound_before
from ..loops.passes import while_passes
from ..loops.while_call import WhileCall
from ..names import names_read, names_written
from ..planning import Decline, fixer


@fixer("CTL120")
def move_to_the_top(fault: Fault) -> Fix:
    fix = FixBuilder(fault.frame.module)
    statement = fix.syntax.statement_of(fault.node)
    loop = fix.syntax.parent(statement)
    if not isinstance(loop, ast.For | ast.While) or not isinstance(statement, ast.Expr):
        raise Decline("the call is inside another statement")
    for name in names_read(statement):
        if not is_bound_before(fix.syntax, name, loop):
            raise Decline(f"`{name}` has no value yet at the top of the loop")
    keywords = getattr(fault.node, "keywords", ())
    settings = [keyword for keyword in keywords if keyword.arg != "shape_invariants"]
    if set(names_read(settings)) & set(names_written(loop)):
        raise Decline("its options are computed inside the loop")
    fix.insert_before(loop.body[0], fix.text(statement.value))
    fix.delete(statement)
    return fix.finish("Move `set_loop_options` to the top of the loop")


@fixer("CTL118")
def bound_the_loop(fault: Fault) -> Fix:
    if not fault.event.mode.xla:
        raise Decline("the tape must move into the compiled function too, or a bound is of no use")
    call = fault.frame.value(fault.node).call
    if not isinstance(fault.node, ast.Call) or call is None:
        raise Decline("only you can choose a bound on the number of passes")
    loop = WhileCall(Draft(FixBuilder(fault.frame.module)), call)
    passes = while_passes(loop, loop.statement)
    loop.fix.add_argument(loop.node, f"maximum_iterations={passes.number}")
    return loop.fix.finish("Pass the counter's limit as `maximum_iterations`")
