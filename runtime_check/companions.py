"""Which other definitions to call between an entry's calls, since they change what it reads."""

from __future__ import annotations

import ast
import re

from .changes import reachable
from .worker import syntax
from .worker.outline import outline_of

MOST_SETTERS = 3
_SETS_UP = re.compile(r"__\w+__|_*(build|compile|setup)\w*")
_MUTATORS = {"append", "appendleft", "extend", "insert", "update", "pop", "popleft", "clear"}

Entry = tuple[dict[str, str], str, str]
"""The texts of one version, and a function's path and name in it."""


def mentioned(function: ast.AST) -> set[str]:
    attributes = {node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)}
    return attributes | syntax.free_names(function)


def stored(function: ast.AST) -> set[str]:
    """The attributes and globals that a function binds."""
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
        elif isinstance(node, ast.Global):
            names.update(node.names)
    return names


def _mutated(function: ast.AST) -> set[str]:
    """The attributes and globals whose containers a function changes in place."""
    names = set()
    for node in ast.walk(function):
        sets_item = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        if sets_item or (isinstance(node, ast.Attribute) and node.attr in _MUTATORS):
            names.add(syntax.last_name(node.value))  # type: ignore
    return names & mentioned(function)


def setters(old: Entry, new: Entry) -> tuple[str, ...]:
    """The entry's neighbours that change a Python value which it reads, and a trace may freeze."""
    texts, path, entry = old
    outline, rewritten = outline_of(texts[path]), outline_of(new[0][new[1]]).functions
    reached = reachable(*old)[path]
    # What the constructor only stores is not thereby read by the entry.
    readers = [name for name in reached if not name.endswith(".__init__")]
    read = set().union(*(mentioned(outline.functions[name]) for name in readers))
    found = []
    for name, function in outline.functions.items():
        owner, _, own_name = name.rpartition(".")
        if name in reached or owner not in ("", entry.rpartition(".")[0]):
            continue
        changed = stored(function) | _mutated(function)
        if not owner:
            changed &= syntax.free_names(function)
        if (
            changed & read
            and name in rewritten
            and syntax.parameters(function) == syntax.parameters(rewritten[name])
            and not (function.decorator_list or _SETS_UP.fullmatch(own_name))
            and not outline.does_work(ast.Module(function.body, []))
            and entry.rpartition(".")[2] not in syntax.identifiers(function)
        ):
            found.append(name)
    return tuple(found[:MOST_SETTERS])
