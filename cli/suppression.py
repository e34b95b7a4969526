"""`# ctlflow: ignore[...]`, `# ctlflow: file-ignore[...]` and coded `# noqa` comments."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..analyzers.findings import Finding, Place
from ..analyzers.source import Source
from . import catalog
from .catalog import UNUSED_SUPPRESSION

_OWN = re.compile(
    r"#\s*ctlflow\s*:\s*(?P<verb>file-ignore|ignore-file|ignore)"
    r"(?:\s*\[(?P<rules>[^\]]*)\]|\s*(?=#|$))",
    re.IGNORECASE,
)
_NOQA = re.compile(r"#\s*noqa\s*:\s*(?P<rules>[A-Z]+[0-9]+(?:[\s,]+[A-Z]+[0-9]+)*)", re.IGNORECASE)
_HINT = re.compile(r"ctlflow\s*:|noqa\s*:[^\n]{0,200}CTL", re.IGNORECASE)
_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


class _Suppression(NamedTuple):
    selector: str
    place: Place
    ours: bool
    """False for `# noqa`, which is never reported as unused."""


def unsuppressed(
    source: Source, findings: Sequence[Finding], codes: frozenset[str]
) -> list[Finding]:
    """The findings that no comment covers, and unused comments if `codes` asks for those."""
    if not _HINT.search(source.text):
        return list(findings)
    by_row: dict[int | None, list[_Suppression]] = {}
    for rows, suppression in _suppressions(source):
        for row in rows or [None]:
            by_row.setdefault(row, []).append(suppression)
    used: set[_Suppression] = set()

    def is_left(finding: Finding, *, by_name_only: bool = False) -> bool:
        covering = [
            suppression
            for suppression in by_row.get(source.text_row(finding.place), []) + by_row.get(None, [])
            if finding.code in (matched := catalog.matching(suppression.selector))
            and (len(matched) == 1 or not by_name_only)
        ]
        used.update(covering)
        return not covering

    left = [finding for finding in findings if is_left(finding)]
    if UNUSED_SUPPRESSION.code in codes:
        every = dict.fromkeys(suppression for row in by_row.values() for suppression in row)
        unused = [_unused(s, codes) for s in every if s.ours and s not in used]
        left += [finding for finding in unused if finding and is_left(finding, by_name_only=True)]
    return left


def _unused(suppression: _Suppression, codes: frozenset[str]) -> Finding | None:
    rule, selector = UNUSED_SUPPRESSION, suppression.selector
    matched = catalog.matching(selector)
    if not matched:
        message = f"This suppression names an {catalog.unknown_rule(selector)}"
    elif matched == {rule.code} or not (matched & catalog.default_codes() or matched) <= codes:
        return None  # A rule that did not run may still need it.
    else:
        message = f"There is no {'' if selector == 'ALL' else selector + ' '}finding to suppress."
    return Finding(suppression.place, rule.code, rule.name, rule.severity, message, rule.advice, ())


def _suppressions(source: Source) -> Iterator[tuple[range | None, _Suppression]]:
    """Each suppression with the rows of its statement, or None where it holds for the file."""
    for rows, comment, trailing in _comments(source.text):
        row = comment.start[0]
        before = source.lines[row - 1][: comment.start[1]]
        for match in (*_OWN.finditer(comment.string), *_NOQA.finditer(comment.string)):
            ours = match.re is _OWN
            start, end = (len((before + comment.string[:at]).encode()) for at in match.span())
            place = source.place((row, start, row, end))
            words = re.findall(r"[^\s,]+", "ALL" if match["rules"] is None else match["rules"])
            scope = None if ours and match["verb"].lower() != "ignore" else rows
            for word in words:
                if ours or (trailing and word.upper() in catalog.rules()):
                    yield scope, _Suppression(word, place, ours)


def _comments(text: str) -> Iterator[tuple[range, tokenize.TokenInfo, bool]]:
    """Each comment, the rows of the statement that it is in or above, and whether it is in it."""
    waiting: list[tuple[tokenize.TokenInfo, bool]] = []
    # A file that cannot be tokenized is reported by the analysis.
    with suppress(tokenize.TokenError, SyntaxError):
        in_statement, first_row = False, 1
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                waiting.append((token, in_statement))
            elif token.type in (tokenize.NEWLINE, tokenize.ENDMARKER):
                rows = range(first_row, token.start[0] + 1)
                yield from ((rows, comment, trailing) for comment, trailing in waiting)
                waiting, in_statement, first_row = [], False, token.start[0] + 1
            elif token.type not in _LAYOUT:
                in_statement = True
