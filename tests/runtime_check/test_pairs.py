"""Hand-made rewrites that one random input and `allclose` would judge wrongly."""

from support.verifying import unexpected, verify_pairs

HINGE = """
def f(margins):
    loss = tf.constant(0.0)
    for margin in margins:
        if margin < 1.0:
            loss += 1.0 - margin
    return loss
"""
NOISY = "def f(x):\n    return tf.stack([v + tf.random.normal([]) for v in x])"
VECTOR = "@tf.function(input_signature=[tf.TensorSpec([None])])\n"
COUNTER = """
class Gate(tf.Module):
    def __init__(self):
        self.calls = {start}
    {decorator}
    def f(self, x):
        {step}
        return 2 * x if self.calls % 3 == 0 else x
"""
PYTHON_COUNTER = COUNTER.format(start=0, decorator="", step="self.calls += 1")
FLAGS = "def f(x, centre=False, absolute=False):\n    {}\n    {}\n    return x"
CENTRE, ABSOLUTE = "x -= tf.reduce_mean(x) * centre", "x = tf.abs(x) if absolute else x"
LAYER = """
class Mix(tf.keras.layers.Layer):
    def __init__(self, units):
        super().__init__()
        self.{0} = tf.keras.layers.Dense(units)
        self.{1} = tf.keras.layers.Dense(units)
    def call(self, x):
        return self.first(x) * {2}
"""
GROWING = "def f(x):\n    ys = []\n    for v in x:\n        ys.append(v)\n    return tf.stack(ys)"
VARIANCE = "def f(x):\n    mean = sum(x) / len(x)\n    return sum((x - mean) ** 2) / len(x)"

DIFFERENT = {
    "gradient at a tie": (
        "f",
        HINGE,
        VECTOR + "def f(margins):\n    return tf.reduce_sum(tf.maximum(1.0 - margins, 0.0))",
    ),
    "NaN gradient from the other arm": (
        "f",
        "def f(x):\n    return tf.math.log(x) if x > 0.5 else x",
        "@tf.function\ndef f(x):\n    return tf.where(x > 0.5, tf.math.log(x), x)",
    ),
    "threshold that is no literal": (
        "f",
        "def f(step):\n    return 1e-7 if 3 * step < 7 * 1203 else 2e-7",
        "@tf.function\ndef f(step):\n    return tf.where(3 * step <= 7 * 1203, 1e-7, 2e-7)",
    ),
    "one row": (
        "f",
        "def f(rows):\n    return tf.stack([tf.reduce_sum(row) for row in rows])",
        "@tf.function\ndef f(rows):\n    return tf.squeeze(tf.reduce_sum(rows, 1, keepdims=True))",
    ),
    "cap on passes": (
        "f",
        "def f(x, steps):\n    for _ in range(steps):\n        x += 1\n    return x",
        "def f(x, steps):\n    return x + tf.cast(tf.minimum(steps, 50), x.dtype)",
    ),
    "NaN input": (
        "f",
        "def f(x):\n    return x if x > 0 else 0 * tf.ones_like(x)",
        "@tf.function\ndef f(x):\n    return tf.nn.relu(x)",
    ),
    "list in a staged loop": (
        "f",
        GROWING,
        "@tf.function\n" + GROWING,
    ),
    "cancellation": (
        "f",
        VARIANCE,
        VECTOR + "def f(x):\n    return tf.reduce_mean(x * x) - tf.reduce_mean(x) ** 2",
    ),
    "flags in the wrong order": (
        "f",
        FLAGS.format(CENTRE, ABSOLUTE),
        FLAGS.format(ABSOLUTE, CENTRE),
    ),
    "counter frozen by tracing": (
        "Gate.f",
        PYTHON_COUNTER,
        COUNTER.format(start=0, decorator="@tf.function", step="self.calls += 1"),
    ),
    "one draw for all": ("f", NOISY, VECTOR + "def f(x):\n    return x + tf.random.normal([])"),
    "print at trace time": (
        "f",
        "def f(x):\n    print('sum', tf.reduce_sum(x))\n    return x",
        "@tf.function\ndef f(x):\n    print('sum', tf.reduce_sum(x))\n    return x",
    ),
    "gradient of a weight": (
        "Mix.call",
        LAYER.format("first", "second", "self.second(x)"),
        LAYER.format("first", "second", "tf.stop_gradient(self.second(x))"),
    ),
    "TF1 loop without back_prop": (
        "f",
        "import tensorflow.compat.v1 as tf\ndef f(x):\n    return x * x",
        "import tensorflow.compat.v1 as tf\ndef f(x):\n    step = lambda i, y: (i + 1, y * x)\n"
        "    return tf.while_loop(lambda i, y: i < 1, step, [0, x], back_prop=False)[1]",
    ),
}

EQUIVALENT = {
    "another order of sums": (
        "f",
        VARIANCE,
        VECTOR + "def f(x):\n    return tf.math.reduce_variance(x)",
    ),
    "list against tensor": (
        "f",
        "def f(x):\n    return [2 * v for v in x]",
        "@tf.function\ndef f(x):\n    return 2 * x",
    ),
    "draws made at once": (
        "f",
        NOISY,
        VECTOR + "def f(x):\n    return x + tf.random.normal(tf.shape(x))",
    ),
    "counter in a Variable": (
        "Gate.f",
        PYTHON_COUNTER,
        COUNTER.format(
            start="tf.Variable(0)", decorator="@tf.function", step="self.calls.assign_add(1)"
        ),
    ),
    "layers made in another order": (
        "Mix.call",
        LAYER.format("first", "second", "self.second(x)"),
        LAYER.format("second", "first", "self.second(x)"),
    ),
    "a script that trains": (
        "f",
        "LIMIT = 2.0\ndef f(x):\n    return x if x < LIMIT else LIMIT\n"
        "while True:\n    f(1.0)\nimport absent",
        "LIMIT = 2.0\n@tf.function\ndef f(x):\n    return tf.where(x < LIMIT, x, LIMIT)\n"
        "while True:\n    f(1.0)",
    ),
    "if on a vector": (
        "f",
        "def f(x):\n    return tf.sqrt(x) if x > 1 else x",
        VECTOR + "def f(x):\n    return tf.where(x > 1, tf.sqrt(tf.where(x > 1, x, 1.0)), x)",
    ),
}

INCONCLUSIVE = {
    "unreached": (
        "f",
        "def f(x):\n    if tf.reduce_sum(x * x) < 0:\n        return x\n    return -x",
        "def f(x):\n    if tf.reduce_sum(x * x) < 0:\n        return 2 * x\n    return -x",
    ),
    "optimiser": (
        "f",
        "def f(x):\n    return tf.floor(x / 41.0)",
        "@tf.function\ndef f(x):\n    return tf.floor(x / 41.0)",
    ),
    "never runs": ("f", "def f(x):\n    import absent", "def f(x):\n    return x"),
    "vector or matrix": (
        "f",
        "def f(x):\n    return tf.cumsum(x)",
        "def f(x):\n    return tf.cumsum(x, axis=-1)",
    ),
}


def test_subtle_differences_are_found_and_shrunk(tmp_path):
    found = verify_pairs(tmp_path, DIFFERENT)
    assert not unexpected(found, "different")
    tie = found["gradient at a tie"].counterexample
    assert tie.inputs == {"margins": "float32[1] [1.0]"}
    assert (tie.before, tie.after) == ("float32[1] [0.0]", "float32[1] [-1.0]")
    assert found["threshold that is no literal"].counterexample.inputs == {"step": "int32[] 2807"}
    assert "distribution" in found["one draw for all"].reason
    assert "printed output" in found["print at trace time"].reason
    assert found["TF1 loop without back_prop"].checks[0].mode == "TF1 session"


def test_harmless_differences_pass_but_agreement_needs_evidence(tmp_path):
    found = verify_pairs(tmp_path, EQUIVALENT | INCONCLUSIVE)
    assert not unexpected({name: found[name] for name in EQUIVALENT}, "equivalent")
    assert not unexpected({name: found[name] for name in INCONCLUSIVE}, "inconclusive")
    assert "loops made 0, 1, many passes" in found["list against tensor"].reason
    assert "elementwise-if" in found["if on a vector"].reference
    assert "line 4 of the original before.py never ran" in found["unreached"].reason
    assert "Grappler" in found["optimiser"].reason
    assert "No module named 'absent'" in found["never runs"].reason
    assert "not with a matrix" in found["vector or matrix"].reason
