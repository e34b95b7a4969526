"""What holds for every fix, whichever fixer planned it.

`rewritten` vouches for one file: it compiles, has every comment, and is otherwise untouched.
`follow` tells which findings survive the edits and which are new. `rewriters.rounds` drops each fix
that fails either, and goes on until a second run would change nothing.
"""

from __future__ import annotations

import ast
import warnings
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Hashable, Mapping, Sequence

from ..analyzers.findings import Edit, Finding
from ..analyzers.source import Source, SourceError
from .edits import EditError
from .text import split_lines


def rewritten(source: Source, edits: Sequence[Edit]) -> bytes:
    """The file's bytes with `edits` made. Raises EditError."""
    from .applying import apply_edits  # libcst takes long to import.

    tree = source.parse()
    text = apply_edits(source.text, tree, edits)
    error = _compile_error(text)
    if error and error != _compile_error(source.text):
        raise EditError(f"the result would not compile ({error})")
    if lost := _comments(source.text) - _comments(text):
        raise EditError(f"the comment `{next(iter(lost))}` would be lost")
    remaining = iter(text.split("\n"))
    if not all(line in remaining for line in _untouched_lines(source.lines, tree, edits)):
        raise EditError("it would disturb lines that it has no need to change")
    try:
        return source.encode(text)
    except SourceError as error:
        raise EditError(str(error)) from error


def follow(
    before: Mapping[int, Finding],
    old_sources: Mapping[str, Source],
    after: Sequence[Finding],
    new_sources: Mapping[str, Source],
    targets: Collection[int],
) -> tuple[dict[int, Finding], list[Finding]]:
    """The findings of `after` under their numbers in `before`, and those that have none.

    Lines move, so findings are matched by what they are, the strictest likeness first.
    Of several alike, those in `targets`, which were meant to go, are matched last.
    """
    matched: dict[int, Finding] = {}
    unmatched = list(after)
    for strictness in (5, 4, 3):
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for number in sorted(before.keys() - matched.keys(), key=lambda n: (n in targets, n)):
            waiting[_likeness(before[number], old_sources)[:strictness]].append(number)
        findings, unmatched = unmatched, []
        for finding in findings:
            if numbers := waiting[_likeness(finding, new_sources)[:strictness]]:
                matched[numbers.popleft()] = finding
            else:
                unmatched.append(finding)
    return matched, unmatched


def _likeness(finding: Finding, sources: Mapping[str, Source]) -> tuple[Hashable, ...]:
    path = finding.place.path
    line = sources[path].line_at(finding.place).strip()
    return path, finding.code, finding.callers[-1:], line, finding.message


def _compile_error(text: str) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, RecursionError) as error:
        return error.args[0]
    return None


def _comments(text: str) -> Counter[str]:
    return Counter(line.comment for line in split_lines(text) if line.comment)


def _untouched_lines(lines: list[str], tree: ast.Module, edits: Sequence[Edit]) -> list[str]:
    """All but the edited rows, their decorators, and the comments and blank lines beside them."""

    def is_border(row: int) -> bool:
        return 1 <= row <= len(lines) and lines[row - 1].lstrip()[:1] in ("", "#")

    decorated = {}
    if any(edit.action in ("statements", "wrap") for edit in edits):
        definitions = (node for node in ast.walk(tree) if getattr(node, "decorator_list", None))
        decorated = {node.lineno: node.decorator_list[0].lineno for node in definitions}  # type: ignore
    touched: set[int] = set()
    for first, _, last, _ in {edit.span for edit in edits if edit.action != "name"}:
        first = decorated.get(first, first)
        while is_border(first - 1):
            first -= 1
        while is_border(last + 1):
            last += 1
        touched.update(range(first, last + 1))
    return [line for row, line in enumerate(lines, 1) if row not in touched]
