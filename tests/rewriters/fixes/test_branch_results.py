import pytest
from support.effects import declined, traced, works

BIG = "tf.reduce_sum(x) > 1"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([f"if {BIG}:", "    y = x", "return y"], "for a person to choose"),
        ([f"return tf.cond({BIG}, lambda: (x, x), lambda: tf.abs(x))"], "for a person to choose"),
        ([f"return tf.cond({BIG}, lambda: tf.size(x), lambda: 0.5)"], "fraction"),
    ],
)
def test_declines(lines, reason):
    declined(traced(*lines), reason)


def test_an_unused_result_goes_and_literals_take_the_dtype():
    source = "total = tf.Variable(0.0, dtype=tf.float64)\n" + traced(
        f"tf.cond({BIG}, lambda: total.assign_add(x[0]), lambda: None)",
        "charge = 0",
        f"if {BIG}:",
        "    charge = 0.5 * tf.reduce_sum(x)",
        f"best = tf.cond({BIG}, lambda: tf.argmax(x), lambda: -1)",
        f"return charge, best, 1 if {BIG} else 0.5",
    )
    check = """
        close(program.f(tf.constant([3.0], tf.float64)), [1.5, 0, 1])
        close(program.f(tf.constant([0.5], tf.float64)), [0, -1, 0.5])
        assert program.total == 3
    """
    works(source, check)
