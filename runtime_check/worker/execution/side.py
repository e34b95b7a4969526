"""One side's process: it loads a program and answers the judge's questions about it."""

from __future__ import annotations

import linecache
import os
import re
import sys
import tempfile
import traceback
from multiprocessing.connection import Connection
from typing import Any

import tensorflow as tf

from ...requests import VerifyError
from ..jobs import MODULE, Plan
from ..plain.probes import TooLong
from ..trials import Description, Failure, Observation, Order, Role, Site, Trial
from ..values import Made
from . import devices, dialect
from .building import Builder, EagerBuilder
from .calling import Caller
from .runner import one_line
from .sessions import SessionBuilder
from .subject import is_opaque
from .tensors import frozen

STOPS = (Exception, SystemExit, TooLong)


class Side:
    def __init__(self, plan: Plan, role: Role, folder: str) -> None:
        devices.configure(role.device)
        tf.debugging.disable_traceback_filtering()  # It slows every op, and hides who raised.
        program = getattr(plan, role.program)
        builds = dialect.builds_graphs(program) and role.style != "xla"
        in_session = builds and role.style != "plain"
        runner = SessionBuilder if in_session else Caller
        if not in_session and (builds or program.name == MODULE or dialect.builds_model(program)):
            runner = EagerBuilder
        self._runner = runner(plan, role, folder, in_session)

    def describe(self, setup: str | None, working_folder: str) -> Description | Failure:
        runner = self._runner
        try:
            provided = runner.subject.set_up(setup, working_folder) if setup else []
            with runner.loading():
                parameters, mode = runner.subject.parameters(), runner.mode
        except VerifyError:
            raise
        except STOPS as error:
            return self._failure(error)
        return Description(parameters, mode, isinstance(runner, Builder), provided)

    def sites(self) -> list[Site]:
        return list(self._runner.compiler.sites)

    def evaluate(self, code: Made) -> Any:
        """The value of a call site's argument: as data if it can be, else as the code itself."""
        try:
            value = self._runner.subject.evaluate(code)
            tree = frozen(value)
        except STOPS as error:
            return self._failure(error)
        return code if is_opaque(tree) or isinstance(value, tf.data.Dataset) else tree

    def run(self, trial: Trial, order: Order) -> Observation:
        observation = Observation()
        try:
            self._runner.run(trial, order, observation)
        except STOPS as error:
            observation.failure = self._failure(error)
        observation.coverage = self._runner.probes.coverage
        return observation

    def placement(self, trial: Trial, order: Order) -> tuple[int, list[str]] | None:
        return self._runner.placement(trial, order)

    def without_gpu_kernel(self) -> list[str]:
        graph = self._runner.graph()
        return devices.without_gpu_kernel(graph) if graph else []

    def optimise(self, enabled: bool) -> None:
        self._runner.optimise(enabled)

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, TooLong):
            return Failure("too long", "its loops did not end in time")
        if isinstance(error, SystemExit):
            return Failure("died", f"exited ({error.code})")
        # A name may be missing because the statement that binds it failed.
        failures = self._runner.loader.failures
        for _ in failures:
            missing = re.search(r"(?:name|attribute) '(\w+)'", str(error))
            if isinstance(error, (NameError, ImportError, AttributeError)) and missing:
                error = failures.get(missing[1], error)
        message = one_line(error)
        if isinstance(error, (MemoryError, tf.errors.ResourceExhaustedError)):
            return Failure("died", "ran out of memory")
        if isinstance(error, (ModuleNotFoundError, FileNotFoundError)):
            return Failure("missing", message)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        refused = frame.filename in self._runner.compiler.copies.values() and re.search(
            r"\b(raise|assert)\b", linecache.getline(frame.filename, frame.lineno or 0)
        )
        numbers = dict.fromkeys(map(int, re.findall(r"\b\d{1,4}\b", message)))
        return Failure("refused" if refused else "raised", message, tuple(numbers))


def serve(connection: Connection, plan: Plan, role: Role, scratch: str) -> None:
    os.makedirs(scratch, exist_ok=True)
    folder = tempfile.mkdtemp(dir=scratch)
    os.chdir(tempfile.mkdtemp(dir=folder))
    if not role.device.startswith("GPU"):
        _limit_memory()
    side = Side(plan, role, folder)
    while True:
        method, arguments = connection.recv()
        try:
            connection.send(getattr(side, method)(*arguments))
        except VerifyError as error:
            connection.send(error)


def _limit_memory() -> None:
    """A runaway allocation then fails, and does not bring the machine down."""
    if sys.platform == "linux":
        import resource

        half = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (max(half, 4 << 30), hard))
