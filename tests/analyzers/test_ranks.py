"""Ranks are compared through what CTL406 reports: an error if rows, a warning if unknown."""

import random

import pytest
from support.analysis import lint_files
from support.tensorflow_runs import check_on_tensorflow

HEADER = "import keras\nimport tensorflow as tf\ndef inputs(): return tf.placeholder(tf.bool)\n"
SAME, ROWS, UNKNOWN = None, "error", "warning"


def verdicts(conditions, calls=""):
    lines = (f"def f{n}(x, y): return tf.where({c}, x, -x)\n" for n, c in enumerate(conditions))
    files = {"program.py": HEADER + "".join(lines) + calls}
    findings = [f for f in lint_files(files, tensorflow_version=(2,)) if f.code == "CTL406"]
    by_row = {finding.place.row: finding.severity for finding in findings}
    return [by_row.get(row) for row in range(4, 4 + len(conditions))]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("x > y", SAME),
        ("tf.reduce_any(y)", SAME),
        ("tf.random.uniform(tf.shape(x)) < 0.5", SAME),
        ("tf.reshape(y, [-1, 3])", SAME),
        ("tf.reduce_sum(x, axis=[1, 2]) > 0", ROWS),
        ("y > 0", UNKNOWN),
        ("x[0] > 0", UNKNOWN),
        ("tf.reduce_sum(x, axis=1) > y", UNKNOWN),
        ("tf.reduce_sum(x, axis=y) > 0", UNKNOWN),
        ("tf.reduce_sum(x, axis=1, keepdims=y) > 0", UNKNOWN),
        ("keras.ops.argmax(x, axis=1, keepdims=True) > 0", UNKNOWN),
    ],
)
def test_conditions(condition, expected):
    assert verdicts([condition]) == [expected]


def test_one_callers_shapes_prove_nothing():
    assert verdicts(["y > 0"], "f0(tf.ones([2, 2]), tf.ones([2, 2]))") == [UNKNOWN]


def test_generated_conditions_have_the_ranks_that_tensorflow_gives():
    generator = random.Random(3)
    steps = [
        *("tf.reduce_max({}, -1)", "tf.reduce_sum({}, 0, keepdims=True)", "({})[..., 0]"),
        *("({})[:, None]", "tf.expand_dims({}, 0)", "tf.nn.relu({} * 2)", "({} - tf.size(x))"),
    ]
    conditions = []
    for _ in range(60):
        text = "x"
        for step in generator.choices(steps, k=3):
            text = step.format(text)
        conditions.append(f"{text} > 0")
    found = verdicts(conditions)
    assert set(found) == {SAME, ROWS}
    check_on_tensorflow(f"""
        import tensorflow as tf
        x = tf.ones([2, 2, 2, 2], tf.int32)
        for condition, verdict in {list(zip(conditions, found, strict=True))!r}:
            assert (eval(condition).ndim < 4) == (verdict is not None), condition
    """)
