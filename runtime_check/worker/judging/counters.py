"""Code that counts its own calls, and does something else once the count is large."""

from __future__ import annotations

import itertools
import time

from ..trials import Call, Case, Observation, Trial
from .alignment import aligned
from .bench import LONGEST
from .comparing import as_numbers
from .ledger import Ledger
from .long_runs import numbers_in_change

MANY_CALLS = 130
"""Counts below this are passed by the ordinary trials."""

SAMPLE_CALLS = 8
SHARE_OF_TIMEOUT = 1 / 12
"""What one side may spend on a long run of calls."""


def pass_counters(ledger: Ledger, case: Case) -> None:
    """Call until a warm-up has ended or a period has come round, or else leave a doubt."""
    bench, plan = ledger.bench, ledger.bench.plan
    if plan.purpose == "fix" or not ledger.is_stateful:
        return
    text = plan.before.changed_text()
    written = [mark for mark in ledger.sampler.marks if mark == int(mark) and repr(mark) in text]
    count = int(max([0, *numbers_in_change(plan), *written]))
    is_waiting = "%" in text or any(
        evidence.has_one_sided_comparison() for evidence in ledger.evidence
    )
    if count < MANY_CALLS or not is_waiting:
        return
    began = time.monotonic()
    if not _counts_calls(bench.expect(Trial((Call(case),) * SAMPLE_CALLS), gradients=False)):
        return
    seconds_a_call = (time.monotonic() - began) / SAMPLE_CALLS
    affordable = min(LONGEST, bench.request.options.timeout * SHARE_OF_TIMEOUT / seconds_a_call)
    reason = f"it counts its calls, and no run could be taken past {count} of them"
    if count <= affordable and not ledger.is_late:
        cases = (ledger.sampler.varied(case, "positive") for _ in range(count + 2))
        agrees, mismatch = ledger.glance(Trial(tuple(map(Call, cases))))
        if agrees:
            return
        if mismatch:
            reason = f"the {mismatch.difference.pair.aspect} differs"
            reason += ", in a run that is too long to rule out rounding"
    bench.doubt = bench.doubt or (reason, None)


def _counts_calls(observation: Observation) -> bool:
    """Whether some number in the state goes up, or down, by one with each call."""
    series: dict[str, list[float]] = {}
    for pair in aligned(observation, observation):
        number = as_numbers(pair.before)
        if pair.section == "state" and number is not None and number.size == 1:
            series.setdefault(pair.name, []).append(number.item())
    steps = ({b - a for a, b in itertools.pairwise(each)} for each in series.values())
    return any(step in ({1}, {-1}) for step in steps)
