"""Lints projects: takes what it can from the cache, and spreads the rest over the cores."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .cache import Cache, unaffected
from .findings import Finding, Problem
from .project import Project
from .results import UnitResult, findings_of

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
    waiting = [
        (number, path)
        for number, project in enumerate(projects)
        for path in sorted(project.files)
        if path not in results[number]
    ]
    if waiting:
        from .workers import analyse_files

        analysed = analyse_files(projects, waiting, overlay, planner)
        for done, (number, path, result) in enumerate(analysed, 1):
            results[number][path] = result
            if progress:
                progress(done, len(waiting))
        for number in {number for number, _ in waiting}:
            if (cache := caches[number]) and not overlay:
                cache.save(results[number])
    memory.overlay, memory.results = dict(overlay), results
    report = Report([], [])
    for project, found in zip(projects, results, strict=True):
        report.findings.extend(findings_of(found.values(), project.wanted))
        for path in sorted(project.wanted & found.keys()):
            if problem := found[path].problem:
                report.problems.append(Problem(path, problem))
    report.findings.sort(key=lambda f: (f.place.path, f.place.cell or 0, *f.place[1:5], f.code))
    return report


def _open_cache(project: Project, overlay: Mapping[str, bytes], plans: bool) -> Cache | None:
    return Cache(project, overlay, plans) if project.cache_dir and not project.loose else None
