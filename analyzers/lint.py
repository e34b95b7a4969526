"""Lints projects: takes what it can from the cache, and spreads the rest over the cores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .cache import Cache, unaffected
from .findings import Finding, Problem
from .project import Project
from .results import UnitResult, findings_of, leads_from, path_of

if TYPE_CHECKING:
    from .unit import Planner


class Report(NamedTuple):
    findings: list[Finding]
    problems: list[Problem]


class Memory:
    """The results of the last call, so that the next redoes only what its overlay changes."""

    def __init__(self) -> None:
        self.overlay: Mapping[str, bytes] = {}
        self.results: list[dict[str, UnitResult]] = []


def lint_project(
    projects: Sequence[Project],
    *,
    planner: Planner | None = None,
    overlay: Mapping[str, bytes] | None = None,
    progress: Callable[[int, int], None] | None = None,
    memory: Memory | None = None,
) -> Report:
    """`overlay` stands in for files on disk. `planner` gives each finding its fix."""
    overlay, memory = overlay or {}, memory or Memory()
    if memory.results:
        caches = [None] * len(projects)
        changed = {path for path, _ in overlay.items() ^ memory.overlay.items()}
        pairs = zip(memory.results, projects, strict=True)
        results = [unaffected(earlier, changed, project, overlay) for earlier, project in pairs]
    else:
        caches = [_open_cache(project, overlay, planner is not None) for project in projects]
        results = [cache.load() if cache else {} for cache in caches]
    changed_projects = set[int]()
    # A lead that was kept may give another that was not, so there can be a second round.
    while waiting := list(_missing(projects, results)):
        from .workers import analyse_units

        analysed = analyse_units(projects, waiting, results, overlay, planner)
        for done, (number, unit, result) in enumerate(analysed, 1):
            results[number][unit] = result
            if progress:
                progress(min(done, len(waiting)), len(waiting))
        changed_projects.update(number for number, _ in waiting)
    for number, (project, found) in enumerate(zip(projects, results, strict=True)):
        results[number] = {unit: found[unit] for unit in _units(project, found)}
        if number in changed_projects and (cache := caches[number]) and not overlay:
            cache.save(results[number])
    memory.overlay, memory.results = dict(overlay), results
    report = Report([], [])
    for project, found in zip(projects, results, strict=True):
        report.findings.extend(findings_of(found, project.files, project.wanted))
        problems = {path_of(unit): r.problem for unit, r in reversed(found.items()) if r.problem}
        for path in sorted(project.wanted & problems.keys()):
            report.problems.append(Problem(path, problems[path]))
    report.findings.sort(key=lambda f: (f.place.path, f.place.cell or 0, *f.place[1:5], f.code))
    return report


def _units(project: Project, results: Mapping[str, UnitResult]) -> list[str]:
    return [*sorted(project.files), *leads_from(project.files, results)]


def _missing(
    projects: Sequence[Project], results: Sequence[Mapping[str, UnitResult]]
) -> Iterator[tuple[int, str]]:
    for number, (project, found) in enumerate(zip(projects, results, strict=True)):
        yield from ((number, unit) for unit in _units(project, found) if unit not in found)


def _open_cache(project: Project, overlay: Mapping[str, bytes], plans: bool) -> Cache | None:
    return Cache(project, overlay, plans) if project.cache_dir and not project.loose else None
