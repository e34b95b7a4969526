"""What a script computes, and which of its statements compute it."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Sequence

from . import syntax
from .outline import Outline, outline_of

Outputs = tuple[tuple[str, str], ...]

_GRAPH_MODE = re.compile(
    r"\b(placeholder|Session|InteractiveSession|disable_eager_execution|disable_v2_behavior)\("
    r"|\btf\.Graph\(|tensorflow\.compat\.v1 as tf\b|\btf = (tf|tensorflow)\.compat\.v1\b"
)
_SOURCES = re.compile(r"constant|linspace|ones|(random_|truncated_)?(normal|uniform)")
_NOT_VALUES = re.compile(r".*(initializer|initialize_all_variables|Optimizer|Saver|Session|print)")


def is_graph_code(texts: dict[str, str], path: str, name: str) -> bool:
    """Whether a function, those that call it or its module are written for a TF1 Session."""
    owner, _, own_name = name.rpartition(".")
    nodes: list[ast.AST] = []
    for each, text in texts.items():
        outline = outline_of(text)
        nodes += [s for s in outline.tree.body if not isinstance(s, syntax.Definition)]
        nodes += [
            function
            for other, function in outline.functions.items()
            if (each == path and (other == name or (owner and other.startswith(f"{owner}."))))
            or (_GRAPH_MODE.search(text) and (owner or own_name) in syntax.free_names(function))
        ]
    return any(_GRAPH_MODE.search(ast.unparse(node)) for node in nodes)


def fetches(node: ast.AST) -> list[ast.expr]:
    """What `session.run(...)` and `.eval()` in `node` fetch, in the order of the text."""
    found = []
    for call in syntax.calls(node):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "eval":
            found.append(call.func.value)
        elif isinstance(call.func, ast.Attribute) and call.func.attr == "run" and call.args:
            found.append(call.args[0])
    return sorted(found, key=lambda fetch: (fetch.lineno, fetch.col_offset))


def touches(statement: ast.stmt, lines: Collection[int]) -> bool:
    return any(line in lines for line in syntax.all_lines(statement))


def changed_names(outline: Outline, lines: Collection[int]) -> set[str]:
    """What the changed statements bind or, for one that fetches, what it fetches."""
    names = set()
    for statement in (s for s in outline.statements if touches(s, lines)):
        names |= syntax.bound_names(statement)
        if not isinstance(statement, syntax.Definition):
            names.update(*map(syntax.free_names, fetches(statement)))
    return names


def outputs(outline: Outline, changed: Collection[str]) -> list[str]:
    """Expressions for what a change in some names can reach, and that the script then uses."""
    harmless, reached = outline.harmless(), set(changed)
    for statement in outline.statements * 2:  # A function may use what is bound below it.
        if syntax.free_names(statement) & reached:
            reached |= syntax.bound_names(statement)
    available = set().union(*map(syntax.bound_names, harmless))
    fetched = [
        ast.unparse(part)
        for expression in fetches(outline.tree)
        for part in getattr(expression, "elts", [expression])
        if (uses := syntax.free_names(part)) & reached and uses <= available
    ]
    values = [statement for statement in harmless if _makes_value(statement)]
    ends: dict[str, None] = {}
    for statement in values:
        for name in syntax.free_names(statement):
            ends.pop(name, None)
        ends |= dict.fromkeys(sorted(syntax.bound_names(statement) & reached - {"_"}))
    # What the script's run uses, such as the loss that it minimises, is an end too.
    computed = reached & set().union(*map(syntax.bound_names, values))
    for statement in outline.statements:
        if statement not in harmless and not fetches(statement):
            ends |= dict.fromkeys(sorted(syntax.free_names(statement) & computed))
    definitions = [s for s in harmless if isinstance(s, syntax.Definition)]
    inner = set().union(*map(syntax.free_names, definitions))
    named = [name for name in ends if not _is_inside(name, fetched)]
    outer = [name for name in named if name not in inner]
    return list(dict.fromkeys([*fetched, *outer] or named))


def _makes_value(statement: ast.stmt) -> bool:
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call) and _NOT_VALUES.fullmatch(syntax.last_name(value.func)):
        return False
    others = (*syntax.Definition, ast.Import, ast.ImportFrom)
    return not isinstance(statement, others) and not isinstance(value, ast.Lambda)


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
    start = [statement for statement in harmless if touches(statement, changed)]
    return outline.needed(names | outline.scope_names, harmless, start)


def source_name(statement: ast.stmt, changed: Collection[int]) -> str | None:
    """The name of a constant or a draw that the script starts from, to differentiate by."""
    if not isinstance(statement, ast.Assign) or touches(statement, changed):
        return None
    target, value = statement.targets[0], statement.value
    is_source = isinstance(value, ast.Call) and _SOURCES.fullmatch(syntax.last_name(value.func))
    return target.id if is_source and isinstance(target, ast.Name) else None
