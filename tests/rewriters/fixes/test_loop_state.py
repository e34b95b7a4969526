"""First values, shape invariants, `fn_output_signature`, and the options of loops and arrays."""

import pytest
from support.fixes import assert_declined, assert_fixed
from support.loop_fixes import assert_all_work, caution_of, traced

XLA = "(jit_compile=True)"
SUM = "total = {}\nfor i in tf.range(n):\n    total += {}\nreturn total"
GROWS = "a = tf.zeros([0])\nfor i in tf.range(n):\n    a = tf.concat([a, x[i]], 0)\nreturn a"
ARRAY = "a = tf.TensorArray(x.dtype, {})\nfor i in tf.range(n):\n    a = a.write({}, x[i])\n"


@pytest.mark.parametrize(
    ("term", "start"),
    [
        ("tf.cast(i, tf.float32)", "0.0"),
        ("tf.cast(i, tf.float64)", "tf.constant(0, tf.float64)"),
        ("tf.reduce_sum(tf.sin(x[i]))", "tf.constant(0, x.dtype)"),
        ("tf.sin(x[i])", "tf.zeros(tf.shape(x)[1:], x.dtype)"),
    ],
)
def test_starts_like_the_body(term, start):
    assert_fixed(traced(SUM.format(0, term)), traced(SUM.format(start, term)))


def test_all_variables_of_a_loop_are_repaired_together():
    body = """
        low, high = {0}, {0}
        for i in tf.range(n):
            low -= tf.cast(i, tf.float32)
            high += tf.cast(i, tf.float32)
        return low, high
    """
    assert_fixed(traced(body.format(0)), traced(body.format(0.0)))


def test_a_dtype_that_one_caller_passes_is_not_written_in():
    call = "\n\nf(tf.constant([1.0], tf.float64), tf.constant(1))\n"
    term = "tf.reduce_sum(x[i])"
    after = traced(SUM.format("tf.constant(0, x.dtype)", term))
    assert_fixed(traced(SUM.format(0, term)) + call, after + call)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (traced(SUM.format("0\ny = x[total]", "tf.sin(x[i])")), "uses the first value"),
        (traced(SUM.format("tf.constant(0, tf.int32)", "tf.sin(x[i])")), "may be intended"),
        (traced(GROWS, options=XLA), "XLA cannot compile"),
        (traced(ARRAY.format("size=0, dynamic_size=True", "2 * i"), options=XLA), "counter"),
    ],
)
def test_declines(source, reason):
    assert_declined(source, reason)


def test_a_shape_that_may_come_from_either_operand_is_unsafe():
    assert "shape" in caution_of(traced(SUM.format(0, "tf.sin(x[i] * y)"), "x, y, n"))


def test_an_array_that_is_too_small():
    seeded = ARRAY.replace("\nfor", ".write(0, x[0])\nfor") + "return a.stack()"
    assert_fixed(traced(seeded.format("n", "i + 1")), traced(seeded.format("n + 1", "i + 1")))
    assert "index may be wrong" in caution_of(traced(ARRAY.format("n", "i + 1") + "return a"))


def test_results_on_tensorflow():
    two_grow = """
        def body(i, a, b):
            return i + 1, tf.concat([a, x], -1), tf.concat([b, b], 0)

        return tf.while_loop(lambda i, a, b: i < n, body, [0, x, x])[1:]
    """
    late_options = """
        while x[0] < 100:
            x *= 2
            tf.autograph.experimental.set_loop_options(maximum_iterations=n)
        return x
    """
    slope = """
        with tf.GradientTape() as tape:
            tape.watch(x)
            _, y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * y), (0, x))
        return tape.gradient(y, x)
    """
    mapped = "return tf.map_fn(lambda i: (x[i], i > 0), tf.range(n))"
    appended = "a = tf.TensorArray(x.dtype, size=0, dynamic_size=True)\na.append(x)\n"
    read_twice = "import tensorflow as tf\na = tf.TensorArray(tf.int32, size=1).write(0, 3)\n"
    stacked = "return a.stack()"
    assert_all_work(
        {
            "two_grow": traced(two_grow),
            "late_options": traced(late_options),
            "slope": traced(slope, "x", XLA),
            "mapped": traced(mapped),
            "appended": traced(appended + "return tf.stack(a)"),
            "no_room": traced(ARRAY.format("size=0", "i") + stacked),
            "xla": traced(
                ARRAY.format("size=0, dynamic_size=True", "a.size()") + stacked, options=XLA
            ),
            "read_twice": read_twice + "total = a.read(0) + a.read(0)\n",
        },
        """
        x, n = tf.constant([1.0, 2.0], tf.float64), tf.constant(2)
        a, b = two_grow.f(x, n)
        same(a, [1, 2] * 3), same(b, [1, 2] * 4)
        same(late_options.f(x, n), [4, 8])
        same(slope.f(x), [4, 32])
        same(mapped.f(x, n)[1], [False, True])
        same(appended.f(x, n), [[1, 2]])
        same(no_room.f(x, n), x), same(xla.f(x, n), x)
        same(read_twice.total, 6)
        """,
    )


def test_a_sum_over_the_second_axis_starts_with_the_other_axes():
    body = "total = 0.0\nfor t in tf.range(tf.shape(x)[1]):\n    total += x[:, t]\nreturn total"
    assert_all_work(
        {"steps": traced(body, "x", "(input_signature=[tf.TensorSpec([None, None, 2])])")},
        """
        same(steps.f(tf.ones([1, 3, 2])), [[3, 3]])
        same(steps.f(tf.ones([1, 0, 2])), [[0, 0]])
        """,
    )


def test_a_bound_does_not_help_a_tape_outside_the_compiled_function():
    body = "return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * y), (0, x))[1]"
    outside = "def slope(x):\n    with tf.GradientTape() as tape:\n        y = f(x)\n"
    source = traced(body, "x", "(jit_compile=True)") + outside + "    return tape.gradient(y, x)\n"
    assert_declined(source, "tape must move")


def test_a_declared_integer_that_is_divided_may_be_meant_to_round_down():
    body = "n = tf.cast(n, tf.int32)\nwhile n > 1:\n    n = n {} 2\nreturn n"
    assert_fixed(traced(body.format("/")), traced(body.format("//")), unsafe=True)


def test_a_tensor_that_grows_inside_a_dict_or_tuple():
    loop = """
        cache = {}

        def step(i, cache):
            keys, count = cache[{}], cache[{}]
            keys = tf.concat([keys, 2 * keys[:, -1:]], axis=1)
            return i + 1, {}

        return tf.while_loop(lambda i, _: i < n, step, (0, cache))[1][{}]
    """
    as_dict = (
        "{'k': tf.ones([1, 1]), 'n': tf.zeros([])}",
        "'k'",
        "'n'",
        "{'k': keys, 'n': count + 1}",
        "'k'",
    )
    as_tuple = "(tf.ones([1, 1]), tf.zeros([]))", 0, 1, "(keys, count + 1)", 0
    assert_all_work(
        {"in_dict": traced(loop.format(*as_dict)), "in_tuple": traced(loop.format(*as_tuple))},
        """
        for module in in_dict, in_tuple:
            same(module.f(tf.ones([1, 1]), tf.constant(2)), [[1, 2, 4]])
        """,
    )


def test_an_index_keeps_the_dtype_that_its_variable_is_declared_with():
    body = "k = tf.constant(0, tf.int32)\nwhile k < n:\n    k = tf.argmax(x[k]{})\n{}return k"
    assert_fixed(traced(body.format("", "")), traced(body.format(", output_type=tf.int32", "")))
    assert "now gets int32" in caution_of(traced(body.format("", "    report(k)\n")))
