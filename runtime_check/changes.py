"""Which lines a rewrite changed, and which definitions an entry can reach."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from functools import cache

from ..analyzers.hunks import hunks
from .worker import syntax
from .worker.jobs import MODULE
from .worker.outline import Outline, outline_of

Lines = frozenset[int]

SET_UP = ("__init__", "build")
IMPLICIT = (*SET_UP, "call", "__call__")
"""Methods that run though no code names them."""


def changed_lines(
    before: str, after: str, within: tuple[Collection[int], Collection[int]] | None = None
) -> tuple[Lines, Lines]:
    """Each side's lines that the other lacks. Blank lines and comments do not count."""
    sides = [
        [
            (number, line.rstrip())
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip()[:1] not in ("", "#") and (within is None or number in within[side])
        ]
        for side, text in enumerate((before, after))
    ]
    old, new = ([line for _, line in side] for side in sides)
    found = list(hunks(old, new))
    return (
        frozenset(sides[0][index][0] for hunk in found for index in hunk.old),
        frozenset(sides[1][index][0] for hunk in found for index in hunk.new),
    )


def definitions_at(outline: Outline, lines: Collection[int]) -> list[str]:
    return [
        name
        for name, function in outline.functions.items()
        if any(line in lines for line in syntax.all_lines(function))
    ]


def reachable(texts: dict[str, str], path: str, name: str) -> dict[str, frozenset[str]]:
    """By path, the functions that an entry may call. It goes by names, so it errs toward more."""
    found: dict[str, set[str]] = {each: set() for each in texts}
    names: set[str] = set()
    attributes: set[str] = set()

    def add(own_path: str, own_name: str, nodes: Iterable[ast.AST]) -> None:
        found[own_path].add(own_name)
        names.add(own_name.partition(".")[0])
        for node in nodes:
            names.update(_reads(node))
            attributes.update(_attributes(node))

    outline = outline_of(texts[path])
    script = [s for s in outline.statements if not isinstance(s, syntax.Definition)]
    add(path, name, script if name == MODULE else [outline.functions[name]])
    calls_self = name != MODULE and "self" in _called(outline.functions[name])
    size = None
    while size != (size := len(names) + len(attributes) + sum(map(len, found.values()))):
        for own_path, text in texts.items():
            outline = outline_of(text)
            # Another file's names may be reached as attributes of its module.
            visible = names if own_path == path else names | attributes
            for statement in outline.statements:
                if isinstance(statement, ast.ClassDef) and statement.name in visible:
                    names.update(map(syntax.last_name, statement.bases))
                elif isinstance(statement, ast.Assign) and _binds(statement) & visible:
                    names.update(_reads(statement))
                elif isinstance(statement, ast.ImportFrom):
                    names.update(a.name for a in statement.names if a.asname in names)
            for own_name, function in outline.functions.items():
                owner, _, method = own_name.partition(".")
                implicit = SET_UP if name.startswith(f"{owner}.") and not calls_self else IMPLICIT
                is_used = not method or method in attributes or method in implicit
                if owner in visible and is_used and own_name not in found[own_path]:
                    add(own_path, own_name, [function])
    return {each: frozenset(own) for each, own in found.items() if own}


_reads = cache(syntax.free_names)
_binds = cache(syntax.bound_names)


@cache
def _attributes(node: ast.AST) -> set[str]:
    return {child.attr for child in ast.walk(node) if isinstance(child, ast.Attribute)}


def _called(node: ast.AST) -> set[str]:
    return {syntax.last_name(call.func) for call in syntax.calls(node)}


def statements_of(outline: Outline, names: Collection[str]) -> list[ast.stmt]:
    """Some functions, and the module's statements that set up what they read."""
    nodes: list[ast.stmt] = [f for name, f in outline.functions.items() if name in names]
    needed = outline.needed(set().union(*map(_reads, nodes)), _importable(outline))
    return nodes + [s for s in needed if not isinstance(s, syntax.Definition)]


@cache
def _importable(outline: Outline) -> list[ast.stmt]:
    return outline.importable(outline.harmless())


def lines_of(outline: Outline, names: Collection[str]) -> Lines:
    return frozenset(n for node in statements_of(outline, names) for n in syntax.all_lines(node))
