"""A layer that works under Keras 2 and eagerly, and fails in `fit` and `predict` under Keras 3.

Keras 3 does not run AutoGraph on `call`, so nothing turns the `if` into a graph conditional.
"""

import keras
import tensorflow as tf


class PeakLimiter(keras.layers.Layer):
    """Turns a batch of audio down when its loudest sample would clip."""

    def __init__(self, ceiling=1.0, **kwargs):
        super().__init__(**kwargs)
        self.ceiling = ceiling

    def call(self, audio):
        peak = tf.reduce_max(tf.abs(audio))
        if peak > self.ceiling:
            audio = audio * (self.ceiling / peak)
        return audio


def build_model():
    audio = keras.Input((16,))
    return keras.Model(audio, PeakLimiter()(audio))
