"""The formats for people: `full`, with code frames, and `concise`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from ..analyzers.findings import Finding, Place
from ..analyzers.source import Source
from .terminal import Paint, plain, printable, shown_path

_STYLES = {"error": "bold red", "warning": "bold yellow"}
_GUTTER = "bold blue"
_MOST_MARKED_ROWS = 4
_MOST_STEPS = 6


def location(place: Place) -> str:
    cell = f"cell {place.cell}:" if place.cell else ""
    return printable(f"{shown_path(place.path)}:{cell}{place.row}:{place.column}")


def concise(finding: Finding, paint: Paint = plain) -> str:
    fixable = " [*]" if finding.fix and not finding.fix.caution else ""
    return f"{_heading(finding, paint)}{fixable} {printable(finding.message)}\n"


def full(
    finding: Finding, sources: Mapping[str, Source], paint: Paint = plain, width: int = 80
) -> str:
    place = finding.place
    lines = sources[place.path].lines_of(place)
    margin = " " * len(str(place.end_row + 1))
    bar = paint(f"{margin} |", _GUTTER)
    out = [f"{_heading(finding, paint)} {finding.name}"]
    out += [f"  {paint(line, 'bold')}" for line in wrapped(finding.message, width - 2)]
    out.append(bar)
    for row, code, marks in _frame(place, lines, width - len(margin) - 3):
        out.append(f"{paint(f'{row:>{len(margin)}} |', _GUTTER)} {code}".rstrip())
        if marks:
            out.append(f"{bar} {paint(marks, _STYLES[finding.severity])}")
    out.append(bar)
    for label, text in _notes(finding):
        indent = f"{margin}   {' ' * len(label)}  "
        first, *rest = wrapped(text, width - len(indent)) or [""]
        out.append(f"{margin} {paint('=', _GUTTER)} {paint(label + ':', 'bold cyan')} {first}")
        out += [indent + line for line in rest]
    return "\n".join(out) + "\n\n"


@lru_cache(maxsize=1024)
def wrapped(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(text, max(width, 20), break_long_words=False, break_on_hyphens=False)
    return [printable(line) for line in lines]


def _heading(finding: Finding, paint: Paint) -> str:
    label = paint(f"{finding.severity} {finding.code}", _STYLES[finding.severity])
    return f"{paint(location(finding.place), 'bold')}: {label}"


def _notes(finding: Finding) -> Iterator[tuple[str, str]]:
    steps = [
        f"{step.message} ({_short_location(step.place, finding.place)})" for step in finding.trace
    ]
    if len(steps) > _MOST_STEPS:
        steps[3:-2] = [f"... {len(steps) - 5} more steps"]
    for index, step in enumerate(steps):
        yield "then" if index else "why", step
    yield "help", finding.advice
    if finding.fix and finding.fix.caution:
        yield "unsafe fix", f"{_sentence(finding.fix.message)} {_sentence(finding.fix.caution)}"
    elif finding.fix:
        yield "fix", finding.fix.message
    elif finding.declined:
        yield "no fix", finding.declined


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def _short_location(place: Place, beside: Place) -> str:
    if place.path != beside.path:
        return location(place).rpartition(":")[0]
    return f"cell {place.cell}, line {place.row}" if place.cell else f"line {place.row}"


def _frame(place: Place, lines: Sequence[str], width: int) -> Iterator[tuple[int, str, str]]:
    """Each row to show, its text, and the marks that go under it."""
    last_marked = min(place.end_row, place.row + _MOST_MARKED_ROWS - 1)
    rows = range(max(place.row - 1, 1), min(last_marked + 1, len(lines)) + 1)
    rows = [row for row in rows if row == place.row or lines[row - 1].strip()]
    for row in rows:
        line = lines[row - 1]
        start = end = 0
        if row == place.row:
            start = place.column - 1
            end = place.end_column - 1 if place.end_row == row else len(line)
        before, marked, after = _fitted(line, start, end, width)
        marks = " " * _cells(before) + "^" * max(_cells(marked), 1) if row == place.row else ""
        yield row, before + marked + after, marks


def _fitted(line: str, start: int, end: int, width: int) -> tuple[str, str, str]:
    """The line before, within and after the marked stretch, cut to `width` around its start."""
    # Only what could fit is looked at: a generated line can be megabytes long.
    stops = (max(start - 2 * width, 0), start, min(end, start + 2 * width), start + 2 * width + 1)
    before, marked, after = (_visible(line[a:b]) for a, b in pairwise(stops))
    if (before + marked + after) != printable(before + marked + after) and "#" in line:
        before, marked = before.replace("#", "#\\"), marked.replace("#", "#\\")
    if _cells(before + marked + after) <= width:
        return before, marked, after
    room = max(width - _cells(marked) - 3, width // 4)
    if _cells(before) > room:
        before = "..." + _cut(before[::-1], room - 3)[::-1]
    if _cells(before + marked + after) > width:
        marked = _cut(marked, width - 3 - _cells(before))
        after = _cut(after, width - 3 - _cells(before + marked)) + "..."
    return before, marked, after


def _visible(text: str) -> str:
    # The bar stands for the gutter: behind it, a slice's `::` does not start a line.
    return printable("|" + text.replace("\t", "    ").replace("\f", ""))[1:]


def _cut(text: str, width: int) -> str:
    text = text[: max(width, 0)]
    while text and _cells(text) > width:
        text = text[:-1]
    return text


def _cells(text: str) -> int:
    """The width of `text` on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
