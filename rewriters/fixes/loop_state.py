"""A loop variable that changes dtype or shape -> a fitting start, an array or an invariant.

A loop has one finding however many of its variables change, so the fix repairs them all.
"""

from __future__ import annotations

import ast
import re

from ...analyzers.findings import Fix
from ...analyzers.model.events import Carried, Loop, LoopCall
from ...analyzers.model.merging import dtype_conflict, dtype_of
from ...analyzers.model.queries import origin
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Tensor
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..dtype_flow import dtype_argument
from ..loops.appended import collect_in_array
from ..loops.invariants import changing_axes, declare_invariants, grows_inside
from ..loops.starts import restart, start_of
from ..names import occurrences
from ..planning import Decline, fixer
from ..precedence import PRODUCT


@fixer("CTL104", "CTL105")
def allow_for_the_change(fault: Fault) -> Fix:
    loop: Loop | LoopCall = fault.event
    fix, cautions = FixBuilder(fault.frame.module), []
    restarted = [carried for carried in loop.carried if _starts_unlike(carried)]
    axes = changing_axes(loop)
    is_nested = isinstance(loop, LoopCall) and any(map(grows_inside, loop.carried))
    if not restarted and not axes and not is_nested:
        raise Decline("the tensor is nested inside a loop variable")
    for carried in restarted:
        if division := _integer_division(fault, carried):
            left, right = fix.operand(division.left, level=PRODUCT), fix.text(division.right)
            fix.replace(division, f"{left} // {right}")
            cautions.append(
                f"`{brief(division)}` now rounds down; start from a float if it must not"
            )
        elif pick := _wider_index(fault, carried):
            fix.add_argument(pick, f"output_type={fix.spell('tensorflow.int32', pick)}")
            if _has_other_uses(fix, pick):
                cautions.append(f"what else reads `{brief(pick)}` now gets int32, not int64")
        else:
            cautions += restart(fix, fault.frame, start_of(fix, loop, carried), carried.final)
    collected = [n for n in axes if not restarted and collect_in_array(fix, loop, loop.carried[n])]
    axes = {position: axis for position, axis in axes.items() if position not in collected}
    if (axes or is_nested) and loop.mode.xla:
        raise Decline("XLA cannot compile a tensor that changes shape, even with an invariant")
    if axes and restarted and isinstance(loop, LoopCall):
        cautions.append("check the shape invariants of the variables that start anew")
    if axes or is_nested:
        declare_invariants(fix, loop, axes)
        message = "Leave the changing axis open in a shape invariant"
    elif collected:
        message = "Collect the pieces in a `tf.TensorArray`, and join them after the loop"
    else:
        message = "Start from a value like those that the body gives"
    return fix.finish(
        message,
        caution="; ".join(dict.fromkeys(cautions)) or None,
        changes=["common-dtype"] if restarted else [],
    )


def _integer_division(fault: Fault, carried: Carried) -> ast.BinOp | None:
    """The `n / 2` that makes a float of a variable which is declared to be an integer."""
    final, made = carried.final, origin(carried.initial).call or carried.initial.call
    is_declared = made and dtype_argument(made) and "int" in (dtype_of(carried.inside) or "")
    match final.node:
        case ast.BinOp(_, ast.Div(), ast.Constant(int())) as division if is_declared:
            return division if final.frame and final.frame.module is fault.frame.module else None
    return None


def _wider_index(fault: Fault, carried: Carried) -> ast.Call | None:
    """The `tf.argmax` that makes int64 of a variable which is declared to be int32."""
    call, made = carried.final.call, carried.initial.call
    if call is None or not re.fullmatch(r"tf\.(math\.)?arg(max|min)", call.name):
        return None
    if not made or not dtype_argument(made) or dtype_of(carried.inside) != "int32":
        return None
    is_open = call.frame.module is fault.frame.module and not dtype_argument(call)
    return call.node if is_open and isinstance(call.node, ast.Call) else None


def _has_other_uses(fix: FixBuilder, pick: ast.Call) -> bool:
    match fix.syntax.parent(pick):
        case ast.Assign([ast.Name(name)]) as statement:
            block = fix.syntax.block_of(statement)
            later = occurrences(name, block[block.index(statement) + 1 :])
            is_last = isinstance(
                fix.syntax.parent(statement), ast.For | ast.While | ast.FunctionDef
            )
            users = (fix.syntax.statement_of(mention) for mention in later)
            return not is_last or not all(isinstance(user, ast.Return) for user in users)
        case ast.Tuple() | ast.List():
            return False
    return True


def _starts_unlike(carried: Carried) -> bool:
    inside, final = carried.inside, carried.final
    if not isinstance(inside, Tensor) or not isinstance(final, Tensor) or final.op == "constant":
        return False
    ranks_differ = None not in (inside.rank, final.rank) and inside.rank != final.rank
    gains_axes = ranks_differ or (inside.rank == 0 and final.batched)
    return gains_axes or dtype_conflict(inside, final) is not None
