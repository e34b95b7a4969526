"""The ways through a branch: where they end, and what they hand on."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ...analyzers.model.values import UNKNOWN, Value
from ..liveness import Loop, always_binds, is_bound_before, is_live_after, names_needed
from ..names import Code, body_of, declared_outer, names_written, occurrences, own_nodes, uses
from ..planning import Decline
from ..syntax import Function
from .site import Site
from .sorts import alternatives

Block = Sequence[ast.stmt]
MAX_COPIED = 3
"""How many statements may be written out twice."""


def ends(block: Block) -> bool:
    """Whether no way through `block` goes on after it."""
    match block[-1] if block else None:
        case ast.Return() | ast.Raise():
            return True
        case ast.If(body=body, orelse=orelse):
            return ends(body) and ends(orelse)
        case ast.With(body=body):
            return ends(body)
    return False


def returns_in(code: ast.AST | Block) -> list[ast.Return]:
    return [node for node in own_nodes(code) if isinstance(node, ast.Return)]


def arms_of(node: ast.If, tail: Block = ()) -> list[Block]:
    """Both arms, each followed by `tail` if it gets there."""
    arms = node.body, node.orelse
    if len(tail) > MAX_COPIED and not any(map(ends, arms)):
        raise Decline("only some ways through a branch return, and much code follows it")
    return [arm if ends(arm) else [*arm, *tail] for arm in arms]


def take_in(site: Site, node: ast.If) -> tuple[Block, Block]:
    """The statements that a rewrite of `node` replaces, and those that an early return skips."""
    run: Block = [node]
    tail: list[ast.stmt] = []
    if returns_in(node) and not ends(run):
        block = site.syntax.block_of(node)
        run = block[block.index(node) :]
        tail = [*run[1:], *([] if ends(run) else _continuation(site, node))]
    site.statement, site.extent = node, [node, *tail]
    return run, tail


def _continuation(site: Site, inner: ast.stmt, alone: bool = True) -> Block:
    """What runs after the block of `inner`. It is deleted there if nothing else leads to it."""
    outer = site.syntax.parent(inner)
    if isinstance(outer, Function):
        return []
    if not isinstance(outer, ast.If):
        raise Decline("the branch returns from inside a loop, `with` or `try`")
    alone = alone and ends(outer.orelse if inner in outer.body else outer.body)
    block = site.syntax.block_of(outer)
    rest = block[block.index(outer) + 1 :]
    if rest and alone:
        site.fix.delete(rest)
    elif len(rest) > MAX_COPIED:
        raise Decline("the branch returns from inside another, and much code follows that")
    return rest if ends(rest) else [*rest, *_continuation(site, outer, alone)]


def outputs_of(site: Site, node: ast.If) -> list[str]:
    """The names that `node` sets for later code."""
    outputs = []
    for name in names_written([*node.body, *node.orelse]):
        if name in declared_outer(site.syntax.scope_of(node)):
            raise Decline(f"a branch sets `{name}`, which belongs to an outer scope")
        is_set = always_binds(name, node) or is_bound_before(site.syntax, name, node)
        if is_read_later(site, name, node, exported=is_set):
            if not is_set:
                raise Decline(f"`{name}` is read later, and has no value if one branch is taken")
            outputs.append(name)
    return outputs


def is_read_later(site: Site, name: str, node: ast.stmt, *, exported: bool) -> bool:
    """Like `is_live_after`, but a lambda inside `node` does not keep a name of `node` alive."""
    scope = site.syntax.scope_of(node)
    is_private = len(occurrences(name, body_of(scope))) == len(occurrences(name, node))
    is_exported = exported and not isinstance(scope, Function)
    if is_private and not is_exported and name not in names_needed(node):
        return False
    return is_live_after(site.syntax, name, node, exported=exported)


def values_written(site: Site, name: str, code: Code) -> list[Value]:
    values = []
    for use in uses(code):
        if use.name == name and use.kind == "write":
            parent = site.syntax.parent(use.node)
            values += alternatives(
                site.value(parent if isinstance(parent, ast.AugAssign) else use.node)
            )
    return values


def values_after(site: Site, name: str, block: Block, start: ast.stmt) -> list[Value]:
    """What `name` may hold after `block`, which runs in place of the statement `start`."""
    values: list[Value] = []
    for statement in reversed(block):
        values += values_written(site, name, statement)
        if name in names_written(statement) and always_binds(name, statement):
            return values
    return values + values_before(site, name, start)


def values_before(site: Site, name: str, statement: ast.stmt) -> list[Value]:
    """What `name` may hold when `statement` is first reached."""
    block = site.syntax.block_of(statement)
    earlier = block[: block.index(statement)]
    if earlier:
        return values_after(site, name, earlier, block[0])
    outer = site.syntax.parent(statement)
    if isinstance(outer, Function):
        given = (node for node in ast.walk(outer.args) if isinstance(node, ast.arg))
        return [site.value(next((node for node in given if node.arg == name), None))]
    if isinstance(outer, ast.For) and name in names_written(outer.target):
        return values_written(site, name, outer.target)
    if isinstance(outer, Loop | ast.If | ast.With | ast.Try):
        return values_before(site, name, outer)
    return [UNKNOWN]
