import pytest
from support.fixes import assert_fix_works, assert_fixed, run_fix

TO_TF2 = ("--tensorflow-version", "2")


def script(line):
    return f"""
        import tensorflow as tf

        def inputs():
            return tf.placeholder(tf.float32, [None, 2])

        a, b = tf.Variable([1.0, 1.0]), tf.Variable([1.0, 1.0])
        found = {line}
    """


@pytest.mark.parametrize("line", ["a.name == b.name", "a is b", "a in {a: 1}", "'a' in [a.name]"])
def test_other_comparisons_are_left_alone(line):
    assert not run_fix(script(line), flags=TO_TF2).findings


def test_nothing_is_reported_without_a_move():
    assert not run_fix(script("a == b")).findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a == b", "a is b"),
        ("a in [b]", "any(a is other for other in [b])"),
        (
            "[v for v in tf.global_variables() if v != a]",
            "[v for v in tf.global_variables() if v is not a]",
        ),
    ],
)
def test_the_comparison_is_by_identity(before, after):
    assert_fixed(script(before), script(after), flags=TO_TF2)


def test_equal_variables_are_still_told_apart_on_tf2():
    source = script("[v for v in (a, b) if v not in [b]]")
    check = "assert [id(v) for v in program.found] == [id(program.a)]"
    assert_fix_works(source, check, flags=TO_TF2, fails_before=True)
