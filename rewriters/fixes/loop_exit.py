"""A Python loop that a tensor must end -> one that AutoGraph stages."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.modes import Region
from ...analyzers.model.values import Lazy, integer
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import is_live_after
from ..loops.numbers import Count
from ..loops.staging import prepare
from ..names import names_read, names_written, occurrences
from ..planning import Decline, fixer


@fixer("CTL114")
def stage_the_loop(fault: Fault) -> Fix:
    region: Region = fault.details
    loop, frame = region.node, region.frame
    draft = Draft(FixBuilder(frame.module))
    assert isinstance(loop, ast.For | ast.While)
    if isinstance(loop, ast.For):
        cautions = prepare(draft, frame, loop) + _count_with_tensors(draft, region, loop)
    elif isinstance(loop.test, ast.Constant):
        cautions = prepare(draft, frame, loop)
        draft.replace(loop.test, f"{draft.fix.spell('tensorflow.constant', loop)}(True)")
    else:
        changed = frozenset(names_read(loop.test)) & frozenset(names_written(loop.body))
        cautions = prepare(draft, frame, loop, changed)
    if fault.presumed:
        cautions.append("if callers pass Python numbers, the loop's results are now tensors")
    draft.commit()
    return draft.fix.finish(
        "Let AutoGraph stage the loop",
        caution="; ".join(dict.fromkeys(cautions)) or None,
        changes=["common-dtype"],
    )


def _count_with_tensors(draft: Draft, region: Region, loop: ast.For) -> list[str]:
    source, fix = region.subject, draft.fix
    if not (isinstance(source, Lazy) and source.kind == "range" and source.node is loop.iter):
        raise Decline("the loop runs over Python values, not over a `range`")
    if not isinstance(loop.iter, ast.Call) or not isinstance(loop.target, ast.Name):
        raise Decline("the loop runs over Python values, not over a `range`")
    name = loop.target.id
    if name != "_" and is_live_after(fix.syntax, name, loop):
        raise Decline(f"the counter `{name}` is read after the loop")
    count = Count(draft, region.frame, f"the counter `{name}`")
    for mention in occurrences(name, loop.body):
        if isinstance(mention.ctx, ast.Load):
            count.adapt(mention)
    draft.replace(loop.iter.func, fix.spell("tensorflow.range", loop))
    bounds = [integer(bound) for bound in source.sources]
    known = [bound for bound in bounds if bound is not None]
    if bounds[1:] and bounds[0] != 0 and (known != bounds or not range(*known)):
        count.cautions.append("`tf.range` raises if its start lies past its end")
    return count.cautions
