"""A tensor that grows by `tf.concat`: to a TensorArray, or else a shape invariant."""

from textwrap import indent

import pytest
from support.fixes import assert_declined, assert_fixed, fully_fixed
from support.loop_fixes import assert_all_work, traced

XLA = "(jit_compile=True)"
APPEND = "a = tf.concat([a, [x[i]]], 0)"


def loop(*body, start="a = tf.ones([1, 2], x.dtype)", end="return a"):
    return "\n".join([start, "for i in tf.range(n):", *(f"    {line}" for line in body), end])


KERAS = """
    import tensorflow as tf


    class Rows(tf.keras.layers.Layer):
        @tf.function
        def call(self, x):
            a = tf.zeros([0, 2])
            for i in tf.range(tf.shape(x)[0]):
                a = tf.concat([a, [x[i]]], 0)
            return a
"""


@pytest.mark.parametrize(
    "source",
    [
        traced(loop("a = tf.concat([a, [a[-1] + x[i]]], 0)")),
        traced(loop(APPEND, "tf.print(a)")),
        traced(loop("a = tf.concat([[x[i]], a], 0)")),
        traced(loop("a = 2 * tf.concat([a, [x[i]]], 0)")),
        traced(loop("a = tf.concat([a, [last()]], 0)", start="a = x[:1]\nlast = lambda: a[-1]")),
        traced(loop("a = tf.concat([a, x], -1)", start="a = x")),
        traced(loop("a = tf.concat([a, [[1], [2]]], 1)", start="a = tf.ones([2, 1])")),
        traced(loop("a = tf.concat([a, x], axis)", start="a = tf.ones([2, 2])"), "x, n, axis=0")
        + "\n\nf(tf.ones([2, 2]), tf.constant(1))\n",
        traced("try:\n" + indent(loop(APPEND, end=""), "    ") + "finally:\n    tf.print(a)"),
        KERAS,
    ],
)
def test_falls_back_to_an_invariant(source):
    fixed = fully_fixed(source)["program.py"]
    assert "shape_invariants" in fixed and "TensorArray" not in fixed


@pytest.mark.parametrize(
    "body",
    [
        ["a = tf.concat([a, x[:i]], 0)"],
        ["a = tf.concat([a, [x[i]], [x[0]]], 0)"],
        ["if x[i, 0] > 0:", "    continue", APPEND],
        [APPEND, "if x[i, 0] > 0:", "    break"],
    ],
)
def test_xla_needs_one_row_on_each_pass(body):
    assert_declined(traced(loop(*body), options=XLA), "XLA cannot compile")


def test_the_first_value_is_the_first_piece():
    after = """
        a = tf.ones([1, 2], x.dtype)
        a_pieces = tf.TensorArray(
            a.dtype, size=0, dynamic_size=True, infer_shape=False, element_shape=[None, 2]
        )
        a_pieces = a_pieces.write(0, a)
        for i in tf.range(n):
            a_pieces = a_pieces.write(a_pieces.size(), [x[i]])
        a = a_pieces.concat()
        return a
    """
    assert_fixed(traced(loop(APPEND)), traced(after))


def test_under_xla_the_array_has_a_fixed_size():
    after = """
        a = tf.ones([1, 2], x.dtype)
        a_pieces = tf.TensorArray(a.dtype, size=len(tf.range(n)), element_shape=[2])
        for i in tf.range(n):
            a_pieces = a_pieces.write(tf.cast(i, tf.int32), x[i])
        a = tf.concat([a, a_pieces.stack()], axis=0)
        return a
    """
    assert_fixed(traced(loop(APPEND), options=XLA), traced(after, options=XLA))


def test_values_and_gradients_match_the_original_run_eagerly():
    column = "a = tf.concat([a, tf.sin(x[i])[:, None]], -1)"
    columns = loop(column, start="a = tf.ones([tf.shape(x)[1], 1], x.dtype)")
    sources = {
        "uneven": traced(loop("a = tf.concat([a, x[:i] * x[i], [x[i]]], 0)", start="a = x[:1]")),
        "some": traced(loop("if x[i, 0] > 1:", f"    {APPEND}", "if i > 2:", "    break")),
        "columns": traced(columns),
        "beside_an_invariant": traced(
            loop(
                "b = tf.concat([b, [b[-1] * x[i, 0]]], 0)",
                "a = tf.concat([a, [b[-1], 2]], 0)",
                start="a = tf.zeros([0], x.dtype)\nb = tf.ones([1], x.dtype)",
            )
        ),
        "xla_rows": traced(loop(APPEND, start="a = 2 * x[:2]"), options=XLA),
        "xla_columns": traced(columns, options=XLA),
    }
    files = fully_fixed({f"{name}.py": source for name, source in sources.items()})
    assert all("TensorArray" in text for text in files.values())
    assert_all_work(
        sources,
        f"""
        x = tf.reshape(tf.range(12, dtype=tf.float64), [6, 2])

        def slope(f, n):
            with tf.GradientTape() as tape:
                tape.watch(x)
                loss = tf.reduce_sum(tf.sin(tf.cumsum(f(x, n))))
            return tf.convert_to_tensor(tape.gradient(loss, x, unconnected_gradients="zero"))

        for name, source in {sources!r}.items():
            original = {{}}
            exec(source, original)
            before, after = original["f"].python_function, globals()[name].f
            for n in map(tf.constant, (0, 1, 5)):
                same(after(x, n), before(x, n))
                same(after.python_function(x, n), before(x, n))
                if not name.startswith("xla"):
                    same(slope(after, n), slope(before, n))
                elif n > 0:  # XLA differentiates a loop only from inside, and if it makes a pass.
                    inside = lambda: slope(after.python_function, n)
                    same(tf.function(inside, jit_compile=True)(), slope(before, n))
        """,
    )
