"""Unpacks the result of `tf.while_loop` into as many names as it has values."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Unpack
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import is_live_after
from ..loops.alignment import align, name_clues
from ..loops.while_call import Display, WhileCall, spare_name
from ..planning import Decline, fixer
from ..reaching import mentions_of


@fixer("CTL103")
def unpack_the_result(fault: Fault) -> Fix:
    fix = FixBuilder(fault.frame.module)
    if isinstance(fault.event, Unpack):
        return _add_targets(fix, fault)
    node = fault.node
    assert isinstance(node, ast.expr)
    parent, uses = fix.syntax.parent(node), [node]
    match parent:
        case ast.Assign([ast.Name() as target]):
            uses = mentions_of(fix.syntax, target.id, target)
            fix.replace(target, f"({target.id},)")
        case ast.Return() | ast.Assign():
            raise Decline("the result leaves the function, and other callers may unpack it")
        case _:
            fix.replace(node, f"{fix.text(node)}[0]")
    caution = None
    for use in uses:
        match fix.syntax.parent(use):
            case ast.Subscript() | ast.Starred() | ast.Assign([ast.Tuple() | ast.List()]):
                raise Decline(f"line {use.lineno} uses the result as the list that it is")
            case ast.Call(_, arguments, keywords) if any(map(_is_axis, arguments[1:] + keywords)):
                caution = f"check that line {use.lineno} does not count on the extra axis"
    return fix.finish("Unpack the one loop variable", caution=caution, readings=["single-result"])


def _is_axis(argument: ast.expr | ast.keyword) -> bool:
    if isinstance(argument, ast.keyword):
        return argument.arg in ("axis", "perm")
    return isinstance(argument, Display) or type(getattr(argument, "value", None)) is int


def _add_targets(fix: FixBuilder, fault: Fault) -> Fix:
    targets, result = fault.node, fault.details
    assert isinstance(targets, Display)
    loop, count = WhileCall(Draft(fix), result.call), len(result.items)
    variables: list[set[str]] = [set() for _ in range(count)]
    elements = getattr(getattr(result.call.arg(2, "loop_vars"), "node", None), "elts", ())
    for names in [_last_name(element) for element in elements], loop.body.names, loop.cond.names:
        for known, name in zip(variables, names if len(names) == count else (), strict=False):
            known.update(name_clues(name).keys() - {"_", ""})
    clues = [name_clues(_last_name(target)) for target in targets.elts]
    if len(clues) > count:
        return _drop_targets(fix, targets, variables)
    caution = None
    if any(clue in names for each in clues for clue in each for names in variables):
        alignment = align(clues, variables, "the names")
        missing = [index for _, index in alignment.missing(count)]
        if not alignment.is_evident:
            caution = "check which of the loop's variables the names stand for"
    elif count == len(targets.elts) + 1 and "_" not in map(_last_name, targets.elts):
        missing, caution = [0], "check that it is the first loop variable that is not wanted"
    else:
        raise Decline("the names do not show which of the loop's variables they stand for")
    for index in missing:
        fix.add_element(targets, spare_name(fix, fix.syntax.statement_of(targets)), index)
    return fix.finish(
        "Unpack one name for each loop variable", caution=caution, readings=["loose-loop-vars"]
    )


def _drop_targets(fix: FixBuilder, targets: Display, variables: list[set[str]]) -> Fix:
    """A name too many, which nothing reads, is usually that of a counter that is gone."""
    kept = [target for target in targets.elts if _last_name(target) != "_"]
    statement = fix.syntax.statement_of(targets)

    def is_read(target: ast.expr) -> bool:
        name = getattr(target, "id", None)
        return name is None or is_live_after(fix.syntax, name, statement, exported=False)

    if len(kept) == len(variables) > 1 and _are_in_order(kept, variables):
        pairs = zip(kept, variables, strict=True)
        is_named = all(not own.isdisjoint(name_clues(_last_name(t))) for t, own in pairs)
        is_evident = is_named or kept == targets.elts[: len(kept)]  # Then no name moves.
        # Otherwise the surplus name may as well be one that nothing reads.
        if is_evident or all(map(is_read, kept)):
            fix.replace(targets, ", ".join(map(fix.text, kept)))
            return fix.finish(
                "Unpack one name for each loop variable",
                caution=None
                if is_evident
                else "check which of the loop's variables the names stand for",
                readings=["loose-loop-vars"],
            )
    names = [set(name_clues(_last_name(target))) for target in targets.elts]
    alignment = align([dict.fromkeys(known, 1) for known in variables], names, "the names")
    for position, _ in alignment.missing(len(names)):
        target = targets.elts[position]
        if not alignment.is_evident or is_read(target):
            raise Decline(f"the loop has no variable for `{fix.text(target)}`")
        fix.replace_item(target, "")
    return fix.finish("Unpack one name for each loop variable", readings=["loose-loop-vars"])


def _are_in_order(targets: list[ast.expr], variables: list[set[str]]) -> bool:
    """Whether no name suggests another variable than the one in its place."""
    clues = (name_clues(_last_name(target)) for target in targets)
    return all(
        not own.isdisjoint(each) or all(known.isdisjoint(each) for known in variables)
        for each, own in zip(clues, variables, strict=True)
    )


def _last_name(node: ast.expr) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")
