"""What the analysis of one file yields, and how the yields of a project become its findings."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from .findings import Finding

DIFFERENT_CALLERS = "its callers need different repairs; check that this one suits them all"

Question = str | tuple[str, ...]
"""The name of a global, words to look for, or one of the workspace's own questions."""
Fact = tuple[str, Question, str]
"""A file, a question about it, and the answer."""
ALL_OF_IT = "<all>"
"""The question whose answer any edit changes."""
ANY_FILE = "<any>"
"""Stands for the file where all were searched. The question is the pattern."""


class Candidate(NamedTuple):
    finding: Finding
    premises: list[str]
    """It stands unless some file refutes one of these."""


class UnitResult(NamedTuple):
    candidates: list[Candidate]
    refuted: str
    """One premise a line."""
    facts: list[Fact]
    """All that it learnt from files. The result holds as long as these do."""
    imported_names: list[str]
    problem: str | None


def findings_of(results: Collection[UnitResult], wanted: Collection[str]) -> list[Finding]:
    candidates = [c for r in results for c in r.candidates if c.finding.place.path in wanted]
    refuted = set[str]()
    if any(candidate.premises for candidate in candidates):
        refuted.update(*(result.refuted.split("\n") for result in results))
    by_place: dict[object, list[Finding]] = {}
    for finding, premises in candidates:
        if refuted.isdisjoint(premises):
            by_place.setdefault(finding.place, []).append(finding)
    return [_merge(findings) for findings in by_place.values()]


def _merge(findings: Iterable[Finding]) -> Finding:
    """One finding for a place that was reached in several ways, with a fix that suits them all."""
    ranked = sorted(findings, key=lambda f: (f.severity != "error", len(f.trace), f.code, repr(f)))
    best = ranked[0]
    peers = [f for f in ranked if f.severity == best.severity]
    if declined := next((f.declined for f in peers if f.declined), None):
        return best._replace(fix=None, declined=declined)
    if best.fix is None:
        return best
    cautions = [f.fix.caution for f in peers if f.fix and f.fix.caution]
    if any(f.fix is None or f.fix.edits != best.fix.edits for f in peers):
        cautions.append(DIFFERENT_CALLERS)
    return best._replace(fix=best.fix._replace(caution=cautions[0] if cautions else None))
