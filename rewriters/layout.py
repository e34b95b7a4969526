"""Lays out the lines that edits made: wraps the long ones and sets the blank lines around them."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import dropwhile

from ..analyzers.hunks import hunks
from .precedence import level_of
from .text import Line, is_comment, margin, separating_commas, split_lines, starts_cell

_USUAL_LIMITS = (80, 88, 100, 120)
_DEFAULT_LIMIT = 88
_LINES_THAT_SHOW_A_HABIT = 200
_DEFINITION = re.compile(r"\s*(def |async def |class |@)")


def tidy(old: list[str], new: list[str], unit: str) -> str:
    """The text of `new`, in which only what differs from `old` is laid out."""
    limit = _line_limit(old)
    if unit == "  ":
        unit *= 2  # Google's style, which most such files follow, hangs continuation lines by four.
    limits: dict[int, int] = {}
    cuts = set()
    edited = set()  # Definitions that were there before keep the spacing that they had.
    for hunk in hunks(old, new):
        # Where the author wrote a longer line, an edit is no reason to break it.
        longest = max((_width(old[row].partition("  #")[0]) for row in hunk.old), default=0)
        limits.update(dict.fromkeys(hunk.new, max(limit, longest)))
        names = re.findall(r"\b(?:def|class) (\w+)", " ".join(old[row] for row in hunk.old))
        edited.update((row, name) for name in names for row in hunk.new)
        if not hunk.new:
            cuts.add(hunk.new.start)
    if not cuts and not any(
        _width(new[row]) > limits[row] or _DEFINITION.match(new[row]) for row in limits
    ):
        return "\n".join(new)

    lines = split_lines("\n".join(new))
    rows, depths = [0], [0]
    for line in lines:
        rows.append(rows[-1] + line.text.count("\n") + 1)
        depths.append(depths[-1] + _depth_change(line.mask))
    blanks = {bisect_left(rows, row): -1 for row in cuts}
    for at, line in enumerate(lines):
        name = re.match(r"\s*(?:def|class) (\w+)", line.mask)
        if name and rows[at] in limits and (rows[at], name[1]) not in edited:
            for edge in _edges_of_definition(lines, depths, at):
                blanks[edge] = 1 if margin(line.text) else 2

    result = []
    for at, line in enumerate(lines):
        if rows[at] in limits and "\n" not in line.text:
            result.append("\n".join(_wrapped(line, limits[rows[at]], unit, depths[at] > 0)))
        else:
            result.append(line.text)
    return "\n".join(_with_blank_lines(result, lines, blanks))


def _line_limit(lines: list[str]) -> int:
    """The least usual limit that all but one in a hundred of the file's lines keep to."""
    widths = sorted(map(len, lines))
    width = widths[-1 - len(widths) // 100]
    if len(lines) < _LINES_THAT_SHOW_A_HABIT:
        width = max(width, _DEFAULT_LIMIT)
    return next((limit for limit in _USUAL_LIMITS if width <= limit), _USUAL_LIMITS[-1])


def _width(text: str) -> int:
    return len(text.expandtabs(4))


def _depth_change(masked: str) -> int:
    return sum(map(masked.count, "([{")) - sum(map(masked.count, ")]}"))


# Blank lines


def _edges_of_definition(lines: list[Line], depths: list[int], at: int) -> tuple[int, int]:
    """Its first line, with decorators and comments, and the line after its last."""
    indent = margin(lines[at].mask)
    top = at
    for above in reversed(range(at)):
        if depths[above]:
            continue
        if not (
            lines[above].mask.startswith(indent + "@") or is_comment(lines[above].text, indent)
        ):
            break
        top = above
    end = at + 1
    while end < len(lines) and (
        depths[end] or not lines[end].mask.strip() or len(margin(lines[end].mask)) > len(indent)
    ):
        end += 1
    return top, end


def _with_blank_lines(texts: list[str], lines: list[Line], wanted: dict[int, int]) -> list[str]:
    """`wanted` gives the least number of blank lines at a place, or -1 where code was cut out."""
    counts: dict[int, int] = {}
    dropped: set[int] = set()
    for at, least in wanted.items():
        top = end = at
        while top > 0 and not lines[top - 1].text.strip():
            top -= 1
        while end < len(lines) and not lines[end].text.strip():
            end += 1
        opens_block = top == 0 or lines[top - 1].code.endswith(":") or starts_cell(texts[top - 1])
        is_last = end == len(lines) or starts_cell(texts[end])
        if least < 0:
            keep = at - top if opens_block else max(at - top, end - at)
            dropped.update(range(top if is_last else top + keep, min(end, len(lines) - 1)))
        elif not opens_block and not is_last:
            counts[end] = max(counts.get(end, 0), least - (end - top))
    return ["\n" * counts.get(at, 0) + text for at, text in enumerate(texts) if at not in dropped]


# Long lines


def _wrapped(line: Line, limit: int, unit: str, in_brackets: bool) -> list[str]:
    code = line.code
    first, *rest = _split(code, line.mask[: len(code)], limit, unit, in_brackets)
    return [first + line.text[len(code) :], *rest]


def _split(text: str, masked: str, limit: int, unit: str, in_brackets: bool) -> list[str]:
    """Break a line as Black would: between its items, or else inside its longest brackets."""
    if _width(text) <= limit:
        return [text]
    indent = margin(text)

    def piece(start: int, stop: int, indent: str, suffix: str = "") -> list[str]:
        start += len(margin(text[start:stop]))
        stop = start + len(text[start:stop].rstrip())
        parts = (indent + whole[start:stop] + suffix for whole in (text, masked))
        return _split(next(parts), next(parts), limit, unit, True)

    cuts = [at + 1 for at in separating_commas(masked) if at + 1 < len(text)] if in_brackets else []
    cuts = cuts or (_clauses(masked) if in_brackets else [])
    operation = None if cuts else _operation(text, in_brackets)
    if operation and operation[0].col_offset == 0:
        cuts, operation = _operators(text, *operation), None
    if cuts:
        spans = zip([0, *cuts], [*cuts, len(text)], strict=True)
        return [line for start, stop in spans for line in piece(start, stop, indent)]
    pairs = [(start, stop) for start, stop in _bracket_pairs(masked) if stop > start + 1]
    # Arithmetic gets brackets of its own, unless it ends in a pair that is worth breaking.
    longest = max(pairs, key=lambda p: p[1] - p[0], default=(0, 0))
    if operation and longest[1] + 1 < len(text.removesuffix(",")):
        start, stop = operation[1] + operation[0].col_offset, len(text.removesuffix(","))
        return [text[:start] + "(", *piece(start, stop, indent + unit), f"{indent}){text[stop:]}"]
    if not pairs:
        return [text]
    start, stop = max(pairs, key=lambda p: (_width(text[: p[0]]) < limit, p[1] - p[0]))
    inner = masked[start + 1 : stop].strip()
    if re.fullmatch(r'[\w."]+', inner) and len(inner) < 20:
        return [text]  # A line of its own for one short word reads worse than a long line.
    body = piece(start + 1, stop, indent + unit)
    if len(body) > 1 and separating_commas(inner) and not inner.endswith(","):
        body = piece(start + 1, stop, indent + unit, ",")
    tail = _split(indent + text[stop:], indent + masked[stop:], limit, unit, False)
    return [text[: start + 1], *body, *tail]


def _clauses(masked: str) -> list[int]:
    """Where each `for` of a comprehension starts, and each `if` after one."""
    words = re.finditer(r"(?<=\S) (for|if) ", masked)
    outer = [word for word in words if not _depth_change(masked[: word.start()])]
    return [word.start() for word in dropwhile(lambda word: word[1] == "if", outer)]


def _operation(text: str, in_brackets: bool) -> tuple[ast.BinOp, int] | None:
    """The arithmetic that the line ends in, and the column at which the parsed text starts."""
    offset = len(margin(text))
    try:
        (statement,) = ast.parse(text[offset:].removesuffix(",")).body
    except (SyntaxError, ValueError):
        return None
    if not text.isascii():  # `ast` counts its columns in bytes.
        return None
    match statement:
        case ast.Expr(ast.Lambda(body=value)) | ast.Expr(value) if in_brackets:
            pass
        case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.Return(value):
            pass
        case _:
            return None
    if not isinstance(value, ast.BinOp) or isinstance(value.op, ast.Pow):
        return None
    return (value, offset) if value.end_col_offset == statement.end_col_offset else None


def _operators(text: str, node: ast.BinOp, offset: int) -> list[int]:
    """Where the weakest operators of `node` are, but for those that the author set tight."""
    start, cuts, left = offset + node.col_offset, [], node
    level = level_of(text[start : offset + (node.end_col_offset or 0)])
    while isinstance(left, ast.BinOp):
        end = offset + (left.left.end_col_offset or 0)
        end += len(text[end:]) - len(text[end:].lstrip(") "))
        cuts[:0] = [end] if text[end - 1] == " " else []
        left = left.left if level_of(text[start:end].rstrip()) == level else None
    return cuts


def _bracket_pairs(masked: str) -> Iterator[tuple[int, int]]:
    """The outermost pairs of brackets that open and close on this line."""
    opened: list[int] = []
    for match in re.finditer(r"[()\[\]{}]", masked):
        if match[0] in "([{":
            opened.append(match.start())
        elif opened:
            start = opened.pop()
            if not opened:
                yield start, match.start()
