"""Edits -> the new text of one file. libcst is slow, so it sees only the statements they touch."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..analyzers.findings import Edit
from .concrete.transformer import rewrite
from .layout import tidy
from .text import is_comment, margin


class _Region(NamedTuple):
    """Whole statements of one block, from row `first` to row `last`, and their edits."""

    first: int
    last: int
    edits: list[Edit]


def apply_edits(text: str, tree: ast.Module, edits: Iterable[Edit]) -> str:
    """`text`, of which `tree` is the parse, with all of `edits` made. Raises EditError."""
    lines = text.split("\n")
    unit = _indent_unit(lines, tree)
    unique = [edit for edit in dict.fromkeys(edits) if edit.action != "name"]
    result: list[str] = []
    done = 0
    for first, last, its_edits in _regions(lines, tree.body, unique):
        result += lines[done : first - 1]
        result += rewrite(lines[first - 1 : last], first, its_edits, unit)
        done = last
    return tidy(lines, result + lines[done:], unit)


def _regions(lines: list[str], block: Sequence[ast.stmt], edits: list[Edit]) -> Iterator[_Region]:
    ends = [statement.end_lineno or 0 for statement in block]
    rows = [
        (_first_row(lines, s, above), end)
        for s, above, end in zip(block, [0, *ends], ends, strict=False)
    ]
    starts = [first for first, _ in rows]
    groups: list[tuple[int, int, list[Edit]]] = []
    for edit in sorted(edits, key=lambda edit: edit.span[0]):
        low, high = (bisect_right(starts, row) - 1 for row in (edit.span[0], edit.span[2]))
        # Statements that share a row, as in `a; b`, cannot be parted.
        while low > 0 and rows[low - 1][1] >= rows[low][0]:
            low -= 1
        while high + 1 < len(rows) and rows[high + 1][0] <= rows[high][1]:
            high += 1
        if groups and low <= groups[-1][1]:
            low, earlier_high, shared = groups.pop()
            high = max(high, earlier_high)
        else:
            shared = []
        shared.append(edit)
        groups.append((low, high, shared))
    for low, high, shared in groups:
        statement = block[low]
        if low == high and isinstance(statement, ast.ClassDef) and _in_methods(statement, shared):
            yield from _regions(lines, statement.body, shared)
        else:
            yield _Region(rows[low][0], rows[high][1], shared)


def _in_methods(definition: ast.ClassDef, edits: list[Edit]) -> bool:
    methods = (node for node in definition.body if isinstance(node, ast.FunctionDef))
    inside = {row for m in methods for row in range(m.lineno + 1, (m.end_lineno or 0) + 1)}
    return all(edit.span[0] in inside and edit.span[2] in inside for edit in edits)


def _first_row(lines: list[str], statement: ast.stmt, end_of_previous: int) -> int:
    """Counts decorators, and the comments right above a definition, which belong to it."""
    row = statement.lineno
    decorators = getattr(statement, "decorator_list", None)
    if decorators is None:
        return row
    if decorators:
        row = decorators[0].lineno
        while not lines[row - 1].lstrip().startswith("@"):
            row -= 1
    top = row
    while top - 1 > end_of_previous and is_comment(lines[top - 2], margin(lines[row - 1])):
        top -= 1
    return top if top > 1 else row  # Those that open the file, as `#!` does, stay where they are.


def _indent_unit(lines: list[str], tree: ast.Module) -> str:
    for statement in tree.body:
        for inner in getattr(statement, "body", [])[:1]:
            if indent := margin(lines[inner.lineno - 1]):
                return indent
    return "    "
