"""Python control flow whose condition or bound becomes a tensor."""

from __future__ import annotations

import ast
import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...analyzers.model.merging import dtype_of
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Items, Py, Tensor
from ..choices.cond import rewrite_as_cond
from ..choices.site import Site
from ..host_work import host_work_cautions
from ..liveness import names_needed
from ..names import names_written, own_nodes
from ..planning import Decline
from ..reaching import binding_before, stores_of
from .draft import last_name, quoted
from .host_ops import callee_name
from .messages import printer_of
from .sorts import is_tensor_like

if TYPE_CHECKING:
    from .promotion import Promotion


def require_comparable(
    promotion: Promotion, frame: Frame, node: ast.expr, comparison: ast.Compare
) -> None:
    by_identity = (ast.Is, ast.IsNot, ast.In, ast.NotIn)
    if frame.mode.session or frame.mode.v1_behavior:
        by_identity += (ast.Eq, ast.NotEq)
    is_chain = len(comparison.ops) > 1 and not frame.mode.autograph
    if is_chain or any(isinstance(operator, by_identity) for operator in comparison.ops):
        raise promotion.needs_python(node)


def branch_on(promotion: Promotion, frame: Frame, node: ast.expr) -> None:
    """Python asks whether `node` is true."""
    draft = promotion.draft.in_module(frame.module)
    test, parent = node, draft.syntax.parent(node)
    while isinstance(parent, ast.BoolOp | ast.UnaryOp):
        if isinstance(parent, ast.BoolOp) and frame.mode.autograph:
            for later in parent.values[parent.values.index(test) + 1 :]:
                _make_bool(promotion, frame, later)
        test, parent = parent, draft.syntax.parent(parent)
    is_branch = isinstance(parent, ast.If | ast.IfExp) and test is parent.test
    if isinstance(parent, ast.Assert) or not (frame.mode.autograph or is_branch):
        raise promotion.needs_python(node)
    if not frame.mode.autograph:
        draft.takeovers[parent] = lambda: _make_cond(promotion, frame, parent)
    elif isinstance(parent, ast.While):
        draft.doubt(f"the loop on line {parent.lineno} becomes a graph loop")
    elif isinstance(parent, ast.If):
        _check_stageable(promotion, frame, parent, [*parent.body, *parent.orelse])
    elif is_branch and isinstance(parent, ast.IfExp):
        if not all(is_tensor_like(frame.value(arm)) for arm in (parent.body, parent.orelse)):
            draft.doubt(f"{quoted(parent)} becomes a tensor")
    else:
        promotion.follow(frame, test, "bool")


def _make_bool(promotion: Promotion, frame: Frame, operand: ast.expr) -> None:
    """After a tensor, `and` and `or` become a graph conditional between truth values."""
    value = frame.value(operand)
    is_logic = isinstance(operand, ast.Compare | ast.BoolOp | ast.UnaryOp)
    is_bool = is_logic or isinstance(value, Tensor) or getattr(value, "kind", "") == "bool"
    if not is_bool and operand not in promotion.dtypes:
        promotion.draft.in_module(frame.module).wrap(operand, lambda text: f"bool({text})")


def _retype_starts(promotion: Promotion, frame: Frame, loop: ast.For) -> None:
    """A Python number that a graph loop carries must start in the dtype that it will have."""
    draft = promotion.draft.in_module(frame.module)
    for name in set(names_written(loop.body)) & set(names_needed(loop.body)):
        start = draft.syntax.parent(binding_before(draft.syntax, name, loop) or loop)
        store = stores_of(name, loop.body)[-1]
        update = draft.syntax.parent(store)
        final = frame.value(update if isinstance(update, ast.AugAssign) else store)
        if isinstance(start, ast.Assign) and isinstance(frame.value(start.value), Py):
            dtype, is_sure = promotion.dtype_of(frame, [final], start.value)
            if not is_sure:
                draft.doubt(f"`{name}` must keep its dtype from pass to pass")
            elif dtype != dtype_of(frame.value(start.value)) and isinstance(final, Tensor):
                constant = draft.tf("constant", start)
                given = f"{draft.fix.text(start.value)}, {draft.dtype(dtype, start)}"
                draft.put(start.value, f"{constant}({given})")


def loop_over(promotion: Promotion, frame: Frame, node: ast.expr, call: ast.Call) -> None:
    """`node` is a bound of `range`, which AutoGraph then stages."""
    loop = frame.module.parents[call]
    if not isinstance(loop, ast.For) or not isinstance(loop.target, ast.Name):
        raise promotion.needs_python(node)
    if not frame.mode.autograph:
        raise Decline("AutoGraph is off here, so the loop would have to be a `tf.while_loop`")
    draft = promotion.draft.in_module(frame.module)
    promotion.cast(frame, node, promotion.dtypes[node], "int32")
    # AutoGraph stages the builtin too, which unlike `tf.range` may end before it starts.
    is_size = promotion.fault.rule.code == "CTL311" and frame.value(node).op == "open-dimension"
    if is_size and len(call.args) == 1:
        draft.put(call.func, draft.tf("range", call))
    for caution in host_work_cautions(frame, loop.body):
        draft.doubt(caution)
    _check_stageable(promotion, frame, loop, loop.body)
    _retype_starts(promotion, frame, loop)
    promotion.follow_name(frame, loop.target.id, loop, "int32")


def _check_stageable(
    promotion: Promotion, frame: Frame, whole: ast.stmt, block: Sequence[ast.stmt]
) -> None:
    """Once staged, a block runs in Python exactly once, whatever the condition is."""
    for statement in block:
        match statement:
            case ast.Raise():
                raise Decline(f"the `raise` on line {statement.lineno} would fire for every input")
            case ast.Continue() if isinstance(whole, ast.If):
                _require_no_growth_after(frame, whole)
            case _ if statement in promotion.sinks:
                continue
            case ast.If() | ast.For():
                _check_stageable(promotion, frame, whole, statement.body + statement.orelse)
                continue
            case ast.Assign(targets=[ast.Name() | ast.Tuple()]) | ast.Return() if statement.value:
                value = frame.value(statement.value)
                parts = value.parts() if isinstance(value, Items) else [value]
                changes_rank = any(part.op in ("expand_dims", "squeeze") for part in parts)
                if all(map(is_tensor_like, parts)) and not changes_rank:
                    continue
            case ast.AugAssign(target=ast.Name()) if isinstance(frame.value(statement), Tensor):
                continue
            case ast.Expr(value=ast.Call() as call):
                if printer_of(frame, call) in ("print", "log"):
                    promotion.shown(frame, call)
                    continue
                if callee_name(frame, call).startswith(("tf.", "Tensor.")):
                    continue
                # A list that now grows in the graph is a finding, to be fixed or to stop this fix.
                owner = frame.value(getattr(call.func, "value", None))
                grows = isinstance(owner, Items) and last_name(call.func) == "append"
                if grows and isinstance(whole, ast.For):
                    continue
                if getattr(call.func, "attr", "").startswith("assign"):
                    continue
            case ast.Pass():
                continue
        promotion.draft.doubt(
            f"line {whole.lineno} now depends on a tensor, so Python runs line "
            f"{statement.lineno} once while tracing, whatever the value is"
        )


def _require_no_growth_after(frame: Frame, branch: ast.If) -> None:
    """After a `continue` on a tensor, the rest of the pass becomes a branch of the graph too."""
    loop = frame.module.parents[branch]
    for node in own_nodes(loop.body) if isinstance(loop, ast.For | ast.While) else ():
        match node:
            case ast.BinOp(grown, ast.Add(), ast.Tuple() | ast.List()) | ast.Attribute(
                grown, "append"
            ):
                if node.lineno > (branch.end_lineno or 0):
                    raise Decline(f"the length of {quoted(grown)} would depend on a tensor")


def _make_cond(promotion: Promotion, frame: Frame, choice: ast.AST) -> None:
    assert isinstance(choice, ast.If | ast.IfExp)
    draft = promotion.draft.in_module(frame.module)
    fault = copy.copy(promotion.fault)
    fault.frame, fault.node = frame, choice
    site = Site(fault)
    site.fix, site.caution = draft.fix, draft.doubt
    site.swaps.update(draft.swaps(choice))
    swaps = {part: site.swaps[part] for part in ast.walk(choice.test) if part in site.swaps}
    for part in ast.walk(choice.test):
        if part in promotion.dtypes and isinstance(part, ast.Name | ast.Attribute):
            swaps.setdefault(part, draft.text(part))
    rewrite_as_cond(site, choice, swaps)
