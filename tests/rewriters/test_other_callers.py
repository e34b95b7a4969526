"""A default fix must suit bounds, counters and dtypes that no caller in the project shows."""

from support.effects import fixed, traced, works

XLA = "(jit_compile=True)"
OPEN = "(input_signature=[tf.TensorSpec([None])])"


def collecting(source, *, start="x", item="2 * x", **options):
    lines = [f"out = [{start}]", f"for t in {source}:", f"    out.append({item})"]
    return traced(*lines, "return tf.stack(out)", **options)


def test_under_xla_a_bound_may_have_any_dtype():
    check = """
        for n in 3, tf.constant(3), tf.constant(3, tf.int64), tf.constant(2.5):
            close(program.f(tf.constant(1.0), n), {})
    """
    for source, wanted in ("tf.range(n)", [1, 2, 2, 2]), ("tf.range(1, n)", [1, 2, 2]):
        works(collecting(source, signature="x, n", options=XLA), check.format(wanted))


def test_an_int64_limit_bounds_a_while_loop():
    lines = [
        "with tf.GradientTape() as tape:",
        "    tape.watch(x)",
        "    start = tf.constant(0, tf.int64), x",
        "    _, y = tf.while_loop(lambda i, h: i < n, lambda i, h: (i + 1, h * x), start)",
        "return tape.gradient(y, x)",
    ]
    check = "close(program.f(tf.constant(2.0), tf.constant(2, tf.int64)), 12)"
    works(traced(*lines, signature="x, n", options=XLA), check)


def test_a_size_needs_no_guard():
    assert "size=tf.shape(x)[0] + 1" in fixed(collecting("tf.range(tf.shape(x)[0])", options=XLA))


def test_a_negative_bound_makes_no_pass():
    source = collecting("range(tf.size(x) - 2)", options=XLA)
    works(source, "close(program.f(tf.ones(1)), [[1]])")
    lines = ["for _ in range(n - 1):", "    x = x / 2", "    if tf.abs(x) < 1:", "        break"]
    check = "close([program.f(tf.constant(8.0), n) for n in (0, 3)], [8, 2])"
    works(traced(*lines, "return x", signature="x, n=3"), check)
    check = "close([program.f(tf.ones(n)) for n in (1, 4)], [0, 2])"
    for bounds in "tf.size(x) - 2", "2, tf.size(x)", "tf.size(x) - 1, 1, -1":
        works(traced(f"return tf.reduce_sum([x[i] for i in range({bounds})])", options=OPEN), check)


def test_a_range_has_the_widest_dtype_of_its_bounds():
    check = """
        close(program.f(1, tf.constant(3, tf.int64)), [1, 4])
        close(program.f(1, tf.constant(2.5)), [1, 4])
    """
    works(collecting("tf.range(a, b)", start="", item="t * t", signature="a, b"), check)


def test_a_counter_that_runs_below_zero_counts_from_the_end():
    def filling(step):
        lines = ["def body(i, t):", "    t[i] = 9", f"    return i {step}, t"]
        loop = "tf.while_loop(lambda i, t: tf.abs(i) < 2, body, (0, tf.abs(x)))"
        return traced(*lines, f"return {loop}[1]")

    works(filling("- 1"), "close(program.f(tf.ones(3)), [9, 1, 9])")
    assert "[[i]]" in fixed(filling("+ 1"))

    def reading(step):
        lines = ["out = []", "for t in tf.range(3):", "    out.append(x[t])", "i = tf.constant(0)"]
        lines += ["total = x[0]", "while tf.abs(i) < 2:", "    total += out[i]", f"    i {step}"]
        return traced(*lines, "return total")

    works(reading("-= 1"), "close(program.f(tf.constant([1.0, 2.0, 4.0])), 6)")
    assert "out.read(i)" in fixed(reading("+= 1"))


def test_numpy_makes_floats_of_integers():
    source = traced("y = tf.abs(x)", "return np.sqrt(y), np.maximum(y, 0.5)")
    check = """
        for dtype in "int32", "float32":
            close(program.f(tf.constant([0, 4], dtype)), [[0, 2], [0.5, 4]])
        assert program.f(tf.ones(1))[0].dtype == tf.float32
    """
    works(source, check)
    assert "/ 1" not in fixed(traced("return np.sqrt(tf.exp(x) + x)"))


def test_a_whole_float_is_stored_in_integers():
    check = """
        for dtype in "int32", "float64":
            close(program.f(tf.constant([5, 1], dtype)), [2, 1])
    """
    for index in "0", "y > 2":
        works(traced("y = tf.abs(x)", f"y[{index}] = 2.0", "return y"), check)
