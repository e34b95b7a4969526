"""`if tf.rank(x) == 2` -> `if len(x.shape) == 2`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...analyzers.findings import Fix
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Py
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..names import body_of, occurrences
from ..planning import Decline, fixer
from ..precedence import COMPARISON

_SIGNS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="}
_SIGNS |= {"greater": ">", "greater_equal": ">="}


@fixer("CTL215")
def compare_the_static_rank(fault: Fault) -> Fix:
    """`len` raises for an unknown rank, where `x.shape.rank == 2` would silently be false."""
    fix, frame = FixBuilder(fault.frame.module), fault.frame
    named = fault.details.node
    if fault.details.frame is not frame or not isinstance(named, ast.Call):
        raise Decline("the rank is worked out in another function")
    tests = list(_tests_of_chain(fix, fault.node))
    is_inline = named in ast.walk(fault.node)
    if not is_inline:
        tests += _tests_of_name(fix, frame, named)
        fix.replace(named, _static(fix, named))
    for test in dict.fromkeys(tests):
        calls = (node for node in ast.walk(test) if isinstance(node, ast.Call))
        swaps = {call: _static(fix, call) for call in calls if frame.value(call).op == "rank"}
        sign = _SIGNS.get(frame.value(test).op)
        is_about_rank = swaps or (not is_inline and fault.details in frame.value(test).inputs)
        if is_about_rank and isinstance(test, ast.Call) and sign and len(test.args) == 2:
            left, right = (fix.operand(side, swaps, COMPARISON + 1) for side in test.args)
            fix.replace(test, f"{left} {sign} {right}")
        elif swaps:
            fix.replace(test, fix.text(test, swaps))
    return fix.finish("Test the static rank")


def _static(fix: FixBuilder, call: ast.Call) -> str:
    if len(call.args) != 1:
        raise Decline("`tf.rank` gets its tensor by keyword")
    return f"len({fix.operand(call.args[0])}.shape)"


def _tests_of_chain(fix: FixBuilder, test: ast.AST) -> Iterator[ast.expr]:
    """The tests of an `if` and all its `elif`s, as each staged one would trace what follows."""
    choice = fix.syntax.parent(test)
    while fix.syntax.is_elif(choice):
        choice = fix.syntax.parent(choice)
    while isinstance(choice, ast.If | ast.IfExp):
        yield choice.test
        rest = choice.orelse
        choice = rest[0] if isinstance(rest, list) and len(rest) == 1 else rest


def _tests_of_name(fix: FixBuilder, frame: Frame, call: ast.Call) -> Iterator[ast.expr]:
    """After `rank = tf.rank(x)`, each use of the name must suit a Python int."""
    match fix.syntax.parent(call):
        case ast.Assign(targets=[ast.Name(id=name) as target]):
            for mention in occurrences(name, body_of(frame.syntax)):
                use = fix.syntax.parent(mention)
                is_test = getattr(fix.syntax.parent(use), "test", None) is use
                if is_test and isinstance(use, ast.expr):
                    yield use
                elif mention is not target:
                    operands = frame.value(use).inputs
                    if not isinstance(use, ast.BinOp) or not any(
                        isinstance(v, Py) for v in operands
                    ):
                        raise Decline(f"`{name}` is also used as a tensor")
        case _:
            raise Decline("the rank is not tested where it is worked out")
