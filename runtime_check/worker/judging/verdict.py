"""Running a campaign, repeating it on other devices and modes, and wording the verdict."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...results import Check, Verdict, Verification
from ..inputs.samples import open_arrays
from ..trials import READING_USED, Call, Failure, Observation, Role, Trial
from ..values import all_finite, leaves, trace_key
from .alignment import changed_names
from .bench import Bench, Mismatch
from .campaign import Campaign, size_groups
from .comparing import uncomparable
from .counterexample import counterexample, decoded_trial
from .evidence import unseen_effect
from .ledger import Ledger, MismatchError
from .remote import Remote, UndecidedError
from .shrinking import shrunk
from .start import Start, Starter

MOST_REPEATED_TRACES = 6
PASS_WORDS = {0: "0", 1: "1", 2: "many"}


class Judge:
    def __init__(self, bench: Bench, devices: list[str]) -> None:
        self._bench, self._plan, self._devices = bench, bench.plan, devices
        self._checks: list[Check] = []

    def replay(self) -> Verification:
        trial = decoded_trial(self._plan.replay["trial"])
        expected = self._bench.expect(trial)
        agrees, mismatch = self._bench.rule(trial, expected)
        if mismatch:
            return self._different(mismatch)
        if not agrees:
            raise UndecidedError("the original does not run on this input, or rounding decides it")
        return self._verification("equivalent", "both agree on this input")

    def decide(self, starter: Starter, start: Start) -> Verification:
        bench = self._bench
        first = bench.probe(start.case)
        if kind := uncomparable(first):
            raise UndecidedError(f"it returns a {kind}, which cannot be compared")
        self._ledger = Ledger(bench, starter.description.one_call)
        campaign = Campaign(self._ledger, starter, start)
        try:
            if start.mismatch and not self._ledger.blames_optimiser(start.mismatch):
                raise MismatchError(start.mismatch)
            campaign.run()
            self._checks.append(self._passed(bench.candidate, len(self._ledger.agreed)))
            self._repeat_elsewhere()
        except MismatchError as error:
            if self._has_hidden_state(error.mismatch.trial):
                raise UndecidedError(
                    "the original keeps state that the checker cannot reset between trials"
                ) from None
            if self._never_traced(error.mismatch):
                raise UndecidedError(
                    "neither version works when it is traced as Keras or its caller traces it"
                ) from None
            groups = campaign.groups or size_groups(bench, start, error.mismatch.trial.case)
            return self._different(self._standalone(shrunk(bench, error.mismatch, groups), start))
        self._note_absent_gpu()
        if bench.doubt:
            return self._verification("inconclusive", *bench.doubt)
        if lack := next(self._lacks(start), None):
            return self._verification("inconclusive", lack)
        return self._verification("equivalent", self._summary())

    def _lacks(self, start: Start) -> Iterator[str]:
        """Why agreement on every trial is still no evidence."""
        bench, plan, agreed = self._bench, self._plan, self._ledger.agreed
        if not any(map(_shows_something, (expected for _, expected in agreed))):
            yield "no result, state or output was seen to compare; see --input and --setup"
        if effect := unseen_effect(plan):
            yield f"it calls {effect}, whose effect the checker cannot compare"
        if plan.purpose == "self" and bench.candidate.mode == "eager":
            yield "it builds no graph, so there is nothing to compare; name a traced function"
        if bench.excused > len(agreed):
            yield "rounding decides the result for most inputs; see --rtol, --atol and --input"
        if "elementwise-if" in plan.readings and (READING_USED, None) not in bench.original.hits:
            yield "no input made the condition a vector; see --input"
        # With no inputs, one run is all that the program can ever do.
        is_closed = not any(True for _ in leaves(start.case)) and not any(
            e.draws for _, e in agreed
        )
        for evidence in self._ledger.evidence:
            only_graph = evidence is bench.rewrite and self._scout_never_ran()
            for lack in (
                [] if only_graph or (is_closed and plan.before.outputs) else evidence.missing()
            ):
                yield f"{lack}; give an input that reaches it with --input or --setup"
        unhealed = "finite-gradient" in plan.changes and not bench.comparer.healed
        needs_fault = plan.indirect or (plan.purpose == "fix" and (start.is_fallback or unhealed))
        if needs_fault and not self._fails(Role("before", "written"), agreed):
            yield "the original's fault did not show on the inputs found; see --input and --setup"

    def _scout_never_ran(self) -> bool:
        """The rewrite may use what works only in a graph. Then only tracing has exercised it."""
        trial, expected = self._ledger.agreed[0]
        mode = self._bench.candidate.mode
        return mode != "eager" and self._bench.scout(trial, expected).failure is not None

    def _fails(self, role: Role, trials: list[tuple[Trial, Observation]]) -> bool:
        side = self._bench.start(role)
        try:
            return any(self._bench.rule(*both, side).mismatch for both in trials)
        except UndecidedError:
            return True
        finally:
            side.stop()

    def _has_hidden_state(self, trial: Trial) -> bool:
        """Whether a fresh copy of the original disagrees with the one that ran earlier trials."""
        bench = self._bench
        if self._plan.purpose == "fix" or not self._ledger.agreed:
            return False
        fresh = bench.start(bench.reference.role)
        expected = bench.expect(trial)
        expected.weights = {name: (value, True) for name, (value, _) in expected.weights.items()}
        return bench.rule(trial, expected, fresh, quick=True).mismatch is not None

    def _never_traced(self, mismatch: Mismatch) -> bool:
        """Whether the mismatch comes from tracing that the original would not have survived."""
        plan, trial = self._plan, mismatch.trial
        if plan.purpose != "pair" or "none" in (plan.after.tracing, plan.before.tracing):
            return False
        both = [(trial, self._bench.expect(trial))]
        if mismatch.side is not self._bench.candidate or self._fails(Role("after", "eager"), both):
            return False
        return self._fails(Role("before", "written"), both)

    def _repeat_elsewhere(self) -> None:
        bench, plan, options = self._bench, self._plan, self._bench.request.options
        first, *others = self._devices
        roles = [Role("after", "written", device) for device in others]
        if options.xla and bench.candidate.mode != "XLA":
            roles += [Role("after", "xla", device) for device in self._devices]
        if plan.after.tracing != "none" and self._batch_may_be_open():
            roles.append(Role("after", "open batch", first))
        for role in roles:
            side = bench.start(role)
            self._checks.append(self._repeat(side))
            side.stop()

    def _batch_may_be_open(self) -> bool:
        """Only code that reads a static shape can care, and only without an `input_signature`."""
        plan = self._plan
        changed = plan.before.changed_text() + plan.after.changed_text()
        reads_shape = re.search(r"\.shape\b(?!\()|get_shape|\blen\(|unstack", changed)
        batches = plan.after.tracing == "keras" or any(
            ".batch(" in t for t in plan.after.texts.values()
        )
        return bool(reads_shape) and batches and "input_signature" not in plan.after.trace_options

    def _repeat(self, side: Remote) -> Check:
        bench, doubtful, count, keys = self._bench, self._ledger.doubtful, 0, set()
        if side.mode == "TF1 session" and side.role.style != "written":
            return Check(side.role.device, side.role.style, "not run", "it builds its own graph")
        for trial, expected in self._ledger.agreed:
            key = trace_key(trial.case)
            is_odd = not all_finite(trial.case) or any(
                not a.size for a in open_arrays(trial.case).values()
            )
            if key not in keys and len(keys) >= MOST_REPEATED_TRACES:
                continue
            # XLA promises nothing for NaN, compiles no loop over nothing, and drops assertions.
            if side.role.style != "written" and (is_odd or expected.failure):
                continue
            keys.add(key)
            agrees, mismatch = bench.rule(trial, expected, side, may_raise=key in doubtful)
            if mismatch and side.role.style == "open batch" and self._is_no_regression(mismatch):
                reason = "the original needs a static batch size too"
                return Check(side.role.device, side.mode, "not run", reason)
            if mismatch:
                raise MismatchError(mismatch)
            count += agrees
        return self._passed(side, count)

    def _is_no_regression(self, mismatch: Mismatch) -> bool:
        plan = self._plan
        if plan.purpose == "self" or (
            plan.purpose == "fix" and "shape" in plan.before.changed_text()
        ):
            return False
        trials = [(mismatch.trial, self._bench.expect(mismatch.trial))]
        return self._fails(Role("before", "open batch"), trials)

    def _passed(self, side: Remote, count: int) -> Check:
        device, mode = side.role.device, side.mode
        if not count:
            return Check(device, mode, "not run", "no input could be compared")
        reason = f"{count} trial{'s' * (count != 1)}"
        if side is self._bench.candidate and self._ledger.optimiser_off:
            reason += ", with Grappler off"
        if device != "CPU:0":
            trial, expected = self._ledger.agreed[0]
            placed = side.ask("placement", trial, self._bench.order(trial, expected))
            if placed and any(placed) and not isinstance(placed, Failure):
                if not placed[0] and placed[1]:
                    return Check(
                        device, mode, "not run", f"every op fell back: {', '.join(placed[1])}"
                    )
                reason += f"; ops that ran there: {placed[0]}"
                reason += f"; elsewhere: {', '.join(placed[1])}" * bool(placed[1])
        return Check(device, mode, "passed", reason)

    def _note_absent_gpu(self) -> None:
        if not any(device.startswith("GPU") for device in self._devices):
            reason = "not asked for" if self._bench.request.options.devices else "no GPU is visible"
            ops = self._bench.candidate.ask("without_gpu_kernel")
            if ops and not isinstance(ops, Failure):
                reason += f"; no GPU kernel for {', '.join(ops)}"
            self._checks.append(Check("GPU", "", "not run", reason))

    def _standalone(self, mismatch: Mismatch, start: Start) -> Mismatch:
        """A mismatch may need what an earlier call traced. Then that call is part of it."""
        if mismatch.is_statistical or not self._ledger.agreed or self._bench.clock.past(0.9):
            return mismatch
        trial = mismatch.trial
        for calls in trial.calls, (Call(start.case), *trial.calls):
            side = self._bench.start(mismatch.side.role)
            longer = trial._replace(calls=calls)
            if found := self._bench.rule(longer, self._bench.expect(longer), side, True).mismatch:
                return mismatch if calls is trial.calls else found
        return mismatch

    def _different(self, mismatch: Mismatch) -> Verification:
        pair, role = mismatch.difference.pair, mismatch.side.role
        reason = f"the {pair.aspect} differs"
        if mismatch.raises:
            raiser = "rewrite" if getattr(pair.after, "kind", "") == "error" else "original"
            reason = f"only the {'graph' if self._plan.purpose == 'self' else raiser} raises"
        if self._checks:
            reason += f" on {role.device} ({mismatch.side.mode})"
        self._checks.append(Check(role.device, mismatch.side.mode, "failed", reason))
        if not any(device.startswith("GPU") for device in self._devices):
            self._checks.append(Check("GPU", "", "not run", "the check had already failed"))
        return self._verification("different", reason, mismatch)

    def _summary(self) -> str:
        agreed = self._ledger.agreed
        outcomes = [(e, outcome) for _, e in agreed for outcome in e.outcomes]
        notes = self._bench.comparer.notes
        compared = ["values"]
        if any(isinstance(o.gradients, dict) and o.gradients for _, o in outcomes):
            compared += ["gradients"] * (not any("gradient" in note for note in notes))
        compared += ["state"] * any(changed_names(e, outcome) for e, outcome in outcomes)
        compared += ["output"] * any(outcome.printed for _, outcome in outcomes)
        listed = " and ".join(filter(None, [", ".join(compared[:-1]), compared[-1]]))
        parts = [f"{listed} agree on {len(agreed)} trial{'s' * (len(agreed) != 1)}"]
        both, reached, passes = self._bench.original.summary()
        if reached:
            parts.append(f"{both} of {reached} branches went both ways")
        if passes:
            parts.append(f"loops made {', '.join(PASS_WORDS[n] for n in sorted(passes))} passes")
        if self._ledger.is_late:
            parts.append("--timeout cut the trials short")
        return "; ".join([*parts, *notes])

    def _verification(
        self, verdict: Verdict, reason: str, mismatch: Mismatch | None = None
    ) -> Verification:
        bench, (job,) = self._bench, self._bench.request.jobs
        reference = "the original as plain Python"
        if bench.reference.role.style != "plain":
            reference = f"the original as written ({bench.reference.mode})"
        elif self._plan.readings:
            reference += f", with the reading {' and '.join(self._plan.readings)}"
        if self._plan.before.name != job.function:
            reference += f", called through {self._plan.before.name}"
        example = mismatch and counterexample(mismatch, self._plan, bench.request.options)
        return Verification(
            job.function, job.path, verdict, reason, reference, example, (*self._checks,)
        )


def _shows_something(expected: Observation) -> bool:
    return any(
        any(leaf is not None for _, leaf in leaves(outcome.result))
        or changed_names(expected, outcome)
        or outcome.printed
        for outcome in expected.outcomes
    )
