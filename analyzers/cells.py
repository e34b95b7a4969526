"""One notebook cell as plain Python, and the way back. The rules are those of IPython."""

from __future__ import annotations

import io
import re

from .source import SourceError, parse_quietly, splice, usual_ending

_MASK = "  # IPython: "

# Cell magics whose body runs as the notebook's own Python.
_PYTHON_MAGIC = r"(time|timeit|capture|prun|debug)\b"
_PYTHON_HEAD = re.compile(rf"(\s*%%{_PYTHON_MAGIC}.*\n?)*")
# Colab allows comments, such as its `#@title`, above a cell magic. `>>>` starts a pasted session.
_FOREIGN = re.compile(rf"(\s*#.*\n)*\s*(%%(?!{_PYTHON_MAGIC})|>>> )")
_AUTOMAGIC = "pip|conda|cd|ls|pwd|cat|cp|mv|rm|mkdir|env|run|load_ext|matplotlib|tensorboard"
_COMMAND = re.compile(
    rf"""(?P<indent>[ \t\f]*)
    (?P<command>
        (?: (?P<targets>[\w*(\[][\w.,*()\[\]"' \t]*)=[ \t]*[!%]
        | [%!?,;/]
        | [\w.*\[\]]+\?\??[ \t]*$
        | (?:{_AUTOMAGIC})[ \t]+(?!(?:if|in|is|and|or|not)\b)(?:[\w"'~$]|[-./]+[\w./]*\S|\.)
        )(?:.*\\\n)*.*
    )""",
    re.VERBOSE | re.MULTILINE,
)
_TIMED = re.compile(r"%time(?:it)?(?: +-[a-z] ?\d*)* +")
_TOKEN = re.compile(
    r"""\#.*|\\\n|[\n(){}\[\]]
    | ("{3}|'{3}) (?:[^\\]|\\[\s\S])*? (?:\1|\\?\Z)
    | (["']) (?:[^\\\n]|\\[\s\S])*? (?:\2|\\?$)""",
    re.VERBOSE | re.MULTILINE,
)


class Cell:
    """`python` ends in a line feed. It is empty where the cell runs no Python of the notebook's."""

    def __init__(self, number: int, source: str) -> None:
        self.number = number
        """From 1, counting cells of every kind."""
        self._saved = io.StringIO(source, newline="").readlines()
        self._text = io.StringIO(source, newline=None).read()
        self.lines = self._text.split("\n")
        self._head = _PYTHON_HEAD.match(self._text)[0]  # type: ignore[index]
        self.head_rows = self._head.count("\n")
        body = self._text[len(self._head) :]
        if not body.strip() or _FOREIGN.match(body):
            body = ""
        # IPython takes the first line's indentation off every line that has it.
        first = re.search(r"(?m)^([ \t]*)[^\s#]", body)
        self._indent = first[1] if first else ""
        self._dedented = re.sub(rf"(?m)^{self._indent}", "", body) if self._indent else body
        self.python = _masked(self._dedented + "\n") if body else ""

    def shift(self, row: int) -> int:
        """How many characters `python` lacks at the start of this row of the cell."""
        return len(self._indent) if self.lines[row - 1].startswith(self._indent) else 0

    def source_for(self, python: str) -> str:
        """The cell's source with `python` in place of `self.python`."""
        old, new = self.python.split("\n")[:-1], python.removesuffix("\n").split("\n")
        commands = [
            (masked.lstrip(), line)
            for masked, line in zip(old, self._dedented.split("\n"), strict=True)
            if masked != line
        ]
        rows = [row for row, line in enumerate(new) if _MASK in line]
        if [new[row].lstrip() for row in rows] != [masked for masked, _ in commands]:
            raise SourceError(f"the edit would change an IPython command in cell {self.number}")
        for row, (masked, line) in zip(rows, commands, strict=True):
            continues = masked.startswith("#")
            new[row] = line if continues else new[row].removesuffix(masked) + line.lstrip()
        unindented = {"", *(line for line in self.lines if not line.startswith(self._indent))}
        body = "\n".join(line if line in unindented else self._indent + line for line in new)
        ending = usual_ending(self._saved)
        return "".join(
            splice(self._text, self._head + body, self._saved, lambda s: s.replace("\n", ending))
        )


def parses(text: str) -> bool:
    try:
        parse_quietly(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _masked(text: str) -> str:
    """`text` with each IPython command as Python, row for row."""
    if not _COMMAND.search(text):
        return text
    parts, start = [], 0
    while start < len(text):
        command = _COMMAND.match(text, start)
        if command and _is_command(command):
            end = min(command.end() + 1, len(text))
            parts.append(_stand_in(command["indent"], text[start:end], command["targets"]))
        else:
            end = _statement_end(text, start)
            parts.append(text[start:end])
        start = end
    return "".join(parts)


def _is_command(candidate: re.Match[str]) -> bool:
    # In `print("a = %d" % n,` what stands before the `=` is no target.
    if candidate["targets"] and not parses(candidate["targets"] + "= 0"):
        return False
    return not parses(candidate["command"])


def _stand_in(indent: str, lines: str, targets: str | None) -> str:
    first, *rest = lines[len(indent) : -1].split("\n")
    code = "pass"
    if timed := _TIMED.match(first):
        # What is timed still runs, and keeps its columns.
        statement = "pass;".ljust(timed.end()) + first[timed.end() :]
        code = statement if parses(statement) else code
    elif targets:
        code = f"{targets}= get_ipython()"
    return f"{indent}{code}{_MASK}{first}\n" + "".join(f"{indent}#{_MASK}{r}\n" for r in rest)


def _statement_end(text: str, start: int) -> int:
    """Where the logical line ends. `%` and `!=` also start lines within brackets and strings."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] == "\n" and depth <= 0:
            return token.end()
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
    return len(text)
