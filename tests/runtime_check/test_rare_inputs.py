"""Rewrites that go wrong only on long loops, an empty row or a count of zero."""

from support.verifying import Repair, unexpected, verify_pairs, verify_repairs

SHRINK = """
def f(step):
    count = 0
    while 1.0 < step < float("inf"):
        step, count = step * 0.8, count + 1
    return tf.constant(count)
"""
CAPPED = """
@tf.function
def f(step):
    going = lambda step, _: (step > 1.0) & tf.math.is_finite(step)
    body = lambda step, count: (step * 0.8, count + 1)
    return tf.while_loop(going, body, (step, 0), maximum_iterations={})[1]
"""
VECTOR = "@tf.function(input_signature=[tf.TensorSpec([None])])\n"
DECAY = """
def f(xs):
    level, levels = 0.0, []
    for x in xs:
        level = 0.75 * level + x
        levels.append(level)
    return tf.stack(levels)
"""
CLOSED_FORM = """def f(xs):
    powers = 0.75 ** tf.range(tf.size(xs), dtype=tf.float32)
    return powers * tf.cumsum(xs / powers)
"""
RESET = """
def f(xs, period=35):
    level = tf.constant(0.0)
    for t, x in enumerate(xs):
        level = x + level * float({})
    return level
"""
DELAY = "def f(x, lag=2):\n    return x[: {}]"
RAGGED = "@tf.function(input_signature=[tf.RaggedTensorSpec([None, None], tf.float32, 1)])\n"
ROW_SUMS = RAGGED + "def f(bags):\n    return tf.reduce_sum(bags, 1)"
SEGMENTS = RAGGED + "def f(bags):\n    return tf.math.{}(bags.values, bags.value_rowids(){})"

DIFFERENT = {
    "cap that large values meet": ("f", SHRINK, CAPPED.format(150)),
    "powers that underflow": ("f", DECAY, VECTOR + CLOSED_FORM),
    "period with a name": (
        "f",
        RESET.format("t % period > 0"),
        RESET.format("t % period > 0 or t > max(period, len(xs) // 2, 6 * 6)"),
    ),
    "slice to minus zero": ("f", DELAY.format("max(len(x) - lag, 0)"), DELAY.format("-lag")),
    "empty last row": ("f", ROW_SUMS, SEGMENTS.format("segment_sum", "")),
}
EQUIVALENT = {
    "cap that no float32 meets": ("f", SHRINK, CAPPED.format(500)),
    "empty rows kept": ("f", ROW_SUMS, SEGMENTS.format("unsorted_segment_sum", ", bags.nrows()")),
}


def test_differences_that_ordinary_inputs_hide_are_found(tmp_path):
    found = verify_pairs(tmp_path, DIFFERENT | EQUIVALENT)
    assert not unexpected({name: found[name] for name in DIFFERENT}, "different")
    assert not unexpected({name: found[name] for name in EQUIVALENT}, "equivalent")
    assert found["cap that large values meet"].counterexample.after == "int32[] 150"
    assert found["slice to minus zero"].counterexample.inputs["lag"] == "0"
    assert "no input made more than 500 passes" in found["cap that no float32 meets"].reason


def test_a_gradient_that_xla_refuses_at_zero_passes_is_still_compared_at_other_counts(tmp_path):
    text = """
    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([2]), tf.TensorSpec([], "int32")])
    def f(x, n):
        ys = []
        for i in tf.range(n):
            x = x * 0.5
            ys.append(x)
        return tf.stack(ys)
    """
    right = {"ys = []": "ys = tf.TensorArray(x.dtype, n)", "tf.stack(ys)": "ys.stack()"}
    right["ys.append("] = "ys = ys.write(i, "
    wrong = right | {"x * 0.5": "tf.stop_gradient(x * 0.5)"}
    found = verify_repairs(tmp_path, {"list": Repair("f", text, right, wrong)})
    assert "values and gradients agree" in found["list", "right"].reason
    assert found["list", "right"].verdict == "equivalent"
    assert "gradient with respect to x differs" in found["list", "wrong"].reason
