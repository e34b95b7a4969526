"""Why a file is not Python that can be read here, and what to do about it."""

from __future__ import annotations

import codecs
import re
import sys

from .source import TOO_DEEP

_PYTHON_2 = re.compile(
    r"""\b(print|exec)\s+["'\w] | ^\s*raise\s+[\w.]+\s*, | ^\s*except\s+[\w.]+\s*,\s*[a-z_]+\s*:
    | <> | `[^`]+` | \b(0[0-7]*[1-7]|\d+L)\b | \bur["'] | \blambda\s*\(
    | \bdef\s+\w+\((.*,\s*)?\(""",
    re.VERBOSE,
)

# The release that brought each piece of syntax, and how it shows on the failing line.
_NEWER_SYNTAX = (
    ((3, 14), "a template string", r"""(?<![\w"'])(t|rt|tr)["']"""),
    ((3, 14), "`except` without parentheses", r"^\s*except\*?\s+[\w.]+\s*,[^:]+:"),
    ((3, 13), "a default for a type parameter", r"\b(def|class|type)\s+\w+\[[^\]]*="),
    ((3, 12), "a type parameter list", r"\b(def|class)\s+\w+\["),
    ((3, 12), "the `type` statement", r"^\s*type\s+\w+\s*[=\[]"),
    ((3, 12), "this f-string", r"""\b[rR]?[fF][rR]?(["'])[^{"']*\{[^}]*?(\1|\\|$).*?(\}|$)"""),
    ((3, 11), "`except*`", r"^\s*except\s*\*"),
    ((3, 11), "`*` in a subscript or annotation", r"\w\[(.*,\s*)?\*|\*\w+\s*:\s*\*"),
)


def explain(error: SyntaxError | ValueError, text: str) -> tuple[int, str]:
    """The row at fault, and the cause with its remedy."""
    if "\0" in text:
        row = text.count("\n", 0, text.index("\0")) + 1
        return row, "a NUL byte, so the file is binary or UTF-16; save it as UTF-8, or exclude it"
    if not isinstance(error, SyntaxError):
        row = text.count("\n", 0, getattr(error, "start", 0)) + 1
        return row, "a character that is not valid Unicode; remove it"
    if conflict := re.search(r"(?m)^<{7} ", text):
        row = text.count("\n", 0, conflict.start()) + 1
        return row, "a merge conflict marker; resolve the conflict"
    lines = text.split("\n")
    row = min(max(error.lineno or 1, 1), len(lines))
    return row, _cause(error, lines[row - 1][:500])


def _cause(error: SyntaxError, line: str) -> str:
    message, running = error.msg.rstrip("."), "{}.{}".format(*sys.version_info)
    if "too many" in message and ("nested" in message or "indentation" in message):
        return TOO_DEEP
    if isinstance(error, TabError):
        return "tabs and spaces are mixed, which Python 3 refuses; indent with one or the other"
    if isinstance(error, IndentationError) or "invalid non-printable" in message:
        return f"{message}; correct the syntax"
    code = re.sub(r"""(["']).*?\1|#.*""", lambda found: 2 * (found[1] or ""), line)
    if "Missing parentheses in call" in message or _PYTHON_2.search(code):
        return "this is Python 2 syntax; convert the file to Python 3, or exclude it"
    for release, feature, pattern in _NEWER_SYNTAX:
        if sys.version_info < release and re.search(pattern, line):
            needed = "{}.{}".format(*release)
            return (
                f"{feature} needs Python {needed}, and ctlflow runs on {running};"
                f" install ctlflow with Python {needed} or later"
            )
    if re.match(r"\s*[%!]+[a-z]", line):
        return "an IPython command, which is not Python here; comment it out, or exclude the file"
    if message == "invalid syntax":
        return f"invalid syntax for Python {running}; correct it, or run ctlflow on a newer Python"
    return f"{message}; correct the syntax"


def explain_encoding(error: Exception, data: bytes, encoding: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return "the file is UTF-16 or UTF-32, which Python does not read; save it as UTF-8"
    if b"\0" in data:
        return "the file has NUL bytes, so it is binary or UTF-16; save it as UTF-8, or exclude it"
    if "invalid or missing" in str(error) or isinstance(error, UnicodeDecodeError):
        try:
            data.decode(encoding)
        except UnicodeDecodeError as failure:
            row = len(data[: failure.start + 1].splitlines())
            return f"line {row}: not valid {encoding}; save the file as UTF-8"
    return f"the coding line is wrong ({error}); correct it, or save as UTF-8 without it"
