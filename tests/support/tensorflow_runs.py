"""Run code on real TensorFlow: one import per pytest process, and a fresh fork for each script.

    check_on_tensorflow("import program; assert program.f(2.0) == 4", {"program.py": source})
    assert "InaccessibleTensorError" in run_on_tensorflow(source).stderr

Scripts are real files, as AutoGraph needs, and may change process-wide state.
"""

import atexit
import json
import os
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple


class Run(NamedTuple):
    passed: bool
    stdout: str
    stderr: str
    """What `tf.print` wrote, then the traceback if the script raised."""


def run_on_tensorflow(script, files=None, *, seconds=120):
    """Run `script` as __main__, in a scratch folder that holds `files`. All are dedented."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in {**(files or {}), "_script.py": script}.items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text), "utf-8")
        path = os.path.join(scratch, "_script.py")
        server = _server()
        print(json.dumps([path, seconds]), file=server.stdin, flush=True)
        answer = server.stdout.readline()
        assert answer, "TensorFlow could not be imported"
        assert int(answer) != -signal.SIGALRM, f"still running after {seconds} s"
        return Run(int(answer) == 0, *(Path(path + s).read_text("utf-8") for s in (".out", ".err")))


def check_on_tensorflow(script, files=None, *, seconds=120):
    """Like `run_on_tensorflow`, but the script must not raise. Returns what it printed."""
    run = run_on_tensorflow(script, files, seconds=seconds)
    assert run.passed, run.stdout + run.stderr
    return run.stdout


@cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-B", str(Path(__file__).with_name("tensorflow_server.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONUTF8": "1"},
    )
    atexit.register(server.communicate)
    return server
