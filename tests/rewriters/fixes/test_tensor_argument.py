import pytest
from support.effects import caution, declined, traced, works

LOOP = "\ndef run(x):\n    for i in range(20):\n        x = f(x, i)\n    return x"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("return x * [1, 2][i % 2]", "may be no tensor"),
        ("return tf.identity(x, name=f'step{i}')", "as a Python value"),
        ("return tf.split(x, i + 1)", "as a Python value"),
    ],
)
def test_declines_where_the_function_needs_a_python_number(line, reason):
    declined(traced(line, signature="x, i") + LOOP, reason)


def test_a_call_that_we_cannot_see_into_needs_a_look():
    assert "must take a tensor" in caution(traced("return x.at(i)", signature="x, i") + LOOP)


def test_one_trace_gives_the_same_values():
    lines = ["if i % 2 == 0:", "    x = x - tf.sign(x) / (i + 1)", "return x"]
    check = """
        wanted = 9 - sum(1 / (i + 1) for i in range(0, 20, 2))
        close(program.run(tf.constant(9.0, tf.float64)), wanted)
        assert program.f.experimental_get_tracing_count() == 1
    """
    works(traced(*lines, signature="x, i") + LOOP, check)
