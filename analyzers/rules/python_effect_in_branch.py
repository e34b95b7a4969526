from __future__ import annotations

from ..model.events import Call, Write
from ..model.queries import escapes_trace, is_guarded, staged_branch
from ..model.syntax import brief
from .base import Fault, Rule

RULE = Rule(
    "CTL214",
    "python-effect-in-branch",
    summary="A list grows or a file is written in a graph conditional, whatever the condition.",
    explanation="""
        Both branches of `tf.cond`, and of an `if` on a tensor, run once in Python while they are
        traced. A list from outside gets what both append, whichever is chosen later, and a tensor
        that was made in the branch cannot be used outside it. A file is likewise written, or the
        program ended, while the branch is traced and never when it is taken.
    """,
    advice="Let the branches give a value, and append that after the conditional.",
    errors=("InaccessibleTensorError", "is out of scope and cannot be used here"),
    bad="""
        @tf.function
        def loss(x):
            terms = [x]
            if tf.abs(x) > 1:
                terms.append(x * x)
            return tf.add_n(terms)

        assert loss(tf.constant(0.5)) == 0.5
    """,
    good="""
        @tf.function
        def loss(x):
            terms = [x]
            terms.append(x * x if tf.abs(x) > 1 else 0.0)
            return tf.add_n(terms)

        assert loss(tf.constant(0.5)) == 0.5
    """,
)


@RULE.on(Write)
def _check(write: Write) -> Fault | None:
    if write.kind != "grow" or not write.mode.traced or escapes_trace(write):
        return None
    staged = [region for region in write.crossed if region.staged]
    if not staged or any(region.is_loop for region in staged) or not staged[0].is_branch:
        return None
    message = (
        f"Both branches are traced, so `{brief(write.target)}` grows whatever the condition is."
    )
    return RULE.fault(write, message, relies_on=staged[:1], raises=False, cause=write.owner)


@RULE.on(
    *("open.write", "open.writelines", "json.dump", "pickle.dump", "sys.stdout.write"),
    *("sys.stderr.write", "pathlib.Path.write_text", "sys.exit", "time.sleep"),
)
def _acts_outside(call: Call) -> Fault | None:
    branch = staged_branch(call)
    if branch is None or is_guarded(call):
        return None
    called = brief(getattr(call.node, "func", call.node))
    return RULE.fault(
        call,
        f"Both branches are traced, so `{called}` runs once, whatever the condition is.",
        relies_on=[branch],
        raises=False,
        advice="Return the condition and act on it outside, or use `tf.py_function`.",
        cause=branch.node,
    )
