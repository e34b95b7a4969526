"""How a file writes a dotted name at some place, and where a missing import belongs."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from functools import lru_cache

from .names import body_of, local_names, names_written, uses
from .syntax import Syntax

_V1, _V2 = "tensorflow.compat.v1", "tensorflow.compat.v2"

# Other TF2 names mean the same in compat.v1 when options are given by keyword. The exceptions are
# `cond`, `case` and `while_loop`, whose v1 forms unwrap a single result: see `FixBuilder.spell`.
IN_V1 = {
    "where": "where_v2",
    **{
        name: f"compat.v2.{name}"
        for name in (
            "eig",
            "eigvals",
            "experimental.numpy.moveaxis",
            "experimental.numpy.swapaxes",
            "get_current_name_scope",
            "inside_function",
            "random.set_seed",
        )
    },
}

USUAL_ALIASES = {"tensorflow": "tf", "numpy": "np"}


def spelling(syntax: Syntax, dotted: str, at: ast.AST, *, tf1: bool) -> str | None:
    """The shortest way to write `dotted` at `at` with what is imported already.

    `tf1` says that the file was written for TensorFlow 1, where `tensorflow` is `compat.v1`.
    """
    options = [
        (rank, len(spelled), spelled)
        for name, meaning in _visible_imports(syntax, at).items()
        for rank, spelled in _routes(name, meaning, dotted, tf1)
    ]
    return min(options)[2] if options else None


def requires_tensorflow(syntax: Syntax, at: ast.AST) -> bool:
    """Whether the file imports TensorFlow, and not just `try`, with `tf = None` to fall back on."""
    spelled = spelling(syntax, "tensorflow.cast", at, tf1=False)
    tries = (node for node in syntax.tree.body if isinstance(node, ast.Try))
    stand_ins = (s for node in tries for h in node.handlers for s in h.body if _sets_none(s))
    return spelled is not None and spelled.partition(".")[0] not in names_written(stand_ins)


def _routes(name: str, meaning: str, dotted: str, tf1: bool) -> list[tuple[int, str]]:
    """The ways to `dotted` through a name that stands for `meaning`; the lower rank, the better."""
    targets = [dotted]
    if _within(dotted, "keras"):
        targets += [f"{root}.{dotted}" for root in ("tensorflow", _V2, _V1)]
    elif _within(dotted, _V1) or _within(dotted, _V2):
        targets += [root + dotted.removeprefix("tensorflow") for root in (_V2, _V1)]
        if tf1 and _within(dotted, _V1) and not _within(meaning, "tensorflow.compat"):
            targets = ["tensorflow" + dotted.removeprefix(_V1)]
    elif _within(dotted, "tensorflow") and dotted != "tensorflow":
        rest = dotted.removeprefix("tensorflow.")
        in_v1 = IN_V1.get(rest, rest)
        targets = [f"tensorflow.{in_v1}" if tf1 else dotted, f"{_V2}.{rest}", f"{_V1}.{in_v1}"]
    return [
        (rank, name + target.removeprefix(meaning))
        for rank, target in enumerate(targets)
        if _within(target, meaning)
    ]


def _within(dotted: str, package: str) -> bool:
    return f"{dotted}.".startswith(f"{package}.")


def _visible_imports(syntax: Syntax, at: ast.AST) -> dict[str, str]:
    visible: dict[str, str] = {}
    hidden: set[str] = set()
    own_scope = scope = syntax.scope_of(at)
    while True:
        if scope is own_scope or not isinstance(scope, ast.ClassDef):
            for name, (meaning, row) in _imports_of(syntax, scope).items():
                too_late = scope is own_scope and row > getattr(at, "lineno", 0)
                if name not in hidden and not too_late:
                    visible[name] = meaning
            if scope is syntax.tree:
                return visible
            hidden |= local_names(scope)
        scope = syntax.scope_of(scope)


@lru_cache(maxsize=64)
def _imports_of(syntax: Syntax, scope: ast.AST) -> dict[str, tuple[str, int]]:
    """The names that stand for one imported thing throughout `scope`, and their first row."""
    bindings: dict[str, list[tuple[str | None, int]]] = defaultdict(list)
    for name, kind, node in uses(body_of(scope)):
        if kind == "write":
            statement = syntax.statement_of(node)
            block = syntax.parent(statement)
            # `except ImportError: tf = None`
            is_stand_in = isinstance(block, ast.ExceptHandler) and _sets_none(statement)
            if not _is_for_type_checkers(block) and not is_stand_in:
                bindings[name].append((_meaning(node, statement, bindings), statement.lineno))
    imports = {}
    for name, found in bindings.items():
        meanings = {meaning for meaning, _ in found}
        if meanings == {"tensorflow", _V1}:
            # `try: import tensorflow.compat.v1 as tf`, or `tf = tf.compat.v1`.
            meanings = {_V1}
        if len(meanings) == 1 and (meaning := meanings.pop()):
            imports[name] = meaning, found[0][1]
    return imports


def _meaning(
    node: ast.AST, statement: ast.stmt, earlier: dict[str, list[tuple[str | None, int]]]
) -> str | None:
    match statement, node:
        case ast.Import(), ast.alias(name=name, asname=asname):
            return name if asname else name.partition(".")[0]
        case ast.ImportFrom(module=module, level=0), ast.alias(name=name):
            return f"{module}.{name}"
        case ast.Assign(targets=[target], value=ast.Attribute() as value), _ if target is node:
            root, _, rest = ast.unparse(value).partition(".")
            if root in earlier and (meaning := earlier[root][-1][0]):
                return f"{meaning}.{rest}"
    return None


def _sets_none(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and ast.unparse(statement.value) == "None"


def _is_for_type_checkers(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")


def import_place(tree: ast.Module, line: str) -> tuple[str, ast.stmt, str]:
    """Whether the import `line` goes before or after which statement, and its padded text."""
    has_docstring = ast.get_docstring(tree) is not None
    body = tree.body[has_docstring:]
    count = next((i for i, n in enumerate(body) if not isinstance(n, _Import)), len(body))
    key = _sort_key(ast.parse(line).body[0])
    lower = [node for node in body[:count] if _sort_key(node) <= key]
    peers = [node for node in body[:count] if _sort_key(node)[0] == key[0]]
    if lower and lower[-1] in peers:
        return "after", lower[-1], line
    if peers:
        return "before", peers[0], line
    if lower or has_docstring:
        return "after", lower[-1] if lower else tree.body[0], f"\n{line}"
    return "before", body[0], f"{line}\n\n"


_Import = ast.Import | ast.ImportFrom


def _sort_key(node: ast.stmt) -> tuple[int, bool, str]:
    """The order that isort gives: the future, the standard library, packages, relative imports."""
    assert isinstance(node, _Import)
    module = node.names[0].name if isinstance(node, ast.Import) else node.module or ""
    if isinstance(node, ast.ImportFrom) and node.level:
        group = 3
    elif module.partition(".")[0] in sys.stdlib_module_names:
        group = 0 if module == "__future__" else 1
    else:
        group = 2
    return group, isinstance(node, ast.ImportFrom), module
