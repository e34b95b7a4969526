"""A Jupyter notebook as one Python module."""

from __future__ import annotations

import codecs
import io
import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from .cells import Cell, parses
from .findings import Place, Span
from .source import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES, Source, SourceError, check_size

_BOUNDARY = re.compile(r"(?m)^# %% \[notebook cell (\d+)\]\n")
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


class Notebook(Source):
    """`text` is the Python cells in order, with a comment line between each two."""

    def place(self, span: Span) -> Place:
        within_text = super().place(span)
        cell, row = self._locate(within_text.row)
        end_row = min(row + within_text.end_row - within_text.row, len(cell.lines))
        column = within_text.column + cell.shift(row)
        end_column = within_text.end_column + cell.shift(end_row)
        return Place(self.path, row, column, end_row, end_column, cell.number)

    def lines_of(self, place: Place) -> Sequence[str]:
        return self._cells[self._indices[place.cell]].lines

    def text_row(self, place: Place) -> int:
        index = self._indices[place.cell]
        return self._first_rows[index] + place.row - 1 - self._cells[index].head_rows

    def encode(self, text: str) -> bytes:
        """The notebook's bytes, with nothing changed but the source of the edited cells."""
        if text == self.text:
            return self.data
        parts = _BOUNDARY.split(text)
        if not self._cells or parts[1::2] != [str(cell.number) for cell in self._cells[1:]]:
            raise SourceError("the edit would move code between cells; make it by hand")
        sources = {}
        for cell, python in zip(self._cells, parts[::2], strict=True):
            if python != cell.python:
                source = sources[cell.number - 1] = cell.source_for(python)
                if not parses(python) or Cell(0, source).python.strip() != python.strip():
                    raise SourceError(f"the edit does not fit cell {cell.number}; make it by hand")
        mark = codecs.BOM_UTF8 if self.data.startswith(codecs.BOM_UTF8) else b""
        return mark + _with_sources(self.data.decode("utf-8-sig"), sources).encode()

    def _read(self) -> str:
        check_size(len(self.data), MAX_NOTEBOOK_BYTES)
        sources = _code_cells(self.data)
        check_size(sum(map(len, sources.values())), MAX_CODE_BYTES, "the notebook's code")
        cells = (Cell(number, source) for number, source in sources.items())
        self._cells = [cell for cell in cells if cell.python]
        return "".join(
            f"# %% [notebook cell {cell.number}]\n{cell.python}" if index else cell.python
            for index, cell in enumerate(self._cells)
        )

    @cached_property
    def _first_rows(self) -> list[int]:
        return list(accumulate((cell.python.count("\n") + 1 for cell in self._cells), initial=1))

    @cached_property
    def _indices(self) -> dict[int | None, int]:
        return {cell.number: index for index, cell in enumerate(self._cells)}

    def _locate(self, text_row: int) -> tuple[Cell, int]:
        index = min(bisect_right(self._first_rows, text_row), len(self._cells)) - 1
        cell = self._cells[index]
        return cell, min(text_row - self._first_rows[index] + 1 + cell.head_rows, len(cell.lines))

    def _name_row(self, row: int) -> str:
        cell, row = self._locate(row)
        return f"cell {cell.number}, line {row}"


def _code_cells(data: bytes) -> dict[int, str]:
    """The source of each Python cell, by its number."""
    try:
        text = data.decode("utf-8-sig")
        if not text.strip():
            return {}  # What an editor leaves when a new notebook is never saved.
        document = json.loads(text)
    except UnicodeDecodeError:
        raise SourceError("the notebook is not UTF-8, which Jupyter needs; save it so") from None
    except (ValueError, RecursionError) as error:
        raise SourceError(
            f"the notebook is not valid JSON ({error}); repair or restore it"
        ) from None
    try:
        if (version := document.get("nbformat", 4)) not in (4, "4"):
            raise SourceError(
                f"notebook format {version} is not read; convert it to format 4"
                " with `jupyter nbconvert --to notebook`"
            )
        if not _language(document.get("metadata") or {}).lower().startswith(("python", "ipython")):
            return {}
        return {
            number: "".join(cell["source"])
            for number, cell in enumerate(document["cells"], 1)
            if cell["cell_type"] == "code"
            and _entry(cell.get("metadata"), "vscode", "languageId") in (None, "python")
        }
    except (AttributeError, KeyError, TypeError):
        raise SourceError(
            "the JSON is not a Jupyter notebook; save it again from Jupyter"
        ) from None


def _language(metadata: Any) -> str:
    declared = _entry(metadata, "kernelspec", "language")
    return declared or _entry(metadata, "language_info", "name") or "python"


def _entry(metadata: Any, section: str, key: str) -> Any:
    return ((metadata or {}).get(section) or {}).get(key)


def _values(text: str, start: int) -> Iterator[tuple[Any, int, int]]:
    """What the JSON array or object at `start` holds, keys too, each with its start and end."""
    decode, end = json.JSONDecoder().raw_decode, start + 1
    while text[start := _BETWEEN_VALUES.match(text, end).end()] not in "]}":  # type: ignore
        value, end = decode(text, start)
        yield value, start, end


def _member(text: str, start: int, name: str) -> tuple[int, int]:
    items = list(_values(text, start))
    return {key[0]: value[1:] for key, value in zip(items[::2], items[1::2], strict=True)}[name]


def _with_sources(text: str, sources: dict[int, str]) -> str:
    """The JSON is edited in place, because no two editors write it in the same way."""
    pieces, done, ascii_only = [], 0, text.isascii()
    cells_start, _ = _member(text, text.index("{"), "cells")
    for index, (_, cell_start, _) in enumerate(_values(text, cells_start)):
        if index in sources:
            start, end = _member(text, cell_start, "source")
            pieces += [text[done:start], _written_like(text[start:end], sources[index], ascii_only)]
            done = end
    return "".join([*pieces, text[done:]])


def _written_like(old: str, source: str, ascii_only: bool) -> str:
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=ascii_only)
    items = list(_values(old, 0))
    spelled = {value: old[start:end] for value, start, end in items}
    opening, closing = old[: items[0][1]], old[items[-1][2] :]
    separator = old[items[0][2] : items[1][1]] if items[1:] else "," + opening[1:]
    lines = io.StringIO(source, newline="").readlines()
    written = [spelled.get(line) or json.dumps(line, ensure_ascii=ascii_only) for line in lines]
    return opening + separator.join(written) + closing
