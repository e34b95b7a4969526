"""Lining the conditions of `where` up with its arms."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import cache

from ...analyzers.model.values import Py, Tensor, Unknown, Value
from ..planning import Decline
from .conditions import tested_values
from .ranks import (
    cannot_broadcast,
    compares_shapes,
    extra_axes,
    has_many_elements,
    is_reduction,
    may_lack_inner_axis,
    picks_rows,
)
from .site import Site
from .sorts import is_number, may_be_tensor


class Shapes:
    """Lines the conditions of one choice up with its arms."""

    def __init__(
        self, site: Site, arms: Sequence[Value], conditions: Sequence[Value], met: Sequence[Value]
    ) -> None:
        self.site, self.conditions, self.met = site, conditions, met
        self.tensors = [arm for arm in arms if not is_number(arm) and not isinstance(arm, Py)]
        self.missing_axes = cache(self._missing_axes)

    def _missing_axes(self, condition: Value) -> int:
        site = self.site
        if not has_many_elements(condition):
            if any(map(has_many_elements, self.conditions)) or self._have_one_rank():
                return 0
            site.caution("check that both branches give one shape")
            return 0
        are_scalars = all(getattr(arm, "rank", None) == 0 for arm in self.tensors)
        if (
            compares_shapes(condition)
            or any(cannot_broadcast(condition, arm) for arm in self.tensors)
            or (are_scalars and any(map(is_reduction, self.tensors)))
        ):
            raise Decline(
                "the elements of the condition are not those of the branches; "
                "you may mean `tf.reduce_any` or `tf.reduce_all`"
            )
        arms = self.tensors or self.met[:1]
        count = extra_axes(condition, arms)
        if count is None and any(map(may_be_tensor, arms)):
            site.caution("check that the condition has the rank of the values that it picks from")
        elif self.tensors and all(map(_is_computed_scalar, self.tensors)):
            site.caution("the branches give scalars; you may mean `tf.reduce_any` or `reduce_all`")
        elif self.tensors and (extra_axes(condition, self.met) or 0) > max(count or 0, 0):
            site.caution("the result has fewer axes than what it meets later; check their order")
        others = [other for other in self.conditions if other is not condition]
        count = max(count or 0, extra_axes(condition, others) or 0)
        if count <= 0:
            return 0
        by_rows = picks_rows(condition, [*arms, *others])
        lower = [arm for arm in self.tensors if 0 <= (extra_axes(condition, [arm]) or 0) < count]
        if by_rows is None or (by_rows and any(map(has_many_elements, lower))):
            site.caution("the condition has fewer axes than the values; check that it picks rows")
        if may_lack_inner_axis(condition):
            site.caution("the condition gets a new last axis; check that this is the reduced one")
        if by_rows is False and site.changes >= {"finite-gradient"}:
            raise Decline("the condition picks columns, and a branch needs a guard")
        return 0 if by_rows is False else count

    def is_unrelated_vector(self, condition: Value) -> bool:
        """Whether the condition has one axis, and the rank of the arms does not show."""
        is_vector = getattr(condition, "rank", None) == 1
        return is_vector and extra_axes(condition, self.tensors) is None

    def _have_one_rank(self) -> bool:
        return all(extra_axes(self.tensors[0], [other]) == 0 for other in self.tensors[1:])


def _is_computed_scalar(value: Value) -> bool:
    return getattr(value, "rank", None) == 0 and value.op not in ("constant", "variable", "cast")


def condition_value(site: Site, node: ast.expr) -> Value:
    value = site.value(node)
    tested = tested_values(site, node)
    if isinstance(value, Tensor) and value.op != "either" and not isinstance(node, ast.BoolOp):
        return value
    by_element = [each for each in tested if has_many_elements(each)] or tested
    if any(extra_axes(by_element[0], [other]) for other in by_element[1:]):
        site.caution("the parts of the condition differ in rank; check that they line up")
    if isinstance(value, Tensor):
        return value
    return Unknown().made_by("logical_xor", tested, site.frame, node)
