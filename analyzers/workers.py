"""Analyses many files, in several processes if that pays."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from .model.workspace import Workspace
from .project import Project
from .results import UnitResult
from .unit import Planner, analyse_file

Task = tuple[int, str]
"""The number of a project, and one of its files."""

FILES_PER_BATCH = 12
LARGEST_BATCH = 500
MAX_PROCESSES = 8
"""Each parses the shared files again, so more would mostly cost memory."""
RECURSION_LIMIT = 6000


class _Worker:
    def __init__(
        self, projects: Sequence[Project], overlay: Mapping[str, bytes], planner: Planner | None
    ) -> None:
        self.projects = projects
        self.overlay = overlay
        self.planner = planner
        self.workspace: Workspace | None = None

    def analyse(self, tasks: Sequence[Task]) -> list[tuple[int, str, UnitResult]]:
        limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
        # Automatic collections would walk the same syntax trees again and again.
        gc.disable()
        try:
            return [(number, path, self._analyse(number, path)) for number, path in tasks]
        finally:
            sys.setrecursionlimit(limit)
            gc.unfreeze()
            if collecting:
                gc.enable()

    def _analyse(self, number: int, path: str) -> UnitResult:
        if self.workspace is None or self.workspace.project is not self.projects[number]:
            self.workspace = Workspace(self.projects[number], self.overlay)
        with self.workspace.visiting(path):
            # A tree has no cycles, so the collector need never look at it.
            self.workspace.module(path)
            gc.freeze()
            result = analyse_file(self.workspace, path, self.planner)
        gc.collect(0)
        return result


_worker: _Worker


def _start(worker: _Worker) -> None:
    global _worker
    _worker = worker


def _analyse(tasks: Sequence[Task]) -> list[tuple[int, str, UnitResult]]:
    return _worker.analyse(tasks)


def _usable_cores() -> int:
    # In a container, `cpu_count` is the host's.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _batches(tasks: Sequence[Task], processes: int) -> Iterator[Sequence[Task]]:
    """Long runs first, as neighbours import the same files. Short ones last, to finish together."""
    start = 0
    while start < len(tasks):
        size = min(max((len(tasks) - start) // (3 * processes), FILES_PER_BATCH), LARGEST_BATCH)
        yield tasks[start : start + size]
        start += size


def analyse_files(
    projects: Sequence[Project],
    tasks: Sequence[Task],
    overlay: Mapping[str, bytes],
    planner: Planner | None,
) -> Iterator[tuple[int, str, UnitResult]]:
    worker = _Worker(projects, overlay, planner)
    processes = min(_usable_cores(), len(tasks) // (2 * FILES_PER_BATCH), MAX_PROCESSES)
    batches = _batches(tasks, max(processes, 1))
    if processes < 2:
        for batch in batches:
            yield from worker.analyse(batch)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(processes, initializer=_start, initargs=(worker,)) as pool:
        for results in pool.map(_analyse, batches):
            yield from results
