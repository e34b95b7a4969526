"""The trials that are not planned, but made from earlier ones to reach what has not yet run."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ..inputs import options, steering
from ..inputs.samples import open_arrays
from ..inputs.slots import assigned
from ..trials import CONSTRUCTOR, Call, Case, Trial
from ..values import is_float, trace_key
from .evidence import Evidence
from .ledger import Ledger
from .start import Start

MIXES = 24
SPREADS = 1, 0.7, 0.5, 1.4, 1, 0.7, 2, 0.35
ROUNDS = 200
MOST_STEERED = 10
OTHER_SIGNATURES = 60


def _rows(case: Case) -> int:
    return sum(len(array) for array in open_arrays(case).values() if array.ndim)


class Seeker:
    def __init__(self, ledger: Ledger, start: Start) -> None:
        self._ledger, self._start = ledger, start
        self._bench, self._sampler = ledger.bench, ledger.sampler
        self._others: list[Case] = []

    def mix(self, main: list[Case]) -> None:
        # Conditions on several scalars combine in many ways, and each trial is cheap.
        scalars = sum(array.size == 1 for array in open_arrays(self._start.case).values())
        spreads = self._spreads()
        longest = max(main, key=_rows)
        for spread in spreads:
            self._ledger.attempt(self._sampler.within(longest, spread))
        for _ in range(MIXES * (3 if scalars > 1 else 1) - len(spreads)):
            self._ledger.attempt(self._with_new_values(self._earlier()))

    def _spreads(self) -> list[float]:
        """At a threshold's own scale, distances and sums fall on both sides of it in one call."""
        if not any(map(is_float, open_arrays(self._start.case).values())):
            return []
        seen = (expected.coverage.constants for _, expected in self._ledger.agreed[:1])
        sizes = sorted({abs(number) for numbers in seen for number in numbers})
        # Ordinary values already have the scale of 1 to 3.
        thresholds = [size for size in sizes if 1e-30 < size < 1 or 3 < size < 1e8]
        return [size * factor for factor in SPREADS for size in thresholds][: len(SPREADS)]

    def seek(self) -> None:
        ledger = self._ledger
        self._steer()
        if ledger.is_lacking:
            # A branch on a rank or a dtype needs arguments of another kind.
            search = self._start.search
            search.is_late = lambda: ledger.is_late
            for case in search.cases(search.runs + OTHER_SIGNATURES):
                self._others.append(case)
                if ledger.attempt(case, "if lacking", doubtful=True):
                    ledger.vary(case, "normal", "grid")
                if not ledger.is_lacking or ledger.is_late:
                    break
        for number in range(ROUNDS):
            if not ledger.is_lacking or ledger.is_late:
                break
            case = (
                self._sampler.pick(self._others) if number % 2 and self._others else self._earlier()
            )
            case = self._with_new_options(case) if number % 3 else case
            is_new = trace_key(case) not in ledger.traced
            if (
                ledger.attempt(self._with_new_values(case), "if lacking", doubtful=is_new)
                and is_new
            ):
                ledger.vary(case, "normal", "grid")
            if number == ROUNDS // 2:
                self._steer()

    def _earlier(self) -> Case:
        corpus = self._ledger.corpus
        return self._sampler.pick(corpus).case if corpus else self._start.case

    def _with_new_values(self, case: Case) -> Case:
        sampler, paths = self._sampler, list(open_arrays(case))
        only = sampler.pick(paths) if paths and sampler.random.random() < 0.5 else None
        return sampler.varied(case, sampler.pick(["marks", None, None]), only)

    def _with_new_options(self, case: Case) -> Case:
        choices = options.choices(case, self._start.slots, self._bench.plan)
        for _ in range(self._sampler.pick([1, 2, 3]) if choices else 0):
            path, _, values = self._sampler.pick(choices[:10])
            case = assigned(case, {path: self._sampler.pick(values[:5])})
        return case

    def _steer(self) -> None:
        """Bring each comparison to equality, and to either side of it."""
        for evidence in self._ledger.evidence:
            done: set[int] = set()
            for _ in range(MOST_STEERED):
                site = next((s for s in evidence.open_comparisons() if s not in done), None)
                if site is None or self._ledger.is_late:
                    break
                done.add(site)
                for trial in self._approaches(evidence, site):
                    self._ledger.run(trial, "if new")
                    if evidence.is_settled(site) or self._ledger.is_late:
                        break

    def _approaches(self, evidence: Evidence, site: int) -> Iterator[Trial]:
        bench = self._bench
        gap, trial = evidence.closest[site]

        def moved(case: Case) -> Trial:
            return trial._replace(
                calls=tuple(c if c.companion else Call(case) for c in trial.calls)
            )

        def gap_at(case: Case) -> float | None:
            if evidence is bench.original:
                return bench.expect(moved(case), gradients=False).coverage.gaps.get(site)
            return bench.scout(moved(case), None).coverage.gaps.get(site)

        # A setting such as `gamma=0.9` is moved only for a comparison of settings.
        on_host = site in evidence.on_host
        numbers = {
            path: value
            for slot, path, value in options.settings(trial.case, self._start.slots)
            if on_host and type(value) in (int, float)
            if not slot.optional and path[0] != CONSTRUCTOR
        }
        lines = steering.lines(trial.case, numbers, self._sampler)
        for line in itertools.islice(lines, len(numbers) if on_host else None):
            yield from map(moved, steering.crossings(line, gap_at, gap))
