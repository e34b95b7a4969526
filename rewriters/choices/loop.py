"""A `while` on a tensor or a `for` over one, where AutoGraph is off -> `tf.while_loop`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from ...analyzers.findings import Fix
from ...analyzers.model.merging import dtype_of, is_float
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Py, Tensor, integer
from ..builder import fill
from ..host_work import host_work_cautions
from ..loops.bounds import is_int32, may_be_negative
from ..loops.indexed import targets_and_sources
from ..names import body_of, names_read, names_written, occurrences, own_nodes
from ..planning import Decline
from ..precedence import SUM, bracketed
from .assignments import as_expressions
from .collecting import appends_in, arrays_for_lists
from .conditions import Test, predicate
from .dtypes import as_tensor, like_of
from .loop_state import Carried, adapt_integer, state_of
from .movable import has_graph_effect, jumps_out, require_movable
from .paths import is_read_later, returns_in
from .site import Site


class _Head(NamedTuple):
    """What the first line of a loop becomes."""

    test: str
    counter: Carried | None = None
    before: Sequence[str] = ()
    opening: str = ""
    """The first statements of each pass."""
    most_passes: str | None = None
    counts_passes: bool = False
    """The counter goes 0, 1, 2 and so on, up to `most_passes`."""


def rewrite_while(site: Site, loop: ast.While) -> Fix:
    _enter(site, loop)
    state = state_of(site, loop)
    for read in (read for each in state for read in occurrences(each.name, loop.test)):
        if isinstance(number := site.value(read), Py):
            site.assumed[read] = Tensor(dtype_of(number), (), True)
    return _rewrite(site, loop, _Head(predicate(site, Test([], [loop.test], True))), state)


def rewrite_for(site: Site, loop: ast.For) -> Fix:
    _enter(site, loop)
    for name in names_written(loop.target):
        if name != "_" and is_read_later(site, name, loop, exported=False):
            raise Decline(f"`{name}` is read after the loop")
    head = _counting(site, loop, loop.target.id) if isinstance(loop.target, ast.Name) else None
    head = head or _indexing(site, loop)
    return _rewrite(site, loop, head, state_of(site, loop))


def _enter(site: Site, loop: ast.For | ast.While) -> None:
    site.statement, site.extent = loop, [loop]
    if loop.orelse:
        raise Decline("the loop has an `else`")
    if returns_in(loop):
        raise Decline("the loop returns from the function")
    if any(isinstance(node, ast.Raise) for node in own_nodes(loop)):
        raise Decline("the loop raises, which a graph would do whatever the data")
    appends = appends_in(site, loop)
    code = [getattr(appends.get(statement), "item", statement) for statement in loop.body]
    require_movable(site, code, "the loop")
    for caution in host_work_cautions(site.frame, loop.body):
        site.caution(caution)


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
    ends = [*values, site.value(stop)]
    if all(isinstance(end, Tensor) for end in ends):
        if not all(is_int32(site.frame, end) for end in ends):
            site.caution("check that the range's start and end have one dtype")
    like = like_of(site, [site.value(stop)])
    if like and isinstance(site.value(stop), Tensor) and limit.isidentifier() and not like.holder:
        like = like._replace(holder=None if like.sure == "int32" else limit)
    first = as_tensor(
        site, first, values, like._replace(holder=None) if like and like.sure else like
    )
    counter = site.fix.fresh_name("i", loop) if name == "_" else name
    if is_builtin:
        adapt_integer(site, name, occurrences(name, loop.body), inside=True)
    test = f"{counter} {'<' if step > 0 else '>'} {bracketed(limit, SUM)}"
    following = f"{counter} {'+' if step > 0 else '-'} {abs(step)}"
    most = limit if start is None or (step > 0 and (integer(values[0]) or 0) > 0) else None
    if like is not None and like.sure != "int32":
        most = None
    elif most and appends_in(site, loop) and may_be_negative(site.frame, site.value(stop)):
        most = site.call("maximum", most, "0")  # It is also the size of a TensorArray.
    carried = Carried(counter, first, following)
    return _Head(test, carried, before, "", most, step == 1 and first == "0")


def _indexing(site: Site, loop: ast.For) -> _Head:
    """The head for a loop over a tensor, or over `zip`, `enumerate` or `reversed` of tensors."""
    source, is_reversed = loop.iter, site.callee(loop.iter) == "reversed"
    if isinstance(source, ast.Call) and is_reversed:
        source = source.args[0]
    pairs, count_target = targets_and_sources(site.frame, loop.target, source)
    counter = getattr(count_target, "id", "_")
    if counter == "_":
        counter = site.fix.fresh_name("i", loop)
    elif counter in names_written(loop.body) or len([*ast.iter_child_nodes(source)]) > 2:
        raise Decline(f"`{counter}` does not simply count from 0")
    else:
        adapt_integer(site, counter, occurrences(counter, loop.body), inside=True)
    before, lengths, opening = [], [], []
    for target, tensor in pairs:
        if not isinstance(target, ast.Name):
            raise Decline("the loop unpacks each element")
        if tensor is not site.fault.node and not isinstance(site.value(tensor), Tensor):
            raise Decline(f"`{brief(tensor)}` may not be a tensor")
        lines, items = _computed_once(site, loop, tensor, "items")
        before += lines
        lengths.append(f"{site.call('shape', items)}[0]")
        index = f"-1 - {counter}" if is_reversed else counter
        opening += [f"{target.id} = {bracketed(items)}[{index}]"] * (target.id != "_")
    count = reduce(lambda first, second: site.call("minimum", first, second), lengths)
    if lengths[1:]:  # `zip` stops with the shortest.
        name = site.fix.fresh_name("count", loop)
        before, count = [*before, f"{name} = {count}"], name
    carried = Carried(counter, "0", f"{counter} + 1")
    return _Head(f"{counter} < {count}", carried, before, "\n".join(opening), count, True)


def _computed_once(site: Site, loop: ast.For, node: ast.expr, wish: str) -> tuple[list[str], str]:
    """The statement that names the value of `node`, if it needs one, and how to refer to it."""
    text, value = site.text(node), site.value(node)
    is_variable = getattr(value, "kind", "") == "variable"
    is_simple = isinstance(node, ast.Name | ast.Constant | ast.Attribute) and not is_variable
    if is_simple and set(names_read(node)).isdisjoint(names_written(loop)):
        return [], text
    name = site.fix.fresh_name(wish, loop)
    return [f"{name} = {site.call('convert_to_tensor', text) if is_variable else text}"], name


def _rewrite(site: Site, loop: ast.For | ast.While, head: _Head, state: list[Carried]) -> Fix:
    fix = site.fix
    if appends_in(site, loop):
        if not head.counts_passes or not head.counter or not head.most_passes:
            raise Decline("a list grows in the loop, and the loop does not simply count from 0")
        state += arrays_for_lists(site, loop, head.counter.name, head.most_passes)
    if not state and (head.counter is None or not has_graph_effect(site, loop.body)):
        raise Decline("the loop sets no name that is read later")
    jumps = jumps_out(loop.body)
    hidden = [head.counter] if head.counter else []
    test, done = head.test, None
    if any(isinstance(jump, ast.Break) for jump in jumps):
        done = Carried(fix.fresh_name("done", loop), "False", "False")
        hidden.append(done)
        if head.counter:
            test = f"({test}) & {site.call('logical_not', done.name)}"
        else:  # After `break` the test may not even be valid.
            test = site.call("cond", done.name, "lambda: False", f"lambda: {test}")
    carried = [*hidden, *state]

    def returned(breaks: bool = False) -> str:
        parts = ["True" if breaks and each is done else each.following for each in carried]
        return f"return {', '.join(parts) if parts[1:] else f'({parts[0]},)'}"

    swaps = {jump: returned(isinstance(jump, ast.Break)) for jump in jumps}
    ignored = (
        fix.fresh_name("unused", loop) if "_" in names_read(body_of(site.frame.syntax)) else "_"
    )
    targets = [ignored for _ in hidden] + [each.name for each in state]
    given = ", ".join(each.name for each in carried)
    computed = None if head.opening else as_expressions(site, loop.body, [c.name for c in state])
    if computed is None or not site.swaps.keys().isdisjoint(loop.body):
        function = fix.fresh_name("loop_body", loop)
        definition = fill(
            """
            def {function}({given}):
                {opening}
                {body}
                {last}
            """,
            function=function,
            given=given,
            opening=head.opening,
            body=site.text(loop.body, swaps),
            last="" if loop.body[-1] in swaps else returned(),
        )
    else:
        following = [computed.get(each.name, each.following) for each in carried]
        function, definition = f"lambda {given}: {_tuple(following)}", ""
    initial = _tuple([each.initial for each in carried])
    options = _options(site, carried, head)
    call = site.call("while_loop", f"lambda {given}: {test}", function, initial, *options)
    assigned = f"{', '.join(targets) if targets[1:] else _tuple(targets)} = " if state else ""
    lines = [*head.before, definition, assigned + call]
    fix.replace_statements(loop, "\n".join(filter(None, lines)))
    return site.finish(f"Repeat with {site.title('while_loop')}")


def _tuple(parts: Sequence[str]) -> str:
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


def _shape_of(site: Site, carried: Carried) -> str:
    if carried.following != carried.name:
        return site.call("TensorShape", "[]")
    return f"{site.call('convert_to_tensor', carried.initial)}.shape"


def _options(site: Site, carried: Sequence[Carried], head: _Head) -> list[str]:
    options = []
    if changing := [each.name for each in carried if not each.keeps_shape]:
        if site.on_keras or site.mode.xla or any("TensorArray" in c.initial for c in carried):
            raise Decline(f"`{changing[0]}` may change its shape in the loop")
        site.caution(
            f"`{changing[0]}` may change its shape in the loop, and has no static one after"
        )
        anything = site.call("TensorShape", "None")
        shapes = [_shape_of(site, each) if each.keeps_shape else anything for each in carried]
        options.append(f"shape_invariants={_tuple(shapes)}")
    # XLA needs a bound to differentiate the loop, and on a GPU Keras turns XLA on by itself.
    if head.most_passes:
        options.append(f"maximum_iterations={head.most_passes}")
    is_v1 = site.spell("while_loop") == site.has_name("tensorflow.compat.v1.while_loop")
    if len(carried) == 1 and is_v1:
        options.append("return_same_structure=True")
    return options
