import pytest
from support.fixes import assert_declined, assert_fix_works, assert_fixed, run_fix
from support.migrations import OPT_IN, assert_keeps_behaviour, function_of

V1 = "import tensorflow.compat.v1 as tf"
ROWS = "tf.reduce_sum(x, axis=1) > 0"


def placeholders(condition, call):
    return f"""
        {V1}

        c = tf.placeholder(tf.bool, {condition})
        x = tf.placeholder(tf.float32, [None, 3])
        y = {call}
    """


@pytest.mark.parametrize(
    "source",
    [
        function_of("return tf.compat.v1.where(x > 0, x, -x)"),
        function_of("if hasattr(tf, 'select'):\n    return tf.select(x > 0, x, -x)"),
        function_of("try:\n    return tf.select(x > 0, x, -x)\nexcept AttributeError:\n    pass"),
    ],
)
def test_working_code_is_left_alone_by_default(source):
    assert not run_fix(source).findings


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (function_of("return tf.compat.v1.where(c, x, -x)", parameters="c, x"), "cannot tell"),
        (function_of("return tf.compat.v1.where(x[0] > 0, x, -x)"), "cannot tell"),
        (function_of("return tf.where(x > 0, x, -x)", V1), "only the file's import"),
        (function_of("return tf.select(*x)"), "hides some"),
        (placeholders("[3]", "tf.where(c, x, 0.0)"), "fits the columns"),
    ],
)
def test_declines(source, reason):
    assert_declined(source, reason, flags=OPT_IN)


def test_what_one_caller_passes_is_not_relied_on():
    source = function_of("return tf.where(c, x, 0.0)", V1, "c, x")
    source += "f(tf.placeholder(tf.bool, [None]), tf.placeholder(tf.float32, [None, 3]))\n"
    assert_fixed(source, source.replace("0.0", "tf.zeros_like(x)"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tf.select(x > y, x, y)", "tf.where(x > y, x, y)"),
        (f"tf.select({ROWS}, x, y)", f"tf.where(({ROWS})[..., tf.newaxis], x, y)"),
        ("tf.select(x[:, 0] > 0, x, y)", "tf.where((x[:, 0] > 0)[..., tf.newaxis], x, y)"),
        ("tf.select(x > 0, t=x, e=y)", "tf.where(x > 0, x=x, y=y)"),
        ("tf.select(y, x, -x)", "tf.compat.v1.where(y, x, -x)"),
    ],
)
def test_select(before, after):
    assert_fixed(*(function_of(f"return {call}", parameters="x, y") for call in (before, after)))


@pytest.mark.parametrize(
    ("condition", "before", "after"),
    [
        ("[None, 3]", "tf.where(c, x, -1e9)", "tf.where_v2(c, x, -1e9)"),
        ("[None, 3]", "tf.where(c, 0.0, x)", "tf.where_v2(c, 0.0, x)"),
        ("[None, 3]", "tf.where(c, 0, x)", "tf.where_v2(c, tf.constant(0, x.dtype), x)"),
        ("[None]", "tf.where(c, x, 1.0)", "tf.where_v2(c[:, tf.newaxis], x, 1.0)"),
        ("[None]", "tf.where(c, 1.0, 0.0)", "tf.where_v2(c, 1.0, 0.0)"),
        ("None", "tf.where(c, x, -1e9)", "tf.where(c, x, tf.ones_like(x) * (-1e9))"),
    ],
)
def test_a_scalar_arm(condition, before, after):
    assert_fixed(placeholders(condition, before), placeholders(condition, after))


def test_the_new_spelling_survives_a_change_of_the_import():
    before = placeholders("[None]", "tf.where(c, x, -x)")
    after = placeholders("[None]", "tf.compat.v2.where(c[:, tf.newaxis], x, -x)")
    assert_fixed(before, after, flags=OPT_IN)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_gradients_are_kept(dtype):
    source = """
        import tensorflow as tf

        def elements(x):
            return tf.compat.v1.where(x > 0, x * x, -x)

        def rows(x):
            large = tf.reduce_max(x, axis=-1) > 1
            return tf.compat.v1.where(large, x * x, tf.zeros_like(x))

        def rows_of_a_cube(x):
            cube = x[:, :, None] * x[:, None, :]
            return tf.select(tf.reduce_sum(x, 1) > 0, cube, -cube)

        def by_a_column(x):
            return tf.select(x[:, 0] > 0, x, 2 * x)

        def whole(x):
            return tf.select(tf.reduce_sum(x) > 0, x, 2 * x)
    """
    assert_keeps_behaviour(source, revive="tf.select = tf.compat.v1.where", dtype=dtype)


def test_a_number_in_the_first_arm_takes_the_other_arms_dtype():
    source = """
        import tensorflow as tf

        @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float64)])
        def f(x):
            by_rows = tf.compat.v1.where(x[:, 0] > 0, 0.1, x)
            return by_rows + tf.compat.v1.where(x > 2, 0, x * 10)
    """
    check = (
        "np.testing.assert_equal(program.f([[1, 3], [-1, 2]]).numpy(), [[10.1, 0.1], [-11, 22]])"
    )
    assert_fix_works(source, check, fails_before=True)
