"""What the analysis of one file yields, and how the yields of a project become its findings."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from .findings import Finding

DIFFERENT_CALLERS = "its callers need different repairs; check that this one suits them all"

Question = str | tuple[str, ...]
"""The name of a global, words to look for, or one of the workspace's own questions."""
Fact = tuple[str, Question, str]
"""A file, a question about it, and the answer."""
ALL_OF_IT = "<all>"
"""The question whose answer any edit changes."""
OUTLINE = "<outline>"
"""The question of which classes and methods a file defines."""
ANY_FILE = "<any>"
"""Stands for the file where all were searched. The question is the pattern."""


class Candidate(NamedTuple):
    finding: Finding
    premises: list[str]
    """It stands unless some file refutes one of these."""
    is_supposed: bool
    """The trace is presumed or guessed, so it yields to what a certain run finds there."""


class Lead(NamedTuple):
    """A method that traced code may call. It is analysed as a unit of its own."""

    path: str
    cls: str
    """Empty for a function that is registered with a dispatcher."""
    method: str
    autograph: bool | None = None
    assumed: str | None = None
    is_guarded: bool = False
    """The caller may make this call on its first trace only."""

    @property
    def key(self) -> str:
        return json.dumps(self)


def lead_of(unit: str) -> Lead | None:
    """A unit is named by a file's absolute path, or by a lead's key."""
    return Lead(*json.loads(unit)) if unit.startswith("[") else None


def path_of(unit: str) -> str:
    lead = lead_of(unit)
    return lead.path if lead else unit


class Clue(NamedTuple):
    lead: str
    caller: str
    premises: Sequence[str]
    """Those of the caller's trace."""


class UnitResult(NamedTuple):
    candidates: list[Candidate]
    refuted: str
    """One premise a line."""
    facts: list[Fact]
    """All that it learnt from files. The result holds as long as these do."""
    imported_names: list[str]
    problem: str | None
    clues: Sequence[Clue] = ()


def leads_from(
    files: Iterable[str], results: Mapping[str, UnitResult], refuted: Set[str] = frozenset()
) -> dict[str, str]:
    """The leads that `files` give, and those that these give in turn, each with one caller."""
    callers: dict[str, str] = {}
    waiting = sorted(files)
    for unit in waiting:
        for lead, caller, premises in results[unit].clues if unit in results else ():
            if lead not in callers and refuted.isdisjoint(premises):
                callers[lead] = caller
                waiting.append(lead)
    return callers


def findings_of(
    results: Mapping[str, UnitResult], files: Collection[str], wanted: Collection[str]
) -> list[Finding]:
    def candidates(unit: str) -> list[Candidate]:
        return [c for c in results[unit].candidates if c.finding.place.path in wanted]

    if not any(map(candidates, results)):
        return []
    refuted = set[str]().union(*(result.refuted.split("\n") for result in results.values()))
    seen: dict[object, list[Finding]] = {}
    supposed: dict[object, list[Finding]] = {}
    for unit, caller in (dict.fromkeys(files, "") | leads_from(files, results, refuted)).items():
        for finding, premises, is_supposed in candidates(unit):
            if refuted.isdisjoint(premises):
                by_place = supposed if is_supposed else seen
                by_place.setdefault(finding.place, []).append(_called_by(caller, finding))
    return [_merge(findings) for findings in (supposed | seen).values()]


def _called_by(caller: str, finding: Finding) -> Finding:
    if not caller or not finding.trace:
        return finding
    first, *rest = finding.trace
    return finding._replace(trace=(first._replace(message=f"{caller} {first.message}"), *rest))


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
