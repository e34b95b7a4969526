from __future__ import annotations

import ast

from ..model.events import Write
from ..model.queries import escapes_trace, records_traces, staged_branch
from ..model.syntax import as_attribute, brief, targets_of, walk, words_in
from ..model.values import Instance, Py, Tensor, Unknown
from .base import Fault, Rule

RULE = Rule(
    "CTL302",
    "python-counter",
    summary="A Python number is counted up in traced code, so it counts traces.",
    explanation="""
        Python runs only while a function is traced. A counter on `self`, in a global or in a dict
        rises once or twice and then silently stays, and whatever it gates is frozen with it.

        A counter whose name says that it counts traces is not reported.
    """,
    advice="Keep the count in a `tf.Variable(0, trainable=False)`, and use `assign_add`.",
    bad="""
        class Trainer:
            def __init__(self):
                self.steps = 0

            @tf.function
            def step(self):
                self.steps += 1

        trainer = Trainer()
        trainer.step(), trainer.step()
        assert trainer.steps == 2
    """,
    good="""
        class Trainer:
            def __init__(self):
                self.steps = tf.Variable(0, trainable=False)

            @tf.function
            def step(self):
                self.steps.assign_add(1)

        trainer = Trainer()
        trainer.step(), trainer.step()
        assert trainer.steps == 2
    """,
)


_PLACES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


def is_update(write: Write) -> bool:
    """Whether the new value is computed from the old one of the same place."""
    if isinstance(write.node, ast.AugAssign):
        return True
    value = getattr(write.node, "value", None)
    if value is None or not isinstance(write.target, ast.expr):
        return False
    target = ast.unparse(write.target)
    return any(as_attribute(node) == target for node in walk(value) if type(node) in _PLACES)


def was_reset_in_trace(write: Write) -> bool:
    """Whether this trace has already given the place a value of its own."""
    return any(
        (region.outer_stores or {}).get(write.cause, 0) > 1
        for region in write.crossed
        if region.kind == "trace"
    )


def _is_undone(write: Write) -> bool:
    """Whether the function counts both up and down, as for a nesting depth."""
    counter = ast.unparse(write.target)
    steps = [node for node in ast.walk(write.frame.syntax) if isinstance(node, ast.AugAssign)]
    ways = {type(step.op) for step in steps if ast.unparse(step.target) == counter}
    return ways >= {ast.Add, ast.Sub} and staged_branch(write) is None


def _makes_names(write: Write) -> bool:
    """Whether the count goes into a name or an op's seed, which are matters for the trace alone."""
    if isinstance(write.owner, Instance) and "seed" in words_in(write.owner.cls.syntax.name):
        return True
    counter = ast.unparse(write.target)
    for node in ast.walk(write.frame.syntax):
        label = getattr(node, "arg", None) or " ".join(map(ast.unparse, targets_of(node)))
        value = getattr(node, "value", None)
        if label.endswith(("name", "scope")) and value and counter in ast.unparse(value):
            return True
    return False


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    if write.kind == "grow" or isinstance(write.value, Tensor) or not write.mode.traced:
        return None
    in_body = any(region.staged and region.is_body for region in write.crossed)
    if not (escapes_trace(write) or (in_body and not write.mode.session)) or not is_update(write):
        return None
    steps = write.value.op in ("add", "subtract", "multiply", "divide", "floormod")
    if not steps or not any(isinstance(part, Py) and part.is_number for part in write.value.inputs):
        return None
    if not isinstance(write.previous, Py) and not (write.kind == "item" and write.previous is None):
        if not isinstance(write.node, ast.AugAssign) or not isinstance(write.previous, Unknown):
            return None
    name = brief(write.target)
    if (
        records_traces(write)
        or _makes_names(write)
        or _is_undone(write)
        or (not in_body and was_reset_in_trace(write))
    ):
        return None
    message = f"`{name}` changes only while this is traced, and not each time the graph runs."
    return RULE.fault(write, message, raises=False, cause=write.cause)
