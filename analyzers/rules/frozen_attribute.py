from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ..model.events import Event, Finish, TracedRead, Write
from ..model.queries import finds_nothing, same_value
from ..model.syntax import brief, statements_in, targets_of, words_in
from ..model.values import Instance, Py, Tensor, Unknown, Value, constant, is_none, is_variable
from .base import Fault, Rule
from .python_counter import is_update

RULE = Rule(
    "CTL305",
    "frozen-attribute",
    summary="A Python value is changed after a trace has read it.",
    explanation="""
        A trace bakes in the attributes and globals that it reads. Setting one afterwards silently
        does nothing to the graph.
    """,
    advice="Keep the value in a `tf.Variable` and `assign` to it, or pass it as an argument.",
    bad="""
        class Scale:
            def __init__(self):
                self.gain = 1.0

            @tf.function
            def __call__(self, x):
                return self.gain * x

        scale, x = Scale(), tf.constant(1.0)
        scale(x)
        scale.gain = 2.0
        assert scale(x) == 2
    """,
    good="""
        class Scale:
            def __init__(self):
                self.gain = tf.Variable(1.0, trainable=False)

            @tf.function
            def __call__(self, x):
                return self.gain * x

        scale, x = Scale(), tf.constant(1.0)
        scale(x)
        scale.gain.assign(2.0)
        assert scale(x) == 2
    """,
)

_SETTING_UP = frozenset({"build", "compile", "init", "initialize", "setup"})
"""Words in the name of a method that is meant to run before the first call."""


class _Notes(NamedTuple):
    reads: dict[object, TracedRead]
    writes: dict[object, list[Write]]
    """Those made outside any trace. Both are keyed by `cause`."""
    stale: dict[object, Write]
    """Writes that came after the read."""


def _notes(event: Event) -> _Notes:
    notes = event.frame.run.notes
    return notes.get(RULE.code) or notes.setdefault(RULE.code, _Notes({}, {}, {}))


@RULE.on(Write)
def _note_write(write: Write) -> Fault | None:
    if write.kind != "grow" and not write.mode.traced and not is_variable(write.value):
        if write.region and write.region.in_graph:
            return None  # It is lifted out of a trace, and runs only when that is made.
        notes = _notes(write)
        notes.writes.setdefault(write.cause, []).append(write)
        read = write.frame.run.traced_reads.get(write.cause)
        if read is not None and not same_value(write.value, read.value):
            notes.stale[write.cause] = write
            if write.cause in notes.reads:
                return _changed_in_loop(read, write)
    return None


def _changed_in_loop(read: TracedRead, write: Write) -> Fault | None:
    """One loop both calls an older `tf.function` and changes what it has read."""
    loops = [
        region for region in write.crossed if region.kind == "loop" and region in read.regions()
    ]
    creation = read.trace.call
    if creation and _differs_each_pass(write) and any(r not in creation.regions() for r in loops):
        return _fault(read, f"line {getattr(write.node, 'lineno', 0)} changes it in a loop")
    return None


@RULE.on(TracedRead)
def _read(read: TracedRead) -> Fault | None:
    """`details` is the TracedRead."""
    value, creation = read.value, read.trace.call
    is_plain = isinstance(value, (Py, Unknown)) or (
        isinstance(value, Tensor) and not value.symbolic
    )
    if not is_plain or is_variable(value) or creation is None:
        return None
    if creation.name != "tf.function":
        return _set_by_callback(read)
    notes = _notes(read)
    earlier, notes.reads[read.cause] = notes.reads.get(read.cause), read
    stale = notes.stale.pop(read.cause, None)
    if stale and earlier and _same_graph(earlier, read):
        return _fault(read, f"line {getattr(stale.node, 'lineno', 0)} changes it between two calls")
    in_loops = (_changed_in_loop(read, write) for write in notes.writes.get(read.cause, ()))
    return next(filter(None, in_loops), None)


def _differs_each_pass(write: Write) -> bool:
    steps = ("counter", "element", "stepped")
    return is_update(write) or any(
        value.op in steps for value in write.value.history() if not write.value.call
    )


def _set_by_callback(read: TracedRead) -> Fault | None:
    """A Keras callback, beside the class or given to `fit`, sets this attribute during training."""
    if not isinstance(read.owner, Instance):
        return None
    modules = dict.fromkeys([read.frame.module, *read.frame.run.callback_modules])
    hooks = (
        method
        for module in modules
        if module.mentions(None, ("Callback",))
        for cls in module.tree.body
        if isinstance(cls, ast.ClassDef)
        for method in cls.body
        if isinstance(method, ast.FunctionDef)
        and method.name.startswith(("on_epoch", "on_train_batch", "on_batch"))
    )
    for hook in hooks:
        targets = (target for node in statements_in(hook.body) for target in targets_of(node))
        if any(_is_on_other_object(target, read.key) for target in targets):
            return _fault(read, f"the callback's `{hook.name}` changes it during training")
    return None


def _is_on_other_object(target: ast.expr, name: str) -> bool:
    return getattr(target, "attr", "") == name and ast.unparse(target) != f"self.{name}"


def _same_graph(earlier: TracedRead, read: TracedRead) -> bool:
    """Whether the second call has the same function and, as far as we see, the same signature."""
    if earlier.trace.call is not read.trace.call:
        return False
    pairs = zip(_arguments(earlier), _arguments(read), strict=False)
    return all(
        a is b
        or constant(a, a) == constant(b, b)
        or (isinstance(a, Tensor) and a.shape == getattr(b, "shape", 0))
        for a, b in pairs
    )


def _arguments(read: TracedRead) -> list[Value]:
    entry = next(frame for frame in read.frame.stack() if frame.depth <= read.trace.frame_depth + 1)
    return [value for node, value in entry.values.items() if isinstance(node, ast.arg)]


@RULE.on(Finish)
def _has_setter(finish: Finish) -> Iterator[Fault]:
    """A class traces a method that reads an attribute, and offers another that sets it."""
    notes = _notes(finish)
    for cause, read in notes.reads.items():
        if cause in (read.trace.outer_stores or ()):
            continue  # The trace itself writes it, which other rules report.
        if _is_read_to_fill_cache(read):
            continue
        if isinstance(read.owner, Instance) and not is_none(read.owner.initial.get(read.key)):
            setter = next(filter(_is_public_setter, notes.writes.get(cause, ())), None)
            if setter and (isinstance(read.value, (Py, Tensor)) or is_update(setter)):
                yield _fault(read, f"`{setter.frame.definition}` can change it later", warning=True)


def _is_read_to_fill_cache(read: TracedRead) -> bool:
    """What is made once, as under `if self.x is None`, would not change eagerly either."""
    return any(r.frame is read.frame and finds_nothing(r) for r in read.regions())


def _is_public_setter(write: Write) -> bool:
    if write.value.op in ("zeros", "ones"):
        return False  # It can differ only in shape, and new shapes bring a new trace.
    if not isinstance(write.owner, Instance) or not write.owner.creation.frame.is_imagined:
        return False  # For an instance that we saw being made, we also see the order of calls.
    frames = list(write.frame.stack())
    entry = frames[-2].function if len(frames) > 1 and frames[-1].is_imagined else None
    if (
        entry is None
        or entry.owner is None
        or entry.name.startswith("_")
        or not _SETTING_UP.isdisjoint(words_in(entry.name))
    ):
        return False
    return not any(
        getattr(value, "wrapper", "") == "tf.function" for value in write.frame.values.values()
    )


def _fault(read: TracedRead, change: str, warning: bool = False) -> Fault:
    message = f"The trace bakes in `{brief(read.node)}`, but {change}, which the graph never sees."
    return RULE.fault(read, message, warning=warning, raises=False, cause=read.cause, details=read)
