"""Starting the worker and collecting its answers."""

from __future__ import annotations

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import IO, Any

from .requests import Progress, VerifyError, VerifyOptions
from .results import Verification
from .worker.jobs import Job, Request

WORKER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "worker", "__main__.py")
ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "KERAS_BACKEND": "tensorflow",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",
    "OPENBLAS_NUM_THREADS": "1",
}


def run_jobs(
    jobs: Sequence[Job], options: VerifyOptions, progress: Progress | None = None
) -> list[Verification]:
    if not jobs:
        return []
    python = _interpreter(options.python)
    with tempfile.TemporaryDirectory(prefix="ctlflow-", ignore_cleanup_errors=True) as scratch:
        request = Request(tuple(jobs), options, scratch, os.getcwd(), _start_method())
        paths = [
            os.path.abspath(p) for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p
        ]
        environment = ENVIRONMENT | os.environ | dict.fromkeys(("TMPDIR", "TEMP"), scratch)
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        with open(os.path.join(scratch, "worker.log"), "w+", errors="replace") as log:
            try:
                worker = subprocess.Popen(
                    [python, WORKER],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=None if os.environ.get("CTLFLOW_TRACEBACK") else log,
                    cwd=scratch,
                    env=environment,
                    bufsize=0,
                )
            except OSError as error:
                raise VerifyError(f"{python}: {error.strerror}; check --python") from error
            with worker:
                try:
                    return _collect(request, worker.stdin, worker.stdout, progress)  # type: ignore
                except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
                    log.seek(0)
                    cause = (log.read().strip().splitlines() or ["it stopped"])[-1][:200]
                    raise VerifyError(
                        f"{python} cannot run the check: {cause}; see --python"
                    ) from error
                finally:
                    worker.kill()


def _collect(
    request: Request, stdin: IO[bytes], stdout: IO[bytes], progress: Progress | None
) -> list[Verification]:
    # The worker's stdin stays open: its closing tells the worker that the command is gone.
    data = memoryview(pickle.dumps(request, 4))
    while data:
        data = data[stdin.write(data) :]
    answers: dict[int, Verification] = {}
    with open(stdout.fileno(), "rb", closefd=False) as messages:
        while len(answers) < len(request.jobs):
            message: Any = pickle.load(messages)
            if isinstance(message, VerifyError):
                raise message
            index, verification = message
            if verification is not None:
                answers[index] = verification
            if progress:
                progress(len(answers), len(request.jobs), request.jobs[index].function)
    return [answers[index] for index in range(len(request.jobs))]


def _start_method() -> Any:
    """A fork is unavailable on Windows, and unsafe on macOS once system libraries have started."""
    wanted = os.environ.get("CTLFLOW_START_METHOD")
    return "fork" if sys.platform == "linux" and wanted != "spawn" else "spawn"


def _interpreter(python: str | None) -> str:
    if python is None:
        return sys.executable
    inside = [os.path.join(python, "bin", "python"), os.path.join(python, "Scripts", "python.exe")]
    found = next(filter(None, map(shutil.which, [python, *inside])), None)
    if found is None:
        raise VerifyError(f"--python {python}: no such interpreter; name one, or its environment")
    return os.path.abspath(found)
