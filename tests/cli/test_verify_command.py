import subprocess
import sys

import pytest
from support.command_line import ctlflow, notebook, write_files
from support.verifying import module

BEFORE = module("""
    def leaky(x):
        return x if x > 0 else 0.1 * x

    def clip(x):
        return x if x < 1.0 else tf.constant(1.0)

    def untouched(x):
        return x
""")
AFTER = BEFORE.replace("x if x > 0 else 0.1 * x", "tf.where(x > 0, x, x / 10)").replace(
    "x if x < 1.0 else tf.constant(1.0)", "tf.where(x <= 1.0, x, 1.0)"
)


def test_two_files_and_the_script_that_reproduces_a_difference(tmp_path):
    write_files(tmp_path, {"before.py": BEFORE, "after.py": AFTER})
    result = ctlflow("verify", "before.py", "after.py", "--output-format", "json", cwd=tmp_path)
    assert result.status == 1
    leaky, clip = result.json()
    assert (leaky["function"], leaky["verdict"], leaky["counterexample"]) == (
        "leaky",
        "equivalent",
        None,
    )
    assert leaky["reference"] == "the original as plain Python"
    assert leaky["checks"][0]["device"] == "CPU:0" and leaky["checks"][0]["status"] == "passed"
    assert leaky["checks"][-1]["device"].startswith("GPU")
    assert (clip["verdict"], clip["counterexample"]["inputs"]) == (
        "different",
        {"x": "float32[] 1.0"},
    )

    script = clip["counterexample"]["script"]
    again = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "AssertionError: clip: different: the gradient with respect to x" in again.stderr


def test_one_notebook_against_its_own_graph(tmp_path):
    cells = (
        "import tensorflow as tf\ncalls = []",
        "!ls",
        "@tf.function\ndef f(x):\n    calls.append(1)\n    return x",
    )
    write_files(tmp_path, {"a.ipynb": notebook(*cells)})
    result = ctlflow("verify", "a.ipynb", cwd=tmp_path)
    assert result.status == 1
    assert result.stdout.startswith("a.ipynb: f: different: the state calls")
    assert result.stderr == "Checked 1 function: 1 different.\n"


def test_against_a_revision(tmp_path):
    def git(*arguments):
        identity = "-c", "user.name=t", "-c", "user.email=t@example.invalid"
        subprocess.run(
            ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True
        )

    user = (
        "from .ops import leaky\nimport tensorflow as tf\ndef twice(x):\n    return 2 * leaky(x)\n"
    )
    stuck = "import tensorflow as tf\ndef f(x):\n    import absent\n    return 1\n"
    write_files(
        tmp_path, {"p/__init__.py": "", "p/ops.py": BEFORE, "p/user.py": user, "q.py": stuck}
    )
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    edited = BEFORE.replace("0.1 * x", "x / 10").replace("def clip", "# A comment.\ndef clip")
    write_files(tmp_path, {"p/ops.py": edited, "q.py": stuck.replace("1", "2")})
    write_files(tmp_path, {"p/user.py": user.replace("2 * leaky(x)", "leaky(x) + leaky(x)")})
    result = ctlflow("verify", "--against", "HEAD", "--output-format", "json", cwd=tmp_path)
    assert [(v["filename"], v["function"], v["verdict"]) for v in result.json()] == [
        ("p/ops.py", "leaky", "equivalent"),
        ("p/user.py", "twice", "equivalent"),
        ("q.py", "f", "inconclusive"),
    ]
    assert result.status == 3
    assert "git says" in ctlflow("verify", "--against", "nowhere", cwd=tmp_path).stderr


def test_files_without_a_change_start_no_worker(tmp_path):
    write_files(tmp_path, {"a.py": BEFORE, "b.py": "# A comment.\n" + BEFORE})
    result = ctlflow(
        "verify", "a.py", "b.py", "--output-format", "json", "--python", "absent", cwd=tmp_path
    )
    assert (result.status, result.json()) == (0, [])
    assert "Nothing was checked" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name one file, or two"),
        ("absent.py", "no such file"),
        ("a.py broken.py", "broken.py: line 1"),
        ("a.py b.py --function leeky", "did you mean leaky?"),
        ("a.py b.py --device TPU", "write CPU or GPU:0"),
        ("a.py b.py --input y=1", "nothing under check takes it"),
        ("a.py b.py --setup make", "write module:factory"),
        ("a.py b.py --python absent", "no such interpreter"),
        ("a.py b.py --python bare", "TensorFlow is not installed"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, monkeypatch, arguments, message):
    write_files(tmp_path, {"a.py": BEFORE, "b.py": AFTER, "broken.py": "def f(:\n"})
    if "bare" in arguments:
        monkeypatch.delenv("PYTHONPATH", raising=False)
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True
        )
    result = ctlflow("verify", *arguments.split(), cwd=tmp_path)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
