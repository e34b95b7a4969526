"""What `ctlflow fix` prints: the patch, what was fixed, what is left, and the summary."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TextIO

from ..analyzers.findings import Finding
from ..rewriters.patches import unified_diff
from ..rewriters.rounds import Result
from . import report
from .check import Outcome, Sources, in_order
from .options import Flags, OutputFormat
from .terminal import Paint, counted, painter, plain, printable
from .text_formats import location, wrapped

if TYPE_CHECKING:
    from ..runtime_check.results import Verification

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def print_diff(flags: Flags, first: Outcome, result: Result) -> None:
    paint = painter(sys.stdout, flags.color)
    for path, data in sorted(result.files.items()):
        # git patches a link's target, and only under that name.
        name = os.path.relpath(os.path.realpath(path)).replace(os.sep, "/")
        source = first.sources[path]
        patch = unified_diff(name, source.data, data)
        if paint is plain and not sys.stdout.isatty():
            sys.stdout.buffer.write(patch)
            continue
        for raw in patch.splitlines():
            line = printable(raw.decode(source.encoding, "replace").expandtabs(4))
            print(paint(line, _DIFF_STYLES[line[0]]) if line[:1] in _DIFF_STYLES else line)
    sys.stdout.flush()


class Account(NamedTuple):
    """What became of each finding of `first`."""

    first: Outcome
    result: Result
    verdicts: dict[int, Verification]
    is_dry: bool

    def write(self, flags: Flags, *, verified: bool) -> None:
        left = self._left()
        outcome = self.first._replace(findings=in_order(left.values()))
        if not self.is_dry:
            outcome = outcome._replace(sources=Sources(self._contents()))
        with report.output(flags) as stream:
            if flags.output_format is OutputFormat.json and not flags.statistics:
                stream.write(self._as_json(left, verified))
            else:
                report.write_findings(flags, outcome, stream)
                if flags.output_format in report.TEXT_FORMATS and not flags.statistics:
                    self._write_fixes(flags, left, stream)
        report.print_problems(outcome.problems)
        report.print_summary(flags, list(self._summary(outcome, verified)))

    def _contents(self) -> dict[str, bytes]:
        return {
            path: source.data for path, source in self.first.sources.items()
        } | self.result.files

    def _left(self) -> dict[int, Finding]:
        """The findings that remain, placed in the files as these now stand on disk."""
        left = {}
        for number, finding in self.result.left.items():
            finding = self.first.findings[number] if self.is_dry else finding
            if reason := self._refusal(number):
                finding = finding._replace(fix=None, declined=reason)
            left[number] = finding
        return left

    def _refusal(self, number: int) -> str | None:
        if reason := self.result.dropped.get(number):
            return f"the fix was dropped, as {reason}"
        if (verification := self.verdicts.get(number)) and verification.verdict != "equivalent":
            return f"the fix was not confirmed ({verification.verdict}: {verification.reason})"
        return None

    def _as_json(self, left: dict[int, Finding], verified: bool) -> str:
        from .machine_formats import finding_json, json_text

        entries = []
        for number, finding in enumerate(self.first.findings):
            entry = finding_json(left.get(number, finding)) | {"fixed": number not in left}
            if verified:
                verification = self.verdicts.get(number)
                entry["verification"] = verification and verification.as_json()
            entries.append(entry)
        return json_text(entries)

    def _write_fixes(self, flags: Flags, left: dict[int, Finding], stream: TextIO) -> None:
        """Below the remaining findings: the fixes that were refused, then those that were made."""
        paint, width = painter(stream, flags.color), report.text_width(stream)
        is_full = flags.output_format is OutputFormat.full
        shown = set()
        findings = self.first.findings
        for number in sorted(range(len(findings)), key=lambda number: number not in left):
            verification = self.verdicts.get(number)
            if number not in left:
                lines = self._fixed(number, paint, width)
            elif (reason := self._refusal(number)) and (verification or not is_full):
                text = "not confirmed" if is_full else reason
                lines = [_entry(left[number], paint("not fixed", "bold yellow"), text, paint)]
            else:
                continue
            if is_full and verification and id(verification) not in shown:
                from .verify_report import verification_lines

                shown.add(id(verification))
                lines += [f"  {row}" for row in verification_lines(verification, paint)]
            stream.writelines(f"{line}\n" for line in lines)

    def _fixed(self, number: int, paint: Paint, width: int) -> list[str]:
        fix = self.result.applied.get(number)
        label = paint("would fix" if self.is_dry else "fixed", "bold green")
        message = fix.message if fix else "Gone with another fix"
        lines = [_entry(self.first.findings[number], label, message, paint)]
        if fix and fix.caution:
            first, *rest = wrapped(fix.caution, width - 9)
            lines += [f"  {paint('check:', 'bold yellow')} {first}", *(" " * 9 + r for r in rest)]
        return lines

    def _summary(self, outcome: Outcome, verified: bool) -> Iterator[str]:
        result = self.result
        fixed = len(self.first.findings) - len(result.left)
        yield report.summary(self.first._replace(problems=outcome.problems))[0]
        if fixed:
            verb = "Would fix" if self.is_dry else "Fixed"
            unsafe = sum(bool(fix.caution) for fix in result.applied.values())
            details = [f"{verb} {fixed:,} in {counted(len(result.files), 'file')}"]
            details += [f"{unsafe:,} with an unsafe fix"] * bool(unsafe)
            details += ["confirmed by running the code"] * verified
            yield f"{', '.join(details)}; {len(result.left):,} left."
        elif result.left:
            yield "Nothing was fixed."
        refused = sum(bool(self._refusal(number)) for number in result.left)
        declined = sum(bool(finding.declined) for finding in outcome.findings) - refused
        if more := sum(bool(f.fix and f.fix.caution) for f in outcome.findings):
            yield f"`--unsafe-fixes` would fix {more:,} more."
        if unconfirmed := sum(v.verdict != "equivalent" for v in self.verdicts.values()):
            yield f"Held back {counted(unconfirmed, 'fix', 'fixes')} that a run did not confirm."
        if dropped := len(result.dropped.keys() & result.left.keys()):
            yield f"Dropped {counted(dropped, 'fix', 'fixes')} that could not be made safely."
        if declined:
            yield f"Declined {declined:,}, for which no repair is evident."


def _entry(finding: Finding, label: str, text: str, paint: Paint) -> str:
    return f"{paint(location(finding.place), 'bold')}: {label} {finding.code} {printable(text)}"
