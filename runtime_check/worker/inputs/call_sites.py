"""Example arguments from the calls that the files themselves make."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from .. import syntax
from ..jobs import Program
from ..outline import Outline, outline_of
from ..trials import CONSTRUCTOR, Example, Failure
from ..values import Made

UNKNOWN = Made("unknown")
"""Stands for an argument that could not be worked out."""

MOST_SITES = 4
_SAFE_ROOTS = {"tf", "tf1", "tensorflow", "np", "numpy", "keras", "ops", "layers", "math"}
_SAFE_ROOTS |= {"float", "int", "range", "list", "tuple", "dict", "len", "functools", "partial"}
_UNSAFE = re.compile(r"\b(io|datasets|applications|load\w*|\w*file\w*|\w*txt|placeholder|Input)\b")


def examples(program: Program, evaluate: Callable[[Made], Any]) -> list[Example]:
    class_name, _, name = program.name.rpartition(".")

    def found(matches: Callable[[ast.Call, Outline], bool]) -> list[Example]:
        sites = (
            _example(call, path, outline, scope, evaluate)
            for path, text in program.texts.items()
            for outline in [outline_of(text)]
            for call, scope in _calls(outline)
            if matches(call, outline)
        )
        return sorted(itertools.islice(sites, 3 * MOST_SITES), key=_unknowns)[:MOST_SITES]

    def is_entry(call: ast.Call, outline: Outline) -> bool:
        if name in ("call", "__call__"):
            return _makes(call.func, class_name, outline)
        is_named = (
            syntax.last_name(call.func) == name and syntax.root_name(call.func) not in _SAFE_ROOTS
        )
        return is_named or _makes(call.func, name, outline, wraps=True)

    calls = found(is_entry)
    makers = found(lambda call, _: syntax.last_name(call.func) == class_name) if class_name else []
    if not makers:
        return calls
    return [example | {CONSTRUCTOR: makers[0]} for example in calls or [{}]]


def _unknowns(example: Example) -> int:
    values = [*example["positional"], *example["named"].values()]
    return sum(value is UNKNOWN for value in values)


def _makes(callee: ast.expr, name: str, outline: Outline, wraps: bool = False) -> bool:
    """Whether `callee` is `name(...)`, or with `wraps` `tf.function(name)`, or is bound to that."""
    values = [callee, *_assignments(outline).get(syntax.last_name(callee), ())]
    for call in (value for value in values if isinstance(value, ast.Call)):
        wrapped = syntax.last_name(call.func) == "function" and call.args
        if syntax.last_name(call.args[0] if wraps and wrapped else call.func) == name:
            return bool(wrapped) == wraps
    return False


@cache
def _assignments(outline: Outline) -> dict[str, list[ast.expr]]:
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(outline.tree):
        if isinstance(node, ast.Assign) and (name := syntax.last_name(node.targets[0])):
            values.setdefault(name, []).append(node.value)
    return values


def _calls(outline: Outline) -> Iterator[tuple[ast.Call, ast.AST]]:
    """Each call, with the function or the module that it is in."""
    for function in outline.functions.values():
        yield from ((call, function) for call in syntax.calls(function))
    for node in (node for top in outline.tree.body for node in syntax.in_scope(top)):
        if isinstance(node, ast.Call):
            yield node, outline.tree


def _example(
    call: ast.Call, path: str, outline: Outline, scope: Any, evaluate: Callable[[Made], Any]
) -> Example:
    def value(expression: ast.expr) -> Any:
        lines = _setup(expression, outline, scope, 0)
        if lines is None:
            return UNKNOWN
        code = "\n".join([*dict.fromkeys(lines), ast.unparse(expression)])
        result = evaluate(Made("code", detail=code, origin=path))
        return UNKNOWN if isinstance(result, Failure) else result

    starred = [isinstance(argument, ast.Starred) for argument in call.args]
    return {
        "positional": [*map(value, call.args[: [*starred, True].index(True)])],
        "named": {keyword.arg: value(keyword.value) for keyword in call.keywords if keyword.arg},
    }


def _setup(expression: ast.expr, outline: Outline, scope: Any, depth: int) -> list[str] | None:
    """The assignments that `expression` needs. None unless all of it is cheap and harmless."""
    if depth > 6 or not all(_is_safe(call, outline) for call in syntax.calls(expression)):
        return None
    lines = []
    for name in sorted(syntax.free_names(expression)):
        is_local = scope is not outline.tree and name in syntax.local_names(scope)
        own = scope if is_local else outline.tree
        bindings = [
            node
            for top in own.body
            for node in syntax.in_scope(top)
            if isinstance(node, (ast.Assign, ast.For)) and name in syntax.bound_names(node)
            and (own is not scope or node.lineno < expression.lineno)
        ]  # fmt: skip
        assignments = [node for node in bindings if isinstance(node, ast.Assign)]
        if assignments:
            needed = _setup(assignments[0].value, outline, own, depth + 1)
            if needed is None:
                return None
            lines += [*needed, ast.unparse(assignments[0])]
        elif is_local or bindings:
            return None
    return lines


def _is_safe(call: ast.Call, outline: Outline) -> bool:
    """A library's maker of tensors, or a class or function of the file that does no work."""
    if _UNSAFE.search(ast.unparse(call.func)) or outline.does_work(call):
        return False
    name = syntax.last_name(call.func)
    is_own = isinstance(outline.definitions.get(name), ast.ClassDef)
    is_method = isinstance(call.func, ast.Attribute) and name in _RANDOM_METHODS
    return is_own or is_method or syntax.root_name(call.func) in _SAFE_ROOTS or name == "constant"


_RANDOM_METHODS = {"normal", "uniform", "standard_normal", "integers", "random", "astype"}
