"""Coordinates from one-argument `tf.where` -> the mask, or the axes, that their use needs."""

from __future__ import annotations

import ast
import re

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call, Unpack
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Tensor, is_variable
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..names import body_of, names_read
from ..planning import Decline, fixer
from ..reaching import mentions_of, own_shape, stores_of

_AXIS_NAME = re.compile(r"(rows?|cols?|columns?|[ijkxyz]s?|ii|jj|xx|yy)(_(ids?|idx|indices))?|_")


@fixer("CTL210")
def use_the_condition(fault: Fault) -> Fix:
    fix, frame = FixBuilder(fault.frame.module), fault.frame
    if isinstance(fault.event, Unpack):
        return _unpack_axes(fix, fault)
    use: Call = fault.event
    where = fault.details.call
    condition = where.arg_node(0, "condition")
    is_select = use.op == "where"
    mask = use.arg_node(0, "condition") if is_select else use.arg_node(1, "mask")
    if where.frame is not frame or condition is None or mask is None:
        raise Decline("the coordinates are worked out in another function")
    tested = frame.value(condition)
    if isinstance(tested, Tensor) and tested.dtype not in (None, "bool"):
        raise Decline("`tf.where` is given numbers, which are no mask either")
    made = _flattened(fix, frame, where.node)
    if mask in (made, *fix.syntax.ancestors(made)):
        fix.replace(mask, fix.text(condition))
    elif _serves_only_as_mask(fix, frame, made):
        fix.replace(made, fix.text(condition))
    elif _can_repeat(fix, frame, condition, mask):
        fix.replace(mask, fix.text(condition))
    else:
        raise Decline("the coordinates have other uses too")
    ranks = {getattr(value, "rank", None) for value in (tested, *use.args[1:3])} - {None, 0}
    may_differ = is_select and len(ranks) > 1
    caution = "check that the condition lines up with the arms" if may_differ else None
    return fix.finish(
        "Use the condition as the mask", caution=caution, readings=["indices-as-mask"]
    )


def _flattened(fix: FixBuilder, frame: Frame, node: ast.expr) -> ast.expr:
    """`node` with the `tf.squeeze` or `tf.reshape` around it."""
    parent = fix.syntax.parent(node)
    is_flattened = isinstance(parent, ast.Call) and frame.value(parent).op in ("squeeze", "reshape")
    return _flattened(fix, frame, parent) if is_flattened and isinstance(parent, ast.Call) else node


def _can_repeat(fix: FixBuilder, frame: Frame, condition: ast.expr, at: ast.expr) -> bool:
    """Whether `condition` has the same value if it is written out again at `at`."""
    rows = range(fix.syntax.statement_of(condition).lineno, fix.syntax.statement_of(at).lineno)
    stores = (n for name in names_read(condition) for n in stores_of(name, body_of(frame.syntax)))
    is_pure = not any(isinstance(node, ast.Call) for node in ast.walk(condition))
    is_pure &= not any(is_variable(frame.value(node)) for node in ast.walk(condition))
    return is_pure and not any(getattr(store, "lineno", 0) in rows for store in stores)


def _serves_only_as_mask(fix: FixBuilder, frame: Frame, made: ast.expr) -> bool:
    match fix.syntax.parent(made):
        case ast.Assign(targets=[ast.Name() as target]):
            return all(_is_mask(fix, frame, m) for m in mentions_of(fix.syntax, target.id, target))
    return False


def _is_mask(fix: FixBuilder, frame: Frame, mention: ast.Name) -> bool:
    parent = fix.syntax.parent(mention)
    call = frame.value(
        fix.syntax.parent(parent) if isinstance(parent, ast.keyword) else parent
    ).call
    if call is None or call.op not in ("where", "boolean_mask"):
        return False
    return mention is (
        call.arg_node(0, "condition") if call.op == "where" else call.arg_node(1, "mask")
    )


def _unpack_axes(fix: FixBuilder, fault: Fault) -> Fix:
    targets = getattr(fault.node, "elts", [])
    statement = fix.syntax.parent(fault.node)
    if not isinstance(statement, ast.Assign) or any(isinstance(t, ast.Starred) for t in targets):
        raise Decline("the coordinates are not unpacked by a plain assignment")
    shape = own_shape(fault.frame, fault.details.inputs[0])
    seen = getattr(fault.details.inputs[0], "rank", None)
    if seen not in (None, len(targets)):
        raise Decline("the number of names is not the number of axes")
    unstack = fix.spell("tensorflow.unstack", statement)
    count = "" if shape else f"num={len(targets)}, "
    fix.replace(statement.value, f"{unstack}({fix.text(statement.value)}, {count}axis=1)")
    name_axes = all(_AXIS_NAME.fullmatch(ast.unparse(target)) for target in targets)
    caution = None if seen or name_axes else f"the condition must have {len(targets)} axes"
    return fix.finish("Unpack the axes with `tf.unstack`", caution=caution)
