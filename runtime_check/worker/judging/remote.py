"""The judge's handle on a side's process."""

from __future__ import annotations

import time
from typing import Any

from ...requests import VerifyError
from ..jobs import Plan, Request
from ..processes import Child
from ..trials import Description, Failure, Observation, Order, Role, Site, Trial

SPAWN_SECONDS = 60.0


class UndecidedError(Exception):
    """The check cannot go on. The message is the reason for an `inconclusive` verdict."""


def _serve(*arguments: Any) -> None:
    from ..execution.side import serve

    serve(*arguments)


class Remote:
    """Starts its process again after a hang or a crash, which then costs only that one answer."""

    def __init__(self, plan: Plan, role: Role, request: Request) -> None:
        self.role = role
        self._plan, self._request = plan, request
        self._child: Child | None = None
        self._description: Description | Failure | None = None
        self._sites: list[Site] = []
        self._start()

    def _start(self) -> Child:
        request = self._request
        self._child = Child(request.start_method, _serve, self._plan, self.role, request.scratch)
        self._child.connection.send(("describe", (request.options.setup, request.working_folder)))
        self._description = None
        return self._child

    def describe(self) -> Description | Failure:
        if self._description is None:
            start_up = SPAWN_SECONDS * (self._request.start_method == "spawn")
            self._description = self._receive(self._request.options.timeout / 2 + start_up)
        assert self._description is not None
        return self._description

    @property
    def mode(self) -> str:
        return getattr(self.describe(), "mode", "as written")

    def ask(self, method: str, *arguments: Any, share: float = 1 / 2) -> Any:
        """The side's answer, or a Failure if none comes in that share of the timeout."""
        child = self._child or self._start()
        description = self.describe()
        if isinstance(description, Failure):
            return description
        child.connection.send((method, arguments))
        return self._receive(self._request.options.timeout * share)

    def run(self, trial: Trial, order: Order, share: float = 1 / 2) -> Observation:
        answer = self.ask("run", trial, order, share=share)
        return Observation(failure=answer) if isinstance(answer, Failure) else answer

    def sites(self, refresh: bool = False) -> list[Site]:
        if refresh and not isinstance(answer := self.ask("sites"), Failure):
            self._sites = answer
        return self._sites

    def _receive(self, seconds: float) -> Any:
        child = self._child
        assert child is not None
        try:
            answer = child.connection.recv() if child.connection.poll(seconds) else TimeoutError()
        except (EOFError, OSError):
            answer = EOFError()
        if isinstance(answer, VerifyError):
            raise answer
        if not isinstance(answer, (TimeoutError, EOFError)):
            return answer
        hung = isinstance(answer, TimeoutError)
        cause = f"gave no answer in {seconds:.0f} s" if hung else child.cause_of_death()
        self.stop()
        return Failure("died", cause)

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None


class Clock:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start = time.monotonic()

    def past(self, share: float) -> bool:
        return time.monotonic() - self._start > share * self._seconds

    def discount(self, seconds: float) -> None:
        self._start += seconds
