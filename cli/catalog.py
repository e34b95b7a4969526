"""Every rule that can be selected, and the words that select them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ..analyzers.findings import Severity
from .terminal import UsageError


class RuleInfo(NamedTuple):
    code: str
    name: str
    severity: Severity
    summary: str
    explanation: str
    advice: str
    errors: tuple[str, ...]
    bad: str
    good: str
    default: bool


UNUSED_SUPPRESSION = RuleInfo(
    code="CTL901",
    name="unused-suppression",
    severity="warning",
    summary="A `# ctlflow: ignore` comment suppresses nothing.",
    explanation=(
        "A suppression that outlives its finding hides the next fault on that line. One that names"
        " an unknown rule never worked. A suppression of a rule that is not being run is left"
        " alone, and so is `# noqa`, which other tools share."
    ),
    advice="Remove the comment, or the rule that it no longer needs.",
    errors=(),
    bad="total = 0  # ctlflow: ignore[CTL101]\n",
    good="total = 0\n",
    default=False,
)


@cache
def rules() -> dict[str, RuleInfo]:
    """The rules by code, in order."""
    from ..analyzers.rules import all_rules

    found = [RuleInfo(*(getattr(rule, name) for name in RuleInfo._fields)) for rule in all_rules()]
    return {rule.code: rule for rule in [*found, UNUSED_SUPPRESSION]}


def matching(selector: str) -> frozenset[str]:
    """The codes that a code, a prefix of codes, a name or `ALL` stands for; perhaps none."""
    prefix = "CTL" if selector.upper() == "ALL" else selector.upper()
    return frozenset(
        code
        for code, rule in rules().items()
        if rule.name == selector.lower() or (len(prefix) >= len("CTL") and code.startswith(prefix))
    )


def codes_of(selector: str) -> frozenset[str]:
    if codes := matching(selector):
        return codes
    raise UsageError(unknown_rule(selector))


def unknown_rule(selector: str) -> str:
    known = [word for rule in rules().values() for word in (rule.code, rule.name)]
    remedy = suggestion(selector, known) or "`ctlflow rule` lists the rules"
    return f"unknown rule `{selector}`; {remedy}"


def suggestion(word: str, known: Iterable[str]) -> str | None:
    import difflib

    spellings = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(word.lower(), spellings, n=1)
    return f"did you mean `{spellings[close[0]]}`?" if close else None


def default_codes() -> frozenset[str]:
    return frozenset(code for code, rule in rules().items() if rule.default)


def selected(codes: frozenset[str], select: Sequence[str], ignore: Sequence[str]) -> frozenset[str]:
    """`codes`, widened and narrowed. As in ruff the narrower selector wins, and `ignore` a tie."""
    steps = [(codes_of(word), False, word) for word in select]
    steps += [(codes_of(word), True, word) for word in ignore]
    for members, ignored, _ in sorted(steps, key=lambda step: (_narrowness(step[2]), step[1])):
        codes = codes - members if ignored else codes | members
    return codes


def _narrowness(selector: str) -> int:
    if selector.upper() == "ALL":
        return 0
    return len(selector if selector.upper().startswith("CTL") else UNUSED_SUPPRESSION.code)
