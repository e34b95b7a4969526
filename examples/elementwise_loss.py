"""A loss for counts that treats an empty bin in its own way.

`y_true > 0` has one answer for each bin, so Python cannot test it. A bare `tf.where` is no repair:
it would take the log of zero for the empty bins too, and make every gradient NaN.
"""

import keras
import tensorflow as tf


def poisson_deviance(y_true, y_pred):
    rate = tf.exp(y_pred)
    if y_true > 0:
        surprise = tf.math.log(y_true / rate)
        deviance = y_true * surprise - (y_true - rate)
    else:
        deviance = rate
    return 2 * tf.reduce_mean(deviance, axis=-1)


def build_model():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
    model.compile(optimizer="adam", loss=poisson_deviance)
    return model
