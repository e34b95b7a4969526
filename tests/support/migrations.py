"""Compares a migrated program with its original on real TensorFlow, in one fork.

Every public function of the original takes `x`, a float matrix. The original runs eagerly, after
`revive` has brought back what it needs; the migrated one runs eagerly and traced.
"""

from textwrap import dedent

from .edits import tidy
from .fixes import run_fix
from .tensorflow_runs import check_on_tensorflow

OPT_IN = ("--extend-select", "CTL4")

_COMPARISON = """
    def outcome(function, x):
        x = tf.constant(x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
            assert tf.is_tensor(y), y
            weighted = y * tf.reshape(tf.range(1, tf.size(y) + 1, dtype=y.dtype), tf.shape(y))
        gradient = tape.gradient(weighted, x, unconnected_gradients="zero")
        return y.numpy(), tf.convert_to_tensor(gradient).numpy()

    random = np.random.default_rng(0)
    inputs = [random.normal(size=shape) * 2 for shape in [(3, 3), (3, 3), (2, 3), (1, 3)]]
    inputs += [-abs(inputs[0]), abs(inputs[0])]
    inputs = [x.astype(DTYPE) for x in inputs]
    import program

    names = [n for n, f in vars(program).items() if getattr(f, "__module__", "") == "program"]
    assert names
    results = {}
    for name in names:
        traced = tf.function(getattr(program, name), [tf.TensorSpec([None, 3], DTYPE)])
        for style, function in ("eager", getattr(program, name)), ("traced", traced):
            results[name, style] = [outcome(function, x) for x in inputs]
        ops = {op.type for op in traced.get_concrete_function().graph.get_operations()}
        assert ops.isdisjoint(BANNED), (name, ops)
    exec(REVIVE)
    import original

    for (name, style), outcomes in results.items():
        for x, new in zip(inputs, outcomes):
            for a, b in zip(new, outcome(getattr(original, name), x)):
                assert (a.shape, a.dtype) == (b.shape, b.dtype), (name, style, a, b)
                np.testing.assert_allclose(a, b, 1e-5, 1e-6, err_msg=f"{name}, {style}")
"""


def assert_keeps_behaviour(source, *, flags=OPT_IN, revive="", dtype="float32", banned=()):
    """All findings are fixed, values and gradients are kept, and no graph has a `banned` op."""
    files, findings = run_fix(source, unsafe=True, flags=flags)
    print(files["program.py"])
    assert findings and [f["declined"] for f in findings if not f["fixed"]] == []
    script = (
        "import numpy as np\nimport tensorflow as tf\n"
        f"DTYPE, REVIVE, BANNED = {dtype!r}, {dedent(revive)!r}, {banned!r}\n{dedent(_COMPARISON)}"
    )
    check_on_tensorflow(script, {**files, "original.py": tidy(source)})


def function_of(body, header="import tensorflow as tf", parameters="x"):
    """A program of one function. The lines of `body` are relative to its margin."""
    lines = "".join(f"    {line}\n" for line in dedent(body).strip().split("\n"))
    return f"{header}\n\n\ndef f({parameters}):\n{lines}"
