"""Which variables some code reads and writes. Lists are in order of first appearance."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from .syntax import Function

Code = ast.AST | Iterable[ast.AST]
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Use(NamedTuple):
    name: str
    kind: Literal["read", "write", "capture"]
    """A capture is a read by a nested function, class or generator, which may come later."""
    node: ast.AST
    """The `ast.Name`, or the def, import or other node that binds the name."""


def names_read(code: Code) -> list[str]:
    """Includes `x` in `x += 1`, `x.a = 1` and `del x`, and what nested functions take from here."""
    return list(dict.fromkeys(use.name for use in uses(code) if use.kind != "write"))


def names_written(code: Code) -> list[str]:
    """The names that `code` may bind or delete in its own scope."""
    return list(dict.fromkeys(use.name for use in uses(code) if use.kind == "write"))


def occurrences(name: str, code: Code) -> list[ast.Name]:
    """Every mention of this variable in `code`, but not of a nested scope's own of that name."""
    found = (use.node for use in uses(code) if use.name == name)
    return list(dict.fromkeys(node for node in found if isinstance(node, ast.Name)))


def parameters(function: Function) -> list[str]:
    a = function.args
    every = [*a.posonlyargs, *a.args, a.vararg, *a.kwonlyargs, a.kwarg]
    return [parameter.arg for parameter in every if parameter]


@lru_cache(maxsize=256)
def declared_outer(scope: ast.AST) -> frozenset[str]:
    """The names in the scope's own `global` and `nonlocal` statements."""
    declarations = (
        n for n in own_nodes(body_of(scope)) if isinstance(n, ast.Global | ast.Nonlocal)
    )
    return frozenset(name for declaration in declarations for name in declaration.names)


@lru_cache(maxsize=256)
def local_names(scope: ast.AST) -> frozenset[str]:
    """The variables that belong to a def, lambda, class or module."""
    given = parameters(scope) if isinstance(scope, Function) else []
    return frozenset([*given, *names_written(body_of(scope))]) - declared_outer(scope)


def own_nodes(code: Code) -> Iterator[ast.AST]:
    """Like `ast.walk`, but in order, and without entering a def, lambda or class."""
    pending = _nodes(code)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function | ast.ClassDef):
            pending += [*ast.iter_child_nodes(node)][::-1]


def body_of(scope: ast.AST) -> list[ast.AST]:
    return _nodes(scope.body)  # type: ignore


def uses(code: Code) -> Iterator[Use]:
    """The uses of variables of the scope in which `code` stands, or of scopes around it."""
    for node in _nodes(code):
        match node:
            case ast.Name():
                if not isinstance(node.ctx, ast.Store):
                    yield Use(node.id, "read", node)
                if not isinstance(node.ctx, ast.Load):
                    yield Use(node.id, "write", node)
            case ast.AugAssign(target=ast.Name() as target):
                yield Use(target.id, "read", target)
                yield from uses([node.value, target])
            case ast.AnnAssign(value=None):
                pass
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() | ast.ClassDef():
                yield from _definition_uses(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                yield from _comprehension_uses(node)
            case ast.alias():
                yield Use(node.asname or node.name.partition(".")[0], "write", node)
            case _:
                # `except ... as name` and the captures of `match`.
                name = getattr(node, "name", None) or getattr(node, "rest", None)
                if isinstance(name, str):
                    yield Use(name, "write", node)
                yield from uses(ast.iter_child_nodes(node))


def _definition_uses(node: Function | ast.ClassDef) -> Iterator[Use]:
    body = body_of(node)
    inside = set(body)
    yield from uses(child for child in ast.iter_child_nodes(node) if child not in inside)
    # Methods do not see the names of their class, so those hide nothing.
    own = frozenset() if isinstance(node, ast.ClassDef) else local_names(node)
    for use in uses(body):
        if use.name not in own and (use.kind != "write" or use.name in declared_outer(node)):
            yield use._replace(kind="capture")
    if not isinstance(node, ast.Lambda):
        yield Use(node.name, "write", node)


def _comprehension_uses(node: Comprehension) -> Iterator[Use]:
    first, *others = node.generators
    yield from uses(first.iter)
    own = names_written(generator.target for generator in node.generators)
    results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
    for use in uses([*first.ifs, *others, *results]):
        if use.name not in own:
            is_lazy = isinstance(node, ast.GeneratorExp) and use.kind == "read"
            yield use._replace(kind="capture") if is_lazy else use


def _nodes(code: Code) -> list[ast.AST]:
    return [code] if isinstance(code, ast.AST) else list(code)
