"""The parts of the benchmark that run TensorFlow: a large model, and the code that fixes write."""

from __future__ import annotations

import runpy
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

FAULTY = """import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None, 64], tf.float32)])
def appended(rows):
    state = tf.zeros([64])
    states = []
    for row in rows:
        state = tf.tanh(state + row)
        states.append(state)
    return tf.stack(states)


@tf.function(input_signature=[tf.TensorSpec([None, 64], tf.float32)])
def concatenated(rows):
    states = tf.zeros([0, 64])
    for row in rows:
        states = tf.concat([states, [tf.tanh(row)]], axis=0)
    return states
"""


@tf.function(input_signature=[tf.TensorSpec([None, 64], tf.float32)])
def _reference(rows: Any) -> Any:
    state = tf.zeros([64])
    states = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
    for row in rows:
        state = tf.tanh(state + row)
        states = states.write(states.size(), state)
    return states.stack()


def _best_time(function: Callable[[Any], Any], passes: int) -> float:
    rows = tf.ones([passes, 64])
    return min(timeit.repeat(lambda: function(rows), number=1, repeat=25))


def time_written(path: Path) -> Iterator[tuple[str, str, str]]:
    written = runpy.run_path(str(path))
    ours, theirs = _best_time(written["appended"], 2000), _best_time(_reference, 2000)
    compared = f"{ours / theirs:.2f}x the time of the usual TensorArray loop"
    yield "A rewritten list loop, 2,000 passes", f"{ours * 1000:.1f} ms", compared
    short, long = (_best_time(written["concatenated"], passes) for passes in (1000, 10_000))
    work = "A rewritten `tf.concat` loop, 10,000 passes against 1,000"
    yield work, f"{long * 1000:.1f} ms", f"{long / short:.1f}x the time"


def large_model(path: Path) -> Path:
    graph = tf.compat.v1.GraphDef()
    graph.node.add(name="n0", op="Placeholder")
    for number in range(1, 100_000):
        op = "Where" if number % 1000 == 0 else "Identity"
        graph.node.add(name=f"n{number}", op=op, input=[f"n{number - 1}"])
    path.write_bytes(graph.SerializeToString())
    return path
