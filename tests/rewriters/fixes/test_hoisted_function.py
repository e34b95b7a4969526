import pytest
from support.effects import declined, fixed, works


def test_a_function_that_reads_what_the_loop_changes_is_declined():
    source = """
        def run(config, xs):
            for x in xs:
                config.gain += 1
                tf.function(lambda v: v * config.gain)(x)
    """
    declined(source, "changes `gain`")


def test_a_closure_over_one_call_is_declined():
    source = """
        def once(x, gain):
            return tf.function(lambda v: v * gain)(x)

        def run(xs):
            for x in xs:
                once(x, 2)
    """
    declined(source, "closes over")


def test_a_definition_moves_with_its_comments():
    source = """
        def run(xs):
            for x in xs:
                # One step.
                @tf.function
                def step(v):
                    return 2 * v  # doubled

                step(x)
    """
    moved = "    # One step.\n    @tf.function\n    def step(v):\n        return 2 * v  # doubled\n"
    assert f"def run(xs):\n{moved}\n    for x in xs:\n        step(x)\n" in fixed(source)


def test_each_wrapper_traces_once():
    source = """
        traces = []

        def square(x):
            traces.append(1)
            return x * x

        def once(x):
            return tf.function(square)(x)

        def run(xs):
            return [tf.function(square)(x) for x in xs] + [once(x) for x in xs]
    """
    check = "close(program.run([tf.constant(3.0)] * 4), [9] * 8)\nassert len(program.traces) == 2"
    works(source, check)


@pytest.mark.parametrize(
    ("factor", "change", "reason"),
    [("weights", "weights.fill(k)", "changes `weights`"), ("rate()", "pass", "depends on `k`")],
)
def test_one_trace_would_miss_what_the_loop_changes_indirectly(factor, change, reason):
    source = f"""
        def run(x):
            weights = np.ones(1)

            def rate():
                return k + 1.0

            for k in range(20):
                x = tf.function(lambda v: v * {factor})(x)
                {change}
            return x
    """
    declined(source, reason)
