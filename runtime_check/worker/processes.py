"""Child processes that answer over a pipe and never outlive their parent."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any


class Child:
    """Runs `work(connection, *arguments)`. A `leader` takes its descendants with it."""

    def __init__(
        self, start_method: str, work: Callable[..., None], *arguments: Any, leader: bool = False
    ) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self.connection, far_end = context.Pipe()
        self._leader = leader and hasattr(os, "killpg")
        self._process = context.Process(target=_run, args=(work, far_end, arguments, self._leader))
        self._process.start()
        far_end.close()

    def stop(self) -> None:
        if self._leader:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.connection.close()

    def cause_of_death(self) -> str:
        self._process.join(5)
        status = self._process.exitcode or 0
        return f"crashed ({signal.Signals(-status).name})" if status < 0 else f"exited ({status})"


def _run(
    work: Callable[..., None], connection: Connection, arguments: tuple[Any, ...], leader: bool
) -> None:
    if leader:
        os.setsid()
    threading.Thread(target=_follow_parent, args=(leader,), daemon=True).start()
    work(connection, *arguments)


def _follow_parent(leader: bool) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    if leader:
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
