import pytest
from support.effects import caution, declined, fixed, traced, works
from support.fixes import fully_fixed


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("return np.clip(3.0, 0, tf.abs(x))", "neither converts nor broadcasts"),
        ("return np.median(tf.abs(x))", "no TensorFlow op"),
        ("return np.std(tf.abs(x), ddof=1)", "argument that TensorFlow's op lacks"),
        ("return math.log(tf.abs(x), 2)", "argument that TensorFlow's op lacks"),
        ("return tf.abs(x).numpy().tolist()", "no method `tolist`"),
        ("return ['a', 'b'][tf.argmax(x).numpy()]", "may be no tensor"),
    ],
)
def test_declines(line, reason):
    declined(traced(line), reason)


def test_the_mean_of_integers_would_be_rounded():
    assert "must hold floats" in caution(traced("return np.mean(tf.abs(x))"))


def test_a_copy_under_a_tape_may_be_meant_to_stop_the_gradient():
    lines = ["with tf.GradientTape():", "    return x - tf.abs(x).numpy()"]
    assert "stop_gradient" in caution(traced(*lines))


def test_the_length_of_a_shape_stays_a_python_value():
    lines = ["if len(tf.shape(x)) == 3:", "    x = x[..., None]", "return x"]
    assert "if len(x.shape) == 3:" in fixed(traced(*lines, options="(autograph=False)"))


def test_code_on_keras_ops_stays_there():
    source = """
        import numpy as np
        from keras import layers, ops

        class Root(layers.Layer):
            def call(self, x):
                return np.sqrt(ops.abs(x))
    """
    assert "return ops.sqrt(ops.abs(x))" in fully_fixed(source)["program.py"]


def test_the_ops_give_what_numpy_gives():
    calls = """np.sqrt(np.mean(np.square(x - 0.5))); np.mean(x > 0); np.sum(x > 0); np.argmax(x)
        np.maximum(0, x); np.clip(x, 0, 1) / np.linalg.norm(x); np.where(x > 1, 0, x)
        np.concatenate([x, x]); np.cumsum(x); np.max(x, axis=1, keepdims=True); np.std(x)
        math.floor(x[0, 1]); math.exp(x[0, 0]) * x; np.power(2, x); np.any(x)
        x / math.sqrt(tf.size(x)); np.log2(x * x); np.log10(x * x); np.arange(tf.size(x)) / 2
        np.eye(tf.shape(x)[0]) * x"""
    calls = [call.strip() for call in calls.replace("\n", ";").split(";")]
    source = traced("x = 1.0 * tf.identity(x)", "return [", *(f"{c}," for c in calls), "]")
    check = f"""
        import math
        x = np.float64([[1, -2.5], [3, 4]])
        for call, result in zip({calls}, program.f(tf.constant(x)), strict=True):
            assert np.shape(result) == np.shape(eval(call)), call
            close(result, eval(call))
    """
    works(source, check)


def test_a_branch_on_the_number_becomes_a_cond_where_autograph_is_off():
    lines = ["peak = float(tf.reduce_max(x))", "if peak > 1:", "    x = x / peak", "return x"]
    check = """
        close(program.f(tf.constant([1.0, 4.0], tf.float64)), [0.25, 1])
        close(program.f(tf.constant([0.5, 0.25], tf.float64)), [0.5, 0.25])
    """
    assert "tf.cond" in works(traced(*lines, options="(autograph=False)"), check)


def test_numbers_that_come_first_take_the_dtype_that_is_needed():
    lines = ["x = 1.0 * tf.identity(x)", "return x * np.where(x > 1, 1, 0.5)"]
    works(traced(*lines), "close(program.f(tf.constant([1, 5], 'float64')), [0.5, 5])")


def test_a_product_with_a_vector_is_declined():
    declined(traced("return np.matmul(tf.abs(x), tf.ones([2]))"), "takes no vector")


def test_a_dot_product_needs_vectors_or_matrices():
    assert "vectors or matrices" in caution(traced("return np.dot(tf.abs(x), tf.ones([2]))"))
    source = traced("return np.dot(tf.ones([1, 2]), tf.reshape(x, [2]))")
    works(source, "close(program.f(tf.constant([1.0, 2.0])), [3])")


def test_a_helper_in_another_file_may_have_other_callers():
    files = {
        "scale.py": "import math\n\n\ndef root(x):\n    return math.sqrt(x)\n",
        "main.py": "import tensorflow as tf\nfrom scale import root\n"
        + traced("return root(tf.reduce_sum(x))"),
    }
    assert "tf.sqrt(x / 1)" in fully_fixed(files)["scale.py"]
    fully_fixed(files | {"other.py": "from scale import root\nprint(root(4.0))\n"}, unsafe=True)
