"""The size that a list will have, for XLA, which cannot grow a TensorArray."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...analyzers.model.events import Event
from ...analyzers.source import span_of
from ..builder import FixBuilder
from ..planning import Decline
from ..precedence import SUM, bracketed
from ..reaching import stores_of
from .list_routes import Route
from .passes import Passes, for_passes, while_passes


class FixedSize(NamedTuple):
    size: str
    position: str
    """The index for the one write in the loop."""


def fixed_size(route: Route, before: ast.stmt) -> FixedSize:
    """Both as source. The size is valid `before` that statement."""
    (holder, addition), *others = [(h, each) for h in route.holders for each in h.additions]
    is_statement = isinstance(addition.node, ast.stmt)
    is_nested = is_statement and holder.draft.fix.syntax.parent(addition.node) is not route.body
    if route.loops[1:] or others or addition.items[1:] or addition.spreads or is_nested:
        raise Decline("the list does not grow by exactly one element on each pass")
    if route.is_read_in_loop():
        raise Decline("the list is read while it grows")
    if route.loop:
        passes = while_passes(route.loop, before)
    else:
        passes = for_passes(route.fix, route.region, before)
    counter = write_position(route.fix, passes, route.body, addition.node)
    if not route.initial:
        return FixedSize(passes.number, counter)
    offset = f" + {len(route.initial)}"
    return FixedSize(bracketed(passes.number, SUM) + offset, counter + offset)


def write_position(
    fix: FixBuilder, passes: Passes, body: ast.AST, write: ast.stmt | ast.expr
) -> str:
    """A name that counts the passes at `write`: the loop's own counter, or else a new one."""
    counter = passes.counter
    stores = stores_of(counter or "", getattr(body, "body", ()))
    if counter is None or any(span_of(store) < span_of(write) for store in stores):
        if not isinstance(body, ast.For) or not isinstance(write, ast.stmt):
            raise Decline("the loop's counter is changed before the list grows")
        counter = fix.fresh_name("position", body)
        fix.insert_before(body, f"{counter} = 0")
        fix.insert_after(write, f"{counter} += 1")
    return counter


def may_run_under_keras(event: Event) -> bool:
    is_in_call = any(getattr(f.function, "name", "") == "call" for f in event.frame.stack())
    return is_in_call or any(region.reason.startswith("Keras") for region in event.regions())
