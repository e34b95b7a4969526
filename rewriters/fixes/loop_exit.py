"""A Python loop that a tensor must end -> one that AutoGraph stages."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.merging import dtype_of
from ...analyzers.model.modes import Region
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Lazy, Py, Tensor, Value, integer, is_none
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import Loop, is_bound_before, is_live_after
from ..loops.bounds import at_least_zero
from ..loops.numbers import Count
from ..loops.staging import prepare
from ..names import names_read, names_written, occurrences, own_nodes
from ..planning import Decline, fixer
from ..reaching import own_shape


@fixer("CTL114")
def stage_the_loop(fault: Fault) -> Fix:
    region: Region = fault.details
    loop, frame = region.node, region.frame
    if not fault.event.mode.autograph:
        raise Decline("AutoGraph may be off here, so nothing would stage the loop")
    draft = Draft(FixBuilder(frame.module))
    assert isinstance(loop, ast.For | ast.While)
    cautions = _break_for_return(draft, frame, loop)
    if region.staged:
        pass
    elif isinstance(loop, ast.For):
        cautions += prepare(draft, frame, loop) + _count_with_tensors(draft, region, loop)
    elif isinstance(loop.test, ast.Constant):
        cautions += prepare(draft, frame, loop)
        draft.replace(loop.test, f"{draft.fix.spell('tensorflow.constant', loop)}(True)")
    else:
        changed = frozenset(names_read(loop.test)) & frozenset(names_written(loop.body))
        cautions += prepare(draft, frame, loop, changed)
        if not changed:
            raise Decline("the loop's condition does not depend on anything that it changes")
    if fault.presumed:
        cautions.append("if callers pass Python numbers, the loop's results are now tensors")
    draft.commit()
    return draft.fix.finish(
        "Let AutoGraph stage the loop",
        caution="; ".join(dict.fromkeys(cautions)) or None,
        changes=["common-dtype"],
    )


def _break_for_return(draft: Draft, frame: Frame, loop: ast.For | ast.While) -> list[str]:
    """Leave by `break`, and return after the loop. Gives the cautions."""
    fix, syntax = draft.fix, draft.fix.syntax
    returns = [node for node in own_nodes(loop.body) if isinstance(node, ast.Return)]
    if not returns:
        return []
    block = syntax.block_of(loop)
    after = block[block.index(loop) + 1 :]
    is_endless = isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant)
    breaks = any(isinstance(node, ast.Break) for node in own_nodes(loop.body))
    last = returns[0] if is_endless and not after and not breaks else next(iter(after), None)
    for node in returns:
        if next(n for n in syntax.ancestors(node) if isinstance(n, Loop)) is not loop:
            raise Decline("it returns from an inner loop")
    if not isinstance(last, ast.Return) or last.value is None or loop.orelse:
        raise Decline("a staged loop cannot `return`, and more code follows this one")
    written = set(names_written(loop))
    needed = written & set(names_read(last))
    if all(ast.dump(node) == ast.dump(last) for node in returns):
        if not all(is_bound_before(syntax, name, loop) for name in needed):
            raise Decline("what it returns has no value before the loop")
        for node in returns:
            draft.replace(node, "break")
        if not after:
            fix.insert_after(loop, fix.text(last))
        return []
    default = frame.value(last.value)
    if needed or not isinstance(default, Py | Tensor) or is_none(default) or not after:
        raise Decline("a staged loop cannot `return`, and its result has no value to start from")
    result = fix.fresh_name("result", loop)
    fix.insert_before(loop, f"{result} = {fix.text(last.value)}")
    fix.replace(last.value, result)
    values: list[Value] = [default]
    for node in returns:
        if node.value is None:
            raise Decline("a staged loop cannot `return`, and this one returns nothing")
        values.append(frame.value(node.value))
        draft.replace(node, lambda found=node.value: f"{result} = {draft.text(found)}\nbreak")
    kinds = {(dtype_of(value), own_shape(frame, value)) for value in values}
    is_uniform = len(kinds) == 1 and kinds.pop() in (("int32", ()), ("bool", ()))
    return [] if is_uniform else ["every result must have one dtype and shape"]


def _count_with_tensors(draft: Draft, region: Region, loop: ast.For) -> list[str]:
    source, fix = region.subject, draft.fix
    if not (isinstance(source, Lazy) and source.kind == "range" and source.node is loop.iter):
        raise Decline("the loop runs over Python values, not over a `range`")
    if not isinstance(loop.iter, ast.Call) or not isinstance(loop.target, ast.Name):
        raise Decline("the loop runs over Python values, not over a `range`")
    if any(isinstance(bound, ast.Starred) for bound in loop.iter.args):
        raise Decline("the bounds of the `range` are not written out")
    name = loop.target.id
    if name != "_" and is_live_after(fix.syntax, name, loop):
        raise Decline(f"the counter `{name}` is read after the loop")
    count = Count(draft, region.frame, f"the counter `{name}`", loop)
    for mention in occurrences(name, loop.body):
        if isinstance(mention.ctx, ast.Load):
            count.adapt(mention)
    draft.replace(loop.iter.func, fix.spell("tensorflow.range", loop))
    bounds = [integer(bound) for bound in source.sources]
    known = [bound for bound in bounds if bound is not None]
    if bounds[1:] and bounds[0] != 0 and (known != bounds or not range(*known)):
        count.cautions.append("`tf.range` raises if its start lies past its end")
    elif bounds[2:] and (known != bounds or not range(*known)) and (bounds[2] or 0) <= 0:
        count.cautions.append("`tf.range` raises if its step leads away from its end")
    elif not bounds[2:] or (bounds[2] or 0) > 0:
        limit = loop.iter.args[:2][-1]
        text = at_least_zero(fix, region.frame, region.frame.value(limit), fix.text(limit), loop)
        if text != fix.text(limit):
            draft.replace(limit, text)
    return count.cautions
