"""Code that misbehaves, other devices, and the life of the worker processes."""

import os
import shutil
import subprocess
import sys
import time

import pytest
from ctlflow.runtime_check.requests import VerifyError
from support.verifying import module, verify_pairs

SAME = "def f(x):\n    return x"
LEAKY = (
    "f",
    "def f(x):\n    return x if x > 0 else 0.1 * x",
    "@tf.function\ndef f(x):\n    return tf.where(x > 0, x, 0.1 * x)",
)


def test_misbehaviour_costs_only_that_function(tmp_path):
    bodies = {
        "gave no answer": "import time; time.sleep(600)",
        "exited (3)": "raise SystemExit(3)",
        "crashed": "import os; os.abort()",
        "ran out of memory": "return tf.ones([10**7, 10**7])",
    }
    pairs = {cause[:6]: ("f", SAME, f"def f(x):\n    {body}") for cause, body in bodies.items()}
    writes = ("f", SAME, "def f(x):\n    open('litter', 'w').close()\n    return x")
    *failed, last = verify_pairs(tmp_path, pairs | {"writes": writes}, timeout=20).values()
    assert [v.verdict for v in failed] == ["inconclusive"] * len(bodies)
    assert all(cause in v.reason for cause, v in zip(bodies, failed, strict=True))
    assert last.verdict == "equivalent"
    assert not os.path.exists("litter") and not list(tmp_path.rglob("litter"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_worker_outlives_a_killed_command(tmp_path):
    note = tmp_path / "pid"
    hang = f"import os, time; open({str(note)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    (tmp_path / "a.py").write_text(module(SAME))
    (tmp_path / "b.py").write_text(module(f"def f(x):\n    {hang}"))
    command = [sys.executable, "-m", "ctlflow", "verify", "a.py", "b.py"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}) as run:
        while not (note.exists() and note.read_text()):
            assert run.poll() is None
            time.sleep(0.1)
        run.kill()

    def is_running():
        try:
            with open(f"/proc/{note.read_text()}/stat") as status:
                return status.read().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    assert any(not is_running() or time.sleep(0.1) for _ in range(600))


def test_spawned_workers_do_the_same_job(tmp_path, monkeypatch):
    monkeypatch.setenv("CTLFLOW_START_METHOD", "spawn")
    assert verify_pairs(tmp_path, {"leaky": LEAKY})["leaky"].verdict == "equivalent"


def test_a_second_device_and_xla(tmp_path):
    pinned = """
        @tf.function
        def f(x):
            with tf.device("CPU:0"):
                x = tf.cumsum(x)
            return -x
    """
    root = "def f(x):\n    return tf.where(x > 0, tf.sqrt(x), 0.0)"
    pairs = {
        "leaky": LEAKY,
        "pinned": ("f", "def f(x):\n    return -tf.cumsum(x)", pinned),
        "root": ("f", root, "@tf.function\n" + root),
    }
    found = verify_pairs(tmp_path, pairs, devices=("cpu:1",), xla=True)
    assert [check[:3] for check in found["leaky"].checks] == [
        ("CPU:1", "graph", "passed"),
        ("CPU:1", "XLA", "passed"),
        ("GPU", "", "not run"),
    ]
    assert found["leaky"].checks[0].reason.endswith("ops that ran there: 3")
    assert found["pinned"].checks[0].reason.endswith("elsewhere: Cumsum")
    assert found["root"].reason == "the gradient with respect to x differs on CPU:1 (XLA)"


def test_an_absent_device_is_refused(tmp_path):
    with pytest.raises(VerifyError, match="there is no device GPU:99"):
        verify_pairs(tmp_path, {"leaky": LEAKY}, devices=("GPU:99",))


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU is visible")
def test_a_gpu_is_compared_with_the_cpu(tmp_path):
    product = "def f(matrix):\n    return matrix @ matrix"
    pairs = {"leaky": LEAKY, "product": ("f", product, "@tf.function\n" + product)}
    for verification in verify_pairs(tmp_path, pairs).values():
        on_gpu = [check for check in verification.checks if check.device.startswith("GPU")]
        if on_gpu[0].reason.startswith("no GPU is visible"):
            pytest.skip("TensorFlow sees no GPU")
        assert verification.verdict == "equivalent"
        assert all(check.status == "passed" and "ran there" in check.reason for check in on_gpu)
