"""The processes of one comparison, and the ruling on a single trial."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ..jobs import Plan, Request
from ..trials import Call, Case, Failure, Jitter, Observation, Order, Role, Trial
from ..values import Made, all_finite, arrays, leaves
from .alignment import Pair
from .comparing import Comparer, Difference
from .evidence import Evidence
from .noise import Run, distribution_gap, unexplained
from .remote import Clock, Remote, UndecidedError

PASSES = 200
LONGEST = 2100
MOST_DEATHS = 3
FLAT_SWEEP = 100


class Mismatch(NamedTuple):
    trial: Trial
    difference: Difference
    side: Remote

    @property
    def raises(self) -> bool:
        return self.difference.pair.section == "raising"

    @property
    def is_statistical(self) -> bool:
        return self.difference.pair.name.startswith("distribution of")


class Ruling(NamedTuple):
    """With no mismatch and no agreement, the trial does not count."""

    agrees: bool = False
    mismatch: Mismatch | None = None


class Bench:
    """The reference is the original as plain Python, and the candidate is the rewrite as written.

    The scout is the rewrite as plain Python. It shows which of the rewrite's branches an input
    takes, which a graph does not tell.
    """

    def __init__(
        self, plan: Plan, request: Request, clock: Clock, reference: Role, candidate: Role
    ) -> None:
        self.plan, self.request, self.clock = plan, request, clock
        self.comparer = Comparer(plan, request.options)
        self._remotes: list[Remote] = []
        self.reference = self.start(reference)
        self.candidate = self.start(candidate)
        self.original = Evidence(self.reference, "the original")
        self.rewrite: Evidence | None = None
        if plan.before != plan.after:
            self.rewrite = Evidence(self.start(Role("after", "plain")), "the rewritten")
        self.limit = 2 * PASSES
        self.flat_draws = False
        """The sides draw in different orders, so only trials with flat draws can be compared."""
        self.doubt: tuple[str, Mismatch | None] | None = None
        """A reason why the verdict can be no better than `inconclusive`."""
        self.passes = 0
        self.excused = 0
        """How many trials differed by no more than rounding explains."""
        self._deaths = 0
        self._may_be_long = True
        self._tests_of_distribution = 0

    def start(self, role: Role) -> Remote:
        self._remotes.append(Remote(self.plan, role, self.request))
        return self._remotes[-1]

    def close(self) -> None:
        for remote in self._remotes:
            remote.stop()

    def order(self, trial: Trial, expected: Observation | None = None, **fields: Any) -> Order:
        weights = expected.weights if expected else None
        sizes = [getattr(leaf, "size", 0) for _, leaf in leaves(trial.case)]
        counts = [int(v.max(initial=0)) for v in arrays(trial.case).values() if v.dtype.kind == "i"]
        # Inputs that are long on purpose get the passes that they need.
        needed = max([0, *sizes, *(count for count in counts if count < LONGEST)])
        limit = (self.limit + 2 * needed) * len(trial.calls)
        gradients = all_finite([call.case for call in trial.calls])
        return Order(gradients, weights, limit)._replace(**fields)

    def expect(self, trial: Trial, **fields: Any) -> Observation:
        if self.clock.past(1):
            seconds = self.request.options.timeout
            raise UndecidedError(f"it was not done in {seconds:.0f} s; raise --timeout")
        expected = self.reference.run(trial, self.order(trial, **fields), share=1 / 6)
        self.passes += expected.coverage.passes
        if expected.failure and expected.failure.kind == "died":
            self._deaths += 1
            if self._deaths >= MOST_DEATHS:
                raise UndecidedError(f"the original {expected.failure.message}")
        return expected

    def probe(self, case: Case, companion: str = "") -> Observation:
        """The original's answer to one call, without gradients."""
        trial = Trial((Call(case, companion),))
        expected = self.expect(trial, gradients=False)
        if expected.failure and expected.failure.kind == "too long" and self._may_be_long:
            # The code may make many passes whatever its input. That is worth one patient try.
            self._may_be_long = False
            expected = self.expect(trial, gradients=False, limit=30 * PASSES)
            self.limit += 0 if expected.failure else expected.coverage.passes
        self._may_be_long &= expected.failure is not None
        return expected

    def scout(self, trial: Trial, expected: Observation | None, **fields: Any) -> Observation:
        assert self.rewrite is not None
        order = self.order(trial, expected, **{"gradients": False} | fields)
        return self.rewrite.side.run(trial, order, share=1 / 6)

    def rule(
        self,
        trial: Trial,
        expected: Observation,
        side: Remote | None = None,
        quick: bool = False,
        may_raise: bool = False,
    ) -> Ruling:
        """With `quick`, any gap beyond the plain tolerance is a mismatch."""
        side = side or self.candidate
        if expected.failure and not self.must_raise(expected.failure):
            return Ruling()
        if self.flat_draws and expected.draws and not trial.flat_draws:
            trial = trial._replace(flat_draws=True)
            return self.rule(trial, self.expect(trial), side, quick, may_raise)
        actual = side.run(trial, self.order(trial, expected))
        if actual.failure and actual.failure.kind in ("died", "missing"):
            verb = "" if actual.failure.kind == "died" else "needs what is not there: "
            raise UndecidedError(f"the rewrite {verb}{actual.failure.message}")
        if may_raise and actual.failure and not expected.failure:
            return Ruling()
        if expected.failure or actual.failure:
            found = [] if expected.failure and actual.failure else [_raising(expected, actual)]
        else:
            found = self.comparer.differences(trial, expected, actual)
        if not found:
            return Ruling(agrees=True)
        options = self.request.options
        if quick:
            return Ruling(mismatch=Mismatch(trial, found[0], side))
        if options.rtol is None and options.atol is None and not expected.failure:
            found = unexplained(found, *self._noisy_runs(trial, expected))
        if not found:
            self.excused += 1
            return Ruling()
        mismatch = Mismatch(trial, found[0], side)
        if expected.failure or actual.failure:
            return Ruling(mismatch=mismatch)
        if expected.draws or self._is_unsteady(trial, expected):
            return self._rule_on_draws(mismatch, expected, actual)
        return Ruling(mismatch=mismatch)

    def shares_weights(self, trial: Trial, expected: Observation) -> bool:
        """Whether the rewrite has a variable for each of the original's, to be given its value."""
        actual = self.candidate.run(trial, self.order(trial, expected, gradients=False))
        return expected.weights.keys() <= actual.weights.keys()

    def must_raise(self, failure: Failure) -> bool:
        """A fix must keep the checks that it rewrites. Otherwise such an input does not count."""
        touches_check = re.search(r"\b(assert|raise)\b", self.plan.before.changed_text())
        is_kept = "graph-assert" in self.plan.changes or touches_check
        return failure.kind == "refused" and self.plan.purpose == "fix" and bool(is_kept)

    def _noisy_runs(self, trial: Trial, expected: Observation) -> tuple[Run, Run | None]:
        def reference(jitter: Jitter | None) -> Observation:
            return self.expect(trial, jitter=jitter) if jitter else expected

        def scout(jitter: Jitter | None) -> Observation:
            return self.scout(trial, expected, jitter=jitter, gradients=self.order(trial).gradients)

        return reference, scout if self.rewrite else None

    def _is_unsteady(self, trial: Trial, expected: Observation) -> bool:
        """Whether the original has a source of chance that the checker does not control."""
        again = self.expect(trial)
        plain = Comparer(self.plan._replace(changes=()), self.request.options)
        return bool(again.failure or plain.differences(trial, expected, again))

    def _rule_on_draws(
        self, mismatch: Mismatch, expected: Observation, actual: Observation
    ) -> Ruling:
        """The same draws gave other results. That is harmless if only their order differs."""
        trial, side = mismatch.trial, mismatch.side

        def sample(seeded: Trial) -> tuple[Observation, Observation] | None:
            old = self.expect(seeded, gradients=False)
            new = side.run(seeded, self.order(seeded, old, gradients=False))
            return None if old.failure or new.failure or self.clock.past(0.8) else (old, new)

        def agrees_when_flat(seed: int) -> bool:
            flat = short._replace(seed=seed, flat_draws=True)
            return self.rule(flat, self.expect(flat), side, quick=True).mismatch is None

        same_draws = expected.draws == actual.draws > 0
        values_agree = mismatch.difference.pair.section == "gradient"
        if values_agree and same_draws:
            return Ruling(mismatch=mismatch)
        short = trial._replace(calls=trial.calls[:2])
        self._tests_of_distribution += 1
        if self._tests_of_distribution <= 2 and (gap := distribution_gap(short, sample)):
            return Ruling(mismatch=Mismatch(short, gap, side))
        # A draw that is used twice, where there were two, is not seen by flat draws.
        is_reordered = not trial.flat_draws and 0 < expected.draws <= actual.draws
        if not (is_reordered and all(map(agrees_when_flat, range(FLAT_SWEEP)))):
            cause = "draws in another way" if expected.draws else "is not repeatable"
            reason = f"it {cause}, and no difference in distribution was found"
            self.doubt = self.doubt or (reason, None)
            return Ruling()
        self.flat_draws = True
        self.comparer.notes["the draws come in another order, with the same distribution"] = None
        return self.rule(trial, expected, side)


def _raising(expected: Observation, actual: Observation) -> Difference:
    def told(observation: Observation) -> object:
        if observation.failure:
            return Made("error", detail=f"raises {observation.failure.message}")
        return observation.outcomes[-1].result

    call = len((expected if expected.failure else actual).outcomes)
    return Difference(Pair(call, "raising", "result", told(expected), told(actual)))
