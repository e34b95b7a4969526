"""What holds for a loop's bound or counter, whoever calls the function."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from ...analyzers.model.queries import as_sum
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Items, Py, Tensor, Value, integer, underlying_function
from ..builder import FixBuilder
from ..reaching import given_values, stores_of

_ARITHMETIC = ("add", "subtract", "negative", "multiply", "floordiv", "minimum", "maximum")
_SIZES = ("shape", "size", "len", "open-dimension", "TensorArray.size")


def is_int32(frame: Frame, bound: Value) -> bool:
    """Whether it is an int32 tensor or a Python int. A caller may as well pass int64 or floats."""
    given = given_values(frame)
    for term in _terms(bound, given):
        if term in given or getattr(term, "kind", "") == "float":
            return False
        if isinstance(term, Tensor):
            is_own = term.op in (*_SIZES, "cast") or given.isdisjoint(term.history())
            if term.dtype != "int32" or not is_own:
                return False
    return True


def may_be_negative(frame: Frame, bound: Value) -> bool:
    """A size is not, and a setting such as `self.steps` is taken to be a count."""
    given = given_values(frame)
    if bound.op == "maximum" and bound not in given and 0 in map(integer, bound.inputs):
        return False
    return any(
        term in given
        or term.op in ("subtract", "negative")
        or (integer(term) or 0) < 0
        or (isinstance(term, Tensor) and term.op not in (*_SIZES, *_ARITHMETIC, "index", "part"))
        for term in _terms(bound, given, with_results=True)
    )


def at_least_zero(fix: FixBuilder, frame: Frame, bound: Value, text: str, at: ast.AST) -> str:
    """Python makes no pass up to a negative bound, where `tf.range` and a TensorArray raise."""
    if not may_be_negative(frame, bound):
        return text
    # A Python int keeps the length static.
    is_static = isinstance(bound, Py) and is_int32(frame, bound)
    return f"{'max' if is_static else fix.spell('tensorflow.maximum', at)}({text}, 0)"


def tensor_range(fix: FixBuilder, frame: Frame, call: ast.Call) -> str:
    """The builtin `range` as a `tf.range`, which must not end before it starts."""
    texts: dict[ast.AST, str] = {call.func: fix.spell("tensorflow.range", call)}
    values = [frame.value(bound) for bound in call.args]
    limit, step = call.args[:2][-1], integer(values[2]) if values[2:] else 1
    if not values[1:] or (getattr(call.args[0], "value", None) == 0 and (step or 0) > 0):
        texts[limit] = at_least_zero(fix, frame, frame.value(limit), fix.text(limit), call)
    elif step:
        high, low = values[1::-1] if step > 0 else values[:2]
        (base, offset), least = as_sum(high), integer(low)
        if least is None or offset < least or (base and may_be_negative(frame, base)):
            pick = fix.spell(f"tensorflow.{'maximum' if step > 0 else 'minimum'}", call)
            texts[limit] = f"{pick}({fix.text(limit)}, {fix.text(call.args[0])})"
    return fix.text(call, texts)


def _terms(bound: Value, given: set[Value], with_results: bool = False) -> Iterator[Value]:
    """What `bound` is computed from by arithmetic and by picking items."""
    waiting, seen = [bound], {bound}
    while waiting:
        value, parts = waiting.pop(), ()
        if value not in given and value.op in (*_ARITHMETIC, "index", "part"):
            parts = value.inputs[: 2 if value.op in _ARITHMETIC else 1]
        if with_results or not parts:
            yield value
        waiting += set(parts) - seen
        seen.update(parts)


def only_rises(counter: Value, frame: Frame) -> bool:
    """Whether no pass of its loop can leave a loop variable lower than it found it."""
    steps = [as_sum(value) for value in _next_values(counter, frame)]
    return bool(steps) and all(base is counter and step >= 0 for base, step in steps)


def _next_values(counter: Value, frame: Frame) -> Sequence[Value]:
    if isinstance(loop := counter.node, ast.For | ast.While):
        names = {n.id for n in ast.walk(loop) if type(n) is ast.Name and frame.value(n) is counter}
        stores = [store for name in names for store in stores_of(name, loop.body)]
        holders = (frame.module.parents[store] for store in stores)
        pairs = zip(stores, holders, strict=True)
        return [frame.value(h if isinstance(h, ast.AugAssign) else store) for store, h in pairs]
    for body in frame.run.entered:
        region = body.entered
        if region and region.call and counter in region.carried:
            if body.function is underlying_function(region.call.arg(1, "body")):
                results = body.result.items if isinstance(body.result, Items) else [body.result]
                return (results or [])[list(region.carried).index(counter) :][:1]
    return []
