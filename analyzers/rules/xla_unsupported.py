from __future__ import annotations

from ..library.wrappers import HOST_CALLS
from ..model.events import Call
from ..model.queries import regions_in_graph
from ..model.values import Tensor, constant
from .base import Fault, Rule

RULE = Rule(
    "CTL313",
    "xla-unsupported",
    summary="Code under `jit_compile=True` prints or calls back into Python.",
    explanation="""
        XLA has no kernel for `tf.print`, `tf.py_function` or `tf.numpy_function`, so the function
        does not compile.
    """,
    advice="Return the value and handle it outside the compiled function.",
    errors=("Detected unsupported operations when trying to compile graph",),
    bad="""
        @tf.function(jit_compile=True)
        def double(x):
            tf.print(x)
            return 2 * x

        assert double(tf.constant(1.0)) == 2
    """,
    good="""
        @tf.function(jit_compile=True)
        def double(x):
            return 2 * x

        tf.print(double(tf.constant(1.0)))
    """,
)


@RULE.on("tf.print", *HOST_CALLS)
def _check(call: Call) -> Fault | None:
    undecided = any(
        r.is_branch and not r.staged and constant(r.subject) is None for r in regions_in_graph(call)
    )
    if (
        not call.mode.xla
        or undecided
        or (call.name != "tf.print" and not isinstance(call.result, Tensor))
    ):
        return None
    return RULE.fault(call, f"XLA cannot compile `{call.name}`.")
