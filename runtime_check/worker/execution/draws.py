"""The same random numbers, and the same clock, on both sides and in every mode.

No seed does this: eager code, graphs and XLA each have a stream of their own. So every draw, by
TensorFlow, NumPy or Python, takes the next numbers from one pool of uniform quantiles.
"""

from __future__ import annotations

import sys
from typing import Any, Literal

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import gen_random_ops, gen_stateless_random_ops_v2

from .patching import substitute, v1, wrap

POOL_SIZE = 65521
"""A prime, so that every stride visits the whole pool."""

_RANKS = np.random.default_rng(0).permutation(np.arange(1, POOL_SIZE - 1))
POOL = ((np.concatenate([[0, POOL_SIZE - 1], _RANKS]) + 0.5) / POOL_SIZE).astype(np.float32)
"""The lowest and the highest quantile come first, for trials that ask for them."""

START, STRIDE, COUNT, CLOCK = range(4)


class Draws:
    """`cursor` says where the position is kept: in Python, in a Variable, or for a Session."""

    def __init__(self, cursor: Literal["python", "variable", "session"]) -> None:
        self._kind = cursor
        self._position = np.array([2, 1, 0, 0], np.int64)
        self._previous: Any = None
        self._fresh_seed = False
        if cursor == "variable":
            self._variable = tf.Variable(tf.constant(self._position), trainable=False)
            self._pool = tf.constant(POOL)
        self._replace_ops()

    def reset(self, seed: int, call: int, flat: bool) -> None:
        generator = np.random.default_rng([seed, call])
        start, stride, seconds = generator.integers(2, POOL_SIZE, 3)
        if flat:
            start, stride = (seed + call) % 7 if (seed + call) % 7 < 2 else start, 0
        # A real date shows a cast to float32. A small one keeps ages near the inputs.
        clock = 1_700_000_000 + seconds if seed % 2 else seconds % 16
        self._position[:] = start, stride, 0, clock
        if self._kind == "variable":
            self._variable.assign(self._position)

    def _read(self) -> np.ndarray:
        if self._kind != "variable":
            return self._position
        with tf.init_scope():
            return self._variable.numpy()

    @property
    def count(self) -> int:
        return int(self._read()[COUNT])

    def now(self) -> float:
        return float(self._read()[CLOCK])

    def timestamp(self, name: Any = None) -> Any:
        if self._kind == "variable":
            return tf.cast(self._variable[CLOCK], tf.float64)
        return tf.reshape(tf.numpy_function(lambda: np.float64(self.now()), [], tf.float64), [])

    def take(self, shape: Any) -> np.ndarray:
        """Quantiles for Python. During tracing they are drawn once, as real ones would be."""
        start, stride, taken, _ = self._position[:] = self._read()
        size = int(np.prod(shape))
        self._position[COUNT] += size
        if self._kind == "variable":
            with tf.init_scope():
                self._variable.assign(self._position)
        return POOL[(start + stride * (taken + np.arange(size))) % POOL_SIZE].reshape(shape)

    def quantiles(self, shape: Any) -> Any:
        shape = tf.convert_to_tensor(shape, dtype_hint=tf.int32)
        if self._kind == "variable":
            size = tf.cast(tf.reduce_prod(shape), tf.int64)
            step = size * tf.constant(np.arange(4) == COUNT, tf.int64)
            position = self._variable.assign_add(step) - step
            steps = position[COUNT] + tf.range(size)
            indices = (position[START] + position[STRIDE] * steps) % POOL_SIZE
            return tf.reshape(tf.gather(self._pool, indices), shape)
        if tf.executing_eagerly():
            return tf.constant(self.take(shape.numpy()))
        # A Session runs independent ops in any order, so each draw waits for the one before.
        graph = v1.get_default_graph()
        at_top = not graph.building_function and graph._get_control_flow_context() is None
        waits = at_top and self._previous is not None and self._previous.graph is graph
        with tf.control_dependencies([self._previous] * waits):
            drawn = tf.numpy_function(self.take, [shape], tf.float32)
        if at_top:
            self._previous = drawn
        return tf.reshape(drawn, shape)

    def _replace_ops(self) -> None:
        def uniform(shape: Any, dtype: Any = tf.float32, **_: Any) -> Any:
            return tf.cast(self.quantiles(shape), dtype)

        def normal(shape: Any, dtype: Any = tf.float32, **_: Any) -> Any:
            return tf.cast(tf.math.ndtri(self.quantiles(shape)), dtype)

        def truncated(shape: Any, dtype: Any = tf.float32, **_: Any) -> Any:
            tail = 0.02275  # The mass below two standard deviations.
            return tf.cast(tf.math.ndtri(tail + (1 - 2 * tail) * self.quantiles(shape)), dtype)

        def integers(shape: Any, minval: Any, maxval: Any, **_: Any) -> Any:
            low, high = tf.convert_to_tensor(minval), tf.convert_to_tensor(maxval)
            span = tf.cast(high - low, tf.float64)
            return low + tf.cast(tf.cast(self.quantiles(shape), tf.float64) * span, low.dtype)

        def shuffled(value: Any, **_: Any) -> Any:
            order = tf.argsort(self.quantiles(tf.shape(value)[:1]), stable=True)
            return tf.stop_gradient(tf.gather(value, order))

        def categorical(logits: Any, count: Any, output_dtype: Any = None, **_: Any) -> Any:
            edges = tf.cumsum(tf.nn.softmax(tf.cast(logits, tf.float32)), axis=1)
            drawn = self.quantiles([tf.shape(edges)[0], count])
            below = tf.cast(edges[:, None, :-1] <= drawn[:, :, None], output_dtype or tf.int64)
            return tf.reduce_sum(below, axis=-1)

        for name, replacement in {
            "random_uniform": uniform,
            "random_standard_normal": normal,
            "truncated_normal": truncated,
            "random_uniform_int": integers,
            "random_shuffle": shuffled,
            "multinomial": categorical,
        }.items():
            substitute(gen_random_ops, name, replacement)
        for name, replacement in {
            "stateless_random_uniform_v2": uniform,
            "stateless_random_normal_v2": normal,
            "stateless_truncated_normal_v2": truncated,
            "stateless_random_uniform_int_v2": integers,
        }.items():
            wrap(gen_stateless_random_ops_v2, name, self._if_fresh(replacement))
        wrap(tf.random.Generator, "_prepare_key_counter", self._note_fresh_seed)
        if seeds := sys.modules.get("keras.src.random.seed_generator"):
            wrap(seeds.SeedGenerator, "next", self._note_fresh_seed)
        substitute(tf, "timestamp", self.timestamp)

    def _note_fresh_seed(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        self._fresh_seed = True
        return original(*arguments, **keywords)

    def _if_fresh(self, replacement: Any) -> Any:
        """A stateless op is a draw only if a generator has just made its seed."""

        def op(original: Any, /, *arguments: Any, **keywords: Any) -> Any:
            fresh, self._fresh_seed = self._fresh_seed, False
            return (replacement if fresh else original)(*arguments, **keywords)

        return op
