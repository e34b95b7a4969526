import pytest
from support.branches import MATRIX, SCALAR, checked, traced
from support.fixes import assert_declined, assert_fix_works, assert_fixed, fully_fixed


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "y = x[0]\nfor i in range(tf.size(x)):\n    j = i - 1\n    y += x[j] * j\nreturn y",
            "index",
        ),
        ("for v in x:\n    y = v\nreturn y", "no value before the loop"),
        ("for v in x:\n    x = x + v\nreturn v", "read after the loop"),
        ("for v in x:\n    return v\nreturn x", "returns from the function"),
        ("y = x\nfor v in x:\n    y = y + v\nelse:\n    y = -y\nreturn y", "`else`"),
        ("d = {}\nfor v in x:\n    d['last'] = v\nreturn d", "sets `d['last']`"),
        ("found = []\nfor v in x:\n    found.append(v)\nreturn len(found)", "not just stacked"),
    ],
)
def test_declined(body, reason):
    assert_declined(traced(body), reason)


def test_a_sum_that_may_gain_axes_is_unsafe():
    body = "total = 0.0\nfor row in x:\n    total += row\nreturn total"
    fully_fixed(traced(body, MATRIX), unsafe=True)


def test_a_short_body_becomes_a_lambda():
    before = "while x > 1:\n    x = x / 2\nreturn x"
    after = "(x,) = tf.while_loop(lambda x: x > 1, lambda x: (x / 2,), (x,))\nreturn x"
    assert_fixed(traced(before, SCALAR), traced(after, SCALAR))


def test_loops_keep_values_and_gradients():
    source = """
        import keras
        import tensorflow as tf

        FLOATS = [tf.TensorSpec([None], tf.float64)]


        class Running(keras.layers.Layer):
            def call(self, x):
                states = []
                state = tf.zeros_like(x[:, 0])
                for t in tf.range(tf.shape(x)[1]):
                    state = 0.5 * state + x[:, t]
                    states.append(state)
                return tf.stack(states, axis=1)


        @tf.function(autograph=False, input_signature=FLOATS)
        def weighted(x):
            total = 0
            for i in range(tf.size(x)):
                if x[i] < 0:
                    continue
                total += x[i] / (i + 1)
            return total


        @tf.function(autograph=False, input_signature=FLOATS)
        def leading(x):
            total, count = 0.0, 0
            while x[count] > 0:
                total += x[count]
                count += 1
                if count == 3:
                    break
            return total * count
    """
    check = """
        running = program.Running()
        expect(tf.function(running), [[2, 1], [4, 0]], [[2, 2], [4, 2]], [[1.5, 1], [1.5, 1]])

        @tf.function(jit_compile=True)
        def compiled(x):
            return tf.gradients(running(x), x)[0]

        assert compiled(tf.ones([1, 2])).numpy().tolist() == [[1.5, 1]]
        expect(program.weighted, [1, -1, 6], 3, [1, 0, 1 / 3], "float64")
        assert program.weighted(tf.zeros([0], tf.float64)) == 0
        expect(program.leading, [1, 2, 3], 18, [3, 3, 3], "float64")
        expect(program.leading, [1, -2, 3], 1, [1, 0, 0], "float64")
    """
    assert_fix_works(source, checked(check))


def test_zip_enumerate_and_reversed_index_their_tensors():
    body = """
        y = tf.zeros_like(x[0])
        for k, (a, b) in enumerate(zip(x, x[1:])):
            y += 0.5**k * a * b
        for a in reversed(x):
            y = 2 * y + a
        return y
    """
    check = "expect(program.f, [1, 2, 3], 57, [17, 22, 12])"
    assert_fix_works(traced(body), checked(check))


def test_the_last_item_of_a_collected_list():
    body = "seen = []\nfor v in x:\n    seen.append(2 * v)\nreturn tf.stack(seen) + seen[-1]"
    assert_fix_works(traced(body), checked("expect(program.f, [1, 2], [6, 8], [2, 6])"))
