"""Fixed loops give the values and gradients of their plain-Python meaning, on real TensorFlow.

Set CTLFLOW_PROGRAMS for a longer run, and CTLFLOW_SEED for other programs.
"""

import json
import os
import random
from collections import Counter

from support.fixes import run_fix
from support.loop_programs import generate
from support.tensorflow_runs import check_on_tensorflow

COUNT = int(os.environ.get("CTLFLOW_PROGRAMS", 30))
SEED = int(os.environ.get("CTLFLOW_SEED", 0))
BATCH = 50

COMPARE = """
import importlib, json
import numpy as np
import tensorflow as tf

def outcome(f, x, w, n):
    with tf.GradientTape() as tape:
        tape.watch([x, w])
        results = f(x, w, n)
        results = results if isinstance(results, tuple) else (results,)
        results = [tf.convert_to_tensor(r, dtype_hint=x.dtype) for r in results]
        total = tf.zeros([], x.dtype)
        for result in results:
            flat = tf.reshape(tf.cast(result, x.dtype), [-1])
            total += tf.reduce_sum(flat * tf.cos(tf.cast(tf.range(tf.size(flat)), x.dtype)))
    gradients = tape.gradient(total, [x, w], unconnected_gradients="zero")
    return results + [tf.convert_to_tensor(gradient) for gradient in gradients]

def compare(number, xla):
    meaning = importlib.import_module(f"meaning_{number}").f
    fixed = importlib.import_module(f"program_{number}").f
    rng = np.random.default_rng(number)
    dtype = [np.float32, np.float64][number % 2]
    tolerance = 2e-3 if dtype is np.float32 else 1e-9
    run = lambda *arguments: outcome(fixed, *arguments)
    if xla:  # A TensorArray's gradient cannot cross XLA's boundary.
        run = tf.function(run, jit_compile=True, autograph=False)
    compared = 0
    for n in (4, 1) if xla else (4, 1, 0, 3):
        x, w = (tf.constant(rng.normal(size=shape).astype(dtype)) for shape in ((4, 3), 3))
        try:
            expected = outcome(meaning, x, w, tf.constant(n))
        except (IndexError, ValueError, ZeroDivisionError, tf.errors.InvalidArgumentError):
            continue  # As `found[-1]` does of an empty list.
        if any(np.isnan(want).any() for want in expected):
            continue  # The mean of an empty list.
        for want, got in zip(expected, run(x, w, tf.constant(n)), strict=True):
            want, got = want.numpy(), got.numpy()
            if want.size == 0:
                assert got.size == 0, (n, got)
                continue
            # With nothing to add, Python keeps the number that it starts from.
            is_start = want.shape == () and np.all(got == got.flat[0])
            assert want.shape == got.shape or is_start, (n, want.shape, got.shape)
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=f"n={n}")
        compared += 1
    assert compared, "its meaning raises on every input"

wrong = {}
for number, xla in json.load(open("jobs.json")):
    try:
        compare(number, xla)
    except Exception as error:
        wrong[number] = f"{type(error).__name__}: {str(error)[-600:]}"
print(json.dumps(wrong))
"""


def _fix(programs):
    """Each program's text after the fix, and how far it got."""
    outcomes, waiting = {}, dict(programs)
    for unsafe in False, True:
        sources = {f"program_{n}.py": program.faulty for n, program in waiting.items()}
        files, findings = run_fix(sources, unsafe=unsafe) if sources else ({}, [])
        for number in list(waiting):
            name = f"program_{number}.py"
            own = [f for f in findings if os.path.basename(f["filename"]) == name]
            assert not any("internal error" in (f["declined"] or "") for f in own), files[name]
            if own and all(finding["fixed"] for finding in own):
                outcomes[number] = "unsafe" if unsafe else "safe", files[name]
                del waiting[number]
            else:
                outcomes[number] = "declined" if own else "not found", None
    return outcomes


def test_fixed_loops_keep_their_meaning():
    tally, failures = Counter(), []
    for start in range(SEED, SEED + COUNT, BATCH):
        numbers = range(start, min(start + BATCH, SEED + COUNT))
        programs = {number: generate(random.Random(number)) for number in numbers}
        outcomes = _fix(programs)
        fixed = {number: text for number, (_, text) in outcomes.items() if text}
        files = {f"program_{number}.py": text for number, text in fixed.items()}
        files |= {f"meaning_{number}.py": programs[number].meaning for number in fixed}
        files["jobs.json"] = json.dumps([(number, programs[number].xla) for number in fixed])
        wrong = json.loads(check_on_tensorflow(COMPARE, files, seconds=900).splitlines()[-1])
        for number, why in wrong.items():
            kind, text = outcomes[int(number)]
            failures.append(f"{kind} fix of program {number}:\n{text}\n{why}")
        tally.update(kind for kind, _ in outcomes.values())
    print(f"{COUNT} programs: {dict(tally)}, {len(failures)} wrong")
    assert not failures, "\n\n".join(failures)
    assert tally["safe"] + tally["unsafe"] >= 0.75 * COUNT, tally
