"""A value that an arm of `where` takes from an earlier line, where it needs a guard."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..liveness import Loop, always_binds, is_live_after
from ..names import Use, body_of, names_read, uses
from ..planning import Decline
from .assignments import assigned_pairs
from .conditions import is_repeatable
from .movable import has_graph_effect
from .site import Site


class Line(NamedTuple):
    name: str
    statement: ast.stmt
    value: ast.expr | ast.AugAssign
    is_moved: bool
    """Only the arm reads it, so it moves down. Otherwise the arm computes the value afresh."""


def earlier_line(site: Site, name: str, read: ast.Name | None, may_move: bool = True) -> Line:
    """The assignment that `read` sees, if its expression means the same at `site.statement`.

    With no `read`, an arm hands the name on without a mention.
    """
    syntax, last = site.syntax, site.statement
    user = syntax.statement_of(read) if read else last
    user = user if user.lineno < last.lineno else last
    every = [use for use in uses(body_of(syntax.scope_of(last))) if hasattr(use.node, "lineno")]
    writes = [use.node for use in _between(every, None, user) if use[:2] == (name, "write")]
    statement = syntax.statement_of(writes[-1]) if writes else last
    pairs = assigned_pairs(statement) if writes else None
    if not pairs or len(pairs) > 1 or not _always_runs_before(site, statement, user):
        raise Decline(f"`{name}` needs a guard where it is computed, which is out of reach")
    value = pairs[0][1]
    if has_graph_effect(site, [statement]) or not (
        site.frames_below(value) or is_repeatable(site, value)
    ):
        raise Decline(f"`{name}` needs a guard, and its line cannot be moved or repeated")
    later = _between(every, statement, last)
    rebound = {use.name for use in later if use.kind == "write"}
    inputs = set(names_read(statement))
    code = site.extent if user is last and isinstance(last, ast.If) else [user]
    mentions = [u.node for u in [*_between(every, statement, user), *uses(code)] if _reads(u, name)]
    is_rebound = read is None or always_binds(name, user) or len(code) > 1
    is_spent = is_rebound or not is_live_after(syntax, name, user, exported=False)
    is_near = may_move and statement in syntax.block_of(last)
    is_moved = mentions == ([read] if read else []) and is_spent and is_near
    if user is not last:
        is_moved = is_moved and user in site.moved
    if (inputs - {name} if is_moved else inputs) & (rebound | {name}):
        raise Decline(f"`{name}` needs a guard, and what it is computed from has changed since")
    return Line(name, statement, value, is_moved)


def _reads(use: Use, name: str) -> bool:
    return use.name == name and use.kind != "write"


def _between(every: list[Use], first: ast.stmt | None, last: ast.stmt) -> list[Use]:
    start = (first.end_lineno, first.end_col_offset) if first else (0, 0)
    places = ((use, (use.node.lineno, use.node.col_offset)) for use in every)  # type: ignore
    return [use for use, place in places if start <= place < (last.lineno, last.col_offset)]


def _always_runs_before(site: Site, statement: ast.stmt, user: ast.stmt) -> bool:
    """Whether `statement` runs once before each run of `user`."""
    block = site.syntax.block_of(statement)
    for outer in (user, *site.syntax.ancestors(user)):
        if isinstance(outer, Loop):
            return False
        if outer in block:
            return True
    return False
