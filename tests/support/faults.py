"""Small faulty programs for tests of the command line."""

LOOP = """\
import tensorflow as tf


@tf.function
def squares(n):
    out = []
    for i in tf.range(n):
        out.append(i * i)
    return tf.stack(out)
"""
LOOP_CODE, LOOP_NAME, LOOP_ROW = "CTL101", "list-in-loop", 8
LOOP_LINE = "out.append(i * i)"

WARNING = """\
import tensorflow as tf


@tf.function
def show(x):
    print(x)
    return x * 2
"""

DROPPED_WRITE = """\
import tensorflow as tf


@tf.function
def squares(n):
    out = tf.TensorArray(tf.int32, size=n)
    for i in tf.range(n):
        out.write(i, i * i)
    return out.stack()
"""
