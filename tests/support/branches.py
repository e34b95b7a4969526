"""Short ways to write a traced function whose body is the point of a test."""

from textwrap import dedent, indent

SCALAR, VECTOR, MATRIX = "[]", "[None]", "[None, 3]"


def traced(body, shape=VECTOR, *, autograph=False, dtype="float32", name="f", before=""):
    """`f(x)` under `tf.function`, with a signature that gives `x` this shape and dtype."""
    return (
        f"import tensorflow as tf\n{dedent(before)}\n"
        f"SPEC = [tf.TensorSpec({shape}, tf.{dtype})]\n\n\n"
        f"@tf.function(autograph={autograph}, input_signature=SPEC)\n"
        f"def {name}(x):\n{indent(dedent(body).strip(), '    ')}\n"
    )


SLOPES = """
def slopes(function, values, dtype="float32"):
    x = tf.constant(values, dtype)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    gradient = tape.gradient(y, x, unconnected_gradients="zero")
    return np.asarray(y), np.asarray(tf.convert_to_tensor(gradient))

def expect(function, values, result, gradient, dtype="float32"):
    for got, wanted in zip(slopes(function, values, dtype), (result, gradient)):
        assert got.shape == np.shape(wanted), (got, wanted)
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)
"""
"""The start of a script that checks values and gradients."""


def checked(script):
    return SLOPES + dedent(script)
