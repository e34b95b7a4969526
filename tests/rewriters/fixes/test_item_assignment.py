import pytest
from support.fixes import assert_declined, assert_fixed
from support.loop_fixes import assert_all_work, caution_of, traced


def table(*lines):
    return traced("\n".join(["t = tf.zeros([3, 2])", *lines]))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (table("t[0] = x", "return x"), "not read afterwards"),
        (table("t[~n] = x", "return t"), "may be a mask"),
        (table("t[0], t[1] = x, x", "return t"), "several things"),
        (table("t[[0, 1], 1] = x", "return t"), "neither numbers, slices"),
        (table("t[next(n)] = x", "return t"), "another value each time"),
        (table("def put():\n    t[0] = x", "put()", "return t"), "not a local variable"),
    ],
)
def test_declines(source, reason):
    assert_declined(source, reason)


def test_unsafe_if_the_tensor_has_another_name_or_the_index_may_be_a_list():
    assert "other name" in caution_of(table("u = t", "t[0] = x", "return t, u"))
    assert "single index" in caution_of(table("t[n] = x", "return t"))


def test_an_element():
    after = "t = tf.tensor_scatter_nd_update(t, [[1, 0]], [5.0])"
    assert_fixed(table("t[1][0] = 5.0", "return t"), table(after, "return t"))


def test_means_what_it_does_in_numpy():
    lines = ["t[-1] = 2", "t[:, 1] += x[1]", "t[::2, 0] = x", "t[[1, 0]] = 7", "t[1:, ...] *= 3"]
    programs = {f"p{n}": table(line, "return t") for n, line in enumerate(lines)}
    variable = (
        "import tensorflow as tf\nv = tf.Variable(tf.zeros([2, 2]))\nv[:, 1] = 3\nv[0] += 1\n"
    )
    assert_all_work(
        programs | {"variable": variable},
        f"""
        x = np.float32([4, 5])
        for n, line in enumerate({lines}):
            t = np.zeros([3, 2])
            exec(line)
            same(globals()[f"p{{n}}"].f(tf.constant(x), 0), t)
        same(variable.v, [[1, 4], [0, 3]])
        """,
    )


def test_indices_that_may_be_several_are_unsafe():
    assert "single index" in caution_of(table("t[tf.argmax(x, axis=1)] = 1", "return t"))
    assert "single index" in caution_of(table("t[tf.argsort(x)[:2] + 1] = 1", "return t"))
    assert "single index" in caution_of(table("t[n][0] += 1", "return t"))


def test_the_parts_of_an_index_get_one_dtype():
    source = table("for i in tf.range(3):", "    t[i, tf.argmax(x[i])] = 1", "return t")
    check = "same(hot.f(tf.constant([[1, 2], [4, 3], [5, 6]]), 0), [[0, 1], [1, 0], [0, 1]])"
    assert_all_work({"hot": source}, check)
