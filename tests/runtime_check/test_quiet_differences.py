"""Differences that a small setting, a threshold's scale, a late call or a shared draw conceals."""

import pytest
from support.verifying import verify_pairs

SPRING = """
def f(x, v, dt=1e-4):
    for _ in range(2):
        {}
    return x, v
"""
IN_TURN = SPRING.format("v = v - dt * x; x = x + dt * v")
AT_ONCE = SPRING.format("x, v = x + dt * v, v - dt * x")
THINNING = """
def f(points):
    near = (tf.norm(points[:, None, :] - points[None], axis=-1) < 0.1).numpy()
    keep = []
    for i in range(len(points)):
        keep.append(not any(near[i, j] {} for j in range(i)))
    return keep
"""
STEPS = """
def f(x, steps=5):
    for _ in range({}):
        x = x + 0.5
    return x
"""
WARM_UP = """
STEP = 0
def f(x):
    global STEP
    STEP += 1
    return x * min(STEP / {}, 1.0)
"""
COUNTED = """
STEP = tf.Variable(0.0, trainable=False)
@tf.function
def f(x):
    return x * {}
"""
MODES = """
def f(x, reduction="mean"):
    if reduction == "mean":
        return tf.reduce_mean(x)
    if reduction == "sum":
        return tf.reduce_sum(x)
    return x
"""
TWO_MODES = """
def f(x, reduction="mean"):
    return tf.reduce_sum(x) if reduction == "{}" else tf.reduce_{}(x)
"""
SWAP = """
def f(x):
    pairs = tf.stack([x[:2], -x[:2]], 1)
    return tf.where(tf.random.uniform({}) < 0.5, pairs, pairs[:, ::-1])
"""

CASES = {
    "small step": (IN_TURN, AT_ONCE, "different", "result"),
    "chain of neighbours": (
        THINNING.format("and keep[j]"),
        THINNING.format(""),
        "different",
        "result",
    ),
    "cap on a Python count": (
        STEPS.format("steps"),
        STEPS.format("min(steps, 40)"),
        "different",
        "result",
    ),
    "warm-up kept": (
        WARM_UP.format(200),
        COUNTED.format("tf.minimum(STEP.assign_add(1) / 200, 1.0)"),
        "equivalent",
        "state",
    ),
    "warm-up without end": (
        WARM_UP.format(200),
        COUNTED.format("(STEP.assign_add(1) / 200)"),
        "inconclusive",
        "call 201 differs",
    ),
    "warm-up out of reach": (
        WARM_UP.format(50000),
        COUNTED.format("(STEP.assign_add(1) / 50000)"),
        "inconclusive",
        "past 50000",
    ),
    "mode without a name": (MODES, TWO_MODES.format("sum", "mean"), "different", "result"),
    "no third mode": (
        TWO_MODES.format("sum", "mean"),
        """
        def f(x, reduction="mean"):
            return tf.reduce_mean(x) if reduction == "mean" else tf.reduce_sum(x)
        """,
        "equivalent",
        "agree",
    ),
    "one draw for all rows": (
        SWAP.format("[2, 1]"),
        SWAP.format("[]"),
        "different",
        "weighted sum",
    ),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    pairs = {name: ("f", before, after) for name, (before, after, _, _) in CASES.items()}
    return verify_pairs(tmp_path_factory.mktemp("quiet"), pairs)


@pytest.mark.parametrize("name", CASES)
def test_verdict_and_reason(found, name):
    _, _, verdict, words = CASES[name]
    assert found[name].verdict == verdict, found[name].reason
    assert words in found[name].reason
