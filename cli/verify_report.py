"""Verifications as text. Their JSON form is `Verification.as_json`."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from ..runtime_check.requests import Progress
from ..runtime_check.results import Verification

STYLES = {"equivalent": "bold green", "different": "bold red", "inconclusive": "bold yellow"}


def render_verification(verification: Verification) -> Text:
    """The verdict and its evidence, as lines that the caller may indent."""
    text = Text.assemble(
        (verification.function, "bold"),
        ": ",
        (verification.verdict, STYLES[verification.verdict]),
        f": {verification.reason}",
    )
    if verification.reference:
        text.append(f"\n  reference: {verification.reference}", "dim")
    for check in verification.checks:
        where = f"{check.device} {check.mode}".strip()
        text.append(f"\n  {where}: {check.status} ({check.reason})", "dim")
    if example := verification.counterexample:
        rows = [f"{name} = {value}" for name, value in example.inputs.items()]
        rows += [f"{example.aspect}:", f"  before: {example.before}", f"  after:  {example.after}"]
        text.append("\n  counterexample:\n" + textwrap.indent("\n".join(rows), "    "))
        if example.script:
            text.append("\n  to reproduce:\n")
            text.append(textwrap.indent(example.script.rstrip(), "    "), "dim")
    return text


@contextmanager
def verification_progress() -> Iterator[Progress]:
    """A status line on a terminal. Elsewhere, as in a CI log, a line for every tenth check."""
    if sys.stderr.isatty():
        with Console(stderr=True).status("Starting TensorFlow") as status:
            yield lambda done, total, name: status.update(Text(f"{done}/{total} checked; {name}"))
        return
    reported = 0

    def log(done: int, total: int, _name: str) -> None:
        nonlocal reported
        if done >= reported + 10:
            reported = done
            print(f"{done}/{total} checked", file=sys.stderr)

    yield log
