"""Verifications as text. Their JSON form is `Verification.as_json`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..runtime_check.requests import Progress
from ..runtime_check.results import Verification
from .terminal import Paint, plain, printable

STYLES = {"equivalent": "bold green", "different": "bold red", "inconclusive": "bold yellow"}


def verification_lines(verification: Verification, paint: Paint = plain) -> list[str]:
    """The verdict and its evidence, as printable lines that the caller may indent."""
    name, verdict = printable(verification.function), verification.verdict
    heading = f"{paint(name, 'bold')}: {paint(verdict, STYLES[verdict])}"
    rows = [(f"reference: {verification.reference}", "dim")] if verification.reference else []
    for check in verification.checks:
        where = ", ".join(filter(None, [check.device, check.mode]))
        rows.append((f"{where}: {check.status} ({check.reason})", "dim"))
    if example := verification.counterexample:
        rows += [("counterexample:", "bold"), *((f"  {row}", "none") for row in example.lines())]
        rows.append(("to reproduce:", "bold"))
        rows += [(f"  {row}", "dim") for row in example.script.splitlines()]
    details = [paint(printable(f"  {row}".rstrip()), style) for row, style in rows]
    return [f"{heading}: {printable(verification.reason)}", *details]


@contextmanager
def verification_progress() -> Iterator[Progress]:
    """A status line on a terminal. Elsewhere, as in a CI log, a line for every tenth check."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Starting TensorFlow") as status:
            yield lambda done, total, name: status.update(
                Text(f"{done}/{total} checked; {printable(name)}")
            )
        return
    reported = 0

    def log(done: int, total: int, _name: str) -> None:
        nonlocal reported
        if done >= reported + 10:
            reported = done
            print(f"{done}/{total} checked", file=sys.stderr)

    yield log
