"""From a TensorFlow error message, whole or in part, to the rules that explain it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .catalog import RuleInfo

_SHORTEST_PART = 8
_SHORTEST_OVERLAP = 20


def rules_for_error(text: str, rules: Iterable[RuleInfo]) -> list[RuleInfo]:
    """The rules that know this message, best first."""
    pasted = _letters(text)
    known = [(rule, [_letters(fragment) for fragment in rule.errors]) for rule in rules]
    # Weaker evidence counts only where there is none that is stronger.
    for measure in (_whole, _cut_short):
        scored = [(max((measure(f, pasted) for f in parts), default=0), r) for r, parts in known]
        if found := [rule for score, rule in sorted(scored, key=lambda s: -s[0]) if score]:
            return found
    return []


def _letters(text: str) -> str:
    """What is left the same by wrapping, colours, quoting and `\\n` written out."""
    return re.sub(r"\x1b\[[0-9;]*m|\\n|\W", "", text).lower()


def _whole(fragment: str, pasted: str) -> int:
    if fragment in pasted:
        return len(fragment)
    return len(pasted) if len(pasted) >= _SHORTEST_PART and pasted in fragment else 0


def _cut_short(fragment: str, pasted: str) -> int:
    """The overlap where the pasted text starts or stops within the fragment."""
    for size in range(len(fragment) - 1, min(_SHORTEST_OVERLAP, len(fragment) * 2 // 3), -1):
        if size >= _SHORTEST_PART and (
            pasted.startswith(fragment[-size:]) or pasted.endswith(fragment[:size])
        ):
            return size
    return 0
