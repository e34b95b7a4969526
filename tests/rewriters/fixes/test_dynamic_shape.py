import pytest
from support.effects import declined, fixed, traced, works
from support.fixes import assert_fixed

OPEN = "(input_signature=[tf.TensorSpec([None, 2], tf.float64)])"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["n = x.shape[0]", "y = tf.zeros([n])", "y.set_shape([n])"], "as a Python value"),
        (["n = x.shape[0]", "return [0] * n + [tf.zeros(n + 1)]"], "as a Python value"),
        (["return [x[i] for i in range(x.shape[0])]"], "as a Python value"),
        (["shape = x.shape", "x = x[1:]", "return tf.zeros([shape[0]])"], "may have changed"),
    ],
)
def test_declines(lines, reason):
    declined(traced(*lines, options=OPEN), reason)


def test_the_known_sizes_of_an_unpacked_shape_stay_static():
    source = traced("rows, width = x.shape", "return tf.reshape(x, [rows * width])", options=OPEN)
    assert "    rows = tf.shape(x)[0]\n    _, width = x.shape\n" in fixed(source)


def test_a_tf1_script():
    script = """
        import tensorflow as tf

        x = tf.placeholder(tf.float32, [None, 3])
        state = tf.zeros([{}, 5])   # start
    """
    assert_fixed(script.format("x.get_shape().as_list()[0]"), script.format("tf.shape(x)[0]"))


def test_sizes_divisors_and_loops_work_for_any_batch():
    source = traced(
        "total = 0",
        "for i in range(int(x.shape[0])):",
        "    total += x[i, 0] * (i + 1)",
        "half = x[: x.shape[0] // 2]",
        "twos = tf.constant(2.0, shape=[x.shape[0], 1])",
        "return total / x.shape[0], half, twos, x + np.ones((x.shape[0], 2))",
        options=OPEN,
    )
    check = """
        for rows in (1, 4):
            mean, half, twos, more = program.f(tf.ones([rows, 2], tf.float64))
            close(mean, (rows + 1) / 2)
            assert half.shape == (rows // 2, 2) and twos.shape == (rows, 1)
            close(more, np.full((rows, 2), 2))
    """
    works(source, check)


def test_a_flattened_tensor_keeps_the_width_that_the_next_layer_needs():
    source = """
        class Flatten(tf.keras.layers.Layer):
            def call(self, x):
                return tf.reshape(x, [x.shape[0], -1])

        def build():
            inputs = tf.keras.Input((3, 2))
            return tf.keras.Model(inputs, tf.keras.layers.Dense(1)(Flatten()(inputs)))
    """
    works(source, "assert program.build()(tf.ones([5, 3, 2])).shape == (5, 1)")


def test_a_list_that_the_loop_grows_is_repaired_too():
    lines = ["rows = []", "for i in range(x.shape[0]):", "    rows.append(2 * x[i])"]
    source = traced(*lines, "return tf.stack(rows)", options=OPEN)
    works(source, "close(program.f(tf.ones([3, 2], tf.float64)), np.full((3, 2), 2))")


def test_a_negative_power_of_the_size():
    source = traced("return x * x.shape[0] ** -1", options=OPEN)
    works(source, "close(program.f(np.ones([4, 2])), np.full([4, 2], 0.25))")
