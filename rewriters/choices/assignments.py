"""Assignments as expressions."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from ..precedence import bracketed, level_needed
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
