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

NO_XLA = "compile with `jit_compile=False`, as XLA cannot grow the array"
_SWITCHES = ("jit_compile", "experimental_compile")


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
    return passes.position(fix, write)


def may_be_compiled(event: Event) -> bool:
    """Whether XLA may be turned on from elsewhere: by a setting, or by Keras on a GPU."""
    for call in (region.call for region in event.regions() if region.kind == "trace"):
        if call and call.name == "tf.function":
            is_given = call.partial or call.arg(3, *_SWITCHES) is not None
            if is_given and not isinstance(call.arg_node(3, *_SWITCHES), ast.Constant):
                return True
    # A `tf.function` inside another opens no trace of its own.
    decorators = (d for f in event.frame.stack() for d in getattr(f.syntax, "decorator_list", ()))
    options = (option for each in decorators for option in getattr(each, "keywords", ()))
    if any(o.arg in _SWITCHES and not isinstance(o.value, ast.Constant) for o in options):
        return True
    is_in_call = any(getattr(f.function, "name", "") == "call" for f in event.frame.stack())
    return is_in_call or any(region.reason.startswith("Keras") for region in event.regions())
