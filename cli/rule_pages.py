"""Rules as Markdown, for `ctlflow rule` and for docs/rules.md."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from ..rewriters.planning import fixable
from .catalog import RuleInfo

_INTRODUCTION = """\
# Rules

<!-- Written by `ctlflow rule --all > docs/rules.md`. Edit the rules, not this page. -->

`ctlflow rule CTL101` explains one rule, and `ctlflow rule "text of a TensorFlow error"` names the
rules for that error. An *error* raises or gives a wrong result. A *warning* depends on the data, or
is slow. A finding is lowered to a warning where it rests on an assumption. An opt-in rule runs only
when it is [selected](settings.md#choosing-rules).

| Codes | Subject |
| --- | --- |
| `CTL1` | Loops |
| `CTL2` | Branches |
| `CTL3` | Effects under tracing |
| `CTL4` | Migration and portability |
| `CTL5` | Speed |
| `CTL9` | ctlflow's own comments |
"""


def traits(rule: RuleInfo) -> str:
    marks = [rule.severity, "" if rule.default else "opt-in", "fix" if fixable(rule.code) else ""]
    return ", ".join(filter(None, marks))


def page(rule: RuleInfo) -> str:
    status = [
        f"Severity: {rule.severity}.",
        "On by default." if rule.default else f"Opt-in: `--extend-select {rule.code}`.",
        "`ctlflow fix` can repair it." if fixable(rule.code) else "No automatic fix.",
    ]
    parts = [
        f"## {rule.code} {rule.name}",
        rule.summary,
        " ".join(status),
        _dedented(rule.explanation),
        f"Faulty:\n\n```python\n{_dedented(rule.bad)}\n```",
        rule.advice,
        f"```python\n{_dedented(rule.good)}\n```",
    ]
    if rule.errors:
        parts.append(
            "TensorFlow's error may contain:\n\n```text\n" + "\n".join(rule.errors) + "\n```"
        )
    return "\n\n".join(parts) + "\n"


def reference(rules: Sequence[RuleInfo]) -> str:
    rows = [
        f"| [{rule.code}](#{rule.code.lower()}-{rule.name}) | {rule.name} | {traits(rule)} | "
        + rule.summary.replace("|", "\\|")
        + " |\n"
        for rule in rules
    ]
    table = "| Code | Name | Kind | Finds |\n| --- | --- | --- | --- |\n" + "".join(rows)
    return "\n".join([_INTRODUCTION, table, *map(page, rules)])


def _dedented(text: str) -> str:
    return textwrap.dedent(text).strip()
