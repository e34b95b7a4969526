"""Questions that several rules and fixers ask of the model."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .events import Event, Write
from .modes import Region
from .state import Frame
from .syntax import called_name, positional_parameters, targets_of, walk, words_in
from .values import (
    NOT_CONSTANT,
    Dict,
    Function,
    Items,
    Partial,
    Py,
    Slice,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    constant,
    integer,
)

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
PASS_THROUGH = frozenset({"parameter", "argument", "identity", "result", "constant", "cast"})
"""Ops whose result has the values of their first input."""

_SETUP_WORDS = (
    "backend",
    "framework",
    "eager",
    "inside_function",
    "in_tf_function",
    "ndarray",
    "is_tensor",
    "symbolic",
)
_TRACE_WORDS = frozenset(
    f"{again}trac{ending}" for again in ("", "re") for ending in ("e", "es", "ed", "ing", "ings")
)
_MUTATORS = frozenset({"append", "add", "update", "setdefault", "extend"})


def regions_in_graph(event: Event) -> list[Region]:
    """The regions around an event, out to and with the one where its graph starts."""
    regions = []
    for region in event.regions() if event.mode.traced else ():
        regions.append(region)
        if region.kind in ("trace", "session"):
            break
    return regions


def repeats(event: Event) -> bool:
    """Whether the author expects this line to run again and again, while Python runs it once."""
    regions = regions_in_graph(event)
    if any(region.kind == "once" for region in regions):
        return False
    return any(r.kind == "trace" or (r.staged and r.is_loop) for r in regions)


def escapes_trace(write: Write) -> bool:
    """Whether a traced write goes to something that outlives the trace."""
    return repeats(write) and any(region.kind == "trace" for region in write.crossed)


def records_traces(write: Write) -> bool:
    """Whether the name says that the place counts or lists traces, which is a known idiom."""
    return not _TRACE_WORDS.isdisjoint(words_in(ast.unparse(write.target)))


def staged_branch(event: Event) -> Region | None:
    """The innermost graph conditional around an event, if nothing in Python can skip the event."""
    for region in regions_in_graph(event):
        if region.is_branch:
            return region if region.staged else None
    return None


def is_guarded(event: Event) -> bool:
    """Whether a Python condition on lasting state lets this line run on the first trace only."""
    frames = (frame for frame in event.frame.stack() if frame.first_mode.traced)
    return any(frame.function and frame.function.is_veiled for frame in frames) or any(
        region.kind == "once" or (not region.staged and _tests_own_state(region))
        for region in regions_in_graph(event)
    )


def _tests_own_state(region: Region) -> bool:
    """Whether a branch tests something that its function also sets, as `if self.v is None` does."""
    if isinstance(region.node, ast.ExceptHandler):
        return True
    if region.kind != "branch" or region.test is None:
        return False
    if finds_nothing(region):
        return True  # It makes what is missing, which an earlier trace may have stored.
    written = _lasting_writes(region.frame)
    is_optional = _is_none_here(region) is False
    for part in ast.walk(region.test):
        if isinstance(part, ast.Name) and part.id in ("hasattr", "getattr", *written):
            return True
        if isinstance(part, ast.Attribute):
            set_by_method = not is_optional and _is_rebound_attribute(region.frame, part)
            if part.attr == "built" or ast.unparse(part) in written or set_by_method:
                return True
    return False


def finds_nothing(region: Region) -> bool:
    """Whether this is the arm in which something is None that need not be."""
    return bool(_is_none_here(region)) and constant(region.subject) is None


def _is_none_here(region: Region) -> bool | None:
    test = region.test
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) and region.taken:
        return False if any(_tests_none(part) is False for part in test.values) else None
    asks = _tests_none(test)
    return None if asks is None else region.taken == asks


def _tests_none(test: ast.expr | None) -> bool | None:
    """True for `is`, False for `is not`."""
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Is, ast.IsNot)):
        return isinstance(test.ops[0], ast.Is)
    return None


def _is_rebound_attribute(frame: Frame, node: ast.Attribute) -> bool:
    owner = frame.function.owner if frame.function else None
    methods = owner.module.attribute_stores(owner.syntax).get(node.attr, ()) if owner else ()
    # A setter that only others call changes a setting, and marks no first trace.
    setters = tuple(f".{m.name}(" for m in methods if m.name not in ("__init__", "build"))
    frames = [caller for caller in frame.stack() if caller.function]
    return any(f.syntax in methods or f.mentions(setters) for f in frames) if setters else False


def _lasting_writes(frame: Frame) -> set[str]:
    written = set(frame.scope.outer_names)
    for node in walk(frame.syntax):
        for target in targets_of(node):
            if not isinstance(target, ast.Name):
                written.add(
                    ast.unparse(target.value if isinstance(target, ast.Subscript) else target)
                )
        if isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
            written.add(ast.unparse(node.value))
    bindings = frame.module.bindings(frame.syntax).items()
    made_here = {
        n for n, stores in bindings if isinstance(getattr(stores[0], "value", 0), ast.Dict)
    }
    return written - (made_here - frame.scope.outer_names.keys())


def may_be_for_other_setups(event: Event) -> bool:
    """Whether an unsettled condition may keep this line for eager runs or other backends.

    Libraries that serve several modes or backends choose the path in this way.
    """
    # What chose to call a `tf.function` does not keep it from being traced.
    wrapped = (f.depth for f in event.frame.stack() if f.function and f.function.wrapped)
    start = next(wrapped, 0) if event.mode.traced else 0
    for region in regions_in_graph(event) or event.regions():
        if region.frame_depth < start:
            break
        if region.test is not None and not region.staged and constant(region.subject) is None:
            is_query = event.mode.traced and _is_bare_query(region.test)
            if is_query or any(map(_asks_about_setup, ast.walk(region.test))):
                return True
    return False


def _asks_about_setup(node: ast.AST) -> bool:
    name = (getattr(node, "id", None) or getattr(node, "attr", "")).lower()
    return any(word in name for word in _SETUP_WORDS)


def _is_bare_query(test: ast.expr) -> bool:
    """Such as `self._use_graph_path()`: it has no data to go by."""
    call = test.operand if isinstance(test, ast.UnaryOp) else test
    if not isinstance(call, ast.Call) or called_name(call) == "is_fully_defined":
        return False
    return not call.args and not call.keywords


def may_suit_other_callers(event: Event, value: Value) -> bool:
    """Whether `value` came from another function, and is used here under a Python condition.

    Such a condition often tells the forms of an argument apart in a way that we cannot follow.
    """
    own = (r for r in event.regions() if r.frame is event.frame and r.kind == "branch")
    undecided = any(not region.staged and constant(region.subject) is None for region in own)
    return undecided and value.frame is not event.frame


def origin(value: Value) -> Value:
    """The value before any calls, casts and identities that it merely passed through."""
    while value.op in PASS_THROUGH and value.inputs:
        value = value.inputs[0]
    return value


def same_value(a: Value, b: Value, depth: int = 6) -> bool:
    """Whether two values are one, or are computed alike from the same things."""
    a, b = origin(a), origin(b)
    if a is b:
        return a.op != "" or not isinstance(a, Unknown)
    if isinstance(a, Py) and isinstance(b, Py) and a.const is not NOT_CONSTANT:
        return bool(a.const == b.const)
    if type(a) is not type(b) or a.op != b.op or a.op in ("call", "either", "carried") or not depth:
        return False
    left, right = (
        (v.lower, v.upper, v.step) if isinstance(v, Slice) else v.parts() for v in (a, b)
    )
    pairs = zip(left, right, strict=False)
    alike = len(left) == len(right) and all(same_value(x, y, depth - 1) for x, y in pairs)
    return bool(left) and alike and a.op not in ("uniform", "normal")


def as_sum(value: Value) -> tuple[Value | None, int]:
    """`value` as something plus a constant."""
    number = integer(origin(value))
    if number is not None and not value.inputs[1:]:
        return None, number
    if value.op in ("add", "subtract") and len(value.inputs) == 2:
        left, right = value.inputs
        if value.op == "add" and integer(left) is not None:
            left, right = right, left
        if (step := integer(right)) is not None:
            base, offset = as_sum(left)
            return base, offset + (step if value.op == "add" else -step)
    return value, 0


def tensors_in(value: Value, depth: int = 3) -> Iterator[Tensor]:
    """The tensors that a value holds, or that a formatted string shows."""
    if isinstance(value, Tensor):
        yield value
    elif depth and (isinstance(value, (Items, Dict)) or getattr(value, "kind", "") == "str"):
        for part in value.parts():
            yield from tensors_in(part, depth - 1)


def accepted_counts(callee: Value) -> range | None:
    """How many positional arguments a plain or partly bound function takes."""
    taken, named = 0, set[str]()
    while isinstance(callee, (Partial, Wrapped)):
        if isinstance(callee, Partial):
            if callee.partial:
                return None
            taken, named = taken + len(callee.args), named | callee.kwargs.keys()
        callee = callee.target
    if not isinstance(callee, Function) or (
        callee.syntax.args.vararg and not callee.syntax.args.args
    ):
        return None
    if getattr(callee.syntax, "decorator_list", None) and not callee.wrapped and not callee.owner:
        return None
    names = [p.arg for p in positional_parameters(callee.syntax.args)[taken:]]
    if named & set(names):
        names = names[: min(names.index(name) for name in named if name in names)]
    required = sum(name not in callee.defaults for name in names)
    return range(required, 1 << 30 if callee.syntax.args.vararg else len(names) + 1)


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
