"""Keras 2 layers, losses and metrics that lean on AutoGraph, after `fix --keras-version 3`."""

from textwrap import dedent

import pytest
from support.fixes import fully_fixed
from support.tensorflow_runs import check_on_tensorflow

HEADER = "import tensorflow as tf\nfrom tensorflow import keras\n"

PROGRAMS = {
    "clipped norm": """
        class Subject(keras.layers.Layer):
            def call(self, x):
                norm = tf.norm(x)
                if norm > 3.0:
                    x = x * 3.0 / norm
                return x
    """,
    "reverse huber": """
        class Subject(keras.losses.Loss):
            def call(self, y_true, y_pred):
                error = tf.abs(y_true - y_pred)
                worst = tf.reduce_max(error)
                if worst < 1.0:
                    return tf.reduce_mean(error, axis=-1)
                elif worst < 4.0 and tf.reduce_min(error) > 0.01:
                    return tf.reduce_mean(error**2, axis=-1) / worst
                return tf.reduce_mean(tf.sqrt(error + 1.0), axis=-1)
    """,
    "running sum over steps": """
        class Subject(keras.layers.Layer):
            def __init__(self, decay=0.5, **kwargs):
                super().__init__(**kwargs)
                self.decay = decay

            def call(self, x):
                state = tf.zeros_like(x[:, 0])
                for t in tf.range(tf.shape(x)[1]):
                    state = self.decay * state + tf.tanh(x[:, t])
                return state
    """,
    "mean of positive errors": """
        class Subject(keras.metrics.Metric):
            def __init__(self, **kwargs):
                super().__init__(**kwargs)
                self.total = self.add_weight(name="total", shape=(), initializer="zeros")
                self.batches = self.add_weight(name="batches", shape=(), initializer="zeros")

            def update_state(self, y_true, y_pred, sample_weight=None):
                error = tf.reduce_mean(y_pred - y_true)
                if error > 0:
                    self.total.assign_add(error)
                    self.batches.assign_add(1.0)

            def result(self):
                return self.total / self.batches if self.batches > 0 else 0.0
    """,
    "halving": """
        class Subject(keras.layers.Layer):
            def call(self, x):
                while tf.reduce_max(tf.abs(x)) > 1.0:
                    x = x / 2.0
                return x
    """,
    "rows in a TensorArray": """
        class Subject(keras.layers.Layer):
            def call(self, x):
                rows = tf.TensorArray(tf.float32, size=tf.shape(x)[0])
                for i in range(tf.shape(x)[0]):
                    row = x[i]
                    if tf.reduce_sum(row) < 0:
                        row = -row
                    rows = rows.write(i, row)
                return rows.stack()
    """,
    "sum over the batch": """
        class Subject(keras.losses.Loss):
            def call(self, y_true, y_pred):
                total = 0.0
                for error in y_true - y_pred:
                    total += tf.reduce_max(error * error)
                return total
    """,
    "early stop": """
        class Subject(keras.layers.Layer):
            def call(self, x):
                for _ in tf.range(5):
                    x = tf.sin(x) * 0.9
                    if tf.reduce_max(x) < 0.5:
                        break
                return x
    """,
    "floor by max": """
        class Subject(keras.losses.Loss):
            def call(self, y_true, y_pred):
                scale = max(tf.reduce_sum(tf.cast(y_true > 0, tf.float32)), 1.0)
                return tf.reduce_sum(tf.square(y_true - y_pred)) / scale
    """,
    "gate with a weight": """
        class Subject(keras.layers.Layer):
            def build(self, input_shape):
                self.gain = self.add_weight(name="gain", shape=(), initializer="ones")

            def call(self, x, training=False):
                if not training and tf.reduce_any(x > 2.0):
                    y, shift = x * self.gain, 1.0
                else:
                    y, shift = tf.nn.relu(x), 0.0
                return y + shift
    """,
}

CHECK = """
    import numpy as np
    import pytest
    import tensorflow as tf

    import original
    import program

    def outcomes(module, wrap):
        subject = module.Subject()
        is_layer = isinstance(subject, tf.keras.layers.Layer)
        call = wrap(lambda y, x: subject(x) if is_layer else subject(y, x))
        random = np.random.default_rng(1)
        for scale, rows in (0.1, 3), (1, 3), (1, 2), (5, 3), (-5, 1), (0.3, 2):
            y, x = tf.constant(random.normal(size=(2, rows, 3)) * scale, tf.float32)
            with tf.GradientTape() as tape:
                tape.watch(x)
                result = tf.convert_to_tensor(call(y, x))
            gradient = tape.gradient(result, x, unconnected_gradients="zero")
            yield result
            yield tf.convert_to_tensor(gradient)

    def traced(function):
        return tf.function(function, [tf.TensorSpec([None, 3])] * 2)

    with pytest.raises((TypeError, NotImplementedError)):
        list(outcomes(original, traced))
    for eager, graph in zip(outcomes(original, lambda f: f), outcomes(program, traced)):
        assert eager.shape == graph.shape
        np.testing.assert_allclose(graph, eager, rtol=1e-5, atol=1e-6)
"""


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_gives_its_eager_results_when_traced(name):
    source = HEADER + dedent(PROGRAMS[name])
    files = fully_fixed(source, flags=("--keras-version", "3"))
    print(files["program.py"])
    check_on_tensorflow(CHECK, {**files, "original.py": source})
