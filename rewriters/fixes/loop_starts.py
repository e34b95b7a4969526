"""`total = 0` before a graph loop that adds floats or vectors -> a start that is like them."""

from __future__ import annotations

from ...analyzers.findings import Fix
from ...analyzers.model.values import Tensor
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..loops.starts import restart, start_of
from ..planning import Decline, fixer


@fixer("CTL104", "CTL105")
def start_like_the_body(fault: Fault) -> Fix | None:
    carried = fault.details
    if fault.rule.code == "CTL105":
        if fault.details is None or fault.details.axis is not None:
            return None
        carried = fault.details.carried
    if not isinstance(carried.inside, Tensor):
        raise Decline("it is nested inside a loop variable")
    fix = FixBuilder(fault.frame.module)
    start = start_of(fix, fault.event, carried)
    cautions = restart(fix, fault.frame, start, carried.final)
    return fix.finish(
        "Start from a value like those that the body gives",
        caution="; ".join(cautions) or None,
        changes=["common-dtype"],
    )
