"""What a script computes, and which of its statements compute it."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Sequence

from . import syntax
from .outline import Outline

Outputs = tuple[tuple[str, str], ...]

_SOURCES = re.compile(r"constant|linspace|ones|(random_|truncated_)?(normal|uniform)")
_NOT_VALUES = re.compile(r".*(initializer|initialize_all_variables|Optimizer|Saver|Session|print)")


def fetches(node: ast.AST) -> list[ast.expr]:
    """What `session.run(...)` and `.eval()` in `node` fetch, in the order of the text."""
    found = []
    for call in syntax.calls(node):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "eval":
            found.append(call.func.value)
        elif isinstance(call.func, ast.Attribute) and call.func.attr == "run" and call.args:
            found.append(call.args[0])
    return sorted(found, key=lambda fetch: (fetch.lineno, fetch.col_offset))


def _touches(statement: ast.stmt, lines: Collection[int]) -> bool:
    return any(line in lines for line in syntax.all_lines(statement))


def outputs(outline: Outline, changed: Collection[int], names: Collection[str] = ()) -> list[str]:
    """Expressions for the ends of what the changed lines, or a change in `names`, can reach."""
    harmless = outline.harmless()
    reached, ends = set(names), {}
    for statement in outline.statements * 2:  # A function may use what is bound below it.
        if _touches(statement, changed) or syntax.free_names(statement) & reached:
            reached |= syntax.bound_names(statement)
    for statement in harmless:
        if _NOT_VALUES.fullmatch(
            syntax.last_name(getattr(getattr(statement, "value", 0), "func", 0))
        ):  # type: ignore
            continue
        if isinstance(statement, syntax.Definition):
            continue
        for name in syntax.free_names(statement):
            ends.pop(name, None)
        is_lambda = isinstance(getattr(statement, "value", None), ast.Lambda)
        if not is_lambda and not isinstance(statement, (ast.Import, ast.ImportFrom)):
            ends |= dict.fromkeys(sorted(_assigned(statement) & reached - {"_"}))
    in_functions = {
        n for s in harmless if isinstance(s, syntax.Definition) for n in syntax.free_names(s)
    }
    available = set().union(*map(syntax.bound_names, harmless))
    fetched = []
    for expression in fetches(outline.tree):
        parts = expression.elts if isinstance(expression, (ast.List, ast.Tuple)) else [expression]
        for part in parts:
            uses = syntax.free_names(part)
            fetched += [ast.unparse(part)] * bool(uses & reached and uses <= available)
    # What the dropped statements use, such as the loss that they minimise.
    used = {
        name
        for statement in outline.statements
        if statement not in harmless and not fetches(statement)
        for name in syntax.free_names(statement) & reached & set().union(*map(_assigned, harmless))
    }
    named = [n for n in [*ends, *sorted(used)] if n not in in_functions or not fetched]
    return list(dict.fromkeys([*fetched, *(n for n in named if not _is_inside(n, fetched))]))


def _assigned(statement: ast.stmt) -> set[str]:
    return set() if isinstance(statement, syntax.Definition) else syntax.bound_names(statement)


def _is_inside(name: str, expressions: list[str]) -> bool:
    return any(re.search(rf"\b{name}\b", expression) for expression in expressions)


def paired_outputs(
    before: list[str], after: list[str], bound_after: set[str]
) -> tuple[Outputs, Outputs]:
    """Each side's expression for every output of the original."""
    gone = [expression for expression in before if expression not in after]
    new = [expression for expression in after if expression not in before]
    # `session.run(ys)` may have become `session.run(ys.stack())`.
    renamed = {
        old: e
        for old in gone
        for e in new
        if not e.isidentifier() and _is_inside(re.escape(old), [e])
    }
    kept = [e for e in before if e in renamed or not e.isidentifier() or e in bound_after]
    return tuple((e, e) for e in kept), tuple((e, renamed.get(e, e)) for e in kept)


def statements_for(
    outline: Outline, wanted: Outputs, changed: Collection[int]
) -> Sequence[ast.stmt]:
    harmless = outline.harmless()
    names = {name for _, text in wanted for name in syntax.free_names(ast.parse(text))}
    start = [statement for statement in harmless if _touches(statement, changed)]
    return outline.needed(names | outline.scope_names, harmless, start)


def source_name(statement: ast.stmt, changed: Collection[int]) -> str | None:
    """The name of a constant or a draw that the script starts from, to differentiate by."""
    if not isinstance(statement, ast.Assign) or _touches(statement, changed):
        return None
    target, value = statement.targets[0], statement.value
    is_source = isinstance(value, ast.Call) and _SOURCES.fullmatch(syntax.last_name(value.func))
    return target.id if is_source and isinstance(target, ast.Name) else None
