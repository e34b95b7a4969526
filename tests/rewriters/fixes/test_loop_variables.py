"""`loop_vars`, `cond`, `body` and the result; outer state; and assignments that never run."""

import pytest
from support.fixes import assert_declined, assert_fixed
from support.loop_fixes import assert_all_work, caution_of, traced


def loop(targets="_, h, w", cond="i, h, w", body="i + 1, h * 2, w", start="0, h, w", use="h, w"):
    return traced(f"""
        h, w = tf.ones([2]), tf.zeros([2])
        {targets} = tf.while_loop(lambda {cond}: i < n, lambda i, h, w: ({body}), [{start}])
        return {use}
    """)


@pytest.mark.parametrize(
    "fault",
    [
        {"cond": "i"},
        {"cond": "i, w"},
        {"body": "i + 1, h * 2"},
        {"start": "0, h"},
        {"targets": "h, w"},
    ],
)
def test_fills_in_what_the_names_show_to_be_missing(fault):
    assert_fixed(loop(**fault), loop())


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"body": "i + 1, tf.ones([2])"}, "names do not show"),
        ({"body": "i + 1, h, w, tf.ones([3])"}, "no value before the loop"),
        ({"targets": "w, h"}, "names do not show"),
        ({"targets": "a, i, h, w", "use": "a"}, "no variable for `a`"),
    ],
)
def test_declines_what_the_names_leave_open(fault, reason):
    assert_declined(loop(**fault), reason)


def test_a_result_that_may_be_either_variable_is_unsafe():
    assert "results of `body`" in caution_of(loop(body="i + 1, h + w"))


def test_a_variable_that_nobody_takes_is_the_unchanged_one():
    assert_fixed(loop(body="i + 1, h + w", use="w"), loop(body="i + 1, h, h + w", use="w"))


ONE = "{} = tf.while_loop(lambda v: v[0] > 1, lambda v: [v / 2], {})\nreturn {}"


def test_one_variable():
    right = traced(ONE.format("(y,)", "(tf.abs(x),)", "tf.sin(y)"))
    assert_fixed(traced(ONE.format("y", "(tf.abs(x),)", "tf.sin(y)")), right)
    assert_fixed(traced(ONE.format("y", "(tf.abs(x))", "tf.sin(y)")), right)
    assert_declined(traced(ONE.format("y", "[x]", "tf.sin(y), y[0]")), "as the list that it is")
    assert "extra axis" in caution_of(traced(ONE.format("y", "[x]", "tf.argmax(y, axis=1)")))


FILLS_A_VARIABLE = """
    import tensorflow{} as tf

    x = tf.placeholder(tf.float32, [2, 3])
    out = tf.Variable(tf.zeros([2, 3]))

    def body({}):
       {}

    _, y = tf.while_loop(lambda {}: i < 3, body, [{}])
"""
DROPPED = "out[:, i].assign(x[:, i] * 2)\n       return i + 1, out"


def test_a_returned_variable_is_carried_and_its_assignment_runs():
    ordered = (
        "with tf.control_dependencies([out[:, i].assign(x[:, i] * 2)]):\n"
        "          return i + 1, out.read_value()"
    )
    assert_fixed(
        FILLS_A_VARIABLE.format("", "i", DROPPED, "i", "0"),
        FILLS_A_VARIABLE.format("", "i, _", ordered, "i, _", "0, out.read_value()"),
    )


def test_results_on_tensorflow():
    outer = (
        "{}\ndef body(i):\n    {}\n    return i + 1\ntf.while_loop(lambda i: i < n, body, [0])\n"
    )
    pair = """
        def body(i, state):
            a, b = state
            return i + 1, b, a + b

        return tf.while_loop(lambda i, _: i < n, body, (0, (0, 1)))[1][0]
    """
    counter = """
        import tensorflow.compat.v1 as tf

        tf.disable_eager_execution()
        total = tf.Variable(0)

        def body(i):
            following = i + 1
            total.assign_add(i)
            return following

        loop = tf.while_loop(lambda i: i < 4, body, [0])
    """
    array = outer.format("a = tf.TensorArray(x.dtype, size=n)", "a.write(i, x[i])")
    total = outer.format("total = tf.zeros_like(x[0])", "nonlocal total\n    total += x[i]")
    assert_all_work(
        {
            "array_": traced(array + "return a.stack()"),
            "total": traced(total + "return total"),
            "pair": traced(pair, "n"),
        },
        """
        x, n = tf.constant([1.0, 2.0, 4.0]), tf.constant(2)
        same(array_.f(x, n), [1, 2])
        same(total.f(x, n), 3)
        same(pair.f(tf.constant(6)), 8)
        """,
    )
    assert_all_work(
        {
            "counter": counter,
            "filled": FILLS_A_VARIABLE.format(".compat.v1", "i", DROPPED, "i", "0"),
        },
        """
        with tf.compat.v1.Session() as session:
            session.run(tf.compat.v1.global_variables_initializer())
            session.run(counter.loop)
            same(session.run(counter.total), 6)
            x = np.arange(6).reshape(2, 3)
            same(session.run(filled.y, {filled.x: x}), 2 * x)
        """,
    )


def test_a_counter_that_nothing_moves_is_not_handed_on_as_it_is():
    assert_fixed(loop(body="h * 2, w"), loop())
    assert "go up by 1" in caution_of(loop(body="h * x[i : i + 2], w"))
    assert_declined(loop(body="h * 2, w").replace("i < n", "i > n"), "would not end")


def test_a_blank_too_many_is_dropped_from_the_targets():
    assert_fixed(loop(targets="a, b, c, _", use="b"), loop(targets="a, b, c", use="b"))
    assert_fixed(loop(targets="_, last_i, h, w"), loop(targets="last_i, h, w"))
    assert_fixed(loop(targets="_, h, w, spare"), loop())


def test_a_blank_is_not_dropped_on_a_guess_that_moves_other_names():
    all_read = {"use": "a, b, c"}
    before, after = loop(targets="a, b, _, c", **all_read), loop(targets="a, b, c", **all_read)
    assert_fixed(before, after, unsafe=True)
    assert_declined(loop(targets="_, a, b, unread", use="a, b"), "do not show which")


def test_a_temporary_that_the_result_has_no_place_for_is_not_returned():
    body = """
        def body(i, h):
            change = h / 2
            return i + 1, h - change{}

        {} = tf.while_loop(lambda i, h: i < n, body, [0, x])
        return h
    """
    assert_fixed(traced(body.format(", change", "_, h")), traced(body.format("", "_, h")))
    assert "not needed after" in caution_of(traced(body.format(", change", "h")))
    assert_declined(traced(body.format(", change", "_, h, last")), "no value before the loop")


SUMS = """
    def body(i, power, total):
        {}
        return i + 1, power * 2{}

    return tf.while_loop(lambda i, power, total: i < n, body, [0, x, 0.0])[2]
"""


def test_the_value_that_was_computed_for_a_variable_is_returned():
    line = "new_total = total + power"
    assert_fixed(traced(SUMS.format(line, "")), traced(SUMS.format(line, ", new_total")))
    assert "stay the same" in caution_of(traced(SUMS.format("later = total + power", "")))


def test_what_loop_vars_lacks_is_what_has_a_value():
    body = (
        "w = x\nreturn tf.while_loop(lambda i, h, w: i < n, lambda i, h, w: (i + 1, h * w, w), {})"
    )
    before, after = (body.format(start) for start in ("[0, x]", "[0, x, w]"))
    assert_fixed(traced(before), traced(after), unsafe=True)
