from support.branches import traced
from support.fixes import assert_declined, assert_fixed


def test_a_branch_with_an_effect_is_declined():
    body = "return tf.cond(x > 0, lambda: total.assign_add(1.0), lambda: total + 0)"
    assert_declined(traced(body, before="total = tf.Variable(0.0)"), "has an effect")


def test_a_function_from_elsewhere_is_declined():
    body = "return tf.cond(x > 0, one, lambda: x)"
    assert_declined(traced(body, before="def one():\n    return 1.0\n"), "defined beside")


def test_lambdas_and_local_functions_become_arms():
    before = """
        def inverse():
            return 1 / x

        return tf.cond(x > 1, inverse, lambda: x)
    """
    after = "return tf.where(x > 1, 1 / tf.where(x > 1, x, 1.0), x)"
    assert_fixed(traced(before), traced(after))


def test_a_python_bool_is_tested_in_python():
    before = "return tf.cond(len(x.shape) == 1, lambda: x, lambda: x[0])"
    assert_fixed(traced(before), traced("return x if len(x.shape) == 1 else x[0]"))
