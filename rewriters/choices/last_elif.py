"""A chain that ends in `elif` and leaves no case out, as `if x < 0: ... elif x >= 0: ...` does."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...analyzers.model.operators import OPERATORS
from ..liveness import always_binds, is_bound_before, is_live_after
from ..names import names_written
from .dtypes import is_literal
from .paths import ends
from .site import Site


def end_with_else(site: Site, first: ast.If) -> bool:
    """Make the last `elif` an `else`, if without one the chain would give no value at all."""
    chain = [first]
    while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
        chain += [rest[0]]
    if len(chain) == 1 or chain[-1].orelse or not _needs_else(site, chain):
        return False
    if not _leave_no_case_out(site, [link.test for link in chain]):
        site.caution("the last `elif` now takes every case that is left; check that none was")
    site.fix.replace_statements(chain[-1], site.text(chain[-1].body))
    return True


def _needs_else(site: Site, chain: Sequence[ast.If]) -> bool:
    syntax, first = site.syntax, chain[0]
    if all(ends(link.body) for link in chain):
        return (
            isinstance(syntax.parent(first), ast.FunctionDef)
            and syntax.block_of(first)[-1] is first
        )
    return any(
        all(always_binds(name, link.body) for link in chain)
        and not is_bound_before(syntax, name, first)
        and is_live_after(syntax, name, first, exported=False)
        for name in names_written(first)
    )


def _leave_no_case_out(site: Site, tests: Sequence[ast.expr]) -> bool:
    """Whether one of the tests holds for every number, where all compare one thing to bounds."""
    sides = {site.text(side) for test in tests for side in _sides(test)}
    bounds = {side: ast.literal_eval(side) for side in sides if is_literal(side)}
    unknown = sorted(sides - bounds.keys())
    if len(unknown) == 2 and not bounds:
        bounds[unknown.pop()] = 0
    if len(unknown) != 1 or not bounds:
        return False
    marks = sorted(bounds.values())
    between = [(low + high) / 2 for low, high in pairwise(marks)]
    return all(
        any(_holds(site, test, {**bounds, unknown[0]: number}) for test in tests)
        for number in (marks[0] - 1, *marks, *between, marks[-1] + 1)
    )


def _sides(test: ast.expr) -> Iterator[ast.expr]:
    if isinstance(test, ast.BoolOp):
        yield from (side for part in test.values for side in _sides(part))
    elif isinstance(test, ast.Compare):
        yield from (test.left, *test.comparators)


def _holds(site: Site, test: ast.expr, numbers: dict[str, float]) -> bool:
    if isinstance(test, ast.BoolOp):
        combine = all if isinstance(test.op, ast.And) else any
        return combine(_holds(site, part, numbers) for part in test.values)
    if not isinstance(test, ast.Compare):
        return False
    sides = [numbers[site.text(side)] for side in _sides(test)]
    compares = (OPERATORS.get(type(kind), ("", None))[1] for kind in test.ops)
    return all(f and f(a, b) for f, a, b in zip(compares, sides, sides[1:], strict=False))
