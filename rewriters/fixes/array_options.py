"""Repairs to the making of a TensorArray: its size, its growth and `clear_after_read`."""

from __future__ import annotations

import ast
from contextlib import suppress

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.modes import entered_since
from ...analyzers.model.values import integer
from ...analyzers.rules.base import Fault
from ...analyzers.source import span_of
from ..builder import FixBuilder
from ..draft import Draft
from ..loops.array_size import NO_XLA, may_be_compiled
from ..loops.numbers import literal_number, lowest
from ..loops.passes import for_passes, while_passes
from ..loops.while_call import WhileCall
from ..planning import Decline, fixer
from ..precedence import SUM, bracketed
from ..reaching import stores_of


@fixer("CTL109")
def keep_what_is_read(fault: Fault) -> Fix:
    creation = fault.event.receiver.creation
    fix = FixBuilder(creation.frame.module)
    _set_option(fix, creation, 3, "clear_after_read", "False")
    return fix.finish("Pass `clear_after_read=False`", readings=["lenient-array"])


@fixer("CTL108")
def make_room(fault: Fault) -> Fix:
    write, missing = fault.event, fault.details
    creation = write.receiver.creation
    fix = FixBuilder(creation.frame.module)
    if missing is None and write.mode.xla:
        return size_in_advance(fault)
    if missing is None:
        caution = None
        if may_be_compiled(write):
            with suppress(Decline):
                return size_in_advance(fault)
            caution = NO_XLA
        _set_option(fix, creation, 2, "dynamic_size", "True")
        return fix.finish("Let the array grow", caution=caution, readings=["lenient-array"])
    size = _written(creation, 1, "size")
    fix.replace(size, _plus(fix, size, missing))
    first = lowest(write.arg(0, "index"))
    others = [use.arg(0, "index") for use in write.receiver.uses if use.name == write.name]
    is_filled = first is not None and set(range(first)) <= set(map(integer, others))
    caution = None if is_filled else "the index may be wrong instead: the first elements stay zero"
    return fix.finish("Make the array large enough", caution=caution, readings=["lenient-array"])


@fixer("CTL117")
def size_in_advance(fault: Fault) -> Fix:
    array = fault.event.receiver
    creation = array.creation
    fix, frame = FixBuilder(creation.frame.module), creation.frame
    statement = fix.syntax.statement_of(creation.node)
    changes = [use for use in array.uses if not use.name.endswith(("stack", "read", "size"))]
    looped = [use for use in changes if entered_since(creation.region, use.region)]
    before = [integer(use.arg(0, "index")) for use in changes if use not in looped]
    if len(looped) != 1 or looped[0] is not changes[-1] or before != list(range(len(before))):
        raise Decline("the array does not get exactly one element on each pass of one loop")
    write = looped[0]
    region, *others = entered_since(creation.region, write.region)
    if others or not region.is_loop or region.frame is not frame:
        raise Decline("the array does not get exactly one element on each pass of one loop")
    if region.call:
        passes = while_passes(WhileCall(Draft(fix), region.call), statement)
    else:
        passes = for_passes(fix, region, statement)
    index, offset = _written(write, 0, "index"), f" + {len(before)}" * bool(before)
    sizes = [u for u in array.uses if u.name.endswith("size") and region in u.regions()]
    body = getattr(write.frame.syntax if region.call else region.node, "body", ())
    stores = stores_of(passes.counter or "", body)
    is_stepped = any(span_of(store) < span_of(write.node) for store in stores)
    if passes.counter is None or is_stepped or any(use.node is not index for use in sizes):
        raise Decline("the loop has no counter that could serve as the index")
    if sizes and write.frame.module is frame.module:
        fix.replace(index, passes.position(fix, index) + offset)
    elif ast.unparse(index) != passes.counter + offset:
        raise Decline("the index is not the loop's counter")
    count = bracketed(passes.number, SUM) + offset if offset else passes.number
    fix.replace(_written(creation, 1, "size"), count)
    if creation.arg(2, "dynamic_size"):
        grows = _written(creation, 2, "dynamic_size")
        keyword = fix.syntax.parent(grows)
        if isinstance(keyword, ast.keyword):
            fix.replace_item(keyword, "")
        else:
            fix.replace(grows, "False")
    return fix.finish("Give the array its full size", readings=["lenient-array"])


def _written(call: Call, position: int, keyword: str) -> ast.expr:
    node = call.arg_node(position, keyword)
    if node is None:
        raise Decline(f"`{keyword}` is not written out in the call")
    return node


def _set_option(fix: FixBuilder, creation: Call, position: int, keyword: str, value: str) -> None:
    if creation.arg(position, keyword) is None and isinstance(creation.node, ast.Call):
        fix.add_argument(creation.node, f"{keyword}={value}")
    elif isinstance(node := _written(creation, position, keyword), ast.Constant):
        fix.replace(node, value)
    else:
        raise Decline(f"`{keyword}` is set elsewhere")


def _plus(fix: FixBuilder, node: ast.expr, more: int) -> str:
    if (number := literal_number(node)) is not None:
        return str(number + more)
    base = node
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, ast.Constant(int(step))):
            base, more = left, more + (step if isinstance(sign, ast.Add) else -step)
    ending = f" {'+' if more > 0 else '-'} {abs(more)}" if more else ""
    return fix.operand(base, level=SUM) + ending
