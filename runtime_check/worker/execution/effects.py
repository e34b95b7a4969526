"""Effects beside the result and the lasting state: summaries, added losses, changed arguments."""

from __future__ import annotations

import ast
import re
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import gen_summary_ops

from .. import syntax
from ..inputs.usage import focused_nodes
from ..jobs import Plan
from .patching import substitute
from .tensors import frozen, is_record

SUMMARY_ELEMENTS = 256
_ADDS_LOSS = {"add_loss", "activity_regularizer", "ActivityRegularization"}
_CONTAINERS = (dict, list, tuple, np.ndarray, types.SimpleNamespace)


def _names(plan: Plan) -> set[str]:
    """The names and keywords in the code that either side can reach."""
    nodes = (node for program in (plan.before, plan.after) for node in focused_nodes(program))
    return {n.arg or "" if isinstance(n, ast.keyword) else syntax.last_name(n) for n in nodes}


def print_summaries(plan: Plan, folder: str) -> None:
    """Give the program a default writer, and print what any writer is given."""
    changed = plan.before.changed_text() + plan.after.changed_text()
    if "summary" not in (changed if plan.purpose == "fix" else _names(plan)):
        return

    def write(_writer: Any, step: Any, tensor: Any, tag: Any, *_: Any, **__: Any) -> Any:
        # A graph puts the scopes of its loops and branches before the tag.
        name = re.sub(r"_\d+$", "", str(tag).rpartition("/")[2])
        values = tf.reshape(tensor, [-1])[:SUMMARY_ELEMENTS]
        return tf.print("summary", name, "at step", step, values, summarize=-1) or tf.no_op()

    substitute(gen_summary_ops, "write_summary", write)
    tf.summary.create_file_writer(folder).set_as_default(step=0)


def with_losses(plan: Plan, layer: Any) -> Callable[..., Any]:
    """The layer, made to return the sum of the losses that it adds, if it may add any."""
    if _ADDS_LOSS.isdisjoint(_names(plan)):
        return layer

    def call(*arguments: Any, **keywords: Any) -> Any:
        output = layer(*arguments, **keywords)
        total = tf.constant(0.0)
        for loss in layer.losses:
            total += tf.cast(tf.reduce_sum(loss), tf.float32)
        return {"output": output, "added losses": total}

    return call


def containers(arguments: dict[str, Any]) -> dict[str, Any]:
    """What the arguments that a call can change in place hold now."""
    return {
        f"argument {name}": frozen(value)
        for name, value in arguments.items()
        if isinstance(value, _CONTAINERS) or is_record(value)
    }
