"""`pytest --ctlflow-record FILE`. With that option off, this imports and hooks nothing."""

from __future__ import annotations

import json
import os
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ctlflow")
    group.addoption(
        "--ctlflow-record",
        metavar="FILE",
        help="Record the arguments of the project's functions, for ctlflow verify --input FILE.",
    )
    group.addoption(
        "--ctlflow-function",
        action="append",
        default=[],
        metavar="NAME",
        help="Record only this function or Class.method. Default: all that take tensors.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if path := config.getoption("--ctlflow-record"):
        path = os.path.abspath(str(path))
        if not os.path.isdir(os.path.dirname(path)) or os.path.isdir(path):
            raise pytest.UsageError(f"--ctlflow-record {path}: name a file in a folder that exists")
        if os.path.exists(path) and not _is_recording(path):
            raise pytest.UsageError(
                f"--ctlflow-record {path}: this is no recording; name a new file"
            )
        config.pluginmanager.register(Recording(config, path))


def _is_recording(path: str) -> bool:
    """The option is easily followed by a test file's name, which must not be written over."""
    from .user_inputs import RECORDING_FORMAT

    with open(path, "rb") as file:
        start = file.read(64)
    return not start or RECORDING_FORMAT.encode() in start


class Recording:
    def __init__(self, config: Any, path: str) -> None:
        from .recorder import Recorder

        self._config, self._path = config, path
        self._recorder = Recorder(str(config.rootpath), config.getoption("--ctlflow-function"))

    def pytest_runtest_logstart(self) -> None:
        self._recorder.start()

    def pytest_runtest_logfinish(self) -> None:
        self._recorder.stop()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Under pytest-xdist, each worker hands in what it saw."""
        for call in json.loads(getattr(node, "workeroutput", {}).get("ctlflow", "[]")):
            self._recorder.add(call)

    def pytest_sessionfinish(self) -> None:
        self._recorder.stop()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["ctlflow"] = json.dumps(self._recorder.calls)
            return
        text = json.dumps(self._recorder.recording(os.path.dirname(self._path)))
        with open(self._path, "w", encoding="utf-8") as file:
            file.write(text + "\n")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        count = len(self._recorder.calls)
        terminalreporter.write_line(f"ctlflow recorded {count} calls in {self._path}")
