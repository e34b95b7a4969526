"""Applies fixes in memory, round after round, until none is left that keeps the guarantees."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from ..analyzers.findings import Edit, Finding, Fix, Problem
from ..analyzers.source import Source
from .edits import Batch, EditError
from .guarantees import follow, rewritten


class Analysis(Protocol):
    @property
    def findings(self) -> Sequence[Finding]: ...
    @property
    def problems(self) -> Sequence[Problem]: ...
    @property
    def sources(self) -> Mapping[str, Source]: ...


Analyse = Callable[[Mapping[str, bytes]], Analysis]
"""Lints with these contents in place of the files that they name."""

_MAX_SEQUELS = 4

Fixes = dict[int, Fix]
"""A finding's number is its index among those of the first analysis."""


class Result(NamedTuple):
    files: dict[str, bytes]
    """The new content of each file that changed."""
    applied: Fixes
    left: dict[int, Finding]
    """The findings that remain, at their places in the new content."""
    dropped: dict[int, str]
    """Why the fix that a remaining finding offers was not applied."""


def settle(
    first: Analysis,
    analyse: Analyse,
    *,
    editable: Collection[str],
    unsafe: bool,
    withheld: Collection[int] = (),
) -> Result:
    """Fix what can be fixed of `first.findings`. This ends, as each round leaves fewer of them."""
    rounds = _Rounds(first, analyse)
    while True:
        batch = Batch()
        offered: Fixes = {}
        for number, finding in sorted(rounds.left.items()):
            fix = finding.fix
            if not fix or (fix.caution and not unsafe):
                continue
            if number in withheld or number in rounds.dropped:
                continue
            if others := sorted({edit.path for edit in fix.edits if edit.path not in editable}):
                name = os.path.relpath(others[0])
                rounds.dropped[number] = f"it must also edit {name}, which was not named"
            elif batch.admit(fix):
                offered[number] = fix
        if offered:
            rounds.advance(offered)
        elif not rounds.forget_stale_drops():
            return Result(rounds.files, rounds.applied, rounds.left, rounds.dropped)


def _with_claims(fix: Fix, finding: Finding, sequels: Sequence[Finding]) -> Fix:
    """`fix`, with the readings and changes of the sequels in its function, for the checker."""
    every = [fix, *(s.fix for s in sequels if s.fix and s.callers[-1:] == finding.callers[-1:])]
    return fix._replace(
        readings=tuple(dict.fromkeys(reading for each in every for reading in each.readings)),
        changes=tuple(dict.fromkeys(change for each in every for change in each.changes)),
    )


class _Failure(NamedTuple):
    suspects: list[int]
    reason: str


class _Rounds:
    def __init__(self, first: Analysis, analyse: Analyse) -> None:
        self.files: dict[str, bytes] = {}
        self.applied: Fixes = {}
        self.left = dict(enumerate(first.findings))
        self.dropped: dict[int, str] = {}
        self._analyse = analyse
        self._now = first
        self._stale_drops: set[int] = set()
        self._results: dict[tuple[Edit, ...], bytes | str] = {}

    def advance(self, fixes: Fixes) -> None:
        """Apply `fixes`, or some of them, or else drop at least one."""
        while fixes and (failures := self._attempt(fixes)):
            out: set[int] = set()
            for suspects, reason in failures:
                alike = list(dict.fromkeys(fixes[number].edits for number in suspects))
                if len(alike) == 1:
                    self.dropped.update(dict.fromkeys(suspects, reason))
                # Half of the suspects wait for a later round, until one is left to blame.
                waiting = set(alike[len(alike) // 2 :])
                out.update(number for number in suspects if fixes[number].edits in waiting)
            fixes = {number: fix for number, fix in fixes.items() if number not in out}

    def forget_stale_drops(self) -> bool:
        """A second run would try again whatever failed before the last change, so this one does."""
        stale, self._stale_drops = self._stale_drops, set()
        self.dropped = {n: reason for n, reason in self.dropped.items() if n not in stale}
        return bool(stale)

    def _attempt(self, fixes: Fixes) -> list[_Failure]:
        by_path: dict[str, Fixes] = defaultdict(dict)
        for number, fix in fixes.items():
            for edit in fix.edits:
                by_path[edit.path][number] = fix
        failures = [f for path, its in by_path.items() for f in self._failures_in(path, its)]
        if failures:
            return failures
        results = ((path, self._rewrite(path, its)) for path, its in by_path.items())
        files = self.files | {path: data for path, data in results if isinstance(data, bytes)}
        files, after, fixes = self._with_sequels(files, self._analyse(files), fixes)
        left, new = follow(self.left, self._now.sources, after.findings, after.sources, fixes)
        failures = [_Failure([n], "the finding would remain") for n in fixes if n in left]
        for finding in new:
            in_file = by_path.get(finding.place.path, {})
            nearby = [n for n in in_file if self.left[n].callers[-1:] == finding.callers[-1:]]
            reason = f"it would bring a new finding, {finding.code} {finding.name}"
            failures.append(_Failure([*(nearby or in_file or fixes)], reason))
        for problem in set(after.problems) - set(self._now.problems):
            reason = f"the result could not be checked ({problem.message})"
            failures.append(_Failure([*by_path.get(problem.path, fixes)], reason))
        if not failures:
            self.files, self.left, self._now = files, left, after
            self.applied.update(fixes)
            self._stale_drops = set(self.dropped)
            self._results.clear()
        return failures

    def _with_sequels(
        self, files: dict[str, bytes], after: Analysis, fixes: Fixes
    ) -> tuple[dict[str, bytes], Analysis, Fixes]:
        """Also fix what `fixes` uncover, such as an `if` on a counter that is now a tensor.

        That is done only if safe fixes clear it all. Otherwise the arguments come back unchanged.
        """
        unchanged = files, after, fixes
        others = {number: f for number, f in self.left.items() if number not in fixes}
        for _ in range(_MAX_SEQUELS):
            _, new = follow(others, self._now.sources, after.findings, after.sources, ())
            if not new:
                return files, after, fixes
            if any(not finding.fix or finding.fix.caution for finding in new):
                break
            batch = Batch()
            admitted = [finding for finding in new if finding.fix and batch.admit(finding.fix)]
            edits = [edit for finding in admitted if finding.fix for edit in finding.fix.edits]
            paths = {edit.path for edit in edits}
            if not paths <= files.keys():
                break
            try:
                files = files | {
                    path: rewritten(after.sources[path], [e for e in edits if e.path == path])
                    for path in paths
                }
            except EditError:
                break
            after = self._analyse(files)
            fixes = {n: _with_claims(fix, self.left[n], admitted) for n, fix in fixes.items()}
        return unchanged

    def _failures_in(self, path: str, fixes: Fixes) -> Iterator[_Failure]:
        """The fixes whose edits to one file fail, found by halving."""
        reason = self._rewrite(path, fixes)
        if isinstance(reason, str):
            items = list(fixes.items())
            halves = (items[: len(items) // 2], items[len(items) // 2 :]) if items[1:] else ()
            found = [f for half in halves for f in self._failures_in(path, dict(half))]
            yield from found or [_Failure(list(fixes), reason)]

    def _rewrite(self, path: str, fixes: Fixes) -> bytes | str:
        """The file's new content, or what is wrong with it."""
        edits = tuple(edit for fix in fixes.values() for edit in fix.edits if edit.path == path)
        if edits not in self._results:
            try:
                self._results[edits] = rewritten(self._now.sources[path], edits)
            except EditError as error:
                self._results[edits] = str(error)
        return self._results[edits]
