"""A `while` on a tensor or a `for` over one, where AutoGraph is off -> `tf.while_loop`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ...analyzers.findings import Fix
from ...analyzers.model.merging import dtype_of, dtypes_differ, is_float
from ...analyzers.model.values import UNSURE, Array, Items, Py, Tensor, Unknown, Value, integer
from ..builder import fill
from ..liveness import is_bound_before, is_live_after, names_needed
from ..names import body_of, declared_outer, names_read, names_written, occurrences, own_nodes
from ..planning import Decline
from ..precedence import SUM, bracketed
from .conditions import Test, predicate
from .dtypes import Like, as_tensor, converted_to, like_of, meetings, reads_after
from .movable import has_graph_effect, jumps_out, require_movable
from .paths import returns_in, values_after, values_before
from .ranks import has_many_elements
from .site import Site
from .sorts import is_number, may_be_tensor

_RESIZING = frozenset({"concat", "pad", "boolean_mask", "tile", "repeat"})


class _Carried(NamedTuple):
    name: str
    initial: str
    following: str
    """Its value for the next pass."""
    keeps_shape: bool = True


class _Head(NamedTuple):
    """What the first line of a loop becomes."""

    test: str
    counter: _Carried | None = None
    before: Sequence[str] = ()
    opening: str = ""
    """The first statement of each pass."""
    most_passes: str | None = None


def rewrite_while(site: Site, loop: ast.While) -> Fix:
    _enter(site, loop)
    return _rewrite(site, loop, _Head(predicate(site, Test([], [loop.test], True))))


def rewrite_for(site: Site, loop: ast.For) -> Fix:
    _enter(site, loop)
    for name in names_written(loop.target):
        if is_live_after(site.syntax, name, loop, exported=False):
            raise Decline(f"`{name}` is read after the loop")
    if not isinstance(loop.target, ast.Name):
        raise Decline("the loop unpacks each element")
    head = _counting(site, loop, loop.target.id) or _indexing(site, loop, loop.target.id)
    return _rewrite(site, loop, head)


def _enter(site: Site, loop: ast.For | ast.While) -> None:
    site.statement, site.extent = loop, [loop]
    if loop.orelse:
        raise Decline("the loop has an `else`")
    if returns_in(loop):
        raise Decline("the loop returns from the function")
    if any(isinstance(node, ast.Raise) for node in own_nodes(loop)):
        raise Decline("the loop raises, which a graph would do whatever the data")
    require_movable(site, loop.body, "the loop")


def _counting(site: Site, loop: ast.For, name: str) -> _Head | None:
    """The head for a range whose step is a constant."""
    call = loop.iter
    is_builtin = site.callee(call) == "range"
    if not isinstance(call, ast.Call) or not (is_builtin or site.op(call) == "range"):
        return None
    bounds = call.args
    step = integer(site.value(bounds[2])) if bounds[2:] else 1
    is_fixed = not bounds[2:] or not names_read(bounds[2])
    is_plain = bounds and not call.keywords and len(bounds) <= 3 and step and is_fixed
    is_whole = not any(is_float(dtype_of(site.value(bound))) for bound in bounds)
    if not is_plain or not step or not is_whole or name in names_written(loop.body):
        if is_builtin:
            raise Decline("the range has no constant step, or the loop sets its counter")
        return None
    start, stop = bounds[:2] if bounds[1:] else (None, bounds[0])
    before, limit = _computed_once(site, loop, stop, "stop" if start else "count")
    first = site.text(start) if start else "0"
    values = [site.value(start) if start else Py("int", 0)]
    like = like_of(site, [site.value(stop)])
    if like and isinstance(site.value(stop), Tensor) and limit.isidentifier() and not like.holder:
        like = like._replace(holder=None if like.sure == "int32" else limit)
    first = as_tensor(
        site, first, values, like._replace(holder=None) if like and like.sure else like
    )
    counter = site.fix.fresh_name("i", loop) if name == "_" else name
    if is_builtin:
        _adapt_integer(site, name, occurrences(name, loop.body), inside=True)
    test = f"{counter} {'<' if step > 0 else '>'} {bracketed(limit, SUM)}"
    following = f"{counter} {'+' if step > 0 else '-'} {abs(step)}"
    most = limit if start is None or (step > 0 and (integer(values[0]) or 0) > 0) else None
    is_int32 = like is None or like.sure == "int32"
    return _Head(test, _Carried(counter, first, following), before, "", most if is_int32 else None)


def _indexing(site: Site, loop: ast.For, name: str) -> _Head:
    before, items = _computed_once(site, loop, loop.iter, "items")
    counter = site.fix.fresh_name("i", loop)
    count = f"{site.call('shape', items)}[0]"
    carried = _Carried(counter, "0", f"{counter} + 1")
    opening = f"{name} = {bracketed(items)}[{counter}]" if name != "_" else ""
    return _Head(f"{counter} < {count}", carried, before, opening, count)


def _computed_once(site: Site, loop: ast.For, node: ast.expr, wish: str) -> tuple[list[str], str]:
    """The statement that names the value of `node`, if it needs one, and how to refer to it."""
    text, value = site.text(node), site.value(node)
    is_variable = getattr(value, "kind", "") == "variable"
    is_simple = isinstance(node, ast.Name | ast.Constant | ast.Attribute) and not is_variable
    if is_simple and set(names_read(node)).isdisjoint(names_written(loop)):
        return [], text
    name = site.fix.fresh_name(wish, loop)
    return [f"{name} = {site.call('convert_to_tensor', text) if is_variable else text}"], name


def _adapt_integer(site: Site, name: str, reads: Sequence[ast.AST], *, inside: bool) -> None:
    """A Python int mixes with floats, and the int32 tensor that it becomes does not."""
    for read in reads:
        if not isinstance(read, ast.Name) or not isinstance(read.ctx, ast.Load):
            continue
        met = meetings(site, [read])
        dtypes = [dtype_of(value) for value in met.operands]
        is_doubtful = [v for v in met.tensors if dtype_of(v) not in ("int32", "bool")]
        if not is_doubtful and not any(map(is_float, dtypes)):
            continue
        like = like_of(site, is_doubtful[:1])
        dtype = like.text(site) if like else None
        if dtype is None:
            site.caution(f"`{name}` becomes a tensor; check the dtype that it is cast to")
        text = site.call("cast", name, dtype or site.dtype("float32"))
        if inside:
            site.swaps[read] = text
        else:
            site.fix.replace(read, text)


def _state(site: Site, loop: ast.For | ast.While) -> list[_Carried]:
    """The names that one pass hands to the next, or to the code after the loop."""
    syntax = site.syntax
    own = names_written(loop.target) if isinstance(loop, ast.For) else []
    needed = [*names_needed(loop.body), *(names_read(loop.test) if not own else [])]  # type: ignore
    state = []
    for name in names_written(loop.body):
        if name in declared_outer(syntax.scope_of(loop)):
            raise Decline(f"the loop sets `{name}`, which belongs to an outer scope")
        is_set = is_bound_before(syntax, name, loop)
        is_needed = name in needed or is_live_after(syntax, name, loop, exported=is_set)
        if is_needed and name not in own:
            if not is_set:
                raise Decline(f"`{name}` has no value before the loop, which a graph needs")
            state.append(_carried(site, loop, name))
    return state


def _carried(site: Site, loop: ast.For | ast.While, name: str) -> _Carried:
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
        like = like_of(site, meetings(site, occurrences(name, loop.body)).tensors[:1])
        text = as_tensor(site, name, initial, like or Like("float32", None, "float32"))
    else:
        _adapt_integer(site, name, occurrences(name, loop.body), inside=True)
        _adapt_integer(site, name, reads_after(site.frame, name, loop), inside=False)
    keeps_shape = all(_keeps_shape(site, a, b) for a in initial for b in final)
    return _Carried(name, text, name, keeps_shape)


def _keeps_shape(site: Site, initial: Value, final: Value) -> bool:
    if not may_be_tensor(final):
        return True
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
    is_sliced = final.op == "index" and final.inputs[0] is initial
    return not is_sliced and not (final.op in _RESIZING and initial in final.history())


def _rewrite(site: Site, loop: ast.For | ast.While, head: _Head) -> Fix:
    fix = site.fix
    state = _state(site, loop)
    if not state and (head.counter is None or not has_graph_effect(site, loop.body)):
        raise Decline("the loop sets no name that is read later")
    jumps = jumps_out(loop.body)
    hidden = [head.counter] if head.counter else []
    test, done = head.test, None
    if any(isinstance(jump, ast.Break) for jump in jumps):
        done = _Carried(fix.fresh_name("done", loop), "False", "False")
        hidden.append(done)
        test = f"{bracketed(test)} & {site.call('logical_not', done.name)}"
    carried = [*hidden, *state]

    def returned(breaks: bool = False) -> str:
        parts = ["True" if breaks and each is done else each.following for each in carried]
        return f"return {', '.join(parts) if parts[1:] else f'({parts[0]},)'}"

    swaps = {jump: returned(isinstance(jump, ast.Break)) for jump in jumps}
    ignored = (
        fix.fresh_name("unused", loop) if "_" in names_read(body_of(site.frame.syntax)) else "_"
    )
    targets = [ignored for _ in hidden] + [each.name for each in state]
    name = fix.fresh_name("body", loop)
    given = ", ".join(each.name for each in carried)
    initial = _tuple([each.initial for each in carried])
    options = _options(site, carried, head)
    call = site.call("while_loop", f"lambda {given}: {test}", name, initial, *options)
    text = fill(
        """
        {before}
        def {name}({given}):
            {opening}
            {body}
            {last}
        {assigned}{call}
        """,
        before="\n".join(head.before),
        name=name,
        given=given,
        opening=head.opening,
        body=site.text(loop.body, swaps),
        last="" if loop.body[-1] in swaps else returned(),
        assigned=f"{', '.join(targets) if targets[1:] else _tuple(targets)} = " if state else "",
        call=call,
    )
    fix.replace_statements(loop, text)
    return site.finish(f"Repeat with {site.title('while_loop')}")


def _tuple(parts: Sequence[str]) -> str:
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


def _options(site: Site, carried: Sequence[_Carried], head: _Head) -> list[str]:
    options = []
    if changing := [each.name for each in carried if not each.keeps_shape]:
        if site.on_keras or site.mode.xla:
            raise Decline(f"`{changing[0]}` may change its shape in the loop")
        site.caution(
            f"`{changing[0]}` may change its shape in the loop, and has no static one after"
        )
        anything = site.call("TensorShape", "None")
        shapes = [
            f"{site.call('convert_to_tensor', each.initial)}.shape"
            if each.keeps_shape
            else anything
            for each in carried
        ]
        options.append(f"shape_invariants={_tuple(shapes)}")
    # XLA needs a bound to differentiate the loop, and on a GPU Keras turns XLA on by itself.
    if head.most_passes and (site.mode.xla or site.mode.differentiated):
        options.append(f"maximum_iterations={head.most_passes}")
    is_v1 = site.spell("while_loop") == site.has_name("tensorflow.compat.v1.while_loop")
    if len(carried) == 1 and is_v1:
        options.append("return_same_structure=True")
    return options
