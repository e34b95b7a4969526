import pytest
from support.fixes import assert_declined, assert_fix_works, assert_fixed, run_fix


def program(body):
    return f"""
        import tensorflow as tf

        @tf.function
        def f(x):
            out = tf.TensorArray(x.dtype, size=3, element_shape=[])
            {body.strip()}
    """


STAGED = """
            for i in tf.range(3):
                out.write(i, x * x)  # squares
            return out.stack()
"""
WHILE_LOOP = """
            def body(i, out):
                out.write(i, x * x)
                return i + 1, out
            return tf.while_loop(lambda i, _: i < 3, body, [0, out])[1].stack()
"""
CHAINED = """
            out.write(0, x * x).write(1, x * x)
            out.write(2, x * x)
            return out.stack()
"""


def test_a_kept_result_is_left_alone():
    assert not run_fix(program(STAGED.replace("out.write", "out = out.write"))).findings


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (WHILE_LOOP.replace("body(i, out)", "body(i, a)").replace("1, out", "1, a"), "outside"),
        (STAGED.replace("for i", "same = out\n            for i"), "another name"),
        ("out.write(0, x)", "neither read nor returned"),
        ("arrays = [out]; arrays[0].write(0, x); return out.stack()", "not in a local variable"),
        (
            """
            def put(array):
                array.write(0, x)
                return array.read(0)
            return put(out) + out.stack()
            """,
            "not returned",
        ),
    ],
)
def test_it_declines_where_rebinding_would_not_reach_every_reader(body, reason):
    assert_declined(program(body), reason)


def test_only_the_assignment_is_added():
    assert_fixed(program(STAGED), program(STAGED.replace("out.write", "out = out.write")))


@pytest.mark.parametrize("body", [STAGED, WHILE_LOOP, CHAINED])
def test_the_writes_and_their_gradients_arrive(body):
    check = """
        x = tf.constant(2.0)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = program.f(x)
        assert list(y) == [4, 4, 4] and tape.gradient(y, x) == 12
    """
    assert_fix_works(program(body), check, fails_before=True)
