from __future__ import annotations

from ..model.events import Call, Finish
from ..versions import FIRST_WITH_KERAS_3
from .base import Fault, Rule
from .tf1_calls import callee_node
from .version_guards import is_version_guarded, note_files_for_older_releases, runs_on_target

RULE = Rule(
    "CTL408",
    "removed-private-op",
    summary="Control flow is taken from a private TensorFlow module that no longer has it.",
    explanation="""
        Code that imitates TensorFlow's own source calls `control_flow_ops.cond` and its kin from
        `tensorflow.python.ops`. They have moved, and nothing under `tensorflow.python` is promised
        to stay. They were TF1's functions, so `cond` and `while_loop` unwrapped a single result.
    """,
    advice="Use the public function. The one in `tf.compat.v1` is the very same.",
    errors=(
        "control_flow_ops' has no attribute",
        "from 'tensorflow.python.ops.control_flow_ops'",
        "functional_ops' has no attribute 'map_fn'",
    ),
    bad="""
        import tensorflow as tf
        from tensorflow.python.ops import control_flow_ops

        x = tf.constant(-2.0)
        assert control_flow_ops.cond(x > 0, lambda: x, lambda: -x) == 2
    """,
    good="""
        x = tf.constant(-2.0)
        assert tf.cond(x > 0, lambda: x, lambda: -x) == 2
    """,
)

REMOVED = {
    "control_flow_ops": ("cond", "while_loop", "case", "switch_case", "Assert"),
    "functional_ops": ("map_fn",),
}
_PATHS = {f"tensorflow.python.ops.{module}.{n}" for module, names in REMOVED.items() for n in names}
RULE.on(Finish)(note_files_for_older_releases)


@RULE.on(*(f"tf.{name}" for names in REMOVED.values() for name in names))
def _check(call: Call) -> Fault | None:
    if call.callee is None or call.callee.path not in _PATHS or not callee_node(call):
        return None
    is_recent = _is_recent(call)
    if is_recent is False or is_version_guarded(call):
        return None
    module, name = call.callee.path.split(".")[-2:]
    message = f"`{module}` no longer has `{name}`, so this raises."
    if is_recent is None:
        message += " This assumes a current TensorFlow."
    return RULE.fault(call, message, warning=is_recent is None, unless=runs_on_target(call))


def _is_recent(call: Call) -> bool | None:
    """Whether the target is 2.16 or later. The names went at various times before that."""
    module = call.frame.module
    target = module.workspace.project.options.tensorflow_version
    if target:
        return target >= FIRST_WITH_KERAS_3 if len(target) > 1 or target < (2,) else None
    return None if module.versions.keras is None else module.versions.keras == 3
