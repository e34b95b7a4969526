"""The size that a list will have, for XLA, which cannot grow a TensorArray."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...analyzers.source import span_of
from ..planning import Decline
from ..precedence import SUM, bracketed
from ..reaching import stores_of
from .list_routes import Route
from .passes import for_passes, while_passes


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
    counter = passes.counter
    stores = stores_of(counter or "", getattr(route.body, "body", ()))
    if counter is None or any(span_of(store) < span_of(addition.node) for store in stores):
        if not isinstance(route.body, ast.For) or not isinstance(addition.node, ast.stmt):
            raise Decline("the loop's counter is changed before the list grows")
        counter = route.fix.fresh_name("position", route.body)
        route.fix.insert_before(route.body, f"{counter} = 0")
        route.fix.insert_after(addition.node, f"{counter} += 1")
    if not route.initial:
        return FixedSize(passes.number, counter)
    offset = f" + {len(route.initial)}"
    return FixedSize(bracketed(passes.number, SUM) + offset, counter + offset)
