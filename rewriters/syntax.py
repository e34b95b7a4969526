"""Finding one's way around a parsed file, and quoting its source."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ..analyzers.findings import Span
from ..analyzers.model.modules import Module
from ..analyzers.source import span_of
from .precedence import ARGUMENT, ATOM, bracketed, level_needed, level_of
from .text import dedent_rest, fill, indent_rest, margin, mask, on_one_line

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Scope = Function | ast.ClassDef | ast.Module
Statements = ast.stmt | Sequence[ast.stmt]
"""One statement, or neighbours in one block."""
Substitutions = Mapping[Any, str]
"""New text by ast node."""
_CALL = re.compile(r"[\w.]+\(.*\)")


class Syntax:
    def __init__(self, module: Module) -> None:
        self.source = module.source
        self.tree = module.tree
        self._parents = module.parents

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Innermost first, up to and including the module."""
        while node is not self.tree:
            node = self._parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        """The innermost statement that is, or holds, `node`."""
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        """`statement` and its siblings."""
        parent = self.parent(statement)
        blocks = (getattr(parent, field, None) for field in ("finalbody", "orelse", "body"))
        return next(b for b in blocks if b and span_of(b[0])[:2] <= span_of(statement)[:2])

    def scope_of(self, node: ast.AST) -> Scope:
        """The def, lambda, class or module in whose body `node` is evaluated."""
        for ancestor in self.ancestors(node):
            if isinstance(ancestor, Function | ast.ClassDef) and (
                node is ancestor.body or isinstance(node, ast.stmt)
            ):
                return ancestor
            node = ancestor
        return self.tree

    def text(self, node: ast.AST | Sequence[ast.stmt], swaps: Substitutions | None = None) -> str:
        """The source of an expression or of statements, with `swaps` in place of inner nodes.

        An expression comes on one line, and may stand as an argument or as the body of a lambda.
        Statements come dedented, with their comments, ready for `fill`. In `swaps`, an expression
        gets brackets where it needs them; a statement is replaced by statements.
        """
        if isinstance(node, ast.stmt) or not isinstance(node, ast.AST):
            return self._statements(as_run(node), swaps or {})
        text = self._quote(span_of(node), node, swaps or {})
        if "\n" in text and "#" not in mask(text):
            text = on_one_line(text)
        is_value = isinstance(node, ast.expr) and not self._only_in_subscripts(node)
        return bracketed(text, ARGUMENT) if is_value else text

    def operand(self, node: ast.expr, swaps: Substitutions | None = None, level: int = ATOM) -> str:
        """Like `text`, but bracketed so that it can take `.method()`, `[index]` or any operator."""
        return bracketed(self.text(node, swaps), level)

    def fitted(self, expression: str, node: ast.expr) -> str:
        """`expression` with the brackets that it needs to stand in place of `node`."""
        parent = self.parent(node)
        if self._only_in_subscripts(node):
            return expression
        if borrows_brackets(node, parent):
            return f"({bracketed(expression, ARGUMENT)})"
        level = level_needed(parent, node)
        row, column, end_row, end_column = span_of(node)
        before, after = self._bytes(row)[:column], self._bytes(end_row)[end_column:]
        if before.rstrip().endswith(b"(") and after.lstrip().startswith(b")"):
            level = min(level, ARGUMENT)
        return bracketed(expression, level)

    def is_elif(self, node: ast.AST) -> bool:
        return isinstance(node, ast.If) and self._bytes(node.lineno).startswith(
            b"elif", node.col_offset
        )

    def _statements(self, run: Sequence[ast.stmt], swaps: Substitutions) -> str:
        first = run[0]
        row, column, end_row, end_column = run_span(run)
        if decorators := getattr(first, "decorator_list", None):
            row = decorators[0].lineno
            while not self._bytes(row).lstrip().startswith(b"@"):
                row -= 1
        rest = self._bytes(end_row)[end_column:]
        if rest.lstrip().startswith(b"#"):
            end_column += len(rest)
        text = self._quote((row, column, end_row, end_column), first, swaps)
        return text.removeprefix("el") if self.is_elif(first) and first not in swaps else text

    def _quote(self, span: Span, first: ast.AST, swaps: Substitutions) -> str:
        pieces = []
        at = span[:2]
        # Outer nodes first: a swap inside another, or outside the span, is passed over.
        for node in sorted(swaps, key=lambda n: (*span_of(n)[:2], len([*self.ancestors(n)]))):
            inner = span_of(node)
            if at <= inner[:2] and inner[2:] <= span[2:]:
                if node is not first and self._has_idle_brackets(node, swaps[node]):
                    inner = inner[0], inner[1] - 1, inner[2], inner[3] + 1
                pieces += [self._between(at, inner[:2]), self._swapped_in(node, swaps[node], first)]
                at = inner[2:]
        text = "".join([*pieces, self._between(at, span[2:])])
        return dedent_rest(text, self._margin(first)) if "\n" in text else text

    def _has_idle_brackets(self, node: ast.AST, text: str) -> bool:
        """Whether `node` is the `a + b` of `(a + b) * c`, and `text` needs no brackets."""
        if not isinstance(node, ast.BinOp) or not isinstance(self.parent(node), ast.BinOp):
            return False
        row, column, end_row, end_column = span_of(node)
        is_enclosed = re.search(rb"\W\($", self._bytes(row)[:column])
        is_closed = self._bytes(end_row)[end_column:].startswith(b")")
        return bool(is_enclosed and is_closed and _CALL.fullmatch(text) and level_of(text) == ATOM)

    def _swapped_in(self, node: ast.AST, text: str, quoted: ast.AST) -> str:
        if isinstance(node, ast.expr) and node is not quoted:
            text = self.fitted(text, node)
        if isinstance(node, ast.stmt) and node is not quoted and self.is_elif(node):
            text = fill("else:\n    {text}", text=text)
        return indent_rest(text, self._margin(node))

    def _only_in_subscripts(self, node: ast.expr) -> bool:
        parts = node.elts if isinstance(node, ast.Tuple) else [node]
        return any(isinstance(part, ast.Slice) for part in parts)

    def _margin(self, node: ast.AST) -> str:
        return margin(self.source.lines[self.statement_of(node).lineno - 1])

    def _between(self, start: tuple[int, int], end: tuple[int, int]) -> str:
        rows = [self._bytes(row) for row in range(start[0], end[0] + 1)]
        rows[-1] = rows[-1][: end[1]]
        return b"\n".join(rows)[start[1] :].decode()

    def _bytes(self, row: int) -> bytes:
        return self.source.lines[row - 1].encode()


@lru_cache(maxsize=16)
def syntax_of(module: Module) -> Syntax:
    """One Syntax for all the faults of a file."""
    return Syntax(module)


def borrows_brackets(node: ast.expr, parent: ast.AST) -> bool:
    """Whether `node` is the generator in `f(x for x in y)`, whose span has the call's brackets."""
    is_argument = isinstance(node, ast.GeneratorExp) and isinstance(parent, ast.Call)
    return is_argument and span_of(node)[2:] == span_of(parent)[2:]


def as_run(statements: Statements) -> Sequence[ast.stmt]:
    return [statements] if isinstance(statements, ast.stmt) else statements


def run_span(statements: Statements) -> Span:
    run = as_run(statements)
    return *span_of(run[0])[:2], *span_of(run[-1])[2:]
