"""Makes all the edits to a stretch of statements in one pass over its libcst tree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from ...analyzers.findings import Edit, Span
from ..edits import EditError
from ..text import margin
from .comments import comment_lines, lost_comments, put_above
from .items import edit_items
from .statements import Entry, parse_expression, splice, split_at_semicolons

_STATEMENT_ACTIONS = ("statements", "before", "after", "wrap")


def rewrite(lines: list[str], first_row: int, edits: list[Edit], unit: str) -> list[str]:
    """`lines`, which start at `first_row` of their file, with `edits` made."""
    # The opening line makes an indented stretch parse, and keeps comments out of the module header.
    indent = margin(lines[0])
    code = "\n".join(["if 1:" if indent else "pass", *lines, ""])

    def local(span: Span) -> Span:
        def point(row: int, offset: int) -> tuple[int, int]:
            return row - first_row + 2, len(lines[row - first_row].encode()[:offset].decode())

        return *point(*span[:2]), *point(*span[2:])

    try:
        module = cst.parse_module(code)
        positions = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
        transformer = _Transformer(
            [edit._replace(span=local(edit.span)) for edit in edits], positions, indent or unit
        )
        result = module.visit(transformer).code
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        raise EditError("the result would not parse") from error
    except RecursionError as error:
        raise EditError("the code is nested too deeply to rewrite") from error
    if transformer.pending:
        raise EditError("the code to change is in a form that cannot be rewritten")
    return result.split("\n")[1:-1]


class _Transformer(cst.CSTTransformer):
    def __init__(
        self, edits: list[Edit], positions: Mapping[cst.CSTNode, CodeRange], unit: str
    ) -> None:
        self.pending: dict[tuple[int, int], list[Edit]] = defaultdict(list)
        for edit in edits:
            self.pending[edit.span[:2]].append(edit)
        self._positions = positions
        self._unit = unit
        # For each open statement, the comments that edits inside it have displaced.
        self._displaced: list[list[str]] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.BaseStatement):
            self._displaced.append([])
        return not isinstance(node, cst.BaseParenthesizableWhitespace | cst.TrailingWhitespace)

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        """Skips libcst's search for a method of each attribute's name."""

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        """Likewise."""

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        original, node = original_node, updated_node
        if isinstance(original, cst.BaseExpression | cst.FunctionDef | cst.ClassDef):
            node = self._edit_node(original, _without_idle_brackets(original, node))
        elif isinstance(original, cst.IndentedBlock | cst.Module):
            node = self._edit_block(original.body, node)
        elif isinstance(original, cst.SimpleStatementSuite) and self._has_edits(original):
            line = cst.SimpleStatementLine(node.body, trailing_whitespace=node.trailing_whitespace)
            node = self._edit_block([original], cst.IndentedBlock([line], indent=self._unit))
        elif isinstance(original, cst.If) and isinstance(original.orelse, cst.If):
            node = self._edit_elif(original.orelse, node)
        if isinstance(original, cst.BaseStatement):
            node = put_above(node, comment_lines(self._displaced.pop()))
        return node

    def _edit_node(self, original: Any, node: Any) -> Any:
        span = self._span(original)
        if span[:2] not in self.pending:
            return node
        before = node
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            for edit in self._take(span[:2], ("decorate",)):
                decorator = cst.Decorator(parse_expression(edit.text))
                node = node.with_changes(decorators=[*node.decorators, decorator])
        is_expression = isinstance(node, cst.BaseExpression)
        end = span[2:] if is_expression else None
        if items := self._take(span[:2], ("insert-item", "replace-item"), end):
            node = edit_items(node, items)
        for edit in self._take(span[:2], ("expression",), end) if is_expression else ():
            node = _in_brackets_of(node, parse_expression(edit.text))
        if node is not before:
            self._displaced[-1] += lost_comments([before], [node])
        return node

    def _edit_block(self, originals: Sequence[Any], block: Any) -> Any:
        if not any(map(self._has_edits, originals)):
            return block
        entries = []
        for original, statement in zip(originals, block.body, strict=True):
            starts = self._starts(original)
            is_compound_line = len(starts) > 1 and self._has_edits(original)
            parts = split_at_semicolons(statement) if is_compound_line else [statement]
            for start, part in zip(starts, parts, strict=False):
                entries.append(Entry(start, part, self._take(start, _STATEMENT_ACTIONS)))
        body, footer = splice(entries, self._unit)
        return block.with_changes(body=body, footer=[*footer, *block.footer])

    def _edit_elif(self, original: cst.If, node: cst.If) -> cst.If:
        assert isinstance(node.orelse, cst.If)
        if not self._has_edits(original):
            return node
        above = node.orelse.leading_lines
        alone = cst.IndentedBlock([node.orelse.with_changes(leading_lines=[])], indent=self._unit)
        block = self._edit_block([original], alone)
        if len(block.body) == 1 and isinstance(block.body[0], cst.If) and not block.footer:
            return node.with_changes(orelse=put_above(block.body[0], above))
        is_empty = not block.body and not block.footer and not above
        return node.with_changes(orelse=None if is_empty else cst.Else(block, above))

    def _starts(self, statement: cst.CSTNode) -> list[tuple[int, int]]:
        simple = isinstance(statement, cst.SimpleStatementLine | cst.SimpleStatementSuite)
        return [self._span(part)[:2] for part in (statement.body if simple else [statement])]

    def _has_edits(self, statement: cst.CSTNode) -> bool:
        edits = (edit for start in self._starts(statement) for edit in self.pending.get(start, ()))
        return any(edit.action in _STATEMENT_ACTIONS for edit in edits)

    def _take(
        self, start: tuple[int, int], actions: tuple[str, ...], end: tuple[int, int] | None = None
    ) -> list[Edit]:
        taken = []
        for edit in self.pending.pop(start, ()):
            if edit.action.split()[0] in actions and end in (None, edit.span[2:]):
                taken.append(edit)
            else:
                self.pending[start].append(edit)
        return taken

    def _span(self, node: Any) -> Span:
        """The span that `ast` gives the node."""
        first, last = (node.lpar[-1], node.rpar[0]) if _owns_brackets(node) else (node, node)
        start, end = self._positions[first].start, self._positions[last].end
        return start.line, start.column, end.line, end.column


def _in_brackets_of(old: Any, new: Any) -> Any:
    own = int(_owns_brackets(old))
    outer_left, outer_right = old.lpar[: len(old.lpar) - own], old.rpar[own:]
    return new.with_changes(lpar=[*outer_left, *new.lpar], rpar=[*new.rpar, *outer_right])


def _without_idle_brackets(original: Any, node: Any) -> Any:
    """`(a + b) * c` needs its brackets no longer once `a + b` has become a call."""
    for side in ("left", "right") if isinstance(node, cst.BinaryOperation) else ():
        old, new = getattr(original, side), getattr(node, side)
        if isinstance(new, cst.Call) and not isinstance(old, cst.Call) and new.lpar:
            if "\n" not in cst.Module([]).code_for_node(new):
                node = node.with_changes(**{side: new.with_changes(lpar=[], rpar=[])})
    return node


def _owns_brackets(node: cst.CSTNode) -> bool:
    """`ast` counts the innermost brackets around a tuple or generator as part of it."""
    return isinstance(node, cst.Tuple | cst.GeneratorExp) and bool(node.lpar)
