"""How often a loop runs, as source that is valid before it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...analyzers.model.modes import Region
from ...analyzers.model.queries import origin
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Items, Tensor, Value, integer
from ..builder import FixBuilder
from ..names import own_nodes
from ..planning import Decline
from ..precedence import SUM
from ..reaching import is_stable
from .bounds import at_least_zero, is_int32
from .numbers import literal_number
from .while_call import WhileCall

_UNCLEAR = "the number of passes is not evident before the loop"


class Passes(NamedTuple):
    number: str
    counter: str | None
    """A name that counts the passes from 0, if the loop has one. Its body may rebind it."""
    is_int32: bool = True
    """Of the counter. A TensorArray takes no other dtype for its size and indices."""

    def position(self, fix: FixBuilder, at: ast.AST) -> str:
        if self.is_int32:
            return f"{self.counter}"
        cast, int32 = (fix.spell(f"tensorflow.{name}", at) for name in ("cast", "int32"))
        return f"{cast}({self.counter}, {int32})"


def for_passes(fix: FixBuilder, loop: Region, before: ast.stmt) -> Passes:
    node, source = loop.node, loop.subject
    if not isinstance(node, ast.For) or not isinstance(source, Tensor):
        raise Decline(_UNCLEAR)
    if any(isinstance(inner, ast.Break | ast.Continue) for inner in own_nodes(node.body)):
        raise Decline("the loop may skip passes")
    if not is_stable(fix.syntax, node.iter, before):
        raise Decline(_UNCLEAR)
    if source.op == "range" and source.node is node.iter and isinstance(node.iter, ast.Call):
        return _range_passes(fix, loop.frame, node.iter, getattr(node.target, "id", "_"))
    if any(isinstance(part, ast.Call) for part in ast.walk(node.iter)):
        raise Decline(_UNCLEAR)
    # AutoGraph's `len` takes a tensor with an open first axis, and a Python list.
    return Passes(f"len({fix.text(node.iter)})", None)


def _range_passes(fix: FixBuilder, frame: Frame, call: ast.Call, counter: str) -> Passes:
    if call.keywords or len(call.args) > 2:
        raise Decline(_UNCLEAR)
    *starts, limit = call.args
    is_plain = all(is_int32(frame, frame.value(bound)) for bound in call.args)
    # `len` gives int32 whatever the dtype of the bounds.
    length = f"len({fix.text(call)})"
    if all(literal_number(start) == 0 for start in starts):
        number = at_least_zero(fix, frame, frame.value(limit), fix.text(limit), call)
        return Passes(number if is_plain else length, None if counter == "_" else counter, is_plain)
    if not is_plain and not isinstance(literal_number(starts[0]), int):
        return Passes(length, None)
    distance = f"{fix.operand(limit, level=SUM)} - {fix.operand(starts[0], level=SUM + 1)}"
    number = f"{fix.spell('tensorflow.maximum', call)}({distance}, 0)"
    return Passes(number if is_plain else f"len({fix.text(call.func)}({number}))", None)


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
    fix = loop.fix
    number = at_least_zero(fix, loop.call.frame, limit, fix.text(bound), before)
    # The comparison gives the limit the counter's dtype.
    if is_int32(loop.call.frame, counter.inputs[0]):
        return Passes(number, body.names[position])
    size, counted = (fix.spell(f"tensorflow.{name}", before) for name in ("size", "range"))
    return Passes(f"{size}({counted}({number}))", body.names[position], is_int32=False)


def _adds_one(step: Value, counter: Value) -> bool:
    others = [operand for operand in step.inputs[:2] if operand is not counter]
    return step.op == "add" and len(others) == 1 and integer(others[0]) == 1
