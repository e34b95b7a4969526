"""What a Python loop needs before AutoGraph can stage it."""

from __future__ import annotations

import ast

from ...analyzers.model.merging import dtype_of
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Dict, External, Items, Py, Tensor, Value, is_none
from ...analyzers.source import span_of
from ..draft import Draft
from ..dtypes import dtype_before
from ..host_work import host_work_cautions
from ..names import names_written, occurrences, own_nodes
from ..planning import Decline
from ..reaching import own_shape, stores_of, value_before
from .numbers import Count, tensors_beside
from .starts import carried_mentions, named_start, restart, shape_before

_MUTATORS = frozenset({"append", "extend", "insert", "add", "update", "pop", "setdefault"})


def prepare(
    draft: Draft, frame: Frame, loop: ast.For | ast.While, tensors: frozenset[str] = frozenset()
) -> list[str]:
    """Give the numbers that it carries their final dtype and shape. Gives the cautions.

    The names in `tensors` must start as tensors, even if a number would do.
    """
    syntax = draft.fix.syntax
    _require_no_python_effects(draft, frame, loop)
    cautions = host_work_cautions(frame, loop.body)
    for name in names_written(loop.body):
        initial = value_before(syntax, frame, name, loop)
        if _grows_plainly(draft, frame, loop, name):
            continue
        if is_none(initial) or isinstance(initial, Items | Dict):
            raise Decline(f"the loop carries `{name}`, which does not start as a tensor or number")
        store = stores_of(name, loop.body)[-1]
        holder = syntax.parent(store)
        final = frame.value(holder if isinstance(holder, ast.AugAssign) else store)
        if isinstance(initial, Py | External):
            cautions += _prepare_number(draft, frame, loop, name, final, name in tensors)
        elif isinstance(initial, Tensor) and own_shape(frame, initial) == ():
            shape, doubt = shape_before(draft.fix, frame, loop, final)
            if shape:
                cautions += restart(draft.fix, frame, named_start(draft.fix, name, loop), final)
            elif doubt:
                cautions.append(f"`{name}` must stay a scalar")
    return cautions


def _require_no_python_effects(draft: Draft, frame: Frame, loop: ast.For | ast.While) -> None:
    if loop.orelse:
        raise Decline("AutoGraph cannot stage a loop with `else`")
    local = set(names_written(loop.body))
    for node in own_nodes(loop.body):
        match node:
            case ast.Return() if draft.is_replaced(node):
                pass
            case ast.Return() | ast.Yield() | ast.Try():
                word = type(node).__name__.lower()
                raise Decline(f"a loop that AutoGraph stages cannot `{word}`")
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method in _MUTATORS:
                name = ast.unparse(owner)
                if name not in local and not _grows_plainly(draft, frame, loop, name):
                    raise Decline(f"the loop changes `{ast.unparse(owner)}` on each pass")
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                raise Decline(f"the loop changes `{ast.unparse(node)}` on each pass")


def _grows_plainly(draft: Draft, frame: Frame, loop: ast.For | ast.While, name: str) -> bool:
    """Whether it is a list that the loop only adds to. The fix for lists then takes over."""
    syntax = draft.fix.syntax
    items = value_before(syntax, frame, name, loop)
    if not isinstance(items, Items) or items.kind != "list" or items.frame is not frame:
        return False
    uses = map(syntax.parent, occurrences(name, loop))
    return all(
        isinstance(use, ast.AugAssign) or getattr(use, "attr", "") == "append" for use in uses
    )


def _prepare_number(
    draft: Draft, frame: Frame, loop: ast.For | ast.While, name: str, final: Value, as_tensor: bool
) -> list[str]:
    fix, syntax = draft.fix, draft.fix.syntax
    reads = [node for node in occurrences(name, loop) if isinstance(node.ctx, ast.Load)]
    start = named_start(fix, name, loop)
    reads += [
        node
        for node in carried_mentions(syntax, name, loop)
        if span_of(node)[:2] >= span_of(loop)[2:]
    ]
    constant = fix.spell("tensorflow.constant", start)
    if dtype_of(final) in ("bool", "int32"):
        count = Count(draft, frame, f"`{name}`", loop)
        for read in reads if isinstance(final, Py) and final.kind == "int" else ():
            count.adapt(read)
        if as_tensor:
            fix.replace(start, f"{constant}({fix.text(start)})")
        return count.cautions
    if not isinstance(final, Py):
        return restart(fix, frame, start, final, as_tensor)
    if not final.is_number:
        raise Decline(f"the loop carries `{name}`, which does not start as a tensor or number")
    beside = [value for read in reads for value in tensors_beside(syntax, frame, read)]
    if not beside and not as_tensor:
        return []
    dtype, caution = dtype_before(fix, frame, syntax.statement_of(start), beside or [final])
    if as_tensor or not dtype.endswith("float32") or not isinstance(beside[0], Tensor):
        fix.replace(start, f"{constant}({fix.text(start)}, {dtype})")
    return [caution] if caution else []
