from __future__ import annotations

from ..model.events import Finish
from .base import Fault, Rule
from .tf1_calls import CONTROL_FLOW, ControlFlow, tf1_keywords
from .version_guards import is_version_guarded, note_files_for_older_releases, runs_on_target

RULE = Rule(
    "CTL407",
    "tf1-argument",
    summary="TF2's `tf.cond` or `tf.while_loop` is given an argument that only TF1's takes.",
    explanation="""
        `tf.cond` lost `fn1`, `fn2` and `strict`, and `tf.while_loop` lost `return_same_structure`.
        Both now always keep the structure of their results, where TF1 by default unwrapped a
        sequence of one.
    """,
    advice="Use `true_fn` and `false_fn`, drop the others, and unpack a single result yourself.",
    errors=(
        "unexpected keyword argument 'fn1'",
        "unexpected keyword argument 'strict'",
        "unexpected keyword argument 'return_same_structure'",
    ),
    bad="""
        x = tf.constant(-2.0)
        assert tf.cond(x > 0, fn1=lambda: x, fn2=lambda: -x) == 2
    """,
    good="""
        x = tf.constant(-2.0)
        assert tf.cond(x > 0, true_fn=lambda: x, false_fn=lambda: -x) == 2
    """,
)
RULE.on(Finish)(note_files_for_older_releases)


@RULE.on(*CONTROL_FLOW)
def _check(event: ControlFlow) -> Fault | None:
    call = event.call
    if call is None or call.v1 or not (keywords := tf1_keywords(call)):
        return None
    version = call.frame.module.versions.tensorflow
    names_tf2 = call.callee is not None and ".compat.v2." in call.callee.path
    if (version == 1 and not names_tf2) or is_version_guarded(call):
        return None
    message = f"TF2's `{call.name}` has no `{keywords[0]}`, so this raises TypeError."
    is_assumed = version is None and not names_tf2
    if is_assumed:
        message += " This assumes TensorFlow 2."
    return RULE.fault(event, message, warning=is_assumed, unless=runs_on_target(event))
