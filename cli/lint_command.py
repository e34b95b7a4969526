"""`ctlflow lint`."""

import os
from typing import Annotated

import typer

from . import report
from .check import Check, Outcome
from .options import Flags, with_flags
from .terminal import UsageError, counted, printable, shown_path


@with_flags
def lint(
    flags: Flags,
    write_baseline: Annotated[
        bool, typer.Option("--write-baseline", help="Record today's findings as known.")
    ] = False,
    prune_baseline: Annotated[
        bool, typer.Option("--prune-baseline", help="Forget known findings that are gone.")
    ] = False,
    show_files: Annotated[
        bool, typer.Option("--show-files", help="List the files that would be checked, and stop.")
    ] = False,
) -> None:
    """Report faults in TensorFlow control flow, without running any code."""
    if flags.no_baseline and (write_baseline or prune_baseline):
        raise UsageError("--no-baseline leaves no baseline to write or prune; drop one of them")
    check = Check(flags, writing_baseline=write_baseline)
    if show_files:
        with report.output(flags) as stream:
            stream.writelines(f"{printable(shown_path(p))}\n" for p in sorted(check.settings))
        report.print_problems(check.problems)
        raise typer.Exit(check.exit_status([], check.problems))
    if prune_baseline and not check.baselines.by_path:
        raise UsageError("there is no baseline to prune; make one with --write-baseline")
    outcome = check.analyse()
    notes = []
    if write_baseline:
        outcome = outcome._replace(findings=[], known=outcome.known + outcome.findings)
    if write_baseline or prune_baseline:
        notes = _save_baselines(check, outcome)
    with report.output(flags) as stream:
        report.write_findings(flags, outcome, stream)
    report.print_problems(outcome.problems)
    report.print_summary(flags, [*report.summary(outcome), *notes])
    raise typer.Exit(check.exit_status(outcome.findings, outcome.problems))


def _save_baselines(check: Check, outcome: Outcome) -> list[str]:
    from ..rewriters.saving import write_atomically

    notes = []
    for path, baseline in check.baselines.by_path.items():
        entries = baseline.updated(outcome.known, outcome.sources, outcome.checked)
        name = printable(shown_path(path))
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, baseline.text(entries).encode())
        except OSError as error:
            raise UsageError(f"{name}: {error.strerror}; choose another --baseline") from None
        before = f" (it had {len(baseline.entries):,})" if baseline.entries else ""
        notes.append(f"Wrote {counted(len(entries), 'known finding')} to {name}{before}.")
    return notes
