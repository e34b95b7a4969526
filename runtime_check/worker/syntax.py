"""Small questions about syntax trees."""

from __future__ import annotations

import ast
from collections.abc import Iterator

Function = (ast.FunctionDef, ast.AsyncFunctionDef)
Definition = (*Function, ast.ClassDef)
Scope = (*Definition, ast.Lambda)
Comprehension = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c`, and nothing for what is no name."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST) -> str:
    """`a` for `a.b[c].d()`."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call, ast.Starred)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def identifiers(node: ast.AST) -> set[str]:
    """Every name and attribute name in `node`."""
    return {last_name(child) for child in ast.walk(node)} - {""}


def calls(node: ast.AST) -> Iterator[ast.Call]:
    return (child for child in ast.walk(node) if isinstance(child, ast.Call))


def in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """`node` and what is below it, without the insides of functions, classes and lambdas."""
    yield node
    if not isinstance(node, Scope):
        for child in ast.iter_child_nodes(node):
            yield from in_scope(child)


def parameters(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[str]:
    """The names that can be given by position."""
    return [argument.arg for argument in function.args.posonlyargs + function.args.args]


def bound_names(node: ast.AST) -> set[str]:
    """The names that a statement binds in its own scope."""
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, (ast.Lambda, *Comprehension)):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in bound_names(child)}


def local_names(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    body = function.body if isinstance(function.body, list) else [function.body]
    names = {node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)}
    for statement in body:
        names |= bound_names(statement)
    for node in (node for statement in body for node in in_scope(statement)):
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            names -= set(node.names)
    return names


def free_names(node: ast.AST) -> set[str]:
    """The names that `node` takes from the scope around it."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, ast.Global):
        return set(node.names)
    if isinstance(node, (*Function, ast.Lambda)):
        body = node.body if isinstance(node.body, list) else [node.body]
        header = [child for child in ast.iter_child_nodes(node) if child not in body]
        inside = {name for statement in body for name in free_names(statement)}
        return (inside - local_names(node)).union(*map(free_names, header))
    names = {name for child in ast.iter_child_nodes(node) for name in free_names(child)}
    if isinstance(node, Comprehension):
        own = {name for generator in node.generators for name in bound_names(generator.target)}
        return (names - own) | free_names(node.generators[0].iter)
    if isinstance(node, ast.AugAssign):
        names.add(root_name(node.target))
    return names


def own_lines(statement: ast.stmt) -> range:
    """The lines of a simple statement, or of a compound statement's header."""
    body = getattr(statement, "body", None)
    end = body[0].lineno - 1 if body else statement.end_lineno or statement.lineno
    return range(statement.lineno, max(end, statement.lineno) + 1)


def all_lines(statement: ast.stmt) -> range:
    first = min([statement, *getattr(statement, "decorator_list", [])], key=lambda n: n.lineno)
    return range(first.lineno, (statement.end_lineno or statement.lineno) + 1)
