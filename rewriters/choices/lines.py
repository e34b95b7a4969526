"""Intermediate values of a rewrite. One gets a line and a name only if it is needed twice."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..planning import Decline
from ..precedence import bracketed
from .site import Site

_TOKEN = re.compile(r"\b_ctlflow_\d+_\b")
_SHORT_COMPARISON = re.compile(r"\w{1,8} [<>=!]=? -?[\w.]{1,5}")


@dataclass
class _Entry:
    text: str
    wish: str
    is_repeatable: bool
    has_room: bool
    is_kept: bool = False
    """It has a line of its own even if it is needed once."""
    has_own_name: bool = False
    """`wish` may be bound as it is."""


class Lines:
    """Texts hold tokens in place of the values until `resolve`."""

    def __init__(self, site: Site, *, has_room: bool) -> None:
        """`has_room` says that statements can be put before the one that is rewritten."""
        self.site = site
        self.has_room = has_room
        self._entries: dict[str, _Entry] = {}

    def define(self, text: str, wish: str, *, is_repeatable: bool = True) -> str:
        """A token that stands for the expression `text`."""
        if text.isidentifier():
            return text
        same = (t for t, e in self._entries.items() if e.text == text and e.is_repeatable)
        token = next(same, None) if is_repeatable else None
        token = token or f"_ctlflow_{len(self._entries)}_"
        self._entries.setdefault(token, _Entry(text, wish, is_repeatable, self.has_room))
        return token

    def keep(self, text: str, wish: str, *, has_own_name: bool) -> str:
        """Like `define`, for what had a line of its own in the original."""
        if not self.has_room:
            raise Decline("it needs a statement of its own, and there is no place for one here")
        token = f"_ctlflow_{len(self._entries)}_"
        self._entries[token] = _Entry(text, wish, False, True, True, has_own_name)
        return token

    def binds(self, name: str) -> bool:
        return any(entry.has_own_name and entry.wish == name for entry in self._entries.values())

    def is_name(self, text: str) -> bool:
        """Whether `text` is sure to end up as a plain name."""
        return text.isidentifier() and (text not in self._entries or self._entries[text].is_kept)

    def resolve(self, texts: Sequence[str]) -> tuple[list[str], list[str]]:
        """The statements that come first, and `texts` as they read after those."""
        uses = [token for text in texts for token in _TOKEN.findall(text)]
        named = set()
        for token, entry in reversed(self._entries.items()):
            count = uses.count(token)
            if count and self._deserves_name(entry, count):
                named.add(token)
                count = 1
            elif count > 1 and not entry.is_repeatable:
                raise Decline("a value would be computed twice, and there is no place to name it")
            uses += _TOKEN.findall(entry.text) * count
        statements = []
        meanings: dict[str, str] = {}
        for token, entry in self._entries.items():
            meanings[token] = text = _filled(entry.text, meanings)
            if token in named:
                meanings[token] = entry.wish if entry.has_own_name else self._fresh(entry.wish)
                statements.append(f"{meanings[token]} = {text}")
        return statements, [_filled(text, meanings) for text in texts]

    def _deserves_name(self, entry: _Entry, count: int) -> bool:
        is_short = entry.is_repeatable and _SHORT_COMPARISON.fullmatch(entry.text)
        return entry.has_room and (entry.is_kept or count > (2 if is_short else 1))

    def _fresh(self, wish: str) -> str:
        return self.site.fix.fresh_name(wish, self.site.fault.node)


def _filled(text: str, meanings: dict[str, str]) -> str:
    def meaning(match: re.Match[str]) -> str:
        before, after = text[: match.start()].rstrip()[-1:], text[match.end() :][:1]
        stands_alone = before in "(," and after in ",)"
        return meanings[match[0]] if stands_alone else bracketed(meanings[match[0]])

    return _TOKEN.sub(meaning, text)


def name_for(node: ast.expr) -> str:
    """A name for a condition."""
    match node:
        case ast.Compare(ops=[kind], comparators=[ast.Constant(value=0)]):
            names = {ast.Gt: "positive", ast.Lt: "negative", ast.Eq: "zero", ast.NotEq: "nonzero"}
            if type(kind) in names:
                return f"is_{names[type(kind)]}"
    return "condition"
