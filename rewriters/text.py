"""Python source as text: indenting it and filling templates without touching its strings."""

from __future__ import annotations

import io
import keyword
import re
import textwrap
import tokenize
from itertools import accumulate
from typing import NamedTuple


class Line(NamedTuple):
    """A line of source. A string that spans rows of the file belongs to one Line."""

    text: str
    mask: str
    """`text` with each character of a string turned into `"`, and of a comment into `#`."""

    @property
    def code(self) -> str:
        return self.text[: len(self.mask.rstrip("#"))].rstrip()

    @property
    def comment(self) -> str:
        return self.text[len(self.mask.rstrip("#")) :].rstrip()


def split_lines(source: str) -> list[Line]:
    """The lines of an expression, of some statements or of a file."""
    lines = []
    start = 0
    for row in mask(source).split("\n"):
        lines.append(Line(source[start : start + len(row)], row))
        start += len(row) + 1
    return lines


def mask(source: str) -> str:
    """See `Line.mask`. In a mask, every bracket, comma and line break is real."""
    if not re.search("[\"'#]", source):
        return source
    # Inside brackets the tokenizer ignores indentation, which a fragment may have any of.
    bracketed = f"(\n{source}\n)"
    row_starts = [0, *accumulate(len(row) + 1 for row in bracketed.split("\n"))]
    pieces = []
    done = depth = start = 0
    for token in tokenize.generate_tokens(io.StringIO(bracketed).readline):
        kind = tokenize.tok_name[token.type]
        if depth == 0:
            start = row_starts[token.start[0] - 1] + token.start[1]
        # Since Python 3.12 an f-string is a run of tokens.
        depth += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        if depth == 0 and kind.endswith(("STRING", "STRING_END", "COMMENT")):
            whole = kind in ("STRING", "COMMENT")
            end = (
                start + len(token.string) if whole else row_starts[token.end[0] - 1] + token.end[1]
            )
            pieces += [bracketed[done:start], ("#" if kind == "COMMENT" else '"') * (end - start)]
            done = end
    return ("".join(pieces) + bracketed[done:])[2:-2]


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_cell(line: str) -> bool:
    """Whether `line` parts two cells of a notebook, or of a script in the percent format."""
    return line.startswith("# %%")


def is_comment(line: str, indent: str) -> bool:
    return line.startswith(indent + "#") and not starts_cell(line)


def fill(template: str, /, **parts: str) -> str:
    """Dedent `template`, and put each part in place of its `{name}`.

    The later lines of a part are indented like the line that it lands on, so a part may be a whole
    block. A line that holds nothing but an empty part is left out. Other braces are left alone.
    """
    rows = []
    for row in textwrap.dedent(template).strip("\n").split("\n"):

        def part(match: re.Match[str], indent: str = margin(row)) -> str:
            return indent_rest(parts.get(match[1], match[0]), indent)

        filled = re.sub(r"\{(\w+)\}", part, row)
        if filled.strip() or not row.strip():
            rows.append(filled)
    return "\n".join(rows)


def indent_rest(source: str, indent: str) -> str:
    """Put `indent` before each line but the first, which is to land in the middle of a row."""
    if "\n" not in source:
        return source
    first, *rest = (line.text for line in split_lines(source))
    return "\n".join([first, *(line and indent + line for line in rest)])


def dedent_rest(source: str, indent: str) -> str:
    """Take `indent` off each line but the first, which was cut from the middle of a row."""
    first, *rest = (line.text for line in split_lines(source))
    rest = [line[len(indent) :] if line.startswith(indent) else line.lstrip() for line in rest]
    return "\n".join([first, *rest])


def on_one_line(expression: str) -> str:
    """Join the lines of an expression that has no comments."""
    text = masked = ""
    for line in split_lines(expression):
        row = line.mask.strip().removesuffix("\\").strip()
        if not row:
            continue
        if row[0] in ")]}" and masked.endswith(",") and not _makes_tuple_of_one(masked):
            text, masked = text[:-1], masked[:-1]
        gap = "" if not masked or row[0] in ")]},." or masked[-1] in "([{" else " "
        text += gap + line.text.lstrip()[: len(row)]
        masked += gap + row
    return text


def _makes_tuple_of_one(masked: str) -> bool:
    """Whether the comma that ends this unfinished expression may be one that matters."""
    depth = 0
    for at in reversed(range(len(masked))):
        depth += (masked[at] in ")]}") - (masked[at] in "([{")
        if depth < 0:
            before = re.search(r'(\w*|[)\]"])$', masked[max(at - 20, 0) : at])
            follows_value = before and before[0] and not keyword.iskeyword(before[0])
            if masked[at] != ("[" if follows_value else "("):
                return False
            return len(separating_commas(masked[at + 1 :])) == 1
    return True


def separating_commas(masked: str) -> list[int]:
    """Where the commas are that part the items between two brackets."""
    commas = []
    depth = open_lambdas = 0
    for match in re.finditer(r"[()\[\]{},:]|\b(?:lambda|for)\b", masked):
        token = match[0]
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            break
        if depth > 0:
            continue
        if token == "for":
            return []
        if token == "lambda":
            open_lambdas += 1
        elif token == ":" and open_lambdas:
            open_lambdas -= 1
        elif token == "," and not open_lambdas:
            commas.append(match.start())
    return commas
