import pytest
from support.branches import MATRIX, checked, traced
from support.fixes import assert_declined, assert_fix_works, assert_fixed, fully_fixed


def public(body):
    return "import tensorflow as tf\n\n\ndef f(x):\n    " + body.replace("\n", "\n    ") + "\n"


def test_an_operand_that_has_changed_since_is_declined():
    body = "ok = x > 0\ny = tf.math.log(x)\nx = x + y\nreturn tf.where(ok, y, x)"
    assert_declined(public(body), "has changed since")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "return tf.where(x != 0, 1 / x, x)",
            "return tf.where(x != 0, 1 / tf.where(x != 0, x, 1), x)",
        ),
        (
            "return tf.where(x <= 0, x, x**0.5)",
            "return tf.where(x <= 0, x, tf.where(x <= 0, tf.ones_like(x), x)**0.5)",
        ),
        (
            "y = tf.math.log(x)\nreturn tf.where(x > 0, y, x)",
            "y = tf.math.log(tf.where(x > 0, x, 1.0))\nreturn tf.where(x > 0, y, x)",
        ),
        (
            "y = tf.math.log(x)\nreturn tf.where(x > 0, y, x), y",
            "y = tf.math.log(x)\n"
            "return tf.where(x > 0, tf.math.log(tf.where(x > 0, x, 1.0)), x), y",
        ),
    ],
)
def test_guarded(before, after):
    assert_fixed(public(before), public(after))


def test_a_number_takes_the_dtype_of_the_other_arm():
    before, after = "return tf.where(x < 0, 0, x)", "return tf.where(x < 0, tf.zeros_like(x), x)"
    assert_fixed(traced(before, dtype="float64"), traced(after, dtype="float64"))


def test_a_condition_for_each_row_gets_an_axis():
    body = "return tf.where({}, x, -x)"
    before, after = "x[:, 0] > 0", "(x[:, 0] > 0)[..., tf.newaxis]"
    assert_fixed(traced(body.format(before), MATRIX), traced(body.format(after), MATRIX))


def test_gradients_are_finite_and_values_the_same():
    source = """
        import tensorflow as tf


        def log(t):
            return tf.math.log(t)


        def entropy(p):
            return tf.where(p > 0, -p * log(p), 0.0)


        def masked_error(prediction):
            label = tf.constant([float("nan"), 1.0])
            return tf.where(tf.math.is_nan(label), 0.0, tf.square(label - prediction))
    """
    check = """
        expect(program.entropy, [0, 1], [0, 0], [0, -1])
        expect(program.masked_error, [3, 3], [0, 4], [0, 4])
    """
    assert_fix_works(source, checked(check), fails_before=True)


@pytest.mark.parametrize(
    "arm",
    ["{} / (1 + 2 * x) ** 3", "{} * tf.exp(-x * 2)", "{} * tf.math.log1p(tf.square(x))"],
)
def test_an_operand_that_can_do_no_harm_gets_no_guard(arm):
    line = f"return tf.where(x != 0, {arm}, x)"
    assert_fixed(public(line.format("1 / x")), public(line.format("1 / tf.where(x != 0, x, 1)")))


def test_an_operand_that_the_condition_says_nothing_about():
    def source(rate, other):
        line = f"return tf.where(x > 0, tf.math.log({other}) / {rate}, x)"
        return public(line).replace("f(x)", "f(x, y)")

    safe = "tf.where(x > 0, x, 1)"
    assert_fixed(source("x", "1 + y"), source(safe, "1 + y"))
    # It may well be 0 where `x` is, as one distribution is beside another.
    assert "tf.abs(y), 1.0)" in fully_fixed(source("x", "tf.abs(y)"))["program.py"]
