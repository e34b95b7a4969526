"""Whether a variable's value may still be read, and whether it surely has one.

Both err on the side that keeps a rewrite right: "live" and "perhaps unbound".
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from .names import Code, declared_outer, local_names, names_read, parameters, uses
from .syntax import Function, Statements, Syntax, as_run

Loop = ast.For | ast.AsyncFor | ast.While
_SEE_EVERY_NAME = frozenset({"locals", "vars", "eval", "exec"})


def is_live_after(syntax: Syntax, name: str, statement: ast.stmt, *, exported: bool = True) -> bool:
    """Whether the value that `name` has after `statement` may be read.

    Other files can read the names of a module or class, so those are live unless `exported` is off.
    """
    scope = syntax.scope_of(statement)
    if name in declared_outer(scope) or (exported and not isinstance(scope, Function)):
        return True
    flow = _flow_of(scope)
    if flow.after[statement] & flow.bits([name]) or not _SEE_EVERY_NAME.isdisjoint(flow.numbers):
        return True
    # A function that was made earlier, or in an earlier pass, may be called at any time.
    loops = (n for n in syntax.ancestors(statement) if isinstance(n, Loop) and n in flow.after)
    last_row = max(node.end_lineno or 0 for node in (statement, *loops))
    return flow.first_capture.get(name, last_row + 1) <= last_row


def names_needed(statements: Statements) -> list[str]:
    """The names that `statements` may read before they write them: their inputs."""
    flow = _Flow(as_run(statements))
    return [name for name in names_read(statements) if flow.before & flow.bits([name])]


def is_bound_before(syntax: Syntax, name: str, statement: ast.stmt) -> bool:
    """Whether `name` has a value on every way to `statement`. True for an outer scope's name."""
    scope = syntax.scope_of(statement)
    if name not in local_names(scope):
        return True
    if name in _deleted_in(scope):
        return False
    node: ast.AST = statement
    for parent in syntax.ancestors(statement):
        if isinstance(node, ast.stmt):
            block = syntax.block_of(node)
            if always_binds(name, block[: block.index(node)]):
                return True
            if block is getattr(parent, "body", None) and name in _bound_on_entry(parent):
                return True
        if parent is scope:
            break
        node = parent
    return False


def always_binds(name: str, statements: Statements) -> bool:
    """Whether `name` is bound on every way from the start of `statements` to their end."""
    return any(_binds(name, statement) for statement in reversed(as_run(statements)))


def _binds(name: str, statement: ast.stmt) -> bool:
    match statement:
        case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
            return True
        case ast.If():
            return always_binds(name, statement.body) and always_binds(name, statement.orelse)
        case ast.With() | ast.AsyncWith():
            return name in _bound_on_entry(statement) or always_binds(name, statement.body)
        case ast.Try():
            ways = [statement.body + statement.orelse, *(h.body for h in statement.handlers)]
            return all(always_binds(name, way + statement.finalbody) for way in ways)
    return name in _surely_written(statement)


def _bound_on_entry(node: ast.AST) -> list[str]:
    if isinstance(node, Function):
        return parameters(node)
    if isinstance(node, ast.For | ast.AsyncFor):
        return _stores(node.target)
    if isinstance(node, ast.With | ast.AsyncWith):
        return _stores(item.optional_vars for item in node.items if item.optional_vars)
    return []


def _surely_written(statement: ast.stmt) -> list[str]:
    """Leaves out `:=`, which a short circuit may skip."""
    match statement:
        case ast.Assign():
            return _stores(statement.targets)
        case ast.AugAssign() | ast.AnnAssign() if statement.value:
            return _stores(statement.target)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Import() | ast.ImportFrom():
            return _stores(statement)
    return []


def _stores(code: Code) -> list[str]:
    return [use.name for use in uses(code) if use.kind == "write"]


@lru_cache(maxsize=16)
def _deleted_in(scope: ast.AST) -> frozenset[str]:
    names = (node for node in ast.walk(scope) if isinstance(node, ast.Name))
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Del))


class _Jumps(NamedTuple):
    """What is live where each kind of jump lands."""

    on_break: int = 0
    on_continue: int = 0
    on_error: int = 0


class _Flow:
    """Backward liveness over one scope. A set of names is an int, with a bit for each name."""

    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.numbers: dict[str, int] = {}
        self.first_capture: dict[str, int] = {}
        self.after: dict[ast.AST, int] = {}
        self._needed_by_pass: dict[ast.AST, int] = {}
        self.before = self._block(body, 0, _Jumps())

    def bits(self, names: Iterable[str]) -> int:
        return sum(1 << self.numbers.setdefault(name, len(self.numbers)) for name in set(names))

    def _reads(self, code: Code) -> int:
        reads = [use for use in uses(code) if use.kind != "write"]
        for name, kind, node in reads:
            if kind == "capture":
                row = getattr(node, "lineno", 0)
                self.first_capture[name] = min(row, self.first_capture.get(name, row))
        return self.bits(use.name for use in reads)

    def _block(self, block: Sequence[ast.stmt], live: int, jumps: _Jumps) -> int:
        for statement in reversed(block):
            self.after[statement] = live | jumps.on_error
            live = self._statement(statement, live, jumps) | jumps.on_error
        return live

    def _statement(self, node: ast.stmt, live: int, jumps: _Jumps) -> int:
        match node:
            case ast.Return() | ast.Raise():
                return self._reads(node)
            case ast.Break():
                return jumps.on_break
            case ast.Continue():
                return jumps.on_continue
            case ast.If():
                arms = self._block(node.body, live, jumps) | self._block(node.orelse, live, jumps)
                return self._reads(node.test) | arms
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, live, jumps)
            case ast.With() | ast.AsyncWith():
                body = self._block(node.body, live, jumps)
                return self._reads(node.items) | body & ~self.bits(_bound_on_entry(node))
            case ast.Match():
                tests = [node.subject, *(n for c in node.cases for n in (c.pattern, c.guard) if n)]
                before = live | self._reads(tests)
                for case in node.cases:
                    before |= self._block(case.body, live, jumps)
                return before
        if hasattr(node, "handlers"):
            return self._try(node, live, jumps)  # type: ignore
        return self._reads(node) | live & ~self.bits(_surely_written(node))

    def _loop(self, node: Loop, live: int, jumps: _Jumps) -> int:
        head = self._block(node.orelse, live, jumps)
        head |= self._reads(node.test if isinstance(node, ast.While) else node.target)
        kept = ~self.bits(_bound_on_entry(node))
        if node not in self._needed_by_pass:
            self._needed_by_pass[node] = self._block(node.body, 0, _Jumps())
        head |= self._needed_by_pass[node] & kept
        # What `break` reaches is live at the head too, unless every pass writes it first.
        head |= live & kept if node.orelse else 0
        self._block(node.body, head, jumps._replace(on_break=live, on_continue=head))
        return head if isinstance(node, ast.While) else head | self._reads(node.iter)

    def _try(self, node: ast.Try, live: int, jumps: _Jumps) -> int:
        live = self._block(node.finalbody, live, jumps)
        if node.finalbody:
            jumps = jumps._replace(on_error=jumps.on_error | self._reads(node.finalbody))
        caught = jumps.on_error
        for handler in node.handlers:
            caught |= self._block(handler.body, live, jumps) | self._reads(handler.type or [])
        live = self._block(node.orelse, live, jumps)
        return self._block(node.body, live, jumps._replace(on_error=caught))


@lru_cache(maxsize=16)
def _flow_of(scope: ast.AST) -> _Flow:
    return _Flow(scope.body)  # type: ignore
