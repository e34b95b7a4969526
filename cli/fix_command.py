"""`ctlflow fix`."""

import sys
from collections.abc import Collection
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer

from ..analyzers.findings import Problem
from ..rewriters.rounds import Result, settle
from ..rewriters.saving import linked_files, save_together
from . import fix_report
from . import verify_options as checker
from .check import Check, Outcome
from .options import Flags, with_flags
from .terminal import UsageError


@with_flags
def fix(
    flags: Flags,
    diff: Annotated[bool, typer.Option("--diff", help="Print a patch, and write nothing.")] = False,
    check_only: Annotated[
        bool, typer.Option("--check", help="Say what would be fixed, and write nothing.")
    ] = False,
    unsafe_fixes: Annotated[
        bool, typer.Option("--unsafe-fixes", help="Add the fixes that need a look.")
    ] = False,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Run each rewrite first, and keep only those confirmed."),
    ] = False,
    device: checker.Device = None,
    python: checker.Python = None,
    inputs: checker.Input = None,
    setup: checker.Setup = None,
    rtol: checker.Rtol = None,
    atol: checker.Atol = None,
    xla: checker.Xla = False,
    seed: checker.Seed = 0,
    timeout: checker.Timeout = checker.DEFAULT_TIMEOUT,
) -> None:
    """Repair faults in place, and report what is left. Runs your code only with --verify."""
    options = checker.verify_options(device, python, inputs, setup, rtol, atol, xla, seed, timeout)
    if not verify and options != checker.VerifyOptions():
        raise UsageError("the options of the runtime check do nothing alone; add --verify")
    check = Check(flags)
    first = check.analyse()

    def fix_all_but(withheld: Collection[int]) -> Result:
        return settle(
            first, check.analyse, editable=first.checked, unsafe=unsafe_fixes, withheld=withheld
        )

    if verify:
        from ..runtime_check.requests import VerifyError
        from .fix_verification import settle_verified

        try:
            result, verdicts = settle_verified(first, fix_all_but, check.projects, options)
        except VerifyError as error:
            raise UsageError(str(error)) from error
    else:
        result, verdicts = fix_all_but(()), {}

    is_dry = diff or check_only
    problems = first.problems
    if diff:
        fix_report.print_diff(flags, first, result)
    elif check.stdin_path and not is_dry:
        sys.stdout.buffer.write((check.stdin | result.files)[check.stdin_path])
        sys.stdout.flush()
    elif not is_dry:
        result, unsaved = _save(first, result)
        problems = sorted(problems + unsaved)

    account = fix_report.Account(first._replace(problems=problems), result, verdicts, is_dry)
    stdout_is_taken = diff or (check.stdin_path and not is_dry)
    with redirect_stdout(sys.stderr) if stdout_is_taken else nullcontext():
        account.write(flags, verified=verify)
    differs = any(verification.verdict == "different" for verification in verdicts.values())
    must_fail = (differs or (is_dry and bool(result.files))) and not flags.exit_zero
    raise typer.Exit(max(check.exit_status(result.left.values(), problems), int(must_fail)))


def _save(first: Outcome, result: Result) -> tuple[Result, list[Problem]]:
    """Write the files. The result that comes back leaves out whatever could not be written."""
    problems = []
    unsaved: set[str] = set()
    for group in linked_files(result.files, result.applied.values()):
        contents = {path: (first.sources[path].data, result.files[path]) for path in group}
        if problem := save_together(contents):
            problems.append(problem)
            unsaved.update(group)
    undone = {
        number: finding
        for number, finding in enumerate(first.findings)
        if finding.place.path in unsaved
        or (number in result.applied and result.applied[number].edits[0].path in unsaved)
    }
    reasons = dict.fromkeys(undone.keys() & result.applied.keys(), "a file could not be written")
    saved = Result(
        files={path: data for path, data in result.files.items() if path not in unsaved},
        applied={number: fix for number, fix in result.applied.items() if number not in undone},
        left=result.left | undone,
        dropped=result.dropped | reasons,
    )
    return saved, problems
