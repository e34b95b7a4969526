"""The two arms of `where`, or the operands of `maximum`: in a graph the first sets the dtype."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ...analyzers.model.merging import dtype_of, is_float
from ...analyzers.model.values import Py, Value
from ..planning import Decline
from .conditions import negated
from .dtypes import Like, as_float_literal, as_tensor, converted_to, is_literal, like_of
from .site import Site
from .sorts import is_number, may_be_tensor


class Term(NamedTuple):
    text: str
    values: Sequence[Value]
    """What it may be."""
    is_tensor: bool
    is_name: bool = False


def term_of(site: Site, node: ast.expr) -> Term:
    value = site.value(node)
    return Term(site.text(node), [value], may_be_tensor(value), isinstance(node, ast.Name))


def leading(site: Site, first: Term, second: Term, like: Like | None = None) -> str | None:
    """The text of `first` with the dtype that `second` needs, or None if that has no name.

    `like` is the dtype for two numbers.
    """
    if first.is_tensor:
        own = {dtype_of(value) for value in first.values} - {None}
        has_float = any(isinstance(value, Py) and value.kind == "float" for value in second.values)
        if has_float and like is None and own and all("int" in str(dtype) for dtype in own):
            raise Decline(f"one value is a float and the other {own.pop()}")
        return first.text
    if not second.is_tensor:
        if like is None and is_literal(first.text) and not all(map(is_number, second.values)):
            return None
        return as_tensor(site, first.text, first.values, like)
    if site.on_keras:
        return first.text
    like = like_of(site, second.values) or like
    is_sure = like is not None and like.sure in ("float32", "int32")
    if second.is_name and is_literal(first.text) and not is_sure:
        maker = {0: "zeros_like", 1: "ones_like"}.get(ast.literal_eval(first.text))
        if maker:
            return site.call(maker, second.text)
    return converted_to(site, first.text, first.values, like) if like else None


def where(site: Site, condition: str, first: Term, second: Term, like: Like | None = None) -> str:
    lead = leading(site, first, second, like)
    if lead is None:
        # A number adapts when it comes second.
        return site.call("where", negated(condition), second.text, first.text)
    other = second.text
    if is_literal(other) and like and is_float(like.sure):
        other = as_float_literal(other)
    return site.call("where", condition, lead, other)
