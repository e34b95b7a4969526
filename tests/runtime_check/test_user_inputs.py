"""Inputs from specs, archives, factories and recordings, and the checker in users' own tests."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from ctlflow.runtime_check.requests import VerifyError, VerifyOptions
from ctlflow.runtime_check.user_inputs import UserInputs
from ctlflow.runtime_check.verify import plan_files, run_planned
from support.command_line import write_files
from support.verifying import module, verify_pairs

MODEL = module("""
    class Tagger(tf.Module):
        def __init__(self, vocabulary):
            self.index = vocabulary["the key"].index("word")

        @tf.function
        def score(self, x, mode):
            assert mode == "a" + "b"
            return x[self.index]


    def double(x):
        return tf.stack([2 * v for v in x])
""")
TESTS = module("""
    import numpy as np
    import pytest
    import tensorflow as tf
    from model import Tagger, double
    from ctlflow.runtime_check.testing import assert_equivalent

    def triple(x):
        return 3 * x

    def test_tagger():
        assert Tagger({"the key": ["no", "word"]}).score(tf.range(5.0), "ab") == 1
        double(tf.ones([2], tf.float64))

    def test_assert_equivalent():
        traced = tf.function(triple, input_signature=[tf.TensorSpec([None], tf.int32)])
        with pytest.raises(AssertionError, match=r"different: the result differs\\s+x = int32"):
            assert_equivalent(double, traced, np.int32([1, 2]))
""")


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "ctlflow.runtime_check.pytest_plugin"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    return subprocess.run(
        [*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_recorded_calls_are_replayed_and_assert_equivalent_raises(tmp_path):
    write_files(tmp_path, {"model.py": MODEL, "test_model.py": TESTS})
    done = run_pytest(tmp_path, "--ctlflow-record", "calls.json")
    assert done.returncode == 0, done.stdout
    recording = json.loads((tmp_path / "calls.json").read_text())
    assert recording["version"] == 1
    score, double = recording["calls"]
    assert (score["file"], score["function"]) == ("model.py", "Tagger.score")
    assert score["constructor"] == {"vocabulary": {"the key": ["no", "word"]}}
    assert double["arguments"] == {"x": {"$": "float64", "shape": [2], "values": [1.0, 1.0]}}

    planned = plan_files(str(tmp_path / "model.py"), None, str(tmp_path), [])
    (verification,) = run_planned(planned, VerifyOptions(inputs=(str(tmp_path / "calls.json"),)))
    assert verification.verdict == "equivalent", verification.reason


def test_the_plugin_is_idle_unless_asked_and_writes_over_nothing_else(tmp_path):
    idle = "import sys\ndef test_idle():\n    assert sys.getprofile() is None\n"
    idle += "    assert not {'numpy', 'ctlflow.runtime_check.recorder'} & sys.modules.keys()\n"
    write_files(tmp_path, {"test_idle.py": idle})
    assert run_pytest(tmp_path).returncode == 0
    assert "no recording" in run_pytest(tmp_path, "--ctlflow-record", "test_idle.py").stderr
    assert (tmp_path / "test_idle.py").read_text() == idle


def test_a_factory_gives_each_side_its_own_instance(tmp_path, monkeypatch):
    factory = module("""
        from before import Tagger
        def make():
            return Tagger({"the key": ["no", "word"]}), (tf.range(5.0), "ab")
    """)
    monkeypatch.chdir(write_files(tmp_path, {"fixtures.py": factory}))
    pairs = {
        "same": ("Tagger.score", MODEL, MODEL.replace("x[self.index]", "tf.gather(x, self.index)")),
        "other": ("Tagger.score", MODEL, MODEL.replace("x[self.index]", "x[-self.index]")),
    }
    found = verify_pairs(tmp_path, pairs, setup="fixtures:make")
    assert [v.verdict for v in found.values()] == ["equivalent", "different"]


def test_specs_archives_and_tolerances(tmp_path):
    np.savez(tmp_path / "real.npz", code=np.int64(918273645))
    before = "def f(x, code, scale):\n    return x * scale"
    pairs = {
        "archive": ("f", before, before + " + tf.cast(code % 10**6 == 273645, x.dtype)"),
        "tolerance": ("f", before, before + " * 1.0001"),
    }
    inputs = "x=float64[2,?]", "scale=3", str(tmp_path / "real.npz")
    found = verify_pairs(tmp_path, pairs, inputs=inputs, rtol=1e-3)
    example = found["archive"].counterexample.inputs
    assert example["x"].startswith("float64[2, ")
    assert (example["code"], example["scale"]) == ("int64[] 918273645", "3")
    assert found["tolerance"].verdict == "equivalent"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format": "ctlflow-inputs", "version": 2}, "a newer ctlflow recorded it"),
        ({"calls": [{"arguments": {"x": {"$": "code", "detail": "1"}}}]}, "of the kind 'code'"),
        ([1, 2], "neither an .npz file nor a recording"),
    ],
)
def test_a_recording_is_only_data_of_a_known_version(tmp_path, content, message):
    (tmp_path / "calls.json").write_text(json.dumps(content))
    with pytest.raises(VerifyError, match=message):
        UserInputs([str(tmp_path / "calls.json")])


@pytest.mark.parametrize(
    "text", ["x=float33[2]", "x=float32[100000,100000]", "absent.npz", "x=f()"]
)
def test_bad_specs_are_refused(text):
    with pytest.raises(VerifyError, match="--input"):
        UserInputs([text])
