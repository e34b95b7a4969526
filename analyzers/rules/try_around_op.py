from __future__ import annotations

import ast

from ..model.events import Try
from ..model.queries import repeats
from .base import Fault, Rule

RULE = Rule(
    "CTL312",
    "try-around-op",
    summary="Traced code tries to catch an error that an op raises when the graph runs.",
    explanation="""
        `try` guards only the tracing of the ops inside it. They fail later, when the graph runs,
        and the handler is never reached. Catching Python's own errors in a trace is fine.
    """,
    advice="Test the input with `tf.cond`, or catch the error outside the traced function.",
    errors=(
        "StringToNumberOp could not correctly convert string",
        "Input matrix is not invertible",
    ),
    bad="""
        @tf.function
        def parse(text):
            try:
                return tf.strings.to_number(text)
            except tf.errors.InvalidArgumentError:
                return tf.constant(0.0)

        assert parse(tf.constant("n/a")) == 0
    """,
    good="""
        @tf.function
        def parse(text):
            is_number = tf.strings.regex_full_match(text, "[0-9.]+")
            return tf.strings.to_number(text) if is_number else 0.0

        assert parse(tf.constant("n/a")) == 0
    """,
)

_FAIL_ON_DATA = ("to_number", "solve", "inv", "check_numerics", "decode_", "read_file", "assert_")


@RULE.on(Try)
def _check(event: Try) -> Fault | None:
    node, frame = event.node, event.frame
    if not isinstance(node, ast.Try) or not repeats(event):
        return None
    callees = [
        getattr(frame.value(part.func), "name", "")
        for statement in node.body
        for part in ast.walk(statement)
        if isinstance(part, ast.Call)
    ]
    fragile = any(
        n.startswith("tf.") and n.rpartition(".")[2].startswith(_FAIL_ON_DATA) for n in callees
    )
    for handler in node.handlers:
        caught = frame.value(handler.type)
        names = [getattr(kind, "name", "") for kind in caught.parts() or [caught]]
        for_ops = all(name.startswith("tf.errors.") for name in names)
        for_all = fragile and (handler.type is None or names == ["Exception"])
        if ((for_ops and callees) or for_all) and not isinstance(handler.body[-1], ast.Raise):
            message = (
                "Ops fail when the graph runs, after this `try` has ended, so it catches nothing."
            )
            return RULE.fault(event, message, raises=False, warning=not for_ops)
    return None
