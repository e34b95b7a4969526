"""`ctlflow rule`."""

import sys
from collections.abc import Sequence
from enum import Enum
from typing import Annotated

import typer

from ..rewriters.planning import fixable
from . import catalog, rule_pages
from .catalog import RuleInfo
from .error_search import rules_for_error
from .terminal import UsageError, painter, plain, print_error


class RuleFormat(str, Enum):
    text = "text"
    json = "json"


def rule(
    query: Annotated[
        list[str] | None,
        typer.Argument(
            help="A code, prefix or name, or text from a TensorFlow error; - reads it from stdin.",
            metavar="RULE_OR_ERROR",
        ),
    ] = None,
    explain_all: Annotated[
        bool, typer.Option("--all", help="Explain every rule, or every one that matches.")
    ] = False,
    output_format: Annotated[RuleFormat, typer.Option(help="For people or for programs.")] = (
        RuleFormat.text
    ),
) -> None:
    """List or explain rules, or find those behind a TensorFlow error."""
    found = _find(query) if query else list(catalog.rules().values())
    if output_format is RuleFormat.json:
        from .machine_formats import json_text

        sys.stdout.write(json_text([{**r._asdict(), "fixable": fixable(r.code)} for r in found]))
    elif explain_all and not query:
        _print_markdown(rule_pages.reference(found))
    elif explain_all or len(found) == 1:
        _print_markdown("\n".join(map(rule_pages.page, found)))
    elif found:
        _print_list(found)
    sys.stdout.flush()
    if not found:
        print_error("no rule is known for this error; `ctlflow lint` may still find its cause")
        raise typer.Exit(1)


def _find(query: list[str]) -> list[RuleInfo]:
    rules = catalog.rules()
    if query == ["-"]:
        query = [sys.stdin.buffer.read().decode(errors="replace")]
    selections = [catalog.matching(word.strip()) for word in query]
    if all(selections):
        return [rules[code] for code in sorted(frozenset().union(*selections))]
    text = " ".join(query).strip()
    found = rules_for_error(text, rules.values())
    if not found and len(text.split()) == 1:
        raise UsageError(catalog.unknown_rule(text))
    return found


def _print_list(rules: Sequence[RuleInfo]) -> None:
    from .report import text_width
    from .text_formats import wrapped

    paint = painter(sys.stdout)
    for info in rules:
        print(
            paint(info.code, "bold cyan"), paint(info.name, "bold"), f"({rule_pages.traits(info)})"
        )
        for line in wrapped(info.summary, text_width(sys.stdout) - 7):
            print(f"       {line}")
    print(f"\n`ctlflow rule {rules[0].code}` explains a rule.")


def _print_markdown(text: str) -> None:
    if painter(sys.stdout) is plain:
        sys.stdout.write(text)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(text, code_theme="ansi_dark"))
