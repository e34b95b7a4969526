from __future__ import annotations

import ast
from operator import attrgetter

from ..model.events import Call, Operation, Unpack
from ..model.queries import count_of
from ..model.values import Items, Tensor, Unknown
from .base import Fault, Rule

RULE = Rule(
    "CTL103",
    "loop-result-mismatch",
    summary="The result of `tf.while_loop` is used as if it had another length.",
    explanation="""
        `tf.while_loop` returns every loop variable, the counter too. With one variable it still
        returns a list, `[x]`, and an op that is given this list silently adds a leading axis.
        Only `tf.compat.v1.while_loop` unwraps a single result.
    """,
    advice="Unpack one name for each loop variable, with `_` for those that you do not need.",
    errors=("too many values to unpack", "not enough values to unpack"),
    bad="""
        x = tf.constant([8.0, 4.0])
        small = tf.while_loop(lambda x: x[0] > 1, lambda x: [x / 2], [x])
        assert tf.square(small).shape == x.shape
    """,
    good="""
        x = tf.constant([8.0, 4.0])
        (small,) = tf.while_loop(lambda x: x[0] > 1, lambda x: [x / 2], [x])
        assert tf.square(small).shape == x.shape
    """,
)

_OP = attrgetter("op")
_TAKE_LISTS = ("concat", "stack", "add_n", "global_norm", "gradients", "squeeze", "reshape")


@RULE.on(Unpack)
def _unpacked(unpack: Unpack) -> Fault | None:
    """`details` is the result, whose `call` is the loop."""
    result, targets = unpack.value, getattr(unpack.node, "elts", [])
    if not isinstance(result, Items) or result.items is None or len(result.items) == len(targets):
        return None
    if any(isinstance(target, ast.Starred) for target in targets):
        return None
    return RULE.fault(
        unpack,
        f"The loop returns {count_of(len(result.items), 'value')}, "
        f"but is unpacked into {count_of(len(targets), 'name')}.",
        cause=result.call,
        details=result,
    )


@RULE.on("tf.*", "keras.ops.*", Operation)
def _used_as_tensor(event: Call | Operation) -> Fault | None:
    operands = event.args if isinstance(event, Call) else event.operands
    if "while_loop" not in map(_OP, operands):
        return None
    if isinstance(event, Call):
        is_op = isinstance(event.result, Tensor) and not event.result.nest
        # A full reduction gives the same with the extra axis.
        if (
            not is_op
            or event.op in _TAKE_LISTS
            or (event.op.startswith("reduce") and len(operands) == 1)
        ):
            return None
    elif all(isinstance(operand, (Items, Unknown)) for operand in operands):
        return None
    for result in operands:
        if result.op == "while_loop" and len(result.parts()) == 1 and result.call:
            return RULE.fault(
                event,
                "A loop over one variable returns the list `[x]`, which is then used as `x`.",
                node=result.node,
                frame=result.frame,
                advice="Unpack the result: `(x,) = tf.while_loop(...)`.",
                raises=False,
                cause=result.call,
                details=result,
            )
    return None
