import pytest
from support.branches import MATRIX, checked, traced
from support.fixes import assert_declined, assert_fix_works, assert_fixed, fully_fixed


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("x[x < 0] = tf.range(2.0)\nreturn x", "a value for each hit"),
        ("m = x < 0\nx[m] = tf.cumsum(x[m])\nreturn x", "element by element"),
        ("x[x < 0] = 0", "neither read nor returned"),
        ("x[x < 0] = y = 0\nreturn x", "does more"),
    ],
)
def test_declined(body, reason):
    assert_declined(traced(body), reason)


def test_another_name_for_the_tensor_makes_it_unsafe():
    fully_fixed(traced("y = x\ny[y < 0] = 0\nreturn x + y"), unsafe=True)


def test_fixed():
    after = "x = tf.where(x < 0, 0.0, x)\nreturn x"
    assert_fixed(traced("x[x < 0] = 0\nreturn x"), traced(after))


def test_rows_picks_and_variables_behave_as_in_numpy():
    body = """
        y = x * 1
        rows = x[:, 0] > 1
        y[rows] *= 2
        positive = y > 0
        y[positive] = 1 / y[positive]
        return y
    """
    pruning = """
        weights = tf.Variable([0.1, 2.0])

        def prune():
            weights[weights < 1].assign(0)
    """
    check = """
        x = [[2, 0, -1], [1, 0, 1], [0, 0, 0]]
        y, slope = [[0.25, 0, -2], [1, 0, 1], [0, 0, 0]], [[-0.125, 2, 2], [-1, 1, -1], [1, 1, 1]]
        expect(program.f, x, y, slope)
        program.prune()
        assert program.weights.numpy().tolist() == [0, 2]
    """
    assert_fix_works(traced(body, MATRIX, before=pruning), checked(check))


def test_ranks_are_compared_through_an_argument_of_unknown_kind():
    source = """
        import tensorflow as tf

        def keep_best(scores, low=-1.0):
            scores = tf.convert_to_tensor(scores)
            scores[scores < tf.reduce_max(scores, -1, keepdims=True)] = low
            return scores

        def labels(scores):
            found = tf.argmax(scores, axis=1)
            found[tf.reduce_max(scores, axis=1) < 3] = -1
            return found
    """
    check = """
        scores = tf.constant([[1.0, 2.0], [4.0, 3.0]])
        assert program.keep_best(scores).numpy().tolist() == [[-1, 2], [4, -1]]
        assert program.labels(scores).numpy().tolist() == [-1, 0]
    """
    assert_fix_works(source, check)
