from __future__ import annotations

from ..library.keras import ASSUMES_KERAS_3
from ..model.events import Call, Finish
from .base import Fault, Rule
from .tf1_calls import callee_node
from .version_guards import is_version_guarded, note_files_for_older_releases, runs_on_target

RULE = Rule(
    "CTL401",
    "removed-select",
    summary="`tf.select` or `keras.backend.switch` is called, and no longer exists.",
    explanation="""
        TensorFlow 1.0 removed `tf.select`, and Keras 3 removed `keras.backend.switch`. Both took
        a condition with fewer axes than the arms to be about rows. `tf.where` and
        `keras.ops.where` line it up with the last axes, so a bare rename is silently wrong on
        square inputs.
    """,
    advice="Use `tf.where` or `keras.ops.where`, and add trailing axes to a condition on rows.",
    errors=("has no attribute 'select'", "has no attribute 'switch'"),
    bad="""
        a, b = tf.ones([2, 2]), tf.zeros([2, 2])
        rows = tf.constant([True, False])
        assert list(tf.select(rows, a, b)[0]) == [1, 1]
    """,
    good="""
        a, b = tf.ones([2, 2]), tf.zeros([2, 2])
        rows = tf.constant([True, False])
        assert list(tf.where(rows[:, tf.newaxis], a, b)[0]) == [1, 1]
    """,
)
RULE.on(Finish)(note_files_for_older_releases)


@RULE.on("tf.select")
def _select(call: Call) -> Fault | None:
    if call.frame.module.versions.tensorflow == 1 or is_version_guarded(call):
        return None
    return _fault(call, "`tf.select` was removed, so this raises AttributeError.")


@RULE.on("keras.backend.switch")
def _switch(call: Call) -> Fault | None:
    version = call.frame.module.versions.keras
    if version == 2 or call.callee is None or not call.callee.path.startswith("keras."):
        return None
    if is_version_guarded(call):
        return None
    message = "Keras 3 has no `keras.backend.switch`, so this raises AttributeError."
    if version is None:
        message += f" This assumes {ASSUMES_KERAS_3}."
    return _fault(call, message, warning=version is None)


def _fault(call: Call, message: str, warning: bool = False) -> Fault:
    """It points at the name, so that it hides no finding about the call's arms."""
    name = callee_node(call)
    return RULE.fault(call, message, node=name, warning=warning, unless=runs_on_target(call))
