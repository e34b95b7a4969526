from __future__ import annotations

import ast
from collections.abc import Sequence

from ..model.events import Call, Event, Format
from ..model.modes import Region
from ..model.queries import repeats, staged_branch, tensors_in
from ..model.syntax import last_word, walk
from ..model.values import Py, Tensor, Unknown, Value
from .base import Fault, Rule

RULE = Rule(
    "CTL301",
    "print-in-trace",
    summary="A symbolic tensor is printed, logged or formatted by Python.",
    explanation="""
        `print` and `logging` run once, while the function is traced, and show
        `Tensor("add:0", ...)` in place of the numbers. A format such as `{:.3f}` raises.
        `tf.print(f"{x}")` is no better, as the f-string is filled in first.

        A `print` with no tensor in it is the usual way to see when a function is traced, and is
        reported only under an `if` on a tensor. `tf.print` writes to stderr by default, and
        raises under XLA.
    """,
    advice="Pass the tensor itself to `tf.print`, as an argument of its own.",
    errors=("unsupported format string passed to", "must be real number, not"),
    bad="""
        @tf.function
        def report(loss):
            print(f"loss {tf.reduce_mean(loss):.2f}")

        report(tf.constant([0.5]))
    """,
    good="""
        @tf.function
        def report(loss):
            tf.print("loss", tf.strings.as_string(tf.reduce_mean(loss), precision=2))

        report(tf.constant([0.5]))
    """,
)

_COMPUTED = ("call", "part", "either", "add", "divide", "multiply")
_LEVELS = ("debug", "info", "warning", "warn", "error", "critical")
_LOGGERS = ("logging", "absl.logging", "logging.getLogger", "tf.get_logger", "tf.logging")


@RULE.on("print", "tf.print", *(f"{logger}.{level}" for logger in _LOGGERS for level in _LEVELS))
def _shown(call: Call) -> Fault | None:
    """`details` is the call of `print` or its kin."""
    texts = [v for v in call.args if call.name != "tf.print" or isinstance(v, Py)]
    shown = [t for value in texts for t in tensors_in(value) if call.is_symbolic(t)]
    if call.name == "print":
        shown += filter(
            None, (_model_input(call, part) for value in call.args for part in _fields(value))
        )
    branch = _own_staged_if(call) if call.name != "tf.print" else None
    is_summary = call.mode.session and any(_is_made_to_be_shown(call, t) for t in shown)
    if not shown and not branch and call.name != "tf.print" and _shows_loss(call):
        message = "This shows the loss once, while it is traced, and never its values."
        return RULE.fault(call, message, warning=True, raises=False, cause=_statement_of(call))
    if not (shown or branch) or not (repeats(call) or is_summary) or _is_about_tracing(call):
        return None
    if branch and not shown:
        message = "Both branches are traced, so this is shown once, whatever the condition is."
        advice = "Use `tf.print`, which runs only when its branch does."
        return RULE.fault(
            call,
            message,
            relies_on=[branch],
            warning=True,
            raises=False,
            advice=advice,
            details=call,
        )
    # Logging a tensor is a common way to record its name, shape and dtype.
    is_log = not call.name.endswith("print")
    if is_log and not branch and not any(tensor.shape == () for tensor in shown):
        if not _shows_loss(call):
            return None
    return RULE.fault(
        call,
        "This shows a symbolic tensor once, while it is traced, and never its values.",
        relies_on=[] if any(not tensor.premises for tensor in shown) else shown,
        warning=is_log or all(tensor.nest for tensor in shown),
        raises=False,
        cause=_statement_of(call),
        details=call,
    )


def _shows_loss(call: Call) -> bool:
    """What a trace computes and calls a loss is a tensor, and its shape is of no interest."""
    if not call.mode.in_function or not repeats(call) or _is_about_tracing(call):
        return False
    nodes = walk(call.node)
    parts = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    names = [n for n in nodes if isinstance(n, ast.Name) and last_word(n.id) == "loss"]
    values = (call.frame.value(name) for name in names if name not in parts)
    return any(call.is_symbolic(v) or (type(v) is Unknown and v.op in _COMPUTED) for v in values)


def _is_made_to_be_shown(call: Call, tensor: Tensor) -> bool:
    """TF1 code prints tensors for their names and shapes, but computes none for that."""
    return tensor.op.startswith("reduce") and tensor.node in walk(call.node)


def _fields(value: Value) -> Sequence[Value]:
    return value.inputs if value.op == "format" else [value]


def _model_input(call: Call, value: Value) -> Tensor | None:
    """If `value` comes from calling an unknown model or loss on symbolic tensors, one of those."""
    callee = (
        value.inputs[-1] if value.op == "call" and value.call is None and value.inputs else None
    )
    if not isinstance(callee, Unknown) or callee.op != "parameter":
        return None
    given = (_model_input(call, part) or part for part in value.inputs[:-1])
    return next((t for t in given if isinstance(t, Tensor) and call.is_symbolic(t)), None)


def _own_staged_if(call: Call) -> Region | None:
    branch = staged_branch(call)
    is_own = branch and isinstance(branch.node, ast.If) and call.node in ast.walk(branch.node)
    return branch if is_own else None


def _is_about_tracing(call: Call) -> bool:
    """Whether it says so, or shows the `type` of what it was given."""
    text = ast.unparse(call.node).lower()
    return "tracing" in text or "type(" in text.replace("dtype(", "")


def _statement_of(event: Event) -> ast.AST:
    node = event.node
    while not isinstance(node, ast.stmt):
        node = event.frame.module.parents[node]
    return node


@RULE.on(Format)
def _formatted(event: Format) -> Fault | None:
    if not event.numeric or not event.is_symbolic(event.value):
        return None
    statement = _statement_of(event)
    called = event.frame.value(getattr(getattr(statement, "value", None), "func", None))
    if repeats(event) and getattr(called, "name", "") in ("print", "tf.print"):
        return None  # The call is about to be reported.
    message = "A number format needs the tensor's value, which a symbolic tensor does not have."
    return RULE.fault(event, message, relies_on=[event.value], cause=statement)
