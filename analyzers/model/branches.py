"""Conditions: which are settled in Python, which AutoGraph stages, and what holds afterwards."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..library import tensors
from . import expressions, statements
from .events import Branches, Truth
from .merging import dtype_conflict, join, join_all, structure_conflict
from .modes import Region, enclosing
from .state import Change, Frame
from .syntax import bindings_in, called_name, names_in
from .values import (
    CERTAIN,
    NOT_CONSTANT,
    UNKNOWN,
    Class,
    Function,
    Items,
    Missing,
    Py,
    Tensor,
    Unknown,
    Value,
    Wrapped,
)

Outcome = bool | Literal["staged"] | None
"""A condition is known, is staged by AutoGraph, or is settled in Python one way or the other."""

_EACH = (ast.ListComp, ast.GeneratorExp)
_TYPE_TESTS = frozenset({"isinstance", "is_tensor", "hasattr", "type", "callable", "is_nested"})


def ask_truth(
    frame: Frame, node: ast.AST, value: Value, construct: ast.AST, convertible: bool = True
) -> Outcome:
    if isinstance(value, Py) and value.const is not NOT_CONSTANT:
        return bool(value.const)
    if isinstance(value, (Py, Unknown)):
        return _settled_earlier(frame, value) if frame.mode.traced else None
    if not isinstance(value, Tensor):
        if isinstance(value, Items) and value.kind == "tuple" and value.items is not None:
            return bool(value.items)
        return True if isinstance(value, (Function, Class, Wrapped)) else None
    if value.nest:
        return None
    event = Truth(frame, node, value, construct, convertible)
    frame.run.emit(event)
    converted = convertible and frame.mode.autograph and event.is_symbolic(value)
    return "staged" if converted and not value.has_many_elements else None


def _settled_earlier(frame: Frame, flag: Value) -> bool | None:
    """The truth of a flag that a branch around this line has already tested."""
    flag, negated = _without_not(flag)
    for region in enclosing(frame.region) if flag.op == "parameter" or flag.op == "" else ():
        if region.taken is not None and region.subject is not None and flag is not UNKNOWN:
            tested, was_negated = _without_not(region.subject)
            if tested is flag:
                return region.taken ^ negated ^ was_negated
    return None


def _without_not(value: Value) -> tuple[Value, bool]:
    return (value.inputs[0], True) if value.op == "not" else (value, False)


def branch_region(
    frame: Frame, node: ast.AST, test: ast.expr, outcome: Outcome, taken: bool | None = None
) -> Region:
    region = Region("branch", frame, node, outcome == "staged")
    region.test, region.subject, region.taken = test, frame.value(test), taken
    if region.staged:
        region.reason = "AutoGraph stages this branch, as its condition is a tensor"
    return region


@dataclass(slots=True)
class _Arm:
    region: Region
    changes: dict[tuple[int, object], Change]
    goes_on: bool
    leaves_function: bool


def run_if(frame: Frame, node: ast.If) -> bool:
    outcome = ask_truth(frame, node.test, expressions.evaluate(frame, node.test), node)
    outer = frame.region
    if isinstance(outcome, bool):
        frame.region = region = branch_region(frame, node, node.test, outcome)
        skipped = node.orelse if outcome else node.body
        goes_on = statements.execute(frame, node.body if outcome else node.orelse)
        # What follows a guard clause is conditional too, as is what follows a staged return.
        guards = skipped and isinstance(skipped[-1], ast.Return)
        if not goes_on or (frame.region is region and not guards):
            frame.region = outer
        return goes_on
    doubted = _doubted_names(frame, node.test)
    before = [(name, frame.scope.slots.get(name)) for name in doubted] if doubted else ()
    yes = _run_arm(frame, branch_region(frame, node, node.test, outcome, True), node.body, doubted)
    no = _run_arm(
        frame, branch_region(frame, node, node.test, outcome, False), node.orelse, doubted
    )
    goes_on = _merge(frame, (yes, no))
    for name, value in before if yes.goes_on and no.goes_on else ():
        # Either arm may have run, so the test has shown nothing.
        if value is not None and not any(name in bindings_in(b) for b in (node.body, node.orelse)):
            frame.run.store(frame.scope.slots, name, value)
    if yes.goes_on != no.goes_on and (outcome == "staged" or not _only_raises(node, yes.goes_on)):
        frame.region = yes.region if yes.goes_on else no.region
    return goes_on


def _only_raises(node: ast.If, body_goes_on: bool) -> bool:
    ended = node.orelse if body_goes_on else node.body
    return bool(ended) and isinstance(ended[-1], ast.Raise)


def _doubted_names(frame: Frame, test: ast.expr) -> list[str]:
    """Names whose type the test asks about. In one arm they are not what we took them for."""
    if type(test) is ast.BoolOp:
        return [name for part in test.values for name in _doubted_names(frame, part)]
    if type(test) is ast.UnaryOp:
        return _doubted_names(frame, test.operand)
    if type(test) is ast.Compare:
        if type(getattr(test.comparators[0], "value", None)) is int:
            return []  # A rank or a size.
        return _doubted_names(frame, test.left)
    if type(test) is ast.Call and test.args and isinstance(each := test.args[0], _EACH):
        asks_each = _doubted_names(frame, each.elt)
        tested = names_in(each.generators[0].iter) if asks_each else set[str]()
        return sorted(tested & frame.scope.slots.keys())
    if type(test) is ast.Call and test.args and isinstance(test.args[0], ast.Name):
        called = called_name(test)
        if called in _TYPE_TESTS or (type(frame.value(test)) is Unknown and called != "getattr"):
            return [test.args[0].id]
    return []


def doubt(frame: Frame, test: ast.expr) -> bool:
    """Forget what the names are whose type `test` asks about. Returns whether there were any."""
    doubted = _doubted_names(frame, test)
    _forget(frame, doubted)
    return bool(doubted)


def _forget(frame: Frame, names: Sequence[str]) -> None:
    for name in names:
        frame.run.store(frame.scope.slots, name, Unknown())


def run_alternatives(frame: Frame, blocks: Sequence[tuple[ast.AST, list[ast.stmt]]]) -> bool:
    """Run blocks of which Python takes one."""
    arms = [_run_arm(frame, Region("branch", frame, node), block) for node, block in blocks]
    return _merge(frame, arms)


def _run_arm(
    frame: Frame, region: Region, block: list[ast.stmt], doubted: Sequence[str] = ()
) -> _Arm:
    run, mode = frame.run, frame.mode
    mark = len(run.journal)
    if not block and not doubted:
        return _Arm(region, {}, True, False)
    if doubted:
        _forget(frame, doubted)
    frame.region = region
    goes_on = statements.execute(frame, block)
    last = frame.region or region
    frame.region, frame.mode = region.parent, mode
    stays_in_loop = block and isinstance(block[-1], (ast.Break, ast.Continue))
    return _Arm(last, run.undo(mark), goes_on, not goes_on and not stays_in_loop)


def _merge(frame: Frame, arms: Sequence[_Arm]) -> bool:
    """Store what holds after whichever arm ran."""
    changed: dict[tuple[int, object], Change] = {}
    for arm in arms:
        changed.update(arm.changes)
    staying = [arm for arm in arms if not arm.leaves_function] if changed else ()
    first = arms[0].region
    is_on_tensor = bool(changed) and _is_on_tensor(frame, first)
    for place, change in changed.items():
        is_local = change.slots is frame.scope.slots
        reaching = staying if is_local else arms
        values = [a.changes[place].after if place in a.changes else change.before for a in reaching]
        if len(values) == 2 and is_local and first.staged:
            value = _after_staged_branch(frame, first, change, *values)
        elif is_on_tensor and values and all(values):
            value = join_staged(frame, first.node, list(filter(None, values)), first)
        else:
            value = join_all(filter(None, values))
        if any(values):
            frame.run.store(change.slots, change.key, value)
    return arms[-1].goes_on or any(arm.goes_on for arm in arms)


def _is_on_tensor(frame: Frame, region: Region) -> bool:
    """Whether a branch is, or once repaired will be, a choice in the graph."""
    subject = region.subject
    if not isinstance(subject, Tensor) or subject.nest or subject.premises:
        return region.staged
    return (frame.mode.traced and subject.symbolic) or subject.has_many_elements


def _after_staged_branch(
    frame: Frame, region: Region, change: Change, a: Value | None, b: Value | None
) -> Value:
    cause = region.node, change.key
    if a is None or b is None:
        is_own = frame.function is not None and change.key not in frame.scope.outer_names
        return Missing("one-branch", region, cause) if is_own else Unknown()
    if isinstance(a, Missing) or isinstance(b, Missing):
        return a if isinstance(a, Missing) else b
    conflict = structure_conflict(a, b) or dtype_conflict(a, b)
    if conflict:
        return Missing("branches-differ", region, cause, conflict)
    return join_staged(frame, region.node, [a, b], region)


def join_staged(frame: Frame, node: ast.AST, values: Sequence[Value], region: Region) -> Value:
    """The result of a graph conditional, in which numbers become tensors."""
    if all(value is values[0] for value in values):
        return values[0]
    joined = join_all(tensors.as_graph_value(frame, node, value) for value in values)
    if isinstance(joined, Tensor) and not any(joined is value for value in values):
        joined.symbolic = frame.mode.traced
        joined.made_by("cond", values, frame, node)
        if all(isinstance(value, Py) for value in values):
            joined.premises = region.premises
    return joined


def evaluate_conditional(frame: Frame, node: ast.IfExp) -> Value:
    outcome = ask_truth(frame, node.test, expressions.evaluate(frame, node.test), node)
    region = branch_region(frame, node, node.test, outcome)
    arms = [node.body, node.orelse]
    if isinstance(outcome, bool):
        arms = [arms[not outcome]]
    mark = len(frame.run.journal)
    doubted = outcome is None and doubt(frame, node.test)
    results = []
    for arm in arms:
        frame.region = region.parent
        frame.region = branch_region(frame, node, node.test, outcome, arm is node.body)
        results.append(expressions.evaluate(frame, arm))
    frame.region = region
    if region.staged:
        frame.run.emit(Branches(frame, node, results))
    frame.region = region.parent
    if doubted:
        frame.run.undo(mark)
    is_choice = _is_on_tensor(frame, region)
    return join_staged(frame, node, results, region) if is_choice else join_all(results)


def evaluate_boolean(frame: Frame, node: ast.BoolOp) -> Value:
    decisive = isinstance(node.op, ast.Or)
    outer, mark = frame.region, len(frame.run.journal)
    candidates: list[Value] = []
    doubted = False
    for operand in node.values:
        value = expressions.evaluate(frame, operand)
        outcome = decisive if operand is node.values[-1] else ask_truth(frame, operand, value, node)
        if outcome is (not decisive):
            continue
        candidates.append(value)
        if outcome is decisive:
            break
        frame.region = branch_region(frame, node, operand, None)
        doubted |= doubt(frame, operand)
    frame.region = outer
    if doubted:
        frame.run.undo(mark)
    return _combine(frame, node, "logical_or" if decisive else "logical_and", candidates)


def chain_comparisons(frame: Frame, node: ast.Compare, results: Sequence[Value]) -> Value:
    for result in results[:-1]:
        ask_truth(frame, node, result, node)
    return _combine(frame, node, "logical_and", results)


def _combine(frame: Frame, node: ast.AST, op: str, operands: Sequence[Value]) -> Value:
    """`a and b` is a tensor condition if one of its operands is."""
    if len(operands) == 1:
        return operands[0]
    conditions = [v for v in operands if isinstance(v, Tensor) and v.dtype == "bool" and not v.nest]
    if not conditions:
        if op == "logical_or" and isinstance(operands[0], Unknown):
            return Unknown().made_by("either", operands, frame, node)
        return join_all(operands)
    result = tensors.apply_operator(frame, node, op, conditions)
    result.inputs = operands
    sure = any(not condition.premises for condition in conditions)
    result.premises = CERTAIN if sure else CERTAIN.union(*(c.premises for c in conditions))
    return result


def evaluate_not(frame: Frame, node: ast.UnaryOp) -> Value:
    operand = expressions.evaluate(frame, node.operand)
    tensor = operand if isinstance(operand, Tensor) and not operand.nest else None
    if tensor and frame.mode.autograph and tensor.symbolic and tensor.dtype in ("bool", None):
        outcome = None  # AutoGraph makes this `logical_not`, which also takes a vector.
    else:
        outcome = ask_truth(frame, node.operand, operand, node)
    if tensor and frame.mode.traced:
        result = tensors.apply_operator(frame, node, "logical_not", (operand,))
        result.premises = operand.premises
        return result
    if isinstance(outcome, bool):
        return Py("bool", not outcome)
    result = Py("bool") if isinstance(operand, (Py, Items, Tensor)) else Unknown()
    return result.made_by("not", (operand,), frame, node)


def merge_returns(frame: Frame) -> Value:
    """A function's result. Returns under one staged `if` are the arms of one graph conditional."""
    if len(frame.returns) == 1:
        return frame.returns[0].value
    groups: dict[ast.AST | None, tuple[Region | None, list[Value]]] = {}
    for value, _, region in frame.returns:
        outermost, is_direct = None, True
        while region and region.kind == "branch" and region.frame is frame:
            # A return that a setting chooses is compared only with one that is certain.
            if region.staged and (is_direct or region.node in groups):
                outermost = region
            is_direct &= region.staged
            region = region.parent
        groups.setdefault(outermost and outermost.node, (outermost, []))[1].append(value)
    result = None
    for region, values in groups.values():
        if region is None:
            value = join_all(values)
        else:
            with frame.within(region):
                frame.run.emit(Branches(frame, region.node, values))
            value = join_staged(frame, region.node, values, region)
        result = value if result is None else join(result, value)
    return result or Unknown()
