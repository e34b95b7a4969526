import pytest
from support.fixes import assert_declined, assert_fixed, run_fix
from support.migrations import OPT_IN, assert_keeps_behaviour, function_of

LOOP = "tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y), [0, {}]{})"
OFF = ", back_prop=False"


def test_it_is_opt_in_and_leaves_a_setting_alone():
    assert not run_fix(function_of(f"return tf.map_fn(abs, x{OFF})")).findings
    passed_on = function_of("return tf.map_fn(abs, x, back_prop=on)", parameters="x, on=False")
    assert not run_fix(passed_on + "f(tf.ones(2))", flags=OPT_IN).findings


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (LOOP.format("tf.TensorArray(tf.float32, 3)", OFF), "TensorArray"),
        ("tf.map_fn(abs, x, None, None, False, True)", "positional arguments follow"),
    ],
)
def test_declines(call, reason):
    assert_declined(function_of(f"return {call}"), reason, flags=OPT_IN)


def test_only_the_results_that_are_used_are_stopped():
    before = f"i, y = {LOOP.format('tf.abs(x)', OFF)}\nreturn y"
    after = f"i, y = {LOOP.format('tf.abs(x)', '')}\ny = tf.stop_gradient(y)\nreturn y"
    assert_fixed(function_of(before), function_of(after), flags=OPT_IN)


def test_a_state_that_may_be_a_tensor_array_is_unsafe():
    before = f"_, y = {LOOP.format('x', OFF)}\nreturn y"
    after = (
        f"_, y = {LOOP.format('x', '')}\ny = tf.nest.map_structure(tf.stop_gradient, y)\nreturn y"
    )
    assert_fixed(function_of(before), function_of(after), flags=OPT_IN, unsafe=True)


def test_values_and_gradients_are_those_of_the_old_graph():
    source = """
        import tensorflow as tf

        def looped(x):
            step = lambda i, y: (i + 1, tf.sin(y))
            _, y = tf.while_loop(lambda i, y: i < 3, step, [0, x], back_prop=False)
            return x * y

        def one_variable(x):
            y = tf.while_loop(lambda y: y[0, 0] > 1, lambda y: [y / 2], [x], back_prop=False)
            return x * y[0]

        def mapped(x):
            return x * tf.map_fn(tf.sin, x, back_prop=False)

        def scanned(x):
            return x * tf.scan(lambda a, b: a * b, x, None, 10, False)

        def folded(x):
            return x * tf.foldl(lambda a, b: a * b, x, back_prop=False)
    """
    traced = """
        import original
        for name in names:
            setattr(original, name, tf.function(getattr(original, name)))
    """
    assert_keeps_behaviour(source, revive=traced)
