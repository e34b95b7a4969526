"""Inserts, replaces, deletes and wraps statements in one block."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import libcst as cst

from ...analyzers.findings import Edit
from .comments import carry_comments, put_above


class Entry(NamedTuple):
    start: tuple[int, int]
    statement: Any
    edits: list[Edit]
    """Those whose span starts with this statement."""


def splice(entries: list[Entry], unit: str) -> tuple[list[Any], list[cst.EmptyLine]]:
    """The block's new statements, and the comment lines that are left to go below them."""
    body: list[Any] = []
    loose: list[cst.EmptyLine] = []

    def add(statements: Sequence[Any], footer: Sequence[cst.EmptyLine] = ()) -> None:
        for statement in statements:
            body.append(put_above(statement, loose, outermost=True))
            loose.clear()
        loose.extend(footer)

    def insert(action: str, anchors: list[Entry]) -> None:
        for edit in (edit for entry in anchors for edit in entry.edits if edit.action == action):
            add(*_parse_statements(edit.text, unit))

    at = 0
    while at < len(entries):
        start, first, edits = entries[at]
        on_run = [edit for edit in edits if edit.action in ("statements", "wrap")]
        # The longest run first, and of two alike the wrapping, which then holds the other.
        edit = max(on_run, key=lambda edit: (edit.span, edit.action), default=None)
        end = at + 1
        while edit and end < len(entries) and entries[end].start < edit.span[2:]:
            end += 1
        run, at = entries[at:end], end
        if edit or any(edit.action == "before" for edit in edits):
            kept = _own_leading_lines(first) if not edit else 0
            cut = len(first.leading_lines) - kept
            loose += first.leading_lines[:cut]
            first = first.with_changes(leading_lines=first.leading_lines[cut:])
            run[0] = Entry(start, first, [other for other in edits if other is not edit])
        if edit and edit.action == "wrap":
            inner, footer = splice(run, unit)
            [header], _ = _parse_statements(f"{edit.text}\n pass", unit)
            block = header.body.with_changes(body=inner, footer=footer)
            add([header.with_changes(body=block.visit(_Movable(None)))])
            continue
        insert("before", run)
        if edit:
            old = [entry.statement for entry in run]
            add(*carry_comments(old, *_parse_statements(edit.text, unit)))
        else:
            add([first])
        insert("after", run)
    return body, loose


def split_at_semicolons(line: cst.SimpleStatementLine) -> list[cst.SimpleStatementLine]:
    bare = (part.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for part in line.body)
    lines = [cst.SimpleStatementLine([part]) for part in bare]
    lines[0] = lines[0].with_changes(leading_lines=line.leading_lines)
    lines[-1] = lines[-1].with_changes(trailing_whitespace=line.trailing_whitespace)
    return lines


def parse_expression(text: str) -> Any:
    expression = cst.parse_expression(text)
    return expression.visit(_Movable(None)) if "\n" in text else expression


def _parse_statements(text: str, unit: str) -> tuple[list[Any], list[cst.EmptyLine]]:
    module = cst.parse_module(f"pass\n{text.removesuffix(chr(10))}\n" if text else "pass\n")
    if "\n" in text or ":" in text:
        module = module.visit(_Movable(unit))
    return list(module.body[1:]), list(module.footer)


def _own_leading_lines(statement: Any) -> int:
    """How many lines above a statement stay with it when others are put before it.

    A comment above a definition is about that definition; one above another statement opens a
    paragraph, which the new statements join.
    """
    if not isinstance(statement, cst.FunctionDef | cst.ClassDef):
        return 0
    lines = statement.leading_lines[::-1]
    return next((count for count, line in enumerate(lines) if not line.comment), len(lines))


class _Movable(cst.CSTTransformer):
    """Readies code for another depth: blank lines stay empty, and blocks indent by `unit`."""

    def __init__(self, unit: str | None) -> None:
        self._unit = unit

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(updated_node, cst.EmptyLine) and not updated_node.comment:
            return cst.EmptyLine(indent=False)
        if isinstance(updated_node, cst.IndentedBlock) and self._unit:
            return updated_node.with_changes(indent=self._unit)
        return updated_node
