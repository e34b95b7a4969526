"""Writing an outcome in the format, and to the place, that the flags ask for."""

from __future__ import annotations

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from ..analyzers.findings import Finding, Problem
from . import text_formats
from .check import Outcome
from .options import Flags, OutputFormat
from .terminal import UsageError, counted, painter, print_error, shown_path

TEXT_FORMATS = (OutputFormat.full, OutputFormat.concise)


@contextmanager
def output(flags: Flags) -> Iterator[TextIO]:
    """Stdout, or the `--output-file`."""
    path = flags.output_file
    if not path or path == "-":
        yield sys.stdout
        sys.stdout.flush()
        return
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            yield file
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; choose another --output-file") from None


def write_findings(flags: Flags, outcome: Outcome, stream: TextIO) -> None:
    paint = painter(stream, flags.color)
    if flags.statistics:
        stream.write(_statistics(outcome.findings, flags.output_format))
    elif flags.output_format is OutputFormat.full:
        width = text_width(stream)
        for finding in outcome.findings:
            stream.write(text_formats.full(finding, outcome.sources, paint, width))
    elif flags.output_format is OutputFormat.concise:
        stream.writelines(text_formats.concise(finding, paint) for finding in outcome.findings)
    else:
        from .machine_formats import FORMATS

        stream.write(FORMATS[flags.output_format.value](outcome))


def text_width(stream: TextIO) -> int:
    return min(max(shutil.get_terminal_size().columns, 40), 110) if stream.isatty() else 80


def print_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        print_error(f"{shown_path(problem.path)}: {problem.message}")


def print_summary(flags: Flags, lines: Sequence[str]) -> None:
    """Below a report for people; on stderr where stdout is for a program."""
    if not flags.quiet:
        for_people = flags.output_format in TEXT_FORMATS and not flags.output_file
        print(*lines, sep="\n", file=sys.stdout if for_people else sys.stderr, flush=True)


def summary(outcome: Outcome) -> list[str]:
    """What was checked and found, and how much of it `ctlflow fix` can repair."""
    errors = sum(finding.severity == "error" for finding in outcome.findings)
    counts = ((errors, "error"), (len(outcome.findings) - errors, "warning"))
    found = " and ".join(counted(*count) for count in counts if count[0])
    if outcome.known:
        found = f"{found or 'no new findings'} ({len(outcome.known):,} known in the baseline)"
    lines = [f"Checked {counted(len(outcome.checked), 'file')}: {found or 'no findings'}."]
    if failed := len({problem.path for problem in outcome.problems}):
        lines[0] += f" {counted(failed, 'path')} could not be checked."
    elif not outcome.checked:
        lines = ["Checked 0 files: no Python file or notebook was found, or all are excluded."]
    kinds = Counter(finding.fix.applicability for finding in outcome.findings if finding.fix)
    safe, unsafe = kinds["safe"], kinds["unsafe"]
    if safe:
        more = f", and {unsafe:,} more with `--unsafe-fixes`" if unsafe else ""
        lines.append(f"`ctlflow fix` can repair {safe:,}{more}.")
    elif unsafe:
        lines.append(f"`ctlflow fix --unsafe-fixes` can repair {unsafe:,}.")
    return lines


def _statistics(findings: Sequence[Finding], output_format: OutputFormat) -> str:
    counts = Counter((finding.code, finding.name) for finding in findings)
    fixable = Counter(finding.code for finding in findings if finding.fix)
    rows = [
        {"code": code, "name": name, "count": count, "fixable": fixable[code]}
        for (code, name), count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]
    if output_format is OutputFormat.json:
        from .machine_formats import json_text

        return json_text(rows)
    return "".join(
        "{count:>6}  {code}  {name}".format(**row)
        + (f"  ({row['fixable']} fixable)\n" if row["fixable"] else "\n")
        for row in rows
    )
