import random

import pytest
from support.fixes import assert_declined, assert_fixed, run_fix
from support.migrations import OPT_IN, assert_keeps_behaviour, function_of

PICKED = "tf.boolean_mask(x, x > 0)"
SCATTER = """
    hits = tf.where(x > 0)
    values = tf.gather_nd(x, hits)
    return tf.tensor_scatter_nd_update(x, hits, {})
"""


def test_it_is_opt_in_and_leaves_static_forms_and_numpy_alone():
    assert not run_fix(function_of(f"return {PICKED}")).findings
    static = "a = np.ones(3)\nreturn tf.where(x > 0, x, 0), x[tf.argmax(x)], a[a > 0]"
    source = function_of(static, "import numpy as np\nimport tensorflow as tf")
    assert not run_fix(source, flags=OPT_IN).findings


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return tf.where(x > 0)", "its size matters"),
        (f"return tf.reduce_max({PICKED})", "its size matters"),
        (f"kept = {PICKED}\nreturn tf.reduce_sum(kept) / tf.size(kept)", "also used"),
        (f"kept = {PICKED}\ntotal = tf.reduce_sum(kept)\nreturn total, kept", "also used"),
        (f"kept = {PICKED}\nif y:\n    kept = y\nreturn tf.reduce_sum(kept)", "neither a plain"),
        (f"return tf.reduce_sum(tf.nn.softmax({PICKED}))", "element by element"),
        (f"return tf.reduce_sum({PICKED} * y)", "neither a plain"),
        (f"return tf.reduce_sum({PICKED} * tf.boolean_mask(x, x < 0))", "different masks"),
        (f"return tf.reduce_sum({PICKED}, axis=0)", "only a whole sum"),
        ("return tf.reduce_sum(tf.boolean_mask(x, y, axis=1))", "further arguments"),
        (f"return y and tf.reduce_mean({PICKED})", "no place here"),
        (SCATTER.format("values").rstrip() + ", hits", "also used"),
        (SCATTER.format("values - tf.reduce_min(values)"), "element by element"),
    ],
)
def test_declines(body, reason):
    assert_declined(function_of(body, parameters="x, y"), reason, flags=OPT_IN)


def test_a_masked_sum():
    after = "return tf.reduce_sum(tf.where(x > 0, x, 0))"
    assert_fixed(function_of(f"return tf.reduce_sum({PICKED})"), function_of(after), flags=OPT_IN)


def test_a_computed_scatter_gets_a_stand_in():
    after = """
        selected = x > 0
        values = tf.where(selected, x, 1)
        return tf.where(selected, tf.math.log(values), x)
    """
    before = SCATTER.format("tf.math.log(values)")
    assert_fixed(function_of(before), function_of(after), flags=OPT_IN)


def test_a_mask_of_unknown_rank_is_unsafe():
    before = "mask = tf.greater(y, 0)\nreturn tf.reduce_sum(x[mask])"
    after = before.replace("x[mask]", "tf.where(mask, x, 0)")
    programs = (function_of(body, parameters="x, y") for body in (before, after))
    assert_fixed(*programs, flags=OPT_IN, unsafe=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_gradients_are_kept_and_no_where_op_is_left(dtype):
    source = """
        import tensorflow as tf

        def mean_of_rows(x):
            return tf.reduce_mean(tf.boolean_mask(x, tf.reduce_sum(x, axis=1) > 0))

        def pooled_rows(x):
            x = tf.reshape(x, [-1, 3])
            return tf.reduce_mean(x[x[:, 0] > 0], axis=0)

        def hidden_nans(x):
            labels = tf.stop_gradient(tf.sqrt(x))
            known = tf.math.is_finite(labels)
            error = labels[known] - x[known]
            return tf.reduce_mean(tf.square(error))

        def rebound(x):
            x = tf.boolean_mask(x, x > 0)
            return tf.reduce_sum(tf.sqrt(x))

        def scattered_rows(x):
            rows = tf.where(tf.reduce_min(x, axis=1) > -1)
            return tf.tensor_scatter_nd_update(x, rows, tf.math.log1p(tf.gather_nd(x, rows)))

        def scattered_into_zeros(x):
            where = tf.where(tf.round(x))
            return tf.scatter_nd(where, 1 / tf.gather_nd(x, where), tf.shape(x, tf.int64))
    """
    assert_keeps_behaviour(source, dtype=dtype, banned=("Where",))


def test_generated_reductions_keep_values_and_gradients():
    choose = random.Random(7).choice
    masks = ["x > 0.5", "tf.reduce_min(x, axis=-1) > 0.1", "(x > 0.2) & (x < 2.0)"]
    picks = ["tf.boolean_mask(y, m)", "tf.gather_nd(y, tf.where(m))", "y[m]"]
    steps = ["{}", "tf.math.log({})", "{} + 3", "2 / {}", "-tf.sqrt({})"]
    source = "import tensorflow as tf\n"
    for number in range(12):
        source += (
            f"def f{number}(x):\n"
            f"    x = tf.identity(x)\n    y, m = x * 2, {choose(masks)}\n"
            f"    kept = {choose(steps).format(choose(picks))}\n"
            f"    return tf.{choose(['reduce_sum', 'reduce_mean'])}(kept)\n"
        )
    assert_keeps_behaviour(source, banned=("Where",))
