"""Generated faulty branches, once fixed, keep the values and gradients of their plain meaning.

The oracle runs each program's twin eagerly, on one element or row at a time, so it uses neither
`tf.where` nor any code of ctlflow's. CTLFLOW_PROGRAMS sets the number of programs.
"""

import json
import os
from collections import Counter

from support.branch_programs import program
from support.fixes import run_fix
from support.tensorflow_runs import check_on_tensorflow

COUNT = int(os.environ.get("CTLFLOW_PROGRAMS", "40"))
BATCH = 50

COMPARE = """
import importlib, json, traceback
import numpy as np
import tensorflow as tf

# In TensorFlow 2.22 this pass empties `x + x` in any graph's branch, AutoGraph's too.
tf.config.optimizer.set_experimental_options({"arithmetic_optimization": False})
POOL = [0, 0, 0, 1, -1, 0.5, -0.5, 0.125, 2, -2.25, 3.5, 4, 0.8125, -0.1875, 1024]


def run(function, x, y):
    x, y = tf.constant(x), tf.constant(y)
    with tf.GradientTape() as tape:
        tape.watch([x, y])
        results = [tf.convert_to_tensor(result, x.dtype) for result in function(x, y)]
        total = tf.reduce_sum(results[0]) + 3 * tf.reduce_sum(results[1])
    return [*results, *tape.gradient(total, [x, y], unconnected_gradients="zero")]


def plainly(function, unit, x, y):
    if unit == "whole":
        return run(function, x, y)

    def widened(u, v):  # A row's number stands for each of its elements.
        return [tf.convert_to_tensor(r, u.dtype) + tf.zeros_like(u) for r in function(u, v)]

    pieces = zip(x, y) if unit == "row" else zip(x.ravel(), y.ravel())
    parts = zip(*(run(widened, u, v) for u, v in pieces))
    return [np.reshape(np.stack(part), x.shape) for part in parts]


for seed, unit, dtype in json.load(open("programs.json")):
    fixed, twin = (importlib.import_module(f"{name}_{seed}").f for name in ("fixed", "twin"))
    generator = np.random.default_rng(seed)
    verdict = "untried"
    for rows in (3, 3, 2, 1, 4) if unit == "whole" else (3, 2):
        x, y = generator.choice(POOL[: -1 if unit != "element" else None], (2, rows, 3))
        x, y = x.astype(dtype), y.astype(dtype)
        try:
            expected = [np.asarray(tf.convert_to_tensor(e)) for e in plainly(twin, unit, x, y)]
            if not all(np.isfinite(each).all() for each in expected):
                continue
            for got, wanted in zip(run(fixed, x, y), expected):
                got = np.asarray(tf.convert_to_tensor(got))
                assert got.shape == wanted.shape, (got.shape, wanted.shape)
                error = 2e-3 if dtype == "float32" else 1e-8
                np.testing.assert_allclose(got, wanted, rtol=error, atol=error)
            verdict = "right"
        except Exception:
            verdict = "wrong: " + traceback.format_exc()[-1000:]
            break
    print(json.dumps([seed, verdict]))
"""


def verdicts(seeds):
    programs = {seed: program(seed) for seed in seeds}
    files, findings = run_fix({f"fixed_{seed}.py": p.source for seed, p in programs.items()})
    names = {os.path.basename(f["filename"]): True for f in findings}
    names |= {os.path.basename(f["filename"]): False for f in findings if not f["fixed"]}
    repaired = {seed: p for seed, p in programs.items() if names.get(f"fixed_{seed}.py")}
    files |= {f"twin_{seed}.py": p.twin for seed, p in repaired.items()}
    files["programs.json"] = json.dumps([[seed, p.unit, p.dtype] for seed, p in repaired.items()])
    ran = dict(map(json.loads, check_on_tensorflow(COMPARE, files, seconds=600).splitlines()))
    for seed in seeds:
        yield seed, ran.get(seed, "not fixed by default"), files[f"fixed_{seed}.py"]


def test_default_fixes_keep_values_and_gradients():
    tally, wrong = Counter(), []
    for start in range(0, COUNT, BATCH):
        for seed, verdict, text in verdicts(range(start, min(start + BATCH, COUNT))):
            tally[verdict.partition(":")[0]] += 1
            if verdict.startswith("wrong"):
                wrong.append(f"seed {seed} is {verdict}\n{program(seed).source}\n{text}")
    print(dict(tally))
    assert not wrong, "\n".join(wrong)
    assert tally["right"] >= 0.75 * COUNT, tally
