import pytest
from support.fixes import assert_declined, assert_fixed, fully_fixed
from support.loop_fixes import assert_all_work, caution_of, traced

GROW = "found = []\nfor i in tf.range(n):\n    found.append({})\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (GROW.format("x[i]") + "return report(found)", "passed to `report`"),
        (GROW.format("x[i]") + "return x", "nothing reads the list"),
        (GROW.format("x[i]") + "found.sort()\nreturn found", "nothing like `found.sort`"),
        (GROW.format("x[i]") + "other = found\nreturn other", "a tensor may not allow"),
        (GROW.format("x[i]") + "return lambda: tf.stack(found)", "nested function"),
        (GROW.format("x[i]") + "return 0.5 * len(found)", "arithmetic with Python floats"),
        (GROW.format("x[:i]") + "return found", "may differ in shape"),
        (GROW.format("tf.zeros([i])") + "return found", "may differ in shape"),
        (GROW.format("(i, x[i])") + "return found", "not single tensors"),
        (GROW.format("x[i]") + "    found.insert(0, x[0])\nreturn found", "both ends"),
        (GROW.format("x[i]") + "if n is None:\n    found = x\nreturn found", "other things too"),
        (GROW.format("x[i]") + "return tf.concat(found[1:], 0)", "only a whole TensorArray"),
    ],
)
def test_declines_what_an_array_cannot_do(body, reason):
    assert_declined(traced(body), reason)


def test_declines_a_list_of_unknown_length_under_xla():
    body = """
        found = []
        for i in tf.range(n):
            if x[i] > 0:
                found.append(x[i])
        return tf.stack(found)
    """
    assert_declined(traced(body, options="(jit_compile=True)"), "XLA needs the array's size")


def test_declines_if_a_caller_concatenates_the_returned_list():
    source = traced(GROW.format("x[i]") + "return found")
    assert_declined(source + "\n\ndef g(x):\n    return tf.concat(f(x, 2), 0)\n", "to be a list")


def test_declines_a_body_that_another_loop_shares():
    body = """
        def body(i, found):
            found.append(x[i])
            return i + 1, found

        body(0, [])
        return tf.while_loop(lambda i, found: i < n, body, [0, []])[1]
    """
    assert_declined(traced(body), "also used outside this loop")


def test_a_guessed_dtype_is_unsafe():
    source = traced(
        GROW.format("n.decode(x[i])").replace("range(n)", "range(3)") + "return sum(found)"
    )
    assert "dtype is `tf.float32`" in caution_of(source)


def test_rewrites_making_writes_and_uses_together():
    assert_fixed(
        traced("""
            path = [x[0]]  # the start
            for i in tf.range(1, n):
                path.append(path[-1] + x[i])
            path = tf.stack(path)
            return path[1:]
        """),
        traced("""
            path = tf.TensorArray(x.dtype, size=0, dynamic_size=True, clear_after_read=False)
            path = path.write(0, x[0])  # the start
            for i in tf.range(1, n):
                path = path.write(path.size(), path.read(path.size() - 1) + x[i])
            path = path.stack()
            return path[1:]
        """),
    )


def test_threads_a_closure_through_the_loop():
    assert_fixed(
        traced("""
            rows = []

            def body(i):
                rows.append(x[i])
                return i + 1

            tf.while_loop(lambda i: i < n, body, [0])
            return tf.concat(rows, axis=0)
        """),
        traced("""
            rows = tf.TensorArray(x.dtype, size=0, dynamic_size=True)

            def body(i, rows):
                rows = rows.write(rows.size(), x[i])
                return i + 1, rows

            _, rows = tf.while_loop(lambda i, rows: i < n, body, [0, rows])
            return rows.concat()
        """),
    )


def test_stacks_the_result_of_a_tf1_script():
    script = """
        import tensorflow as tf

        array = tf.Variable(tf.random_normal([10]))
        i = tf.constant(0)
        l = {}

        def body(i,l):
           {}
           return i+1,l

        index,values = tf.while_loop(lambda i,l: i < 10, body, [i,l]){}
    """
    assert_fixed(
        script.format("[]", "l.append(tf.gather(array,i))", ""),
        script.format(
            "tf.TensorArray(tf.float32, size=0, dynamic_size=True)",
            "l = l.write(l.size(), tf.gather(array,i))",
            "\n        values = values.stack()",
        ),
    )


KERAS_LAYER = """
    import keras
    from keras import ops


    class Echo(keras.Layer):
        def call(self, x):
            frames = []

            def body(i, y):
                frames.append(y)
                return i + 1, y * 0.5

            ops.while_loop(lambda i, y: i < 3, body, (0, x))
            return ops.stack(frames, axis=1)
"""

TF1_SCRIPT = """
    import tensorflow.compat.v1 as tf

    graph = tf.Graph()
    with graph.as_default():
        n = tf.placeholder(tf.int32, [])
        result = tf.while_loop(lambda i, l: i < n, lambda i, l: (i + 1, l + [i * i]), [0, []])
"""


def test_results_on_tensorflow():
    over_dataset = """
        sums = []
        for batch in tf.data.Dataset.from_tensor_slices(x).batch(2):
            sums.append(tf.reduce_sum(batch) * n)
        return sum(sums)
    """
    table = """
        rows = []
        for point in x:
            row = []
            for offset in n:
                row.append(point[1] + offset)
            rows.append(tf.stack(row))
        return tf.stack(rows)
    """
    in_dict = """
        log = {"rows": [], "sizes": []}
        for i in tf.range(n):
            log["rows"].extend(tf.unstack(x[i]))
            log["sizes"] = log["sizes"] + [tf.size(x[i])]
        return {name: tf.stack(values) for name, values in log.items()}
    """
    assert_all_work(
        {
            "halves": traced(GROW.format("i / 2") + "return tf.stack(found)"),
            "shares": traced(GROW.format("x[i] / x[0]") + "found.reverse()\nreturn found"),
            "pieces": traced(GROW.format("x[:, : i + 1]") + "return tf.concat(found, axis=1)"),
            "xla": traced(
                GROW.format("x[i]") + "return tf.stack(found)", options="(jit_compile=True)"
            ),
            "dataset": traced(over_dataset),
            "in_dict": traced(in_dict),
            "layer": KERAS_LAYER,
            "script": TF1_SCRIPT,
        },
        """
        two, square = tf.constant(2), tf.constant([[1.0, 2.0], [3.0, 4.0]], tf.float64)
        same(halves.f(square, two), [0, 0.5])
        same(shares.f(tf.constant([2, 1]), two), [0.5, 1])
        for f in pieces.f, pieces.f.python_function:
            same(f(square, two), [[1, 1, 2], [3, 3, 4]])
        same(xla.f(square, two), square)
        same(listed.f([1, 2]), [0.5, 1])
        weight = tf.Variable(2.0, dtype=tf.float64)
        with tf.GradientTape() as tape:
            total = dataset.f(square, weight)
        same(total, 20), same(tape.gradient(total, weight), 10)
        same(dataset.f(square[:0], weight), 0)
        same(table.f(square, square[0])[1], [5, 6])
        assert table.f(square[:0], square[0]).shape == (0, 2)
        same(in_dict.f(square, two)["rows"], [1, 2, 3, 4])
        compiled = tf.function(layer.Echo(), jit_compile=True)
        same(compiled(tf.constant([4.0])), [[4, 2, 1]])
        with tf.compat.v1.Session(graph=script.graph) as session:
            same(session.run(script.result, {script.n: 3})[1], [0, 1, 4])
            same(session.run(script.result, {script.n: 0})[1], [])
        """,
        # These loop over a parameter that may be a Python list.
        unsafe={
            "listed": traced("a = []\nfor v in x:\n    a.append(0.5 * v)\nreturn tf.stack(a)", "x"),
            "table": traced(table),
        },
    )


def test_a_setting_may_turn_xla_on():
    def switchable(body):
        return traced(body, options="(jit_compile=FAST)").replace("\n\n\n", "\nFAST = False\n", 1)

    source = switchable(GROW.format("x[i]") + "return tf.stack(found)")
    fixed = fully_fixed(source)["program.py"]
    assert "size=len(tf.range(n))" in fixed and "dynamic_size" not in fixed
    some = "found = []\nfor i in tf.range(n):\n    if x[i] > 0:\n        found.append(x[i])\n"
    assert "XLA cannot grow" in caution_of(switchable(some + "return tf.stack(found)"))


def test_the_magnitude_of_a_spectrum_is_not_complex():
    source = traced("z = tf.signal.rfft(x)\n" + GROW.format("tf.abs(z[i])") + "return sum(found)")
    assert "tf.float32" in caution_of(source)


def test_declines_a_sum_of_truth_values():
    assert_declined(traced(GROW.format("True") + "return sum(found)"), "adds up truth values")


def test_the_dtype_comes_from_what_is_at_hand_before_the_loop():
    closure = """
        states = []

        def step(i, state):
            state = tf.tanh(state + x)
            states.append(state)
            return i + 1, state

        tf.while_loop(lambda i, state: i < n, step, [0, x])
        return tf.stack(states)
    """
    joined = (
        "pieces = []\nfor piece in x:\n    pieces.append(2 * piece)\nreturn tf.concat(pieces, 0)"
    )
    assert_all_work(
        {"closure": traced(closure), "joined": traced(joined, "x")},
        """
        same(closure.f(tf.constant(0.5), tf.constant(1)), [np.tanh(1)])
        same(joined.f(tf.constant([[1.0], [2.0]])), [2, 4])
        same(joined.f([tf.constant([1.0, 2.0]), tf.constant([3.0])]), [2, 4, 6])
        """,
    )


@pytest.mark.parametrize(
    ("returned", "use"),
    [("found", "values=f(x, 2)"), ("{'all': found}", "f(x, 2)['all']")],
)
def test_a_returned_list_is_followed_through_keywords_and_keys(returned, use):
    source = traced(GROW.format("x[i]") + f"return {returned}")
    assert_declined(source + f"def g(x):\n    return tf.concat({use}, axis=0)\n", "to be a list")


def test_the_ops_of_keras_promote_integers():
    source = traced(GROW.format("tf.keras.ops.multiply(i, x)") + "return tf.stack(found)")
    assert_all_work({"scaled": source}, "same(scaled.f(tf.constant(1.5), 2), [0, 1.5])")
    for element in "tf.keras.ops.sqrt(i)", "tf.one_hot(i, 3, on_value=1, off_value=0)":
        assert "dtype" in caution_of(traced(GROW.format(element) + "return tf.stack(found)"))


def test_a_gradient_has_the_dtype_of_its_source():
    body = """
        slopes = []
        for i in tf.range(n):
            with tf.GradientTape() as tape:
                loss = model(x[i])
            slopes.append(tape.gradient(loss, WEIGHT))
        return tf.stack(slopes)
    """
    source = traced(body, "model, x, n") + "WEIGHT = tf.Variable(1.0, dtype=tf.float64)\n"
    check = "same(slopes.f(lambda v: v * slopes.WEIGHT, tf.constant([2, 3], 'float64'), 2), [2, 3])"
    assert_all_work({"slopes": source}, check)
