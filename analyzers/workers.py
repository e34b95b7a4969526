"""Analyses many files, in several processes if that pays."""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from .cores import usable_cores
from .model.workspace import Workspace
from .project import Project
from .results import UnitResult, path_of
from .unit import Planner, analyse_unit

if TYPE_CHECKING:
    from multiprocessing.sharedctypes import SynchronizedArray

_T = TypeVar("_T")
Task = tuple[int, str]
"""The number of a project, and one of its units."""

FILES_PER_BATCH = 12
FILES_PER_PROCESS = 10
"""Fewer do not repay its start."""
MAX_PROCESSES = 8
"""Each parses the shared files again, so more would mostly cost memory."""
RECURSION_LIMIT = 6000


class _Worker:
    def __init__(
        self,
        projects: Sequence[Project],
        overlay: Mapping[str, bytes],
        planner: Planner | None,
        settled: Iterable[Task] = (),
    ) -> None:
        self.settled = set(settled)
        """The units that it need not take up when a clue names them."""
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
            return _with_room(
                lambda: [r for task in tasks for r in self._analyse_with_leads(*task)]
            )
        finally:
            sys.setrecursionlimit(limit)
            gc.unfreeze()
            if collecting:
                gc.enable()

    def _analyse_with_leads(self, number: int, first: str) -> Iterator[tuple[int, str, UnitResult]]:
        """Leads are followed at once, while the files around them are still parsed."""
        units = [first]
        for unit in units:
            result = self._analyse(number, unit)
            yield number, unit, result
            for lead, *_ in result.clues:
                if (number, lead) not in self.settled:
                    self.settled.add((number, lead))
                    units.append(lead)

    def _analyse(self, number: int, unit: str) -> UnitResult:
        path = path_of(unit)
        if self.workspace is None or self.workspace.project is not self.projects[number]:
            self.workspace = Workspace(self.projects[number], self.overlay)
        with self.workspace.visiting(path):
            # A tree has no cycles, so the collector need never look at it.
            self.workspace.module(path)
            gc.freeze()
            result = analyse_unit(self.workspace, unit, self.planner)
        gc.collect(0)
        return result


def _with_room(work: Callable[[], _T]) -> _T:
    """CPython 3.11 and later keep frames in blocks of 16 kB, which they map and unmap each time
    that a recursion crosses a boundary. A frame of just over 1 MB gets a block of 2 MB."""
    return work()


_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**17)


class _Share:
    """One process's way through the batches. It keeps to neighbours, which share imports."""

    def __init__(
        self, worker: _Worker, batches: Sequence[Sequence[Task]], taken: SynchronizedArray[int]
    ) -> None:
        self.worker, self.batches, self.taken = worker, batches, taken
        self.position = 0

    def analyse_next(self) -> list[tuple[int, str, UnitResult]]:
        with self.taken.get_lock():
            taken = bytes(self.taken[:])
            if taken[self.position : self.position + 1] != b"\0":
                longest = max(re.finditer(b"\0+", taken), key=lambda gap: len(gap[0]))
                self.position = (longest.start() + longest.end()) // 2
            self.taken[self.position] = 1
        self.position += 1
        return self.worker.analyse(self.batches[self.position - 1])


_share: _Share


def _start(share: _Share) -> None:
    global _share
    _share = share
    gc.disable()


def _analyse_next(_: object) -> list[tuple[int, str, UnitResult]]:
    return _share.analyse_next()


def analyse_units(
    projects: Sequence[Project],
    tasks: Sequence[Task],
    known: Sequence[Iterable[str]],
    overlay: Mapping[str, bytes],
    planner: Planner | None,
) -> Iterator[tuple[int, str, UnitResult]]:
    """Also the leads that they give, except those `known` for their project. Some come twice."""
    settled = [(number, unit) for number, units in enumerate(known) for unit in units]
    worker = _Worker(projects, overlay, planner, [*settled, *tasks])
    processes = min(usable_cores(), len(tasks) // FILES_PER_PROCESS, MAX_PROCESSES)
    # A few files come in short batches, so that the processes finish together.
    size = min(len(tasks) // (8 * MAX_PROCESSES) + 1, FILES_PER_BATCH)
    batches = [tasks[start : start + size] for start in range(0, len(tasks), size)]
    if processes < 2:
        for batch in batches:
            yield from worker.analyse(batch)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    share = _Share(worker, batches, multiprocessing.Array("b", len(batches)))
    with ProcessPoolExecutor(processes, initializer=_start, initargs=(share,)) as pool:
        for results in pool.map(_analyse_next, range(len(batches))):
            yield from results
