from __future__ import annotations

from .base import Fault, Rule
from .tf1_calls import (
    CONTROL_FLOW,
    TF1_PARAMETERS,
    ControlFlow,
    callee_node,
    changes_version,
    difference_in_tf2,
)

RULE = Rule(
    "CTL403",
    "v1-control-flow",
    summary="TF1's `cond`, `while_loop`, `case` or `map_fn` is used.",
    explanation="""
        These still work through `tf.compat.v1`, but two are more than another name for TF2's.
        TF1's `cond` and `while_loop` unwrap a sequence of one result, take `fn1`, `fn2`, `strict`
        and `return_same_structure`, and have `name` in another position. TF2's `map_fn`
        deprecates `dtype` for `fn_output_signature`.
    """,
    advice="Use the TF2 function, pass options by keyword, and unpack a single result yourself.",
    severity="warning",
    default=False,
    bad="""
        x = tf.constant([8.0, 4.0])
        small = tf.compat.v1.while_loop(lambda x: x[0] > 1, lambda x: x / 2, [x])
        assert isinstance(small, list)
    """,
    good="""
        x = tf.constant([8.0, 4.0])
        small = tf.while_loop(lambda x: x[0] > 1, lambda x: x / 2, [x])
        assert isinstance(small, list)
    """,
)


@RULE.on(*CONTROL_FLOW)
def _check(event: ControlFlow) -> Fault | None:
    call = event.call
    if call is None or not call.v1 or call.name not in TF1_PARAMETERS or not callee_node(call):
        return None
    difference = difference_in_tf2(event)
    if not difference and changes_version(call):
        return None
    message = f"This is TF1's `{call.name.removeprefix('tf.')}`. {difference or ''}".rstrip()
    return RULE.fault(event, message, node=callee_node(call), raises=False)
