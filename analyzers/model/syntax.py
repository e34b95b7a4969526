"""Questions about syntax alone. They walk statements only, where they can, for speed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cache

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.If, ast.For, ast.While), ("body", "orelse")),
    **dict.fromkeys((ast.With, ast.ExceptHandler, ast.match_case), ("body",)),
    ast.Try: ("body", "handlers", "orelse", "finalbody"),
    ast.Match: ("cases",),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SINGLE_TARGETS = (ast.Name, ast.Attribute)
_ASSIGNING = frozenset({ast.Assign, ast.AugAssign, ast.AnnAssign, ast.For, ast.With})


def statements_in(block: Iterable[ast.AST]) -> list[ast.AST]:
    """The statements of one scope in source order, without those of nested definitions."""
    found: list[ast.AST] = []
    for statement in block:
        found.append(statement)
        for name in _BLOCKS.get(type(statement), ()):
            found += statements_in(getattr(statement, name))
    return found


def walk(top: ast.AST) -> list[ast.AST]:
    """As `ast.walk` without contexts, in a quarter of the time."""
    nodes = [top]
    for node in nodes:
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            for name in node._fields:
                child = getattr(node, name, None)
                if type(child) is list:
                    nodes += [item for item in child if isinstance(item, ast.AST)]
                elif name != "ctx" and isinstance(child, ast.AST):
                    nodes.append(child)
    return nodes


def targets_of(statement: ast.AST) -> list[ast.expr]:
    """The names, attributes and subscripts that a statement assigns to."""
    if type(statement) not in _ASSIGNING:
        return []
    if isinstance(statement, ast.Assign):
        if len(statement.targets) == 1 and type(statement.targets[0]) in _SINGLE_TARGETS:
            return statement.targets
        waiting: list[ast.expr] = list(statement.targets)
    elif isinstance(statement, ast.With):
        waiting = [item.optional_vars for item in statement.items if item.optional_vars]
    else:
        is_bare = isinstance(statement, ast.AnnAssign) and statement.value is None
        waiting = [] if is_bare else [statement.target]  # type: ignore
    found = []
    while waiting:
        target = waiting.pop()
        if type(target) is ast.Tuple or type(target) is ast.List:
            waiting += target.elts
        elif type(target) is ast.Starred:
            waiting.append(target.value)
        else:
            found.append(target)
    return found


def bindings_in(block: Iterable[ast.AST]) -> dict[str, list[ast.AST]]:
    """For each name of a scope, the statements that bind it. "*" lists the star imports."""
    bindings: dict[str, list[ast.AST]] = {}
    for statement in statements_in(block):
        if isinstance(statement, DEFINITIONS):
            names = [statement.name]
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            names = [bound_name(alias) for alias in statement.names]
        else:
            names = [target.id for target in targets_of(statement) if isinstance(target, ast.Name)]
        for name in names:
            bindings.setdefault(name, []).append(statement)
    return bindings


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def alias_of(node: ast.Import | ast.ImportFrom, name: str) -> ast.alias:
    """The part of an import that binds `name`."""
    aliases = node.names
    return aliases[0] if len(aliases) == 1 else [a for a in aliases if bound_name(a) == name][-1]


def first_row(statement: ast.stmt) -> int:
    """Where a statement starts, with its decorators."""
    return (getattr(statement, "decorator_list", None) or [statement])[0].lineno


def called_name(call: ast.Call) -> str:
    """The last part of the name that is called."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def words_in(name: str) -> set[str]:
    """The words of an identifier or expression, in lower case."""
    return {word.lower() for word in _WORD.findall(name)}


@cache
def last_word(name: str) -> str:
    """What an identifier says its value is: "decoder" for `beam_decoder` or `BeamDecoder`."""
    words = _WORD.findall(name)
    return words[-1].lower() if words else ""


def is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in walk(node) if isinstance(part, ast.Name)}


def positional_parameters(arguments: ast.arguments) -> list[ast.arg]:
    return [*arguments.posonlyargs, *arguments.args] if arguments.posonlyargs else arguments.args


def as_attribute(node: ast.AST) -> str:
    """The text of an expression, with `a.b` for `getattr(a, "b", default)`."""
    match node:
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
            return f"{ast.unparse(owner)}.{name}"
    return ast.unparse(node)


def brief(node: ast.AST, limit: int = 40) -> str:
    """An expression, short enough for a message."""
    text = " ".join(ast.unparse(node).split())
    return text if len(text) <= limit else text[: limit - 3] + "..."
