"""`ctlflow verify`."""

import os
import sys
from collections import Counter
from enum import Enum
from typing import Annotated

import typer

from . import verify_options as flags
from .options import Color
from .terminal import UsageError, counted, painter, print_error, shown_path


class Format(str, Enum):
    full = "full"
    json = "json"


def verify(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            help="BEFORE and AFTER, or one FILE. With --against, files and folders.",
            metavar="PATH",
            show_default=False,
        ),
    ] = None,
    function: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Check this function, Class.method or '<module>'."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Check each function changed since a git revision."),
    ] = None,
    output_format: Annotated[Format, typer.Option(help="Text or JSON.")] = Format.full,
    color: Annotated[
        Color, typer.Option(metavar="WHEN", help="auto, always or never.")
    ] = Color.auto,
    device: flags.Device = None,
    python: flags.Python = None,
    inputs: flags.Input = None,
    setup: flags.Setup = None,
    rtol: flags.Rtol = None,
    atol: flags.Atol = None,
    xla: flags.Xla = False,
    seed: flags.Seed = 0,
    timeout: flags.Timeout = flags.DEFAULT_TIMEOUT,
) -> None:
    """Run two versions of the code, and compare their values, gradients and effects."""
    from ..runtime_check.requests import VerifyError
    from ..runtime_check.verify import plan_files, plan_revision, run_planned
    from .machine_formats import json_text
    from .verify_report import verification_lines, verification_progress

    paths, problems = paths or [], []
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such file or folder; check the path")
    if against is None and (len(paths) not in (1, 2) or any(map(os.path.isdir, paths))):
        raise UsageError("name one file, or two to compare; for a folder, use --against REV")
    options = flags.verify_options(device, python, inputs, setup, rtol, atol, xla, seed, timeout)
    try:
        if against is not None:
            planned, problems = plan_revision(against, paths, function or [])
        else:
            after = paths[1] if len(paths) == 2 else None
            planned = plan_files(paths[0], after, _root(paths[-1]), function or [])
        with verification_progress() as progress:
            verifications = run_planned(planned, options, progress)
    except VerifyError as error:
        raise UsageError(str(error)) from None

    verifications = [each._replace(path=shown_path(each.path)) for each in verifications]
    if output_format is Format.json:
        sys.stdout.write(json_text([each.as_json() for each in verifications]))
    else:
        paint = painter(sys.stdout, color)
        for each in verifications:
            named = each._replace(function=f"{each.path}: {each.function}")
            print(*verification_lines(named, paint), sep="\n")
    for problem in problems:
        print_error(f"{shown_path(problem.path)}: {problem.message}")
    verdicts = Counter(each.verdict for each in verifications)
    print(_summary(verdicts, is_one_file=against is None and len(paths) == 1), file=sys.stderr)
    raise typer.Exit(
        2 if problems else 1 if verdicts["different"] else 3 * bool(verdicts["inconclusive"])
    )


def _root(path: str) -> str:
    from .walk import ancestors, is_project_root

    folder = os.path.dirname(os.path.abspath(path))
    return next(filter(is_project_root, ancestors(folder)), os.getcwd())


def _summary(verdicts: Counter[str], is_one_file: bool) -> str:
    if not verdicts:
        lack = "is traced" if is_one_file else "of both versions has changed"
        return f"Nothing was checked: no function {lack}. Name one with --function."
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    return f"Checked {counted(verdicts.total(), 'function')}: {counts}."
