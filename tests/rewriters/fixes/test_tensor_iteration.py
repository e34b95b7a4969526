"""Iteration over tensors, tensor indices into lists, and tensors that end Python's loops."""

import pytest
from support.fixes import assert_declined, assert_fixed
from support.loop_fixes import assert_all_work, traced

OPEN = "(input_signature=[tf.TensorSpec([None], tf.float64)])"


def of_any_length(body):
    return traced(body, "x", OPEN)


def until_small(head, rest=""):
    return of_any_length(f"{head}:\n    x /= 2\n    if x[0] < 1:\n        break\n{rest}return x")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (of_any_length("return [v for v in x]"), "needed as a list"),
        (of_any_length("for i, v in enumerate(x):\n    log(i)"), "a Python int may be needed"),
        (of_any_length("for a, b in zip(x, [1, 2]):\n    x *= a * b"), "may not be a tensor"),
        (of_any_length("return [tf.sin, tf.cos][tf.argmax(x)](x)"), "no numbers"),
        (until_small("for name in 'a', 'b'"), "not over a `range`"),
        (until_small("for i in range(3)", "else:\n    x = -x\n"), "with `else`"),
        (until_small("for i in range(3)", "x = x[i]\n"), "read after the loop"),
    ],
)
def test_declines(source, reason):
    assert_declined(source, reason)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return tf.stack([tf.sin(v) for v in x])", "return tf.map_fn(tf.sin, x)"),
        ("return sum(x)", "return tf.reduce_sum(x, axis=0)"),
        ("(n,) = tf.shape(x)\nreturn n", "(n,) = tf.unstack(tf.shape(x), num=1)\nreturn n"),
        (
            "for i in tf.range(2):\n    x *= [0.1, 2][i]\nreturn x",
            "for i in tf.range(2):\n    x *= tf.constant([0.1, 2], tf.float64)[i]\nreturn x",
        ),
        (
            "for i in tf.range(2):\n    x = [tf.sin, tf.cos][i](x)\nreturn x",
            "for i in range(2):\n    x = [tf.sin, tf.cos][i](x)\nreturn x",
        ),
    ],
)
def test_rewrites(before, after):
    assert_fixed(of_any_length(before), of_any_length(after))


def test_stages_a_loop_that_a_tensor_ends():
    assert_fixed(until_small("for _ in range(9)"), until_small("for _ in tf.range(9)"))
    assert_fixed(until_small("while True"), until_small("while tf.constant(True)"))


def test_results_on_tensorflow():
    means = """
        found, total = [], 0.0
        for count, v in enumerate(x, 1):
            total += v
            found.append(total / count)
        return tf.stack(found)
    """
    first = """
        for i in tf.range(tf.size(x)):
            if x[i] > 2:
                return i
        return -1
    """
    fixed_rows = "y = tf.reshape(x, [3])\nreturn [v * w for v, w in zip(y, [1, 2, 3])]"
    bodies = {"means": means, "first": first, "rows": fixed_rows}
    assert_all_work(
        {name: of_any_length(body) for name, body in bodies.items()},
        """
        x = tf.constant([1.0, 3.0, 8.0], tf.float64)
        same(means.f(x), [1, 2, 4]), same(means.f(x[:0]), [])
        same(first.f(x), 1), same(first.f(x[:1]), -1)
        same(rows.f(x), [1, 6, 24])
        """,
    )


@pytest.mark.parametrize(("start", "reason"), [("1", "scalar"), ("[1]", "bare")])
def test_a_bare_loop_result_is_not_taken_apart(start, reason):
    source = f"""
        import tensorflow as tf

        @tf.function
        def f(n):
            start = [tf.constant({start})]
            (size,) = tf.compat.v1.while_loop(lambda s: tf.reduce_all(s < n), tf.square, start)
            return size
    """
    assert_declined(source, reason)


def test_powers_of_the_count_are_computed_in_floats():
    body = "y = tf.zeros([], x.dtype)\nfor k, digit in enumerate(x):\n    y += {}\nreturn y"
    assert_all_work(
        {
            "halves": of_any_length(body.format("digit * 2**-k")),
            "doubles": of_any_length(body.format("digit * 2**k")),
        },
        """
        same(halves.f(np.ones(3)), 1.75)
        same(doubles.f(np.ones(40)), 2.0**40 - 1)
        """,
    )


def test_a_numpy_table_may_get_a_vector_of_indices():
    source = traced("return WEIGHTS[tf.cast(n, tf.int32)] * x")
    source = "import numpy as np\n" + source + "WEIGHTS = np.array([0.5, 3.0])\n"
    check = "same(table.f(tf.ones([3]), tf.constant([1.0, 0.0, 1.0])), [3, 0.5, 3])"
    assert_all_work({"table": source}, check)


def test_rows_of_several_lengths_make_no_tensor():
    assert_declined(traced("return [[1.0], [2.0, 3.0]][tf.argmax(x)]"), "differ in length")


def test_a_count_that_the_staged_loop_carries_is_cast_after_it():
    halving = """
        passes = 0
        for _ in range(10):
            x, passes = x / 2, passes + 1
            if tf.reduce_sum(x) < 1:
                break
        return x * passes
    """
    peak = """
        place = 0
        for i, value in enumerate(x):
            if value > x[place]:
                place = i
        return x[place] * place
    """
    assert_all_work(
        {"halving": of_any_length(halving), "peak": of_any_length(peak)},
        """
        same(halving.f(np.float64([3])), [1.5])
        same(peak.f(np.float64([1, 2, 4, 3])), 8)
        """,
    )


def test_a_string_is_picked_in_the_graph_only_where_a_tensor_will_do():
    pick = "name = ['low', 'high'][tf.argmax(x, output_type=tf.int32)]\nreturn {}"
    check = "assert names.f(np.float64([1, 2]))['name'] == b'high'"
    assert_all_work({"names": of_any_length(pick.format("{'name': name}"))}, check)
    assert_declined(of_any_length(pick.format("name.upper()")), "as a Python string")


def test_the_lengths_of_strings_are_integers():
    source = traced("return tf.stack([tf.strings.length(w) for w in tf.strings.split(x)])", "x")
    assert_all_work({"words": source}, "same(words.f(tf.constant('a bcd')), [1, 3])")


def test_a_count_that_python_needs_is_kept_if_the_length_may_be_static():
    body = "y = 0.0\nfor k, v in enumerate({}):\n    y += v / [1.0, 2.0][k]\nreturn y"
    best, hits = "tf.math.top_k(x, 2).values * tf.ones([])", "tf.boolean_mask(x, x > 0)"
    assert_fixed(traced(body.format(best)), traced(body.format(f"tf.unstack({best})")), unsafe=True)
    assert_declined(traced(body.format(hits)), "is no tensor")
