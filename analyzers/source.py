"""A file's bytes as Python text, and the way back to its bytes and to places in it."""

from __future__ import annotations

import ast
import io
import tokenize
import warnings
from functools import cached_property

from .findings import Place, Span


class SourceError(Exception):
    """A file cannot be read as Python. The message is one line: the cause and the remedy."""


class Source:
    """`text` is what analysis and rewriting see: plain Python whose lines end in a line feed."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        try:
            self.encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            self.text = io.TextIOWrapper(io.BytesIO(data), self.encoding).read()
        except (SyntaxError, UnicodeDecodeError) as error:
            raise SourceError(f"{error}; save the file as UTF-8") from error

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def parse(self) -> ast.Module:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.text)
        except SyntaxError as error:
            raise SourceError(f"line {error.lineno}: {error.msg}; correct the syntax") from error

    def place(self, span: Span) -> Place:
        row, column, end_row, end_column = span
        return Place(
            self.path, row, self._column(row, column), end_row, self._column(end_row, end_column)
        )

    def line_at(self, place: Place) -> str:
        """The line on which `place` starts."""
        return self.lines[place.row - 1]

    def encode(self, text: str) -> bytes:
        """The file's bytes with `text` in place of `self.text`, in the form it was saved in."""
        return text.encode(self.encoding)

    def _column(self, row: int, offset: int) -> int:
        return len(self.lines[row - 1].encode()[:offset].decode()) + 1


def read_source(path: str, data: bytes | None = None) -> Source:
    """The file at `path`, or `data` standing in for it."""
    if data is None:
        try:
            with open(path, "rb") as file:
                data = file.read()
        except OSError as error:
            raise SourceError(f"{error.strerror}; check the path and its permissions") from error
    return Source(path, data)


def span_of(node: ast.AST) -> Span:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset  # type: ignore
