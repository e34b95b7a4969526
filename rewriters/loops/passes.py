"""How often a loop runs, as source that is valid before it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...analyzers.model.modes import Region
from ...analyzers.model.queries import origin
from ...analyzers.model.values import Items, Tensor, Value, integer
from ..builder import FixBuilder
from ..names import own_nodes
from ..planning import Decline
from ..precedence import SUM
from ..reaching import is_stable
from .while_call import WhileCall

_UNCLEAR = "the number of passes is not evident before the loop"


class Passes(NamedTuple):
    number: str
    counter: str | None
    """A name that counts the passes from 0, if the loop has one. Its body may rebind it."""


def for_passes(fix: FixBuilder, loop: Region, before: ast.stmt) -> Passes:
    node, source = loop.node, loop.subject
    if not isinstance(node, ast.For) or not isinstance(source, Tensor):
        raise Decline(_UNCLEAR)
    if any(isinstance(inner, ast.Break | ast.Continue) for inner in own_nodes(node.body)):
        raise Decline("the loop may skip passes")
    if not is_stable(fix.syntax, node.iter, before):
        raise Decline(_UNCLEAR)
    if source.op == "range" and source.node is node.iter and isinstance(node.iter, ast.Call):
        bounds = node.iter.args
        if node.iter.keywords or len(bounds) > 2 or source.dtype not in (None, "int32"):
            raise Decline(_UNCLEAR)
        if len(bounds) == 2 and integer(source.inputs[0]) != 0:
            start, limit = fix.operand(bounds[0], level=SUM + 1), fix.operand(bounds[1], level=SUM)
            return Passes(f"{fix.spell('tensorflow.maximum', before)}({limit} - {start}, 0)", None)
        name = getattr(node.target, "id", "_")
        return Passes(fix.text(bounds[-1]), None if name == "_" else name)
    if any(isinstance(part, ast.Call) for part in ast.walk(node.iter)):
        raise Decline(_UNCLEAR)
    # AutoGraph's `len` takes a tensor with an open first axis, and a Python list.
    return Passes(f"len({fix.text(node.iter)})", None)


def while_passes(loop: WhileCall, before: ast.stmt) -> Passes:
    """For a loop whose counter starts at 0, steps by 1 and is compared with `<`."""
    cond, body = loop.cond, loop.body
    tests = cond.results()
    test = cond.frame.value(tests[0]) if cond.frame and len(tests) == 1 else None
    if not test or test.op != "less" or test.frame is not cond.frame or not body.frame:
        raise Decline(_UNCLEAR)
    counter, limit = test.inputs[:2]
    inside = [body.frame.value(parameter) for parameter in body.parameters]
    position = inside.index(counter) if counter in inside else None
    results = body.frame.result.items if isinstance(body.frame.result, Items) else None
    step = body.frame.result if results is None else results[position or 0]
    if position is None or integer(origin(counter.inputs[0])) != 0 or not _adds_one(step, counter):
        raise Decline(_UNCLEAR)
    match test.node:
        case ast.Compare(comparators=[bound]) | ast.Call(args=[_, bound]):
            pass
        case _:
            raise Decline(_UNCLEAR)
    is_visible = loop.syntax.scope_of(cond.node) is loop.syntax.scope_of(before)
    if (
        not is_visible
        or body.results()[1:]
        or not is_stable(loop.syntax, bound, before)
        or limit.op == "carried"
    ):
        raise Decline(_UNCLEAR)
    if loop.call.arg(7, "maximum_iterations") or loop.call.args[3:]:
        raise Decline(_UNCLEAR)
    return Passes(loop.fix.text(bound), body.names[position])


def _adds_one(step: Value, counter: Value) -> bool:
    others = [operand for operand in step.inputs[:2] if operand is not counter]
    return step.op == "add" and len(others) == 1 and integer(others[0]) == 1
