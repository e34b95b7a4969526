"""Running trials on a bench, and keeping account of those that agreed."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Literal

from ..inputs.samples import Sampler
from ..inputs.usage import literals
from ..trials import CONSTRUCTOR, Call, Case, Coverage, Observation, Trial
from ..values import all_finite, arrays, trace_key
from .alignment import changed_names
from .bench import PASSES, Bench, Mismatch, Ruling
from .evidence import Evidence

MOST_TRACES = 28
MOST_INSISTED = 5
PASS_BUDGET = 3000
"""Loop passes in all, after which an input that loops for long is no longer waited for."""

Worth = Literal["always", "if new", "if lacking"]
"""When a trial is worth the rewrite's time: always, if it reaches anything new, or only if it
reaches something that the verdict still lacks."""


class MismatchError(Exception):
    def __init__(self, mismatch: Mismatch) -> None:
        self.mismatch = mismatch


class Ledger:
    def __init__(self, bench: Bench, one_call: bool) -> None:
        self.bench = bench
        self.sampler = Sampler(bench.request.options.seed, literals(bench.plan))
        self.agreed: list[tuple[Trial, Observation]] = []
        self.corpus: list[Trial] = []
        """The trials that reached something new, to make further ones from."""
        self.gateways: list[Case] = []
        """Shapes and options that lead to changed lines which the first case does not reach."""
        self.traced: set[str] = set()
        self.doubtful: set[str] = set()
        """Traces that may lie outside what the function is for, so the rewrite may refuse them."""
        self.companions: list[Call] = []
        self.is_stateful = self.optimiser_off = False
        self._one_call = one_call
        self._seeds = itertools.count(1000 * bench.request.options.seed + 1)
        self._seen: set[int] = set()
        self._refused: list[tuple[Trial, Observation]] = []
        self._draws = self._has_weights = self._is_patient = False
        self._usual_passes = 0

    @property
    def evidence(self) -> list[Evidence]:
        return [self.bench.original, *filter(None, [self.bench.rewrite])]

    @property
    def is_lacking(self) -> bool:
        return any(evidence.missing() for evidence in self.evidence)

    @property
    def is_late(self) -> bool:
        return self.bench.clock.past(0.5) and len(self.agreed) > 1

    def begin(self, case: Case) -> None:
        """One call, and then three: a rewrite may keep state where the original keeps none."""
        once = Trial((Call(case),))
        first = self.bench.expect(once)
        self._usual_passes = first.coverage.passes
        self.bench.limit = PASSES + 10 * self._usual_passes
        for evidence in self.evidence:
            if evidence.side is not self.bench.reference:
                self.bench.scout(once, first)
            evidence.side.sites(refresh=True)
        self.run(once)
        if not self._one_call:
            self.run(Trial(once.calls * 3, next(self._seeds)))

    def trial(self, case: Case, pattern: str | None = None, calls: int = 0) -> Trial:
        """For code with state, `case` is one of several calls."""
        seed, sampler, sequence = next(self._seeds), self.sampler, [Call(case)]
        if self.is_stateful:
            for _ in range(calls or sampler.pick([1, 1, 2, 3, 3, 7])):
                own = pattern or sampler.pick(["normal", "grid", None])
                sequence.append(Call(sampler.varied(case, own)))
            if not all_finite(case) or sampler.random.random() < 0.3:
                sequence[0], sequence[-2] = sequence[-2], sequence[0]
            for companion in self.companions * (1 + seed % 2):
                given = sampler.varied(companion.case) | {CONSTRUCTOR: case[CONSTRUCTOR]}
                place = sampler.random.integers(1, len(sequence))
                sequence.insert(place, Call(given, companion.companion))
        is_flat = self._draws and seed % 5 == 4
        return Trial(tuple(sequence), seed, is_flat, self._has_weights and seed % 2 == 1)

    def attempt(self, case: Case, worth: Worth = "always", doubtful: bool = False) -> bool:
        return self.run(self.trial(case), worth, doubtful)

    def vary(self, case: Case, *patterns: str, doubtful: bool = False) -> bool:
        """Try the case's shapes with values in each pattern."""
        trials = (self.trial(self.sampler.varied(case, pattern), pattern) for pattern in patterns)
        return sum(self.run(trial, doubtful=doubtful) for trial in trials) > 0

    def run(self, trial: Trial, worth: Worth = "always", doubtful: bool = False) -> bool:
        """Compare the sides on one trial, and say whether it counted. Raises MismatchError."""
        bench, key = self.bench, trace_key(trial.case)
        identity = _identity(trial, self._draws or trial.shaken)
        is_affordable = (
            key in self.traced or len(self.traced) < MOST_TRACES or worth == "if lacking"
        )
        if self.is_late or identity in self._seen or not is_affordable:
            return False
        self._seen.add(identity)
        if bench.passes > PASS_BUDGET and not self._is_patient:
            bench.limit = min(bench.limit, 20 + 4 * self._usual_passes)
        trial = trial._replace(flat_draws=trial.flat_draws or bench.flat_draws)
        expected = bench.expect(trial)
        if expected.failure and not bench.must_raise(expected.failure):
            return False
        self._learn(expected)
        reached = [(bench.original, expected.coverage)]
        if bench.rewrite and (worth != "always" or key not in self.traced or bench.rewrite.is_open):
            reached.append((bench.rewrite, bench.scout(trial, expected).coverage))
            self.sampler.learn(sorted(reached[1][1].constants))
        test: Callable[[Evidence, Coverage], bool]
        test = Evidence.fills_gap if worth == "if lacking" else Evidence.is_new
        is_new = any(itertools.starmap(test, reached))
        if worth != "always" and not is_new:
            return False
        if not self._agrees(trial, expected, doubtful or key in self.doubtful):
            if bench.original.fills_gap(expected.coverage):
                self._refused.append((trial, expected))
            return False
        if (
            self.agreed
            and key not in self.traced
            and any(itertools.starmap(Evidence.fills_gap, reached))
        ):
            self.gateways.append(trial.case)
        for evidence, coverage in reached:
            evidence.credit(trial, coverage)
        if doubtful and key not in self.traced:
            self.doubtful.add(key)
        self.traced.add(key)
        self.agreed.append((trial, expected))
        if is_new and not expected.failure and all_finite(trial.case):
            self.corpus.append(trial)
        return True

    def glance(self, trial: Trial) -> Ruling:
        """Compare by the plain tolerance a trial that is too long to be run again and again."""
        bench = self.bench
        with self.patience(bench.limit):
            expected = bench.expect(trial, gradients=False)
            ruling = bench.rule(trial, expected, quick=True)
            if ruling.agrees:
                bench.original.hits |= expected.coverage.hits
                if bench.rewrite:
                    bench.rewrite.hits |= bench.scout(trial, expected).coverage.hits
        return ruling

    @contextlib.contextmanager
    def patience(self, passes: int) -> Iterator[None]:
        """Wait for this many loop passes in a trial, and leave the other trials their budget."""
        bench = self.bench
        usual = bench.limit, bench.passes
        bench.limit, self._is_patient = max(bench.limit, passes), True
        yield
        (bench.limit, bench.passes), self._is_patient = usual, False

    def insist(self) -> None:
        """Changed code that only doubtful inputs reach is meant for them: the rewrite must run."""
        for trial, expected in self._refused[:MOST_INSISTED]:
            if self.bench.original.fills_gap(expected.coverage):
                self._agrees(trial, expected, doubtful=False)

    def _learn(self, expected: Observation) -> None:
        changes = any(changed_names(expected, outcome) for outcome in expected.outcomes)
        self.is_stateful |= (changes or bool(self.companions)) and not self._one_call
        self._draws |= expected.draws > 0
        self._has_weights |= bool(expected.weights)
        self.sampler.learn(sorted(expected.coverage.constants))

    def _agrees(self, trial: Trial, expected: Observation, doubtful: bool) -> bool:
        agrees, mismatch = self.bench.rule(trial, expected, may_raise=doubtful)
        if mismatch is None:
            return agrees
        if trial.shaken and not self.bench.shares_weights(trial, expected):
            return False
        if self.blames_optimiser(mismatch):
            return False
        raise MismatchError(mismatch)

    def blames_optimiser(self, mismatch: Mismatch) -> bool:
        """Whether a mismatch goes away with Grappler off. If so, Grappler stays off."""
        bench, trial, side = self.bench, mismatch.trial, mismatch.side
        if self.optimiser_off or mismatch.is_statistical or side.mode in ("eager", "XLA"):
            return False
        side.ask("optimise", False)
        expected = bench.expect(trial)
        is_cause, left = bench.rule(trial, expected, side, quick=True)
        if left and left.difference.size not in (None, mismatch.difference.size):
            is_cause = bench.rule(trial, expected, side).mismatch is None
        if is_cause and all_finite([call.case for call in trial.calls]):
            self.optimiser_off = True
            reason = "Grappler, TensorFlow's graph optimiser, and not the rewrite, changes the"
            bench.doubt = (
                f"{reason} {mismatch.difference.pair.aspect}: with it off, they agree",
                mismatch,
            )
            return True
        if is_cause:
            bench.comparer.notes["Grappler changes the result for a NaN or infinite input"] = None
        side.ask("optimise", True)
        return is_cause


def _identity(trial: Trial, with_seed: bool) -> int:
    calls = [(call.companion, call.case) for call in trial.calls]
    contents = [
        repr(a.tolist()) if a.dtype == object else a.tobytes() for a in arrays(calls).values()
    ]
    return hash((trace_key(calls), *contents, trial.seed * with_seed))
