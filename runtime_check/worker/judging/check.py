"""From a job to its verdict."""

from __future__ import annotations

import contextlib
import re
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ....analyzers.findings import Reading
from ...requests import VerifyError
from ...results import Verification
from ..jobs import Plan, Request
from ..trials import Role
from .bench import Bench
from .remote import Clock, UndecidedError
from .start import NoInputsError, Starter
from .verdict import Judge

OBVIOUS_READINGS: dict[Reading, str] = {
    "elementwise-if": r"truth value of an array|second input must be a scalar",
    "numpy-assignment": r"item assignment|Only integers, slices",
    "tf1-select": r"no attribute '(select|switch)'",
    "variable-update": r"`variable [-+*/]= value`",
    "loose-loop-vars": r"the body returns \d+ values",
}
"""Readings that an error points to beyond doubt, for a check that has no rule to name one."""


def check_job(request: Request, devices: list[str]) -> Verification | VerifyError:
    (job,) = request.jobs
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    clock = Clock(request.options.timeout)
    first = None
    try:
        for plan in job.plans:
            verification = _check(plan, request, clock, devices)
            first = first or verification
            if verification.verdict != "inconclusive":
                return verification
            # Another entry cannot clear a doubt that running this one has raised.
            if verification.counterexample or clock.past(0.5):
                break
    except VerifyError as error:
        return error
    assert first is not None
    return first


def _check(plan: Plan, request: Request, clock: Clock, devices: list[str]) -> Verification:
    (job,) = request.jobs
    try:
        with _started(plan, request, clock, devices[0]) as (bench, starter, start):
            judge = Judge(bench, devices)
            return judge.replay() if start is None else judge.decide(starter, start)
    except UndecidedError as error:
        return Verification(job.function, job.path, "inconclusive", str(error))


@contextlib.contextmanager
def _started(plan: Plan, request: Request, clock: Clock, device: str) -> Iterator[Any]:
    """A bench on which the original runs: plainly, under a reading, or at last as written."""
    style = plan.replay.get("style", "written") if plan.replay else "written"
    reference, trust = Role("before", "plain"), True
    errors: list[NoInputsError] = []
    while True:
        bench = Bench(plan, request, clock, reference, Role("after", style, device))
        with contextlib.closing(bench):
            began = time.monotonic()
            bench.reference.describe()
            if request.start_method == "spawn":
                clock.discount(time.monotonic() - began)
            starter = Starter(bench)
            try:
                start = None if plan.replay else starter.find(trust)
            except NoInputsError as error:
                errors.append(error)
            else:
                yield bench, starter, start
                return
        messages = " ".join(failure.message for failure in errors[-1].failures)
        pointed = [r for r, signs in OBVIOUS_READINGS.items() if re.search(signs, messages)]
        new = [reading for reading in pointed if reading not in plan.readings]
        if errors[0].failures[-1].kind in ("missing", "died") or reference.style == "written":
            raise errors[0]
        if new and trust and plan.purpose != "fix":
            plan = plan._replace(readings=(*plan.readings, new[0]))
        elif trust and starter.has_call_sites:
            trust = False
        elif re.search(r"eager|[Gg]raph|symbolic", messages):
            reference = Role("before", "written")
        else:
            raise errors[0]
