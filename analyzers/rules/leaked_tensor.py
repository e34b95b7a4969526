from __future__ import annotations

import ast

from ..model.events import Call, Write
from ..model.queries import escapes_trace, is_guarded, origin, regions_in_graph, repeats
from ..model.syntax import as_attribute, brief
from ..model.values import Py, Tensor, is_variable
from .base import Fault, Rule
from .python_counter import is_update, was_reset_in_trace

RULE = Rule(
    "CTL306",
    "leaked-tensor",
    summary="State that must last from call to call is kept as a plain tensor.",
    explanation="""
        Storing a symbolic tensor on `self` or in a global happens once, during tracing. Each call
        of the graph then starts from the value that was there before, and the attribute is left
        holding a tensor that nothing else can use. Scratch values that a trace writes before it
        reads them are not reported.
    """,
    advice="Keep the state in a `tf.Variable`. Fill a constant cache under `tf.init_scope()`.",
    errors=("is out of scope and cannot be used here", "object has no attribute 'numpy'"),
    bad="""
        class Sum:
            def __init__(self):
                self.total = tf.zeros([])

            @tf.function
            def add(self, x):
                self.total = self.total + x
                return self.total

        running = Sum()
        running.add(tf.constant(1.0))
        assert running.add(tf.constant(1.0)) == 2
    """,
    good="""
        class Sum:
            def __init__(self):
                self.total = tf.Variable(0.0, trainable=False)

            @tf.function
            def add(self, x):
                return self.total.assign_add(x)

        running = Sum()
        running.add(tf.constant(1.0))
        assert running.add(tf.constant(1.0)) == 2
    """,
)

_RETURN_IT = "Return the tensor from the traced function."


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    """`details` is "state" or "cache"."""
    value = write.value
    if write.kind == "grow" or not write.is_symbolic(value) or is_variable(value):
        return None
    if not escapes_trace(write) or is_variable(write.previous) or was_reset_in_trace(write):
        return None
    write.frame.run.notes.setdefault(RULE.code, {})[value] = write
    name = brief(write.target)
    read = write.frame.run.traced_reads.get(write.cause)
    if _fills_cache(write):
        message = f"`{name}` caches a tensor of this trace, which a later trace cannot use."
        return RULE.fault(write, message, warning=True, cause=write.cause, details="cache")
    if (
        (write.previous and origin(value) is origin(write.previous))
        or is_guarded(write)
        or _is_tested(write)
    ):
        return None  # It is only cast, or is rebuilt when a test shows the need.
    was_read = (
        read is not None and read.trace in write.crossed and isinstance(read.value, (Tensor, Py))
    )
    if not was_read and not (is_update(write) and isinstance(write.previous, (Tensor, Py))):
        return None
    message = (
        f"`{name}` is rebound only while this is traced, so every call starts from its first value."
    )
    return RULE.fault(write, message, raises=False, cause=write.cause, details="state")


@RULE.on("functools.cache.__call__", "functools.lru_cache.__call__")
def _memoised(call: Call) -> Fault | None:
    tensor = call.result
    if (
        not isinstance(tensor, Tensor)
        or not tensor.symbolic
        or is_variable(tensor)
        or not repeats(call)
    ):
        return None
    message = "The cache keeps this tensor of one trace, which a later trace cannot use."
    return RULE.fault(call, message, node=tensor.node, frame=tensor.frame, warning=True)


@RULE.on("Tensor.numpy")
def _read_after_trace(call: Call) -> Fault | None:
    tensor = call.receiver
    if (
        call.mode.traced
        or not isinstance(tensor, Tensor)
        or not tensor.symbolic
        or is_variable(tensor)
    ):
        return None
    if _is_in_inner_function(call) or tensor.frame is None or tensor.frame.mode.session:
        return None
    message = f"`{brief(call.receiver_node)}` was stored by a trace, so it has no value."
    return RULE.fault(call, message, advice=_RETURN_IT)


@RULE.on("tf.*", "keras.ops.*", "np.*", "float")
def _used_after_trace(call: Call) -> Fault | None:
    stored = None if call.mode.traced else call.frame.run.notes.get(RULE.code)
    for position, value in enumerate(call.args if stored else ()):
        write, node = stored and stored.get(value), call.arg_node(position)
        is_used = isinstance(call.result, Tensor) or not call.name.startswith("tf.")
        if write and node and is_used and not _is_in_inner_function(call):
            message = f"`{brief(node)}` was stored by a trace, so it has no value."
            return RULE.fault(call, message, advice=_RETURN_IT, cause=write.cause)
    return None


def _is_in_inner_function(call: Call) -> bool:
    """Such a function may be run on its own here, and within the trace in truth."""
    return any(frame.function and frame.function.closure.parent for frame in call.frame.stack())


def _is_tested(write: Write) -> bool:
    """Whether Python, perhaps in a caller, has looked at the attribute before it is set anew."""
    tests = (r.test for r in regions_in_graph(write) if r.test and r.is_branch and not r.staged)
    read = (getattr(node, "attr", None) for test in tests for node in ast.walk(test))
    return write.kind == "attribute" and write.key in read


def _fills_cache(write: Write) -> bool:
    """Whether the store is under a test that the same place is still empty."""
    branch = write.region
    test = branch.test if branch and branch.frame is write.frame else None
    if not isinstance(test, ast.Compare) or not isinstance(write.target, ast.expr):
        return False
    if isinstance(test.ops[0], ast.NotIn) and isinstance(write.target, ast.Subscript):
        return ast.unparse(test.comparators[0]) == ast.unparse(write.target.value)
    return isinstance(test.ops[0], ast.Is) and as_attribute(test.left) == ast.unparse(write.target)
