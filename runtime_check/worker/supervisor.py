"""The worker's first process: imports TensorFlow once, and runs each job in a child.

It reads a pickled `Request` from stdin and writes pickled messages to stdout. It runs no op
itself, because a fork made after one would hang, and it never starts CUDA.
"""

from __future__ import annotations

import gc
import importlib
import importlib.util
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from typing import Any

from ..requests import VerifyError
from ..results import Verification
from .jobs import Request
from .processes import Child

GRACE = 20.0
"""Seconds past a job's own deadline, in which it shrinks a counterexample and reports."""

START_UP = 120.0


def main() -> None:
    request: Request = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb", buffering=0) as answers:
        os.dup2(2, 1)
        threading.Thread(target=_end_with_command, args=(os.dup(0),), daemon=True).start()
        try:
            _import_tensorflow(request)
            for message in _run_jobs(request, _devices(request)):
                pickle.dump(message, answers, 4)
        except VerifyError as error:
            pickle.dump(error, answers, 4)
    os._exit(0)


def _end_with_command(stdin: int) -> None:
    os.read(stdin, 1)
    os._exit(1)


def _import_tensorflow(request: Request) -> None:
    if importlib.util.find_spec("tensorflow") is None:
        raise VerifyError(
            f"TensorFlow is not installed for {sys.executable}; install it there, "
            "or name an interpreter that has it with --python"
        )
    if request.start_method == "fork":
        gc.disable()
        try:
            importlib.import_module("tensorflow")
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            raise VerifyError(
                f"TensorFlow cannot be imported by {sys.executable} ({cause}); repair that "
                "installation, or name another interpreter with --python"
            ) from error
        importlib.import_module(".execution.side", __package__)
        importlib.import_module(".judging.check", __package__)
        texts = (t for job in request.jobs for p in job.plans for t in p.before.texts.values())
        if any("tf_keras" in text for text in texts) and importlib.util.find_spec("tf_keras"):
            importlib.import_module("tf_keras")
        # Collections in the children would otherwise walk, and so copy, all of TensorFlow.
        gc.freeze()
        gc.enable()


def _devices(request: Request) -> list[str]:
    child = Child(request.start_method, _list_gpus)
    try:
        gpus = child.connection.recv() if child.connection.poll(START_UP) else None
    except EOFError:
        gpus = None
    finally:
        child.stop()
    if gpus is None:
        raise VerifyError(f"TensorFlow does not start under {sys.executable}; reinstall it")
    present = ["CPU:0", "CPU:1", *gpus]
    for device in request.options.devices:
        if device not in present:
            raise VerifyError(f"there is no device {device}; choose from {', '.join(present)}")
    return list(dict.fromkeys(request.options.devices)) or ["CPU:0", *gpus]


def _list_gpus(connection: Connection) -> None:
    from .execution.devices import visible_gpus

    connection.send(visible_gpus())


def _check(connection: Connection, request: Request, devices: list[str]) -> None:
    from .judging.check import check_job

    connection.send(check_job(request, devices))


def _run_jobs(request: Request, devices: list[str]) -> Iterator[tuple[int, Verification | None]]:
    """Each job's index: with None as it starts, then with its verification."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A spawned job holds three copies of TensorFlow, and GPU jobs share one card's memory.
    light = request.start_method == "fork" and not any("GPU" in device for device in devices)
    width = min(cores, 8 if light else 2)
    allowed = request.options.timeout + (GRACE if request.start_method == "fork" else START_UP)
    waiting = list(enumerate(request.jobs))[::-1]
    running: dict[Any, tuple[int, Child, float]] = {}
    while waiting or running:
        while waiting and len(running) < width:
            index, job = waiting.pop()
            own = request._replace(jobs=(job,), scratch=os.path.join(request.scratch, str(index)))
            child = Child(request.start_method, _check, own, devices, leader=True)
            running[child.connection] = index, child, time.monotonic() + allowed
            yield index, None
        ready = wait(list(running), timeout=1)
        for connection, (index, child, deadline) in list(running.items()):
            if connection in ready or time.monotonic() > deadline:
                job = request.jobs[index]
                answer = _answer(child) if connection in ready else "ran out of time"
                if isinstance(answer, str):
                    answer = Verification(job.function, job.path, "inconclusive", f"it {answer}")
                child.stop()
                del running[connection]
                yield index, answer


def _answer(child: Child) -> Verification | str:
    try:
        answer = child.connection.recv()
    except (EOFError, OSError):
        return child.cause_of_death()
    if isinstance(answer, VerifyError):
        raise answer
    return answer
