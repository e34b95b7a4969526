"""What comes out of a graph conditional: both branches must agree in structure and dtype."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ...analyzers.model.merging import describe, dtype_conflict, structure_conflict
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import (
    NONE,
    Array,
    Dict,
    Items,
    Py,
    Tensor,
    Unknown,
    Value,
    is_none,
    is_variable,
)
from ..planning import Decline
from .dtypes import Like, as_tensor, like_for_choice, meetings, reads_after
from .paths import Block, arms_of, ends, returns_in, values_after
from .ranks import is_resized
from .site import Site
from .sorts import is_number

Outputs = dict[str, Like | None]
"""The names that a branch hands on, each with the dtype that a number must take."""


def like_of_output(site: Site, name: str, node: ast.If, outer: Outputs) -> Like | None:
    values = [v for arm in arms_of(node) for v in values_after(site, name, arm, node)]
    reads = reads_after(site.frame, name, node)
    _require_joinable(site, values, f"`{name}`", reads)
    asks_shape = any(getattr(site.syntax.parent(read), "attr", "") == "shape" for read in reads)
    if asks_shape and any(is_resized(old, new) for old in values for new in values):
        site.caution(f"the branches give `{name}` two shapes, so `{name}.shape` has a None")
    if name in outer and all(map(is_number, values)):
        return outer[name]
    return like_for_choice(site, values, meetings(site, reads))


def leaves(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.IfExp):
        return [*leaves(node.body), *leaves(node.orelse)]
    return [node]


def type_returns(site: Site, block: Block) -> None:
    returns = returns_in(block)
    results = [leaf for each in returns if each.value for leaf in leaves(each.value)]
    if not ends(block) or any(each.value is None for each in returns):
        _require_joinable(site, [NONE, *map(site.value, results)], "the result", [])
        if site.mode.session:
            raise Decline("a branch gives no result, which `tf.cond` needs in a TF1 graph")
    else:
        type_results(site, results, results[:1])


def type_results(site: Site, results: Sequence[ast.expr], used_at: Sequence[ast.AST]) -> None:
    """Give the numbers among alternative results their dtype, part by part."""
    values = [site.value(result) for result in results]
    columns = _columns(results)
    if columns is None:
        _require_joinable(site, values, "the result", used_at)
        like = like_for_choice(site, values, meetings(site, used_at))
        for result, value in zip(results, values, strict=True):
            if (text := as_tensor(site, site.text(result), [value], like)) != site.text(result):
                site.swaps[result] = text
    for column in columns or ():
        type_results(site, [leaf for part in column for leaf in leaves(part)], [])


def _columns(results: Sequence[ast.expr]) -> list[Sequence[ast.expr]] | None:
    """The like parts of displays that all have one form."""
    forms, rows = set(), []
    for result in results:
        if isinstance(result, ast.Dict):
            forms.add(tuple(key and ast.dump(key) for key in result.keys))
            rows.append(result.values)
        elif isinstance(result, ast.Tuple | ast.List) and len(result.elts) > 1:
            forms.add((type(result), len(result.elts)))
            rows.append(result.elts)
    is_plain = not any(isinstance(part, ast.Starred) for row in rows for part in row)
    alike = is_plain and len(forms) == 1 and len(rows) == len(results)
    return [*zip(*rows, strict=True)] if alike else None


def _require_joinable(
    site: Site, values: Sequence[Value], what: str, reads: Sequence[ast.AST]
) -> None:
    """Raise Decline unless one output of a graph conditional can stand for all of `values`."""
    for value in values:
        if conflict := structure_conflict(values[0], value) or _nested_clash(values[0], value):
            first, second = map(describe, conflict)
            raise Decline(
                f"{what} is {first} in one branch and {second} of another sort in another"
                if first == second
                else f"{what} is {first} in one branch and {second} in another"
            )
        if not _can_be_tensor(value):
            raise Decline(f"{what} is a Python object in a branch, and a graph gives only tensors")
        if isinstance(value, Items) and len(value.parts()) == 1 and site.mode.session:
            raise Decline(f"{what} is a sequence of one, which TF1's `cond` unwraps")
    if any(map(is_none, values)) and not all(map(is_none, values)):
        raise Decline(f"{what} is None in one branch only")
    if any(map(is_variable, values)):
        methods = (getattr(site.syntax.parent(read), "attr", "") for read in reads)
        if any(method.startswith(("assign", "scatter")) for method in methods):
            raise Decline(f"{what} is a Variable that is assigned to later")
    if any(getattr(site.syntax.parent(read), "func", None) is read for read in reads):
        raise Decline(f"{what} is called later, and a graph gives only tensors")
    parts = [part for v in values for part in (v.parts() if isinstance(v, Items) else [v])]
    if all(map(is_number, parts)) and (calls := meetings(site, reads).handed_on):
        site.caution(f"{what} becomes a tensor; check that `{brief(calls[0].func)}` takes one")


def _nested_clash(a: Value, b: Value) -> tuple[Value, Value] | None:
    return dtype_conflict(a, b) if isinstance(a, Items | Dict) else None


def _can_be_tensor(value: Value) -> bool:
    if isinstance(value, Items | Dict):
        return all(map(_can_be_tensor, value.parts()))
    if isinstance(value, Py):
        return value.kind not in ("str", "bytes")
    return isinstance(value, Tensor | Array | Unknown)
