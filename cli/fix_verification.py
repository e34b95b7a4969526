"""`fix --verify`: keeps only the fixes that the runtime checker confirms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from ..analyzers.findings import Definition, Finding
from ..analyzers.project import Project
from ..analyzers.source import read_source
from ..rewriters.rounds import Result
from ..runtime_check.requests import ChangedFile, Rewrite, VerifyOptions
from ..runtime_check.results import Verification
from ..runtime_check.verify import verify_rewrites
from .check import Outcome
from .verify_report import verification_progress


def settle_verified(
    first: Outcome,
    settle: Callable[[Collection[int]], Result],
    projects: Sequence[Project],
    options: VerifyOptions,
) -> tuple[Result, dict[int, Verification]]:
    """The confirmed fixes, and the verdict on each finding's rewrite, by the finding's number.

    The fixes to one definition stand or fall together, since each alone may leave it broken. Every
    check sees the files just as they would be written. So when some fixes are withheld, the others
    are checked again: they may have called the code that those repaired.
    """
    findings = first.findings
    by_definition: dict[Definition, list[int]] = defaultdict(list)
    for number, finding in enumerate(findings):
        if finding.callers:
            by_definition[finding.callers[-1]].append(number)
    refused: dict[int, Verification] = {}
    while True:
        result = settle(refused)
        rewrites = _rewrites(first, result, projects)
        if not rewrites:
            return result, refused
        with verification_progress() as progress:
            answers = verify_rewrites(list(rewrites.values()), options, progress)
        verdicts = dict(zip(rewrites, answers, strict=True))
        failed = {where: v for where, v in verdicts.items() if v.verdict != "equivalent"}
        if not failed:
            gone = (number for number in range(len(findings)) if number not in result.left)
            return result, refused | {n: _verdict_on(findings[n], rewrites, verdicts) for n in gone}
        for where, verification in failed.items():
            numbers = (n for n in by_definition[where] if n not in result.left)
            refused.update(dict.fromkeys(numbers, verification))


def _rewrites(
    first: Outcome, result: Result, projects: Sequence[Project]
) -> dict[Definition, Rewrite]:
    """One for each definition in which a fault was fixed."""
    changed = {
        path: ChangedFile(path, first.sources[path].text, read_source(path, data).text)
        for path, data in result.files.items()
    }
    homes = {}
    for project in projects:
        paths = sorted(changed.keys() & {*project.wanted, *project.files})
        if project.loose:
            paths = sorted(changed)  # Its imports may lead to any of the other scripts.
        files = tuple(changed[path] for path in paths)
        homes.update(dict.fromkeys(project.wanted, (files, project.root)))

    fixes_below = defaultdict(list)
    for number, fix in result.applied.items():
        for definition in first.findings[number].callers:
            fixes_below[definition].append(fix)
    rewrites = {}
    for number in sorted(result.applied):
        finding = first.findings[number]
        if finding.callers[-1] not in rewrites:
            # The checker may run any of the callers, and so the other fixes that they reach.
            fixes = [fix for caller in finding.callers for fix in fixes_below[caller]]
            files, root = homes[finding.place.path]
            rewrites[finding.callers[-1]] = Rewrite(
                files,
                root,
                finding.callers,
                tuple(dict.fromkeys(reading for fix in fixes for reading in fix.readings)),
                tuple(dict.fromkeys(change for fix in fixes for change in fix.changes)),
                finding.trace,
            )
    return rewrites


def _verdict_on(
    finding: Finding, rewrites: dict[Definition, Rewrite], verdicts: dict[Definition, Verification]
) -> Verification:
    """A finding may have gone with a fix to some other definition: the one that is most akin."""
    if finding.callers and finding.callers[-1] in verdicts:
        return verdicts[finding.callers[-1]]

    def kinship(where: Definition) -> tuple[int, bool]:
        shared_callers = {*rewrites[where].callers} & {*finding.callers}
        return len(shared_callers), where.path == finding.place.path

    return verdicts[max(rewrites, key=kinship)]
