"""The names that a graph loop carries from pass to pass, with their dtypes and shapes."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ...analyzers.library.shapes import shape_of
from ...analyzers.model.merging import dtype_of, dtypes_differ, is_float
from ...analyzers.model.values import UNSURE, Array, Items, Py, Tensor, Unknown, Value
from ..liveness import is_bound_before, names_needed
from ..names import declared_outer, names_read, names_written, occurrences
from ..planning import Decline
from .dtypes import Like, as_tensor, converted_to, like_of, meetings, reads_after
from .paths import is_read_later, values_after, values_before
from .ranks import has_many_elements, is_resized
from .site import Site
from .sorts import is_number, may_be_tensor


class Carried(NamedTuple):
    name: str
    initial: str
    following: str
    """Its value for the next pass."""
    keeps_shape: bool = True


def adapt_integer(site: Site, name: str, reads: Sequence[ast.AST], *, inside: bool) -> None:
    """A Python int mixes with floats, and the int32 tensor that it becomes does not."""
    for read in reads:
        if not isinstance(read, ast.Name) or not isinstance(read.ctx, ast.Load):
            continue
        met = meetings(site, [read])
        dtypes = [dtype_of(value) for value in met.operands]
        is_doubtful = [v for v in met.tensors if dtype_of(v) not in ("int32", "bool")]
        if not is_doubtful and not any(map(is_float, dtypes)):
            continue
        if met.positions:
            raise Decline(f"what `{name}` gives is an index or size, and is computed with too")
        like = like_of(site, is_doubtful[:1])
        dtype = like.text(site) if like else None
        if dtype is None:
            site.caution(f"`{name}` becomes a tensor; check the dtype that it is cast to")
        text = site.call("cast", name, dtype or site.dtype("float32"))
        if inside:
            site.swaps[read] = text
        else:
            site.fix.replace(read, text)


def state_of(site: Site, loop: ast.For | ast.While) -> list[Carried]:
    """The names that one pass hands to the next, or to the code after the loop."""
    syntax = site.syntax
    own = names_written(loop.target) if isinstance(loop, ast.For) else []
    needed = [*names_needed(loop.body), *names_read(getattr(loop, "test", []))]
    state = []
    for name in names_written(loop.body):
        if name in declared_outer(syntax.scope_of(loop)):
            raise Decline(f"the loop sets `{name}`, which belongs to an outer scope")
        is_set = is_bound_before(syntax, name, loop)
        is_needed = name in needed or is_read_later(site, name, loop, exported=is_set)
        if is_needed and name not in own:
            if not is_set:
                raise Decline(f"`{name}` has no value before the loop, which a graph needs")
            state.append(_carried(site, loop, name))
    return state


def _carried(site: Site, loop: ast.For | ast.While, name: str) -> Carried:
    initial = values_before(site, name, loop)
    final = [v for v in values_after(site, name, loop.body, loop) if v not in initial]
    for value in [*initial, *final]:
        is_plain = isinstance(value, Py) and value.kind not in ("NoneType", "str")
        is_fixed_size = isinstance(value, Items) and value.items and value.kind != "set"
        if not (is_plain or is_fixed_size or isinstance(value, Tensor | Unknown | Array)):
            raise Decline(f"`{name}` is no tensor or number before each pass")
    if any(isinstance(v, Items) and any(map(is_number, v.parts())) for v in initial):
        site.caution(f"check that the numbers in `{name}` have the dtypes that the loop gives them")
    starts_as_number = any(map(is_number, initial))
    text = name
    if not starts_as_number:
        if any(dtypes_differ(dtype_of(a), dtype_of(b)) for a in initial for b in final):
            raise Decline(f"the loop changes the dtype of `{name}`")
    elif like := like_of(site, final):
        text = converted_to(site, name, initial, like) or as_tensor(site, name, initial, like)
    elif any(dtype_of(value) == "float32" for value in [*initial, *final]):
        reads = [*occurrences(name, loop), *reads_after(site.frame, name, loop)]
        like = like_of(site, meetings(site, reads).tensors[:1])
        text = as_tensor(site, name, initial, like or Like("float32", None, "float32"))
    else:
        adapt_integer(site, name, occurrences(name, loop), inside=True)
        adapt_integer(site, name, reads_after(site.frame, name, loop), inside=False)
    keeps_shape = all(_keeps_shape(site, a, b) for a in initial for b in final)
    return Carried(name, text, name, keeps_shape)


def _keeps_shape(site: Site, initial: Value, final: Value) -> bool:
    if not may_be_tensor(final):
        return True
    if any(map(_joins_ranks, final.history())):
        return False
    after = getattr(final, "shape", None)
    before = () if is_number(initial) else getattr(initial, "shape", None)
    if before == ():
        return after == () or (
            after is None and not is_number(initial) and not has_many_elements(final)
        )
    if before is not None and after is not None:
        sizes = zip(before, after, strict=False)
        if len(before) != len(after) or any(a != b and UNSURE not in (a, b) for a, b in sizes):
            return False
    return not is_resized(initial, final)


def _joins_ranks(value: Value) -> bool:
    """Whether it is a choice between values of two ranks, so that a graph knows neither."""
    if value.op not in ("cond", "either"):
        return False
    has_scalar = any(shape_of(part) == () for part in value.inputs)
    return has_scalar and any(map(has_many_elements, value.inputs))
