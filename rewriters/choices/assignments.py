"""Assignments as expressions."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping

from ..names import names_read, names_written, own_nodes
from ..precedence import bracketed, level_needed
from .movable import has_graph_effect
from .paths import Block
from .site import Site


def assigned_pairs(statement: ast.stmt) -> list[tuple[str, ast.expr | ast.AugAssign]] | None:
    """The names that a plain assignment sets, each with its expression."""
    match statement:
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return []
        case ast.AugAssign(target=ast.Name(id=name)):
            return [(name, statement)]
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return [(name, value)]
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            return [(name, value)]
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
            is_plain = not any(isinstance(value, ast.Starred) for value in values)
            pairs = [
                (n.id, v) for n, v in zip(names, values, strict=False) if isinstance(n, ast.Name)
            ]
            return [*pairs] if is_plain and len(pairs) == len(names) == len(values) else None
    return None


def updated(site: Site, statement: ast.AugAssign, swaps: Mapping[ast.AST, str]) -> str:
    """`x + step` for `x += step`."""
    left, right = ast.Name("left"), ast.Name("right")
    operation = ast.BinOp(left, statement.op, right)
    return " ".join(
        (
            bracketed(site.text(statement.target, swaps), level_needed(operation, left)),
            ast.unparse(operation).split()[1],
            bracketed(site.text(statement.value, swaps), level_needed(operation, right)),
        )
    )


def as_expressions(site: Site, block: Block, names: Collection[str]) -> dict[str, str] | None:
    """The new value of each of `names`, if `block` does nothing but compute them side by side."""
    computed: dict[str, str] = {}
    for statement in block:
        pairs = assigned_pairs(statement)
        if pairs is None or (computed and has_graph_effect(site, block)):
            return None
        if not computed.keys().isdisjoint([*names_read(statement), *names_written(statement)]):
            return None
        for name, value in pairs:
            if name not in names or any(isinstance(n, ast.IfExp) for n in own_nodes(value)):
                return None
            is_update = isinstance(value, ast.AugAssign)
            computed[name] = updated(site, value, {}) if is_update else site.text(value)
    return computed
