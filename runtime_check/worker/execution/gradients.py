"""The gradient that both sides compute: that of one unevenly weighted sum of the result."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from ..trials import CONSTRUCTOR, Case
from ..values import Made, children, label, leaves

WEIGHTS = 251


def cotangents(seed: int) -> np.ndarray:
    """The weights of the sum. Their scale varies, for backward passes that branch on it."""
    if seed == 0:
        return np.ones(WEIGHTS)  # The plain sum, which makes the clearest counterexample.
    generator = np.random.default_rng(seed)
    scale = 1 / 32 if seed % 3 == 2 else 1
    return scale * generator.uniform(0.5, 2, WEIGHTS) * generator.choice([-1, 1], WEIGHTS)


def weighted_sum(result: Any, weights: Any) -> Any:
    """The same for a list as for the tensor that stacks it. None if no float tensor is in it."""
    terms, offset = [], 0
    for value in _in_order(result):
        if not isinstance(value, (tf.Tensor, tf.Variable)):
            offset += np.size(value) if isinstance(value, (int, float, np.ndarray)) else 0
            continue
        size = value.shape.num_elements()
        size = tf.size(value) if size is None else size
        if value.dtype.is_floating or value.dtype.is_complex:
            flat = tf.reshape(value, [-1])
            if value.dtype.is_complex:
                flat = tf.math.real(flat) + tf.math.imag(flat) / 2
            own = tf.gather(weights, (offset + tf.range(size)) % WEIGHTS)
            terms.append(tf.reduce_sum(tf.cast(flat, tf.float64) * own))
        offset += size
    return tf.add_n(terms) if terms else None


def _in_order(tree: Any) -> list[Any]:
    contents = children(tree)
    if contents is None:
        return [tree]
    if isinstance(tree, Made) and tree.kind == "record":
        contents = tree.parts
    keys = sorted(contents, key=str) if isinstance(tree, dict) else contents
    return [leaf for key in keys for leaf in _in_order(contents[key])]


def float_inputs(case: Case) -> dict[str, Any]:
    """By name, the inputs to differentiate, in a case whose arrays are tensors already."""
    return {
        label(path[1:]): value
        for path, value in leaves(case)
        if path[0] != CONSTRUCTOR and isinstance(value, tf.Tensor) and value.dtype.is_floating
    }


def is_weight(variable: Any) -> bool:
    return variable.trainable and variable.dtype.is_floating


def dense(gradients: dict[str, Any], sources: dict[str, Any]) -> dict[str, Any]:
    """No gradient is a zero gradient: an untaken branch gives None in Python and 0 in a graph."""
    return {
        name: tf.zeros_like(sources[name]) if gradient is None else tf.convert_to_tensor(gradient)
        for name, gradient in gradients.items()
    }
