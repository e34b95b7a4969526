"""A file's bytes as Python text, and the way back to its bytes and to places in it."""

from __future__ import annotations

import ast
import codecs
import io
import os
import sys
import tokenize
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from .findings import Place, Span

MAX_CODE_BYTES = 10_000_000
MAX_NOTEBOOK_BYTES = 200_000_000
"""Outputs count too, and they are most of a notebook."""

TOO_DEEP = "the code is nested too deeply to analyse; split the statement, or exclude the file"

_Line = TypeVar("_Line", str, bytes)


class SourceError(Exception):
    """A file cannot be read as Python. The message is one line: the cause and the remedy."""


class Source:
    """`text` is what analysis and rewriting see: plain Python whose lines end in a line feed.

    Make one with `read_source`, which also knows notebooks.
    """

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.encoding = "utf-8"
        self.text = self._read()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def parse(self) -> ast.Module:
        try:
            return parse_quietly(self.text)
        except (RecursionError, MemoryError):  # The parser's stack overflows as a MemoryError.
            raise SourceError(TOO_DEEP) from None
        except (SyntaxError, ValueError) as error:
            from .syntax_errors import explain

            row, cause = explain(error, self.text)
            raise SourceError(f"{self._name_row(row)}: {cause}") from error

    def place(self, span: Span) -> Place:
        row, column, end_row, end_column = span
        return Place(
            self.path, row, self._column(row, column), end_row, self._column(end_row, end_column)
        )

    def lines_of(self, place: Place) -> Sequence[str]:
        """The lines that the rows of `place` count, as people see them: the file's or a cell's."""
        return self.lines

    def line_at(self, place: Place) -> str:
        """The line on which `place` starts."""
        return self.lines_of(place)[place.row - 1]

    def text_row(self, place: Place) -> int:
        """The row of `text` on which `place` starts."""
        return place.row

    def encode(self, text: str) -> bytes:
        """The file's bytes with `text` in place of `self.text`, in the form it was saved in."""
        if text == self.text:
            return self.data
        mark = codecs.BOM_UTF8 if self.encoding == "utf-8-sig" else b""
        encoding = "utf-8" if mark else self.encoding
        saved = self.data[len(mark) :].splitlines(keepends=True)
        ending = usual_ending([line[-2:].decode("latin-1") for line in saved])
        try:
            lines = splice(
                self.text, text, saved, lambda line: line.replace("\n", ending).encode(encoding)
            )
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise SourceError(
                f"{encoding} cannot hold the new character {character!a}; save the file as UTF-8"
            ) from error
        data = mark + b"".join(lines)
        if Source(self.path, data).text != text:
            raise SourceError("the edit would not read back; save as UTF-8 with one line ending")
        return data

    def _read(self) -> str:
        data = self.data
        check_size(len(data), MAX_CODE_BYTES)
        first_lines = (part for line in io.BytesIO(data) for part in line.splitlines(True))
        try:
            self.encoding, _ = tokenize.detect_encoding(first_lines.__next__)
            return io.TextIOWrapper(io.BytesIO(data), self.encoding).read()
        except (SyntaxError, UnicodeError, LookupError) as error:
            from .syntax_errors import explain_encoding

            raise SourceError(explain_encoding(error, data, self.encoding)) from error

    def _name_row(self, row: int) -> str:
        return f"line {row}"

    def _column(self, row: int, offset: int) -> int:
        line = self.lines[row - 1]
        return (offset if line.isascii() else len(line.encode()[:offset].decode())) + 1


def read_source(path: str, data: bytes | None = None) -> Source:
    """The Python file or notebook at `path`, or `data` standing in for it."""
    if data is None:
        data = read_bytes(path)
    if is_notebook(path):
        from .notebook import Notebook

        return Notebook(path, data)
    return Source(path, data)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def size_limit(path: str) -> int:
    return MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_CODE_BYTES


def read_bytes(path: str) -> bytes:
    """The file's content. One that is past the limit is refused unread."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, size_limit(path))
            # A pipe has no size, and perhaps no end.
            return file.read() if size else file.read(size_limit(path) + 1)
    except OSError as error:
        raise SourceError(f"{error.strerror}; check the path and its permissions") from error


def check_size(size: int, limit: int, what: str = "the file") -> None:
    if size > limit:
        raise SourceError(f"{what} is over the limit of {limit // 10**6} MB; exclude or split it")


def parse_quietly(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if sys.version_info < (3, 11) and len(text) > 100_000:
            # There `ast` overflows the C stack on `a + a + ...`, while `symtable` checks its depth.
            import symtable

            with suppress(SyntaxError):
                symtable.symtable(text, "<text>", "exec")
        return ast.parse(text)


def usual_ending(lines: Sequence[str]) -> str:
    """The line ending that most of `lines` have."""
    endings = Counter(line[len(line.rstrip("\r\n")) :] for line in lines)
    return max(("\n", "\r\n", "\r"), key=endings.__getitem__)


def splice(old: str, new: str, saved: Sequence[_Line], save: Callable[[str], _Line]) -> list[_Line]:
    """The lines of `new` in saved form, where `saved` holds those of `old`.

    A line that is kept stays as it was saved, whatever `save` would make of it.
    """
    before, after = io.StringIO(old).readlines(), io.StringIO(new).readlines()
    lines = [save(line) for line in after]
    if len(saved) == len(before) and list(saved) != [save(line) for line in before]:
        from .hunks import hunks

        spliced, done = [], 0
        for hunk in hunks(before, after):
            spliced += [*saved[done : hunk.old.start], *lines[hunk.new.start : hunk.new.stop]]
            done = hunk.old.stop
        return [*spliced, *saved[done:]]
    return lines


def span_of(node: ast.AST) -> Span:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset  # type: ignore
