import pytest
from support.effects import caution, declined, traced, works
from support.fixes import run_fix


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["v = tf.Variable(x)", "return v[1:].assign(0 * x[1:])"], "is used"),
        (["v = tf.Variable(x)", "w = v", "v.assign(2 * x)", "return w"], "another name"),
        (["v = tf.Variable(x)", "tf.cond(x > 0, lambda: v.assign(x), lambda: x)"], "inner"),
    ],
)
def test_declines(lines, reason):
    declined(traced(*lines), reason)


@pytest.mark.parametrize(
    "lines",
    [
        ["w = tf.Variable(tf.random.normal([2]))", "return x * w"],
        ["total = tf.Variable(0.0)", "return total.assign_add(x)"],
    ],
)
def test_what_looks_like_a_weight_or_a_running_total_is_a_guess(lines):
    assert "last from call to call" in caution(traced(*lines))


def test_scratch_values_start_afresh_on_each_call():
    source = traced(
        "doubled = tf.Variable(tf.zeros([3]))",
        "for i in range(3):",
        "    doubled[i].assign(2 * x[i])",
        "count = tf.Variable(0)",
        "for value in x:",
        "    if value > 0:",
        "        count.assign_add(1)",
        "point = tf.Variable(x)",
        "with tf.GradientTape() as tape:",
        "    square = point * point",
        "return doubled.read_value(), count, tape.gradient(square, point)",
    )
    check = """
        for _ in range(2):
            doubled, count, slope = program.f(tf.constant([1.0, -1.0, 2.0]))
            close([doubled, slope], [[2, -2, 4]] * 2)
            assert count == 2
    """
    works(source, check)


def test_what_may_be_a_weight_never_becomes_a_tensor():
    source = """
        import tensorflow as tf

        @tf.function
        def score(x, size):
            initializer = tf.keras.initializers.GlorotUniform()
            weights = tf.Variable(initializer([size, size]))
            return x @ weights, weights
    """
    files, findings = run_fix(source)
    assert [finding["fixed"] for finding in findings] == [False]
    assert "tf.Variable(" in files["program.py"]


def test_a_part_is_assigned_as_the_variable_would_do_it():
    lines = [
        "v = tf.Variable(tf.zeros([3, 2]))",
        "for i in tf.range(3):",
        "    v[i - 1].assign(x[i])",
        "v[1:, 0].assign(9)",
        "return 1 * v",
    ]
    works(traced(*lines), "close(program.f(tf.constant([1.0, 2, 3])), [[2, 2], [9, 3], [9, 1]])")


def test_a_variable_that_is_only_there_for_a_tape_may_go_into_a_model():
    lines = ["v = tf.Variable(x)", "with tf.GradientTape() as tape:", "    y = model(v)"]
    source = traced(*lines, "return tape.gradient(y, v)", signature="model, x")
    works(source, "close(program.f(tf.square, tf.constant(3.0)), 6)")


def test_a_variable_that_is_optimised_within_one_call():
    lines = [
        "v = tf.Variable(tf.zeros_like(x))",
        "for _ in range(2):",
        "    with tf.GradientTape() as tape:",
        "        loss = tf.square(v - x)",
        "    v.assign_sub(0.25 * tape.gradient(loss, v))",
        "return v.read_value()",
    ]
    works(traced(*lines), "close([program.f(tf.constant(4.0)) for _ in range(2)], [3, 3])")
    early = [*lines[:4], "    v.assign_add(x)", *lines[4:]]
    declined(traced(*early), "belongs to one call")


def test_the_gradient_leaves_out_other_uses_of_the_first_value():
    lines = ["v = tf.Variable(x)", "with tf.GradientTape() as tape:", "    y = v * v * x"]
    works(traced(*lines, "return tape.gradient(y, v)"), "close(program.f(tf.constant(2.0)), 8)")


def test_a_copy_under_a_tape_may_be_meant_to_stop_the_gradient():
    lines = ["with tf.GradientTape():", "    v = tf.Variable(tf.sin(x))", "    return x - v"]
    assert "stop_gradient" in caution(traced(*lines))
