"""When a call is so like earlier ones that it need not be followed again."""

from __future__ import annotations

from .events import Call
from .following import maps_callbacks
from .state import Frame
from .values import Function, Instance, Partial, Py, Tensor, Value, underlying_function
from .words import MAPS

MAX_LIKE_CALLS = 3
"""Of a short function in the same file. One fewer is followed into another file."""
LONG_RUN = 40
"""A call that worked out more values than this is followed once for each sort of arguments."""
NEAR_DEPTH = 3
MAX_FAR_CALLS = 2


def like_calls(function: Function, call: Call) -> list[Frame]:
    """The calls so far in the same mode, with the same sorts of arguments."""
    run, region = call.frame.run, call.frame.region
    likeness = (function.syntax, call.frame.mode, region and region.staged, run.muted)
    sorts = map(_sort_of, (*call.args, *call.kwargs.values()))
    return run.visits.setdefault((*likeness, *sorts), [])


def is_enough(function: Function, caller: Frame, earlier: list[Frame]) -> bool:
    is_far = function.module is not caller.run.module
    if earlier and (len(earlier) >= MAX_LIKE_CALLS - is_far or len(earlier[0].values) > LONG_RUN):
        return True
    # Far from where it started, a run stops going through the same helpers again.
    visits = caller.run.visit_counts
    visits[function.syntax] += 1
    is_over = caller.depth > NEAR_DEPTH and visits[function.syntax] > MAX_FAR_CALLS
    return is_over and not function.module.mentions(function.syntax, MAPS)


def _sort_of(value: Value) -> object:
    if type(value) is Tensor:
        return value.symbolic, value.nest, value.rank, bool(value.premises)
    if type(value) is Py:
        return value.const if value.kind == "bool" else value.kind
    if type(value) is Instance:
        return value if maps_callbacks(value) else value.cls
    if type(value) is Function or type(value) is Partial:
        return getattr(underlying_function(value), "syntax", None)
    return type(value)
