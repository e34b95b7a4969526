"""`tf.select` and TF1's `tf.where` -> TF2's `tf.where`, keeping a condition on rows on its rows."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix, Reading
from ...analyzers.library.op_calls import where_arguments
from ...analyzers.model.events import Call
from ...analyzers.model.merging import dtype_of
from ...analyzers.model.ranks import Ranks
from ...analyzers.model.values import UNSURE, Py, Tensor, constant
from ...analyzers.rules.base import Fault
from ...analyzers.rules.tf1_calls import missing_axes
from ..builder import FixBuilder
from ..planning import Decline, fixer
from ..tf1_calls import (
    decline_idle_rename,
    expression_of,
    is_selected,
    items_by_parameter,
    old_meaning,
    spell_tf1,
    spell_tf2,
    with_trailing_axes,
    written_call,
)

_UNKNOWN_RANK = (
    "ctlflow cannot tell whether `{}` is a vector that picks rows, which needs trailing axes, "
    "or has the shape of the arms, for which a rename is enough"
)


class _Select:
    """One call of `tf.select` or TF1's `tf.where`, and the edits to it."""

    def __init__(self, call: Call) -> None:
        self.call, self.node = call, written_call(call)
        self.fix = FixBuilder(call.frame.module)
        self.ranks = Ranks(call.frame)
        names = ("condition", "t", "e") if call.name == "tf.select" else ("condition", "x", "y")
        items = items_by_parameter(self.node, (*names, "name"))
        if not items.keys() >= set(names) or len(where_arguments(call)) != 3:
            raise Decline("the call lacks a condition or an arm")
        self.items = [items[name] for name in names]
        self.texts = [self.fix.text(expression_of(item)) for item in self.items]
        self.condition, *self.arms = where_arguments(call)
        self.scalars = [self.ranks.exact(arm) == 0 for arm in self.arms]
        self.missing = missing_axes(call)
        self.caution: str | None = None

    def operand(self, position: int) -> str:
        return self.fix.operand(expression_of(self.items[position]))

    def spell(self, name: str) -> str:
        return self.fix.spell(f"tensorflow.{name}", self.node)

    def is_name(self, position: int) -> bool:
        """Whether an argument can be written a second time at no cost."""
        node = expression_of(self.items[position])
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name)

    def broadcast(self) -> None:
        """Make the arguments right for TF2's `where`."""
        if self.missing:
            rank = self.ranks.exact(self.condition)
            newaxis = self.spell("newaxis")
            self.texts[0] = with_trailing_axes(self.operand(0), self.missing, rank, newaxis)
        if not self._first_arm_may_clash():
            return
        if self.is_name(2) and isinstance(self.arms[1], Tensor):
            self.texts[1] = f"{self.spell('constant')}({self.texts[1]}, {self.operand(2)}.dtype)"
        else:
            condition, first, second = self.texts
            self.texts = [f"{self.spell('logical_not')}({condition})", second, first]

    def _first_arm_may_clash(self) -> bool:
        """In a graph the first arm sets the dtype, so a number there does not adapt to a tensor."""
        first, second = self.arms
        if not isinstance(first, Py):
            return False
        if isinstance(second, Py):
            return (first.kind, second.kind) == ("int", "float")
        is_fixed = second.op in ("signature", "placeholder") and self.ranks.exact(second)
        return not (is_fixed and dtype_of(first) == dtype_of(second))

    def fill_scalar(self) -> bool:
        """Give a scalar arm the other's shape, as TF1's `where` needs. False if it cannot be."""
        if not any(self.scalars):
            return True
        scalar, array = (1, 2) if self.scalars[0] else (2, 1)
        if all(self.scalars) or not self.is_name(array):
            return False
        number, like = constant(self.arms[scalar - 1]), self.texts[array]
        if number in (0, 1) and isinstance(expression_of(self.items[scalar]), ast.Constant):
            self.texts[scalar] = f"{self.spell('ones_like' if number else 'zeros_like')}({like})"
        else:
            self.texts[scalar] = f"{self.spell('ones_like')}({like}) * {self.operand(scalar)}"
        return True

    def finish(self, function: str, message: str) -> Fix:
        if function != self.fix.text(self.node.func):
            self.fix.replace(self.node.func, function)
        for item, name, text in zip(self.items, ("condition", "x", "y"), self.texts, strict=True):
            if isinstance(item, ast.keyword) and item.arg != name:
                self.fix.replace_item(item, f"{name}={text}")
            elif text != self.fix.text(expression_of(item)):
                self.fix.replace(expression_of(item), text)
        readings: list[Reading] = ["broadcast-where"] if any(self.scalars) else []
        if self.call.name == "tf.select":
            readings = ["tf1-select"]
        return self.fix.finish(
            message, caution=self.caution, readings=readings + old_meaning(self.call)
        )

    def finish_as_tf2(self, function: str) -> Fix:
        self.broadcast()
        rows = ", with the condition on rows" if self.missing else ""
        return self.finish(function, f"Use `{function}`{rows}")


@fixer("CTL401")
def replace_select(fault: Fault) -> Fix | None:
    if fault.event.name != "tf.select":
        return None
    select = _Select(fault.event)
    if select.missing is not None:
        return select.finish_as_tf2(spell_tf2(select.fix, "where", select.node))
    if is_selected(select.fix, "CTL402") or not select.fill_scalar():
        raise Decline(_UNKNOWN_RANK.format(select.texts[0]))
    function = spell_tf1(select.fix, "where", select.node)
    return select.finish(function, f"Use `{function}`, which also lets a vector pick rows")


@fixer("CTL402")
def use_tf2_where(fault: Fault) -> Fix:
    select = _Select(fault.event)
    if select.missing is None:
        raise Decline(_UNKNOWN_RANK.format(select.texts[0]))
    function = spell_tf2(select.fix, "where", select.node)
    if not select.missing and not any(select.scalars):
        decline_idle_rename(select.fix, select.call, function)
    _doubt_rows(select)
    return select.finish_as_tf2(function)


@fixer("CTL404")
def broadcast_scalar_arm(fault: Fault) -> Fix:
    select = _Select(fault.event)
    if not any(select.scalars):
        raise Decline("the arm is a scalar only for some callers")
    if select.missing is None:
        if select.fill_scalar():
            return select.finish(select.fix.text(select.node.func), "Fill the scalar arm")
        select.caution = f"`{select.texts[0]}` must not be a vector that is meant to pick rows"
    _doubt_rows(select)
    return select.finish_as_tf2(select.spell("where"))


def _doubt_rows(select: _Select) -> None:
    """With a scalar arm the call never worked, so its author may have had TF2's columns in mind."""
    if not select.missing or not any(select.scalars):
        return
    array = select.arms[select.scalars[0]]
    own, shape = getattr(select.condition, "shape", None), getattr(array, "shape", None)
    if own and shape and own[0] not in (None, UNSURE) and own[0] == shape[-1]:
        if own[0] != shape[0]:
            raise Decline(f"`{select.texts[0]}` fits the columns, but TF1's `where` picks rows")
        if not any(v.op.startswith("reduce") for v in select.condition.history()):
            select.caution = f"`{select.texts[0]}` picks rows, though it would fit the columns too"
