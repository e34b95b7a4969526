"""The planned trials of one comparison: many values on a few shapes, and each Python option."""

from __future__ import annotations

import itertools
import re

import numpy as np

from ..inputs import options, shapes
from ..inputs.samples import HUGE, NON_FINITE, PATTERNS, open_arrays
from ..inputs.slots import assigned
from ..trials import KEYWORDS, Call, Case, name_of
from ..values import is_float, label, trace_key, updated
from .bench import Bench
from .counters import MANY_CALLS, pass_counters
from .ledger import Ledger, MismatchError
from .long_runs import LongRuns
from .seeking import Seeker
from .start import Start, Starter, higher_rank

TRAINING = KEYWORDS, "training"
"""Most rates, such as that of dropout, act only with this on."""

MOST_GATEWAYS = 3
MOST_OPTIONS = 12
MOST_OPTION_PAIRS = 5


def size_groups(bench: Bench, start: Start, case: Case) -> list[shapes.Group]:
    # `zip` accepts unequal lengths that no caller means, and a vectorised rewrite does not.
    zips = bench.plan.purpose != "fix" and "zip(" in bench.plan.before.changed_text()
    return shapes.find_groups(case, start.slots, bench.probe, keep_rows_equal=zips)


def _is_named(value: object) -> bool:
    """A made-up mode may be no mode at all, so it waits until a branch is left that needs it."""
    return value is not options.UNNAMED_MODE


class Campaign:
    def __init__(self, ledger: Ledger, starter: Starter, start: Start) -> None:
        self.groups: list[shapes.Group] = []
        self._ledger, self._starter, self._start = ledger, starter, start
        self._bench, self._sampler, self._plan = ledger.bench, ledger.sampler, ledger.bench.plan
        self._base = start.case

    def run(self) -> None:
        """Raises MismatchError at the first real difference."""
        ledger, seeker = self._ledger, Seeker(self._ledger, self._start)
        for name in self._plan.companions:
            if case := self._starter.companion_case(name, self._base):
                ledger.companions.append(Call(case, name))
        ledger.begin(self._base)
        for case in self._start.others:
            ledger.attempt(case)
            ledger.vary(case, "normal")
        self._find_counts()
        self.groups = size_groups(self._bench, self._start, self._base)
        main = self._shapes()
        self._patterns(main)
        self._huge_integers()
        self._options()
        self._option_pairs()
        self._marks(main)
        self._empty_rows()
        LongRuns(ledger, self._start, self.groups).run()
        pass_counters(ledger, self._base)
        self._double_precision()
        self._matrices()
        seeker.mix(main)
        self._non_finite()
        seeker.seek()
        for case in ledger.gateways[:MOST_GATEWAYS]:
            ledger.vary(case, *PATTERNS)
        ledger.insist()

    def _find_counts(self) -> None:
        passes = self._bench.probe(self._base).coverage.passes
        for path, array in open_arrays(self._base).items():
            if array.dtype.kind in "iu" and passes:
                more = self._bench.probe(updated(self._base, {path: np.array(array + 1)}))
                if not more.failure and more.coverage.passes > passes:
                    self._sampler.counts.add(path)

    def _shapes(self) -> list[Case]:
        """Try other sizes. Returns the cases that deserve many values."""
        main = [self._base]
        must_zip = self._plan.purpose == "fix" and "zip(" in self._plan.before.changed_text()
        for purpose, case, doubtful in shapes.variations(self._base, self.groups):
            if purpose == "empty":
                # XLA cannot compile a loop that reads from an empty tensor.
                self._ledger.attempt(case, doubtful=doubtful or self._bench.candidate.mode == "XLA")
                continue
            counted = self._ledger.attempt(case, doubtful=doubtful and not must_zip)
            patterns = "normal", "grid", "zeros", "negative"
            counted |= self._ledger.vary(case, *patterns, doubtful=doubtful and not must_zip)
            if counted and purpose != "one" and not doubtful:
                main.append(case)
        return main

    def _patterns(self, main: list[Case]) -> None:
        for index, pattern in enumerate(PATTERNS + PATTERNS[:8]):
            self._ledger.vary(main[(index + index // len(PATTERNS)) % len(main)], pattern)
        ordinary = self._sampler.varied(main[-1], "positive")
        paths = list(open_arrays(ordinary))
        for path in paths[:5] if len(paths) > 1 else ():
            for pattern in "zeros", "ones", "negative", "hundreds":
                self._ledger.attempt(self._sampler.varied(ordinary, pattern, only=path))

    def _huge_integers(self) -> None:
        casts = "cast(" in self._plan.after.changed_text()
        for path, array in open_arrays(self._base).items():
            if casts and array.dtype.kind == "i":
                for pattern in list(HUGE)[: array.dtype.itemsize // 4]:
                    case = self._sampler.varied(self._base, pattern, only=path)
                    self._ledger.attempt(case, doubtful=True)

    def _non_finite(self) -> None:
        for pattern in NON_FINITE * 2:
            ordinary = self._sampler.varied(self._base, "normal")
            for path in [p for p, array in open_arrays(ordinary).items() if is_float(array)][:3]:
                self._ledger.attempt(self._sampler.varied(ordinary, pattern, only=path))

    def _marks(self, main: list[Case]) -> None:
        ledger = self._ledger
        for mark in self._sampler.marks[:10]:
            for offset in -1, 0, 1:
                ledger.attempt(self._sampler.around(main[offset % len(main)], mark, offset))
            if ledger.is_stateful and mark == int(mark) and 4 < mark < MANY_CALLS:
                ledger.run(ledger.trial(main[0], "positive", calls=int(mark) + 2))
        for pattern in ("positive", "rising", "zeros", "hundreds") if ledger.is_stateful else ():
            ledger.run(ledger.trial(self._sampler.varied(main[0], pattern), pattern, calls=12))

    def _options(self) -> None:
        """Each Python option in turn. Beyond a few, a value must reach new code to be traced."""
        budget = MOST_OPTIONS
        choices = options.choices(self._base, self._start.slots, self._plan)
        paths = [path for path, _, _ in choices]
        bounds = options.slice_bounds(self._plan)
        for path, old, values in choices:
            counted = 0
            for value in filter(_is_named, values):
                case = assigned(self._base, {path: value})
                is_zero = type(value) in (int, float) and value == 0
                is_free = isinstance(old, (bool, str)) or counted < 1 + (type(old) is int)
                worth = "always" if budget > 0 and is_free and not is_zero else "if new"
                # `x[:-n]` is empty at 0, and takes no other branch to be so.
                is_bound = is_zero and type(value) is int and name_of(path) in bounds
                worth = "always" if is_bound else worth
                doubtful = (
                    old is None
                    or isinstance(value, tuple)
                    or (is_zero and not self._skips_loop(case))
                )
                if self._ledger.attempt(case, worth, doubtful):
                    counted, budget = counted + (not is_bound), budget - 1
                    self._ledger.vary(case, "normal", "grid", "marks", "zeros")
                    if isinstance(value, float) and TRAINING in paths:
                        self._ledger.vary(assigned(case, {TRAINING: True}), "normal", "positive")
                    if old is None and not isinstance(value, (bool, str)):
                        break

    def _skips_loop(self, case: Case) -> bool:
        passes = [self._bench.probe(each).coverage.passes for each in (case, self._base)]
        return passes[0] < passes[1]

    def _option_pairs(self) -> None:
        """Two flags or modes may each be right alone, and wrong together."""
        switches = [
            (path, value)
            for path, _, values in options.choices(self._base, self._start.slots, self._plan)
            for value in values
            if isinstance(value, (bool, str, float))
            and trace_key(assigned(self._base, {path: value})) in self._ledger.traced
            and not (isinstance(value, float) and value in (0, 1))
        ]
        pairs = [dict(pair) for pair in itertools.combinations(switches, 2) if len(dict(pair)) == 2]
        for changes in [dict(switches), *pairs][:MOST_OPTION_PAIRS] if pairs else ():
            self._ledger.vary(assigned(self._base, changes), "normal", "grid")

    def _empty_rows(self) -> None:
        for case in shapes.with_empty_rows(self._base):
            self._ledger.vary(case, "normal")

    def _double_precision(self) -> None:
        """Code that reads a dtype is meant for more than one."""
        guessed = self._start.slots.guessed(self._base)
        doubles = {path: a.astype(np.float64) for path, a in guessed.items() if is_float(a)}
        if doubles and re.search(r"\.dtype\b", self._plan.before.changed_text()):
            self._ledger.attempt(updated(self._base, doubles), doubtful=True)

    def _matrices(self) -> None:
        """Where vectors were only a guess, matrices may be what is meant."""
        ledger, guessed = self._ledger, self._start.slots.guessed(self._base)
        higher = higher_rank(self._start.slots, self._base)
        if self._start.is_fallback or not higher or any(a.ndim > 1 for a in guessed.values()):
            return
        corpus = list(ledger.corpus)
        try:
            if ledger.attempt(higher, doubtful=True):
                ledger.vary(higher, "normal")
        except MismatchError as error:
            vectors = " and ".join(label(path[1:]) for path, a in guessed.items() if a.ndim)
            # A result of another shape is soon noticed. Other numbers in the same shape are not.
            if error.mismatch.difference.size is None and self._plan.purpose != "fix":
                note = f"with a matrix for {vectors}, the shapes would differ"
                self._bench.comparer.notes[note] = None
            else:
                reason = f"they agree with a vector for {vectors} but not with a matrix"
                reason += ", and nothing says which is meant; see --input"
                self._bench.doubt = self._bench.doubt or (reason, error.mismatch)
        ledger.corpus = corpus
