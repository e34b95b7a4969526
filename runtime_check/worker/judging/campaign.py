"""The trials of one comparison: many values on a few shapes, steered by what has not yet run."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..inputs import options, shapes, steering
from ..inputs.samples import HUGE, NON_FINITE, PATTERNS, Sampler, open_arrays
from ..inputs.slots import assigned
from ..inputs.usage import literals
from ..trials import CONSTRUCTOR, Call, Case, Observation, Trial
from ..values import Path, all_finite, arrays, is_float, label, trace_key, updated
from .alignment import changed_names
from .bench import LONGEST, PASSES, Bench, Mismatch
from .evidence import Evidence
from .start import Start, Starter, higher_rank

MOST_TRACES = 28
MOST_OPTIONS = 12
MOST_OPTION_PAIRS = 5
MIXES = 24
EXTRA_ROUNDS = 150
PASS_BUDGET = 3000


class MismatchError(Exception):
    def __init__(self, mismatch: Mismatch) -> None:
        self.mismatch = mismatch


class Campaign:
    def __init__(self, bench: Bench, starter: Starter, start: Start) -> None:
        self.agreed: list[tuple[Trial, Observation]] = []
        self.groups: list[shapes.Group] = []
        self._bench, self._starter, self._start = bench, starter, start
        self._literals = literals(bench.plan)
        self._sampler = Sampler(bench.request.options.seed, self._literals)
        self._seeds = itertools.count(1000 * bench.request.options.seed)
        self._families: dict[str, Case] = {}
        self._doubtful: set[str] = set()
        self._corpus: list[Trial] = []
        self._seen: set[int] = set()
        self._companions: list[Call] = []
        self._stateful = self._draws = self._has_weights = False
        self._optimiser_off = False
        self._usual_passes = 0

    @property
    def evidence(self) -> list[Evidence]:
        return [self._bench.original, *filter(None, [self._bench.rewrite])]

    def run(self) -> None:
        """Raises MismatchError at the first real difference."""
        base = self._start.case
        self._begin(base)
        for case in self._start.others:
            self._try(self._trial(case))
            self._try(self._trial(self._sampler.varied(case, "normal")))
        self._find_counts(base)
        self.groups = self.find_groups(base)
        main = self._shapes(base)
        self._patterns(main)
        self._huge_integers(base)
        self._options(base)
        self._option_pairs(base)
        self._marks(main)
        self._lengths(base)
        self._other_types(base)
        # Conditions on several scalars combine in many ways, and each trial is cheap.
        scalars = sum(array.size == 1 for array in open_arrays(base).values())
        for _ in range(MIXES * (3 if scalars > 1 else 1)):
            self._try(self._mutated())
        self._non_finite(main[0])
        self._steer()
        for round_ in range(EXTRA_ROUNDS):
            if not any(evidence.missing() for evidence in self.evidence):
                break
            self._try(self._mutated(vary_options=round_ % 2 == 0), only_if_new=True)
            if round_ == EXTRA_ROUNDS // 2:
                self._steer()

    def _non_finite(self, case: Case) -> None:
        for pattern in NON_FINITE * 2:
            ordinary = self._sampler.varied(case, "normal")
            for path in [p for p, array in open_arrays(ordinary).items() if is_float(array)][:3]:
                self._try(self._trial(self._sampler.varied(ordinary, pattern, only=path)))

    def find_groups(self, case: Case) -> list[shapes.Group]:
        # `zip` accepts unequal lengths that no caller means, and a vectorised rewrite does not.
        plan = self._bench.plan
        zips = plan.purpose != "fix" and "zip(" in plan.before.changed_text()
        return shapes.find_groups(case, self._start.slots, self._bench.probe, zips)

    def is_doubtful(self, mismatch: Mismatch) -> bool:
        return mismatch.raises and trace_key(mismatch.trial.case) in self._doubtful

    def _begin(self, base: Case) -> None:
        bench = self._bench
        for evidence in self.evidence:
            evidence.side.sites(refresh=True)
        first = bench.expect(Trial((Call(base),)))
        self._usual_passes = first.coverage.passes
        bench.limit = PASSES + 10 * self._usual_passes
        for name in bench.plan.companions:
            if case := self._starter.companion_case(name, base):
                self._companions.append(Call(case, name))
        self._note(first)
        repeated = (Call(base),) * (1 if self._starter.description.one_call else 3)
        self._try(Trial(repeated[:1]))
        self._try(Trial(repeated, next(self._seeds)))
        for evidence in self.evidence:
            evidence.side.sites(refresh=True)

    def _note(self, expected: Observation) -> None:
        changes = any(changed_names(expected, outcome) for outcome in expected.outcomes)
        self._stateful |= (
            changes or bool(self._companions)
        ) and not self._starter.description.one_call
        self._draws |= expected.draws > 0
        self._has_weights |= bool(expected.weights)
        self._sampler.learn(sorted(expected.coverage.constants))

    def _trial(self, case: Case, pattern: str | None = None, calls: int = 0) -> Trial:
        """For code with state, `case` is one of several calls."""
        seed, sampler = next(self._seeds), self._sampler
        sequence = [Call(case)]
        if self._stateful:
            count = calls or sampler.pick([1, 2, 3, 3, 5, 8])
            sequence += [
                Call(sampler.varied(case, pattern or sampler.pick(["normal", "grid", None])))
                for _ in range(count)
            ]
            if not all_finite(case) or sampler.random.random() < 0.3:
                sequence[0], sequence[-2] = sequence[-2], sequence[0]
            for companion in self._companions * (1 + seed % 2):
                own = sampler.varied(companion.case) | {CONSTRUCTOR: case[CONSTRUCTOR]}
                sequence.insert(
                    sampler.random.integers(1, len(sequence)), Call(own, companion.companion)
                )
        shaken = self._has_weights and seed % 2 == 1
        return Trial(tuple(sequence), seed, self._draws and seed % 5 == 4, shaken)

    def _try(self, trial: Trial, only_if_new: bool = False, doubtful: bool = False) -> bool:
        """Compare the sides on one trial, and say whether it counted.

        With `only_if_new`, it must reach something new to be worth the rewrite's time. A `doubtful`
        trial may lie outside what the function is for, so the rewrite may refuse it.
        """
        bench, key = self._bench, trace_key(trial.case)
        identity = _identity(trial, self._draws or trial.shaken)
        is_late = bench.clock.past(0.5) and len(self.agreed) > 1
        if (
            is_late
            or identity in self._seen
            or (key not in self._families and len(self._families) >= MOST_TRACES)
        ):
            return False
        self._seen.add(identity)
        if bench.passes > PASS_BUDGET:
            bench.limit = min(bench.limit, 20 + 4 * self._usual_passes)
        trial = trial._replace(flat_draws=trial.flat_draws or bench.flat_draws)
        expected = bench.expect(trial)
        if expected.failure and expected.failure.kind != "refused":
            return False
        self._note(expected)
        coverages = [expected.coverage]
        if bench.rewrite and self._needs_scout(key, only_if_new):
            coverages.append(bench.scout(trial, expected).coverage)
            self._sampler.learn(sorted(coverages[1].constants))
        is_new = any(e.is_new(c) for e, c in zip(self.evidence, coverages, strict=False))
        if only_if_new and not is_new:
            return False
        if not self._agrees(trial, expected, doubtful or key in self._doubtful):
            return False
        for evidence, coverage in zip(self.evidence, coverages, strict=False):
            evidence.credit(trial, coverage)
        is_first = key not in self._families
        self._families.setdefault(key, trial.case)
        self._doubtful |= {key} if doubtful and is_first else set()
        self.agreed.append((trial, expected))
        self._corpus += [trial] * (is_new and not expected.failure and all_finite(trial.case))
        return True

    def _needs_scout(self, key: str, only_if_new: bool) -> bool:
        rewrite = self._bench.rewrite
        assert rewrite is not None
        return (
            only_if_new
            or key not in self._families
            or bool(rewrite.missing() or rewrite.open_comparisons())
        )

    def _agrees(self, trial: Trial, expected: Observation, doubtful: bool) -> bool:
        bench = self._bench
        agrees, mismatch = bench.rule(trial, expected)
        if mismatch is None:
            return agrees
        if doubtful and mismatch.raises:
            return False
        if trial.shaken and not bench.shares_weights(trial, expected):
            self._has_weights = False
            return False
        if self.is_the_optimiser(mismatch):
            return False
        raise MismatchError(mismatch)

    def is_the_optimiser(self, mismatch: Mismatch) -> bool:
        """Whether a mismatch goes away with Grappler off. If so, Grappler stays off."""
        bench, trial = self._bench, mismatch.trial
        mode = getattr(mismatch.side.describe(), "mode", "")
        if self._optimiser_off or mismatch.is_statistical or mode in ("eager", "XLA", ""):
            return False
        mismatch.side.ask("optimise", False)
        expected = bench.expect(trial)
        is_cause, left = bench.rule(trial, expected, mismatch.side, quick=True)
        if left and left.difference.size != mismatch.difference.size and left.difference.size:
            is_cause = bench.rule(trial, expected, mismatch.side).mismatch is None
        if is_cause and all_finite([call.case for call in trial.calls]):
            self._optimiser_off = True
            reason = "Grappler, TensorFlow's graph optimiser, and not the rewrite, changes the "
            bench.doubt = (
                reason + f"{mismatch.difference.pair.aspect}: with it off, both agree",
                mismatch,
            )
            return True
        if is_cause:
            bench.comparer.notes["Grappler changes the result for a NaN or infinite input"] = None
        mismatch.side.ask("optimise", True)
        return is_cause

    def _find_counts(self, base: Case) -> None:
        passes = self._bench.probe(base).coverage.passes
        for path, array in open_arrays(base).items():
            if array.dtype.kind in "iu" and passes:
                more = self._bench.probe(updated(base, {path: np.array(array + 1)}))
                if not more.failure and more.coverage.passes > passes:
                    self._sampler.counts.add(path)

    def _shapes(self, base: Case) -> list[Case]:
        main = [base]
        plan = self._bench.plan
        must_zip = plan.purpose == "fix" and "zip(" in plan.before.changed_text()
        is_xla = getattr(self._bench.candidate.describe(), "mode", "") == "XLA"
        for purpose, case, doubtful in shapes.variations(base, self.groups):
            patterns = ["zeros"] if purpose == "empty" else ["normal", "grid", "zeros", "negative"]
            cases = [case, *(self._sampler.varied(case, pattern) for pattern in patterns)]
            # XLA cannot compile a loop that reads from an empty tensor.
            doubtful = doubtful or is_xla if purpose == "empty" else doubtful and not must_zip
            counted = [self._try(self._trial(c), doubtful=doubtful) for c in cases]
            if any(counted) and purpose in ("distinct", "square") and not doubtful:
                main.append(case)
        return main

    def _patterns(self, main: list[Case]) -> None:
        for index, pattern in enumerate(PATTERNS + PATTERNS[:8]):
            case = main[(index + index // len(PATTERNS)) % len(main)]
            self._try(self._trial(self._sampler.varied(case, pattern), pattern))
        ordinary = self._sampler.varied(main[-1], "positive")
        paths = list(open_arrays(ordinary))
        for path in paths[:5] if len(paths) > 1 else ():
            for pattern in "zeros", "ones", "negative", "hundreds":
                self._try(self._trial(self._sampler.varied(ordinary, pattern, only=path)))

    def _huge_integers(self, case: Case) -> None:
        if "cast(" not in self._bench.plan.after.changed_text():
            return
        for path, array in open_arrays(case).items():
            for pattern in list(HUGE)[: array.dtype.itemsize // 4 * (array.dtype.kind == "i")]:
                self._try(
                    self._trial(self._sampler.varied(case, pattern, only=path)), doubtful=True
                )

    def _marks(self, main: list[Case]) -> None:
        for mark in self._sampler.marks[:10]:
            for offset in -1, 0, 1:
                self._try(self._trial(self._sampler.around(main[offset % len(main)], mark, offset)))
            if self._stateful and mark == int(mark) and 4 < mark < 130:
                self._try(self._trial(main[0], "positive", calls=int(mark) + 2))
        if self._stateful:
            for pattern in "positive", "rising", "zeros", "hundreds":
                self._try(self._trial(self._sampler.varied(main[0], pattern), pattern, calls=12))

    def _alternatives(self, case: Case) -> dict[Path, tuple[Any, list[Any]]]:
        texts = [value for value in self._literals if isinstance(value, str)]
        return {
            path: (value, options.alternatives(slot, path, value, case, texts))
            for slot, path, value in options.settings(case, self._start.slots)
        }

    def _options(self, base: Case) -> None:
        """Each Python option in turn. Beyond a few, a value must reach new code to be traced."""
        budget = MOST_OPTIONS
        for path, (old, values) in self._alternatives(base).items():
            counted = 0
            for value in values:
                case = assigned(base, {path: value})
                free = isinstance(old, (bool, str)) or counted < 1 + (type(old) is int)
                degenerate = type(value) in (int, float) and value == 0
                only_if_new = budget <= 0 or not free or degenerate
                doubtful = old is None or (degenerate and not self._skips_loop(base, case))
                if self._try(self._trial(case), only_if_new, doubtful):
                    counted, budget = counted + 1, budget - 1
                    for pattern in "normal", "grid", "marks", "zeros":
                        self._try(self._trial(self._sampler.varied(case, pattern)))
                    if old is None and not isinstance(value, bool):
                        break

    def _option_pairs(self, base: Case) -> None:
        """Two flags or modes may each be right alone, and wrong together."""
        switches = [
            (path, value)
            for path, (old, values) in self._alternatives(base).items()
            for value in values
            if isinstance(value, (bool, str))
            and trace_key(assigned(base, {path: value})) in self._families
        ]
        pairs = [dict(pair) for pair in itertools.combinations(switches, 2) if len(dict(pair)) == 2]
        for changes in [dict(switches), *pairs][:MOST_OPTION_PAIRS] if pairs else ():
            for pattern in "normal", "grid":
                self._try(self._trial(self._sampler.varied(assigned(base, changes), pattern)))

    def _skips_loop(self, base: Case, case: Case) -> bool:
        return self._bench.probe(case).coverage.passes < self._bench.probe(base).coverage.passes

    def _lengths(self, base: Case) -> None:
        """Sizes near the code's own numbers: a cap of 128 passes shows only on longer inputs."""
        whole = [int(m) for m in self._sampler.marks if m == int(m) and 1 < m < LONGEST]
        changed = re.findall(r"\b\d+\b(?![.e])", self._bench.plan.after.changed_text())
        named = [n for n in whole if n > 8 and (str(n) in changed or n in self._rewrite_only())]
        for length in sorted({n + 3 for n in named})[-2:]:
            for case in shapes.with_length(base, self.groups, length)[: 1 + (length < 100)]:
                self._try(self._trial(self._sampler.varied(case, "positive"), calls=1))
            for path in self._sampler.counts:
                longer = self._sampler.allowed(
                    base, path, np.full_like(open_arrays(base)[path], length - 2)
                )
                self._try(self._trial(updated(base, {path: longer}), calls=1))
        for length in sorted({2, *(n + step for n in whole[:4] if n < 300 for step in (0, 1))}):
            for case in shapes.with_length(base, self.groups, length):
                self._try(self._trial(case, calls=1), only_if_new=True)

    def _rewrite_only(self) -> set[Any]:
        plan = self._bench.plan
        return set(self._literals) - set(literals(plan._replace(after=plan.before)))

    def _other_types(self, base: Case) -> None:
        """Where nothing says which rank or precision is meant, try the next one too."""
        bench, slots = self._bench, self._start.slots
        guessed = {p: a for p, a in open_arrays(base).items() if slots.holding(p).source == "guess"}
        doubles = {
            path: array.astype(np.float64) for path, array in guessed.items() if is_float(array)
        }
        if doubles and re.search(r"\.dtype\b", bench.plan.before.changed_text()):
            self._try(self._trial(updated(base, doubles)), doubtful=True)
        is_evident = any(array.ndim > 1 for array in guessed.values())
        higher = None if self._start.is_fallback or is_evident else higher_rank(slots, base)
        try:
            if higher and self._try(self._trial(higher), doubtful=True):
                self._try(self._trial(self._sampler.varied(higher, "normal")))
                del self._families[trace_key(higher)]
                self._corpus = [t for t in self._corpus if trace_key(t.case) != trace_key(higher)]
        except MismatchError as error:
            vectors = " and ".join(label(path[1:]) for path, a in guessed.items() if a.ndim)
            # A result of another shape is soon noticed. Other numbers in the same shape are not.
            if error.mismatch.difference.size is None and bench.plan.purpose != "fix":
                bench.comparer.notes[f"with a matrix for {vectors}, the shapes would differ"] = None
            else:
                reason = f"they agree with a vector for {vectors} but not with a matrix"
                reason += ", and nothing says which is meant; see --input"
                bench.doubt = bench.doubt or (reason, error.mismatch)

    def _mutated(self, vary_options: bool = False) -> Trial:
        sampler = self._sampler
        case = sampler.pick(self._corpus).case if self._corpus else self._start.case
        paths = list(open_arrays(case))
        choices = (
            {p: v for p, (_, v) in self._alternatives(case).items() if v} if vary_options else {}
        )
        for path in [sampler.pick(choices) for _ in range(2 if choices else 0)]:
            case = assigned(case, {path: sampler.pick(choices[path][:4])})
            if trace_key(case) not in self._families:
                self._doubtful.add(trace_key(case))
        if paths and not choices and sampler.random.random() < 0.5:
            return self._trial(
                sampler.varied(case, sampler.pick(["marks", None]), sampler.pick(paths))
            )
        return self._trial(sampler.varied(case, sampler.pick(["marks", None, None])))

    def _steer(self) -> None:
        for evidence in self.evidence:
            done: set[int] = set()
            while (left := [s for s in evidence.open_comparisons() if s not in done]) and len(
                done
            ) < 10:
                done.add(left[0])
                for trial in self._approaches(evidence, left[0]):
                    self._try(trial, only_if_new=True)
                    if evidence.is_settled(left[0]) or self._bench.clock.past(0.5):
                        break

    def _approaches(self, evidence: Evidence, site: int) -> Iterator[Trial]:
        bench = self._bench
        gap, trial = evidence.closest[site]

        def moved(case: Case) -> Trial:
            calls = tuple(call if call.companion else Call(case) for call in trial.calls)
            return trial._replace(calls=calls)

        def gap_at(case: Case) -> float | None:
            if evidence is bench.original:
                return bench.expect(moved(case), gradients=False).coverage.gaps.get(site)
            return bench.scout(moved(case), None).coverage.gaps.get(site)

        on_host = site in evidence.on_host
        numbers = {
            path: value
            for slot, path, value in options.settings(trial.case, self._start.slots)
            if type(value) in (int, float)
            and on_host
            and not slot.optional
            and path[0] != CONSTRUCTOR
        }
        lines = steering.lines(trial.case, numbers, self._sampler)
        for line in itertools.islice(lines, len(numbers) if on_host else None):
            yield from map(moved, steering.crossings(line, gap_at, gap))


def _identity(trial: Trial, with_seed: bool) -> int:
    calls = [(call.companion, call.case) for call in trial.calls]
    contents = [array.tobytes() for array in arrays(calls).values()]
    return hash((trace_key(calls), *contents, trial.seed * with_seed))
