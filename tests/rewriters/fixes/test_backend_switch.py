import pytest
from support.fixes import assert_declined, assert_fix_works, assert_fixed, run_fix
from support.migrations import assert_keeps_behaviour, function_of

KERAS_3 = ("--keras-version", "3")
BOTH = "import tensorflow as tf\nfrom keras import backend as K"
OPS = "from keras import backend as K\nfrom keras import ops"


def program(call, header=BOTH):
    return function_of(f"return {call}", header, "x, y")


def test_it_is_left_alone_where_it_still_exists():
    assert not run_fix(program("K.switch(x > 0, x, y)"), flags=("--keras-version", "2")).findings
    assert not run_fix(program("tf.keras.backend.switch(x > 0, x, y)"), flags=KERAS_3).findings


def test_a_python_condition_is_declined():
    assert_declined(program("K.switch(True, x, y)"), "plain `if`")


@pytest.mark.parametrize(
    ("header", "before", "after"),
    [
        (OPS, "K.switch(x > 0, x, y)", "ops.where(x > 0, x, y)"),
        (OPS, "K.switch(ops.sum(x) > 0, x, y)", "ops.cond(ops.sum(x) > 0, lambda: x, lambda: y)"),
        (
            OPS,
            "K.switch(ops.max(x, -1) > 0, x, y)",
            "ops.where((ops.max(x, -1) > 0)[..., None], x, y)",
        ),
        (BOTH, "K.switch(x > 0, x, y)", "tf.where(x > 0, x, y)"),
        (BOTH, "K.switch(x, x, y)", "tf.where(tf.cast(x, tf.bool), x, y)"),
    ],
)
def test_safe_fixes(header, before, after):
    assert_fixed(program(before, header), program(after, header))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("K.switch(y > 0, x, -x)", "tf.where(y > 0, x, -x)"),
        ("K.switch(y > 0, lambda: x, lambda: -x)", "tf.cond(y > 0, lambda: x, lambda: -x)"),
        ("K.switch(tf.size(x) > 0, y(x), x)", "tf.cond(tf.size(x) > 0, lambda: y(x), lambda: x)"),
    ],
)
def test_a_guess_at_the_rank_or_a_deferred_call_is_unsafe(before, after):
    assert_fixed(program(before), program(after), unsafe=True)


def test_keras_ops_is_not_used_where_keras_2_may_run_it():
    before = program("K.switch(x > 0, x, y)", "from keras import backend as K")
    assert_fixed(before, program("tf.where(x > 0, x, y)"))


def test_a_nan_gradient_from_the_other_arm_is_mended_in_the_same_run():
    source = """
        import tensorflow as tf
        from keras import backend as K, ops

        @tf.function
        def f(x):
            return K.switch(x > 0, ops.log(x), -x) + K.switch(x > 1, 0, x)
    """
    check = """
        x = tf.Variable([0.0, 2.0], dtype=tf.float64)
        with tf.GradientTape() as tape:
            y = program.f(x)
        assert list(tape.gradient(y, x)) == [0, 0.5]
    """
    assert_fix_works(source, check, fails_before=True)


@pytest.mark.parametrize("library", ["tf", "ops"])
def test_values_and_gradients_are_kept(library):
    source = f"""
        import tensorflow as tf
        from keras import backend as K{", ops" * (library == "ops")}

        def elements(x):
            return K.switch(x > 0, x * x, {library}.abs(x))

        def numbers_as_condition(x):
            return K.switch(tf.round(x), x * x, -x)

        def matrices(x):
            cube = x[:, :, None] * x[:, None, :]
            return K.switch(x > 0, cube, -cube)

        def whole_with_another_shape(x):
            return K.switch(tf.reduce_sum(x) > 0, x * x, tf.reduce_sum(x))

        def functions(x):
            return K.switch(tf.reduce_sum(x) > 0, lambda: x * x, lambda: -x)
    """
    revive = "import keras; keras.backend.switch = tf.keras.backend.switch"
    assert_keeps_behaviour(source, flags=KERAS_3, revive=revive)
