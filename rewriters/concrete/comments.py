"""Finds a new home for each comment of replaced code."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import libcst as cst

_PRINTER = cst.Module([])


class _Comment(NamedTuple):
    text: str
    statement: Any
    """The innermost statement that holds it."""
    ends_line: bool


def comment_lines(comments: Iterable[str]) -> list[cst.EmptyLine]:
    return [cst.EmptyLine(comment=cst.Comment(comment)) for comment in comments]


def put_above(statement: Any, lines: Sequence[cst.EmptyLine], *, outermost: bool = False) -> Any:
    if not lines:
        return statement
    own = statement.leading_lines
    return statement.with_changes(leading_lines=[*lines, *own] if outermost else [*own, *lines])


def lost_comments(old: Sequence[cst.CSTNode], new: Sequence[cst.CSTNode]) -> list[str]:
    return [comment.text for comment in _lost(old, new)]


def carry_comments(
    old: Sequence[Any], new: list[Any], footer: list[cst.EmptyLine]
) -> tuple[list[Any], list[cst.EmptyLine]]:
    """Give each comment that `new` lacks to the new statement most like the one that had it."""
    lost = _lost(old, [*new, *footer])
    if not lost or not new:
        return new, [*comment_lines(comment.text for comment in lost), *footer]
    homes = [(statement, _words(statement)) for statement in _statements(new)]
    given: dict[Any, list[_Comment]] = {}
    for comment in lost:
        words = _words(comment.statement)
        home, _ = max(homes, key=lambda h: len(h[1] & words) / (len(h[1] | words) or 1))
        given.setdefault(home, []).append(comment)
    return [statement.visit(_Attach(given)) for statement in new], footer


class _Attach(cst.CSTTransformer):
    def __init__(self, given: dict[Any, list[_Comment]]) -> None:
        self._given = given

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        comments, node = self._given.get(original_node), updated_node
        if not comments:
            return node
        # Of several comments, none would be about the whole of the new line.
        if len(comments) == 1 and comments[0].ends_line and not _line_end(node).comment:
            end = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(comments[0].text))
            return node.deep_replace(_line_end(node), end)
        return put_above(node, comment_lines(comment.text for comment in comments))


def _line_end(statement: Any) -> cst.TrailingWhitespace:
    """The end of a simple statement, or of the header of a compound one."""
    if isinstance(statement, cst.Match):
        return statement.whitespace_after_colon
    if isinstance(statement.body, cst.IndentedBlock):
        return statement.body.header
    return getattr(statement.body, "trailing_whitespace", None) or statement.trailing_whitespace


def _lost(old: Sequence[cst.CSTNode], new: Sequence[cst.CSTNode]) -> list[_Comment]:
    lost = []
    if comments := list(_comments(old, None, False)):
        kept = Counter(comment.text for comment in _comments(new, None, False))
        for comment in comments:
            kept[comment.text] -= 1
            if kept[comment.text] < 0:
                lost.append(comment)
    return lost


def _comments(nodes: Sequence[cst.CSTNode], statement: Any, ends_line: bool) -> Iterator[_Comment]:
    for node in nodes:
        if isinstance(node, cst.Comment):
            yield _Comment(node.value, statement, ends_line)
        elif not isinstance(node, cst.Name | cst.SimpleWhitespace | cst.Newline):
            holder = node if isinstance(node, cst.BaseStatement) else statement
            yield from _comments(node.children, holder, isinstance(node, cst.TrailingWhitespace))


def _statements(nodes: Sequence[cst.CSTNode]) -> Iterator[Any]:
    for node in nodes:
        if isinstance(node, cst.BaseStatement):
            yield node
        if not isinstance(node, cst.SimpleStatementLine | cst.BaseExpression):
            yield from _statements(node.children)


def _words(statement: Any) -> set[str]:
    """Those of a simple statement, or of a compound one's header."""
    rows = _PRINTER.code_for_node(statement.with_changes(leading_lines=[])).split("\n")
    rows = rows if isinstance(statement, cst.SimpleStatementLine) else rows[:1]
    return {word for row in rows for word in re.findall(r"\w+", row.partition("#")[0])}
