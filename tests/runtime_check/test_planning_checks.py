"""What the checker decides from the source alone, and its plain data. No TensorFlow runs here."""

import ast
import json
import random
import textwrap

import numpy as np
import pytest
from ctlflow.runtime_check.tracing import how_traced
from ctlflow.runtime_check.worker import scripts
from ctlflow.runtime_check.worker.judging.printed import same_printout
from ctlflow.runtime_check.worker.outline import Outline
from ctlflow.runtime_check.worker.values import Made, decode, encode, show


def test_only_what_a_function_needs_is_run():
    outline = Outline(
        textwrap.dedent("""
            import pandas
            import tensorflow as tf
            TABLE = {}
            for k in range(3):
                TABLE[k] = k
            w = tf.Variable(1.0)
            def f(x):
                loss = w * TABLE[0] * x
                return loss * scale
            loss = pandas.read_csv("data")
            for step in range(100):
                w.assign_sub(f(loss))
            if __name__ == "__main__":
                scale = 2
                w = None
                model.fit()
        """)
    )
    needed = outline.needed(["f"], outline.importable(outline.harmless("f")))
    assert [ast.unparse(statement).split("\n")[0] for statement in needed] == [
        "import tensorflow as tf",
        "TABLE = {}",
        "for k in range(3):",
        "w = tf.Variable(1.0)",
        "def f(x):",
        "scale = 2",
    ]


def test_a_script_computes_what_it_fetches_minimises_or_leaves_unused():
    outline = Outline(
        textwrap.dedent("""
            import tensorflow as tf
            a = tf.constant(1.0)
            other = a + 1
            b = 2 * a
            c, unused = b + 1, b + 2
            loss = c * c
            step = tf.train.AdamOptimizer().minimize(loss)
            with tf.Session() as session:
                session.run([step, c[0], other])
        """)
    )
    assert scripts.outputs(outline, {"b"}) == ["c[0]", "unused", "loss"]


@pytest.mark.parametrize(
    ("name", "use", "expected"),
    [
        ("f", "f(1)", ("none", "")),
        ("f", "g = tf.function(f, autograph=False)", ("function", "autograph=False")),
        ("f", "p = partial(f, 1)\ndata.map(p)", ("function", "")),
        ("f", "pool.map(f, items)", ("none", "")),
        ("f", "model.compile(metrics=[f])", ("keras", "")),
        ("A.call", "class A(Layer):\n    def call(self): pass", ("keras", "")),
        ("A.call", "class A(tf.Module):\n    def call(self): pass", ("none", "")),
    ],
)
def test_how_a_function_is_traced(name, use, expected):
    assert how_traced({"p": f"def f(x): pass\n{use}"}, "p", name)[:2] == expected


@pytest.mark.parametrize(
    ("python", "tensorflow", "same"),
    [
        ("x tf.Tensor([1.  2.5], shape=(2,), dtype=float32)", "x [1 2.5]", True),
        ("loss: 0.123 True", "loss: 0.12345 1", True),
        ("loss: 0.123", "loss: 0.126", False),
        ("step 1\nstep 2", "step 1", False),
        ("x 1.0", 'x Tensor("x:0", shape=(), dtype=float32)', False),
    ],
)
def test_printouts_are_compared_by_their_words_and_numbers(python, tensorflow, same):
    assert same_printout(python, tensorflow) == same


@pytest.mark.parametrize("seed", range(30))
def test_values_survive_json(seed):
    chance = random.Random(seed)

    def tree(depth):
        shape = [chance.randrange(3) for _ in range(chance.randrange(3))]
        numbers = np.random.default_rng(seed).normal(size=shape) * 100
        leaves = [None, "$", b"\xff", float("inf"), np.array([b"\x00\xe9"], object)]
        leaves += [
            np.array(numbers, t) for t in ("float16", "float32", "int8", "bool", "complex64")
        ]
        if depth == 0:
            return chance.choice(leaves)
        parts = [tree(depth - 1) for _ in range(2)]
        keys = chance.choice(["ab", "$a", (1, (2, 3))])
        return chance.choice(
            [parts, tuple(parts), dict(zip(keys, parts, strict=True)), Made("numpy", parts[0])]
        )

    value = tree(3)
    assert show(decode(json.loads(json.dumps(encode(value))))) == show(value)
