"""Which files and functions are worth running on their own.

Code that nothing traces can hold a fault only in a few ways, and each leaves a word in its text.
The words only choose what to run: no rule looks at them. They leave out the module's name, so
that they match under any alias of it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .modules import Module
from .names import imported, imported_as
from .state import Run
from .syntax import (
    DEFINITIONS,
    alias_of,
    bound_name,
    is_docstring,
    names_in,
    statements_in,
    targets_of,
)
from .values import Class, External, Function, Package, Py, Unknown, Value
from .words import (
    BUILDS_TENSORS,
    CONTROL_FLOW,
    KERAS_METHODS,
    LIBRARY_NAMES,
    MAKES_VARIABLES,
    STARTS_TRACING,
    TRACES,
    Words,
    has_any,
)

_INNER_FROM = re.compile(r"from (?<=[ \t]from )[\w.]+ import ")
_ITEM_STORES = ("]=", "] =", "] +=", "] -=", "] *=", "] /=", "]+=", "]-=", "]*=", "]/=")
_ALWAYS = (*CONTROL_FLOW, *STARTS_TRACING)


class _Origin(NamedTuple):
    """The file of the project that an imported name stands for, or that defines it as `name`."""

    path: str
    name: str | None = None


class Relevance:
    def __init__(self, run: Run, everything: bool) -> None:
        self.run = run
        self.module = module = run.module
        self.includes_everything = everything or module.mentions(None, TRACES)

    def touches_tensorflow(self) -> bool:
        """Whether the file names TensorFlow, or imports anything from a file that does."""
        if not any(map(_is_code, self.module.tree.body)):
            return self.module.mentions(None, LIBRARY_NAMES)
        return self.module.mentions(None, (*LIBRARY_NAMES, *KERAS_METHODS)) or any(
            self.run.workspace.mentions(origin.path, LIBRARY_NAMES)
            if isinstance(origin, _Origin)
            else not isinstance(origin, (External, Py, Unknown))
            for origin in self._imports.values()
        )

    @cached_property
    def words(self) -> Words:
        return *_ALWAYS, *self._own_words()

    @cached_property
    def _imports(self) -> dict[str, _Origin | Value]:
        module, found = self.module, dict[str, _Origin | Value]()
        used = names_in(module.tree) if module.path.endswith("__init__.py") else None
        for statement in self._import_statements():
            for name in map(bound_name, statement.names):
                if name == "*":
                    found[""] = Package("")  # Every text has the empty word.
                elif used is None or name in used:
                    found[name] = self._origin(module, statement, name)
        return found

    def _origin(
        self, module: Module, statement: ast.Import | ast.ImportFrom, name: str, hops: int = 4
    ) -> _Origin | Value:
        """Follows re-exports, and stops short of parsing the file at their end."""
        workspace = self.run.workspace
        if isinstance(statement, ast.ImportFrom):
            source = imported(module, statement.module, statement.level)
            path = workspace.layout.file_of(source.stem) if isinstance(source, Package) else None
            original = alias_of(statement, name).name
            if path is not None and not path.endswith("__init__.py"):
                return _Origin(path, original)
            package = workspace.module(path) if path and hops else None
            if isinstance(package, Module) and (binders := package.binders(original)):
                if isinstance(binders[-1], ast.ImportFrom):
                    return self._origin(package, binders[-1], original, hops - 1)
        value = imported_as(self.run, module, statement, name)
        if isinstance(value, (Class, Function)):
            return _Origin(value.module.path, getattr(value.syntax, "name", name))
        path = workspace.layout.file_of(value.stem) if isinstance(value, Package) else None
        return value if path is None or path.endswith("__init__.py") else _Origin(path)

    def _import_statements(self) -> Iterator[ast.Import | ast.ImportFrom]:
        text = self.module.source.text
        has_inner = "  import " in text or "\timport " in text or _INNER_FROM.search(text)
        waiting: list[ast.AST] = [self.module.tree]
        while waiting:
            for statement in statements_in(getattr(waiting.pop(), "body", ())):
                if isinstance(statement, (ast.Import, ast.ImportFrom)):
                    yield statement
                elif has_inner and isinstance(statement, DEFINITIONS):
                    waiting.append(statement)

    def _own_words(self) -> Iterator[str]:
        """The file's own names for traced functions and for the callables that matter."""
        module = self.module
        for name, origin in self._imports.items():
            if isinstance(origin, _Origin):
                tracing = self.run.workspace.tracing_names(origin.path)
                if origin.name is None:
                    yield from (f"{name}.{member}" for member in sorted(tracing))
                elif origin.name in tracing:
                    yield name
            elif isinstance(origin, External):
                if not origin.path.endswith(name) and has_any(f"{origin.path}(", _ALWAYS):
                    yield name
            elif not isinstance(origin, (Py, Unknown)):
                yield name  # Anything may lie in a folder.
        for name, bindings in module.bindings(module.tree).items():
            source = getattr(bindings[-1], "value", None)
            if isinstance(source, (ast.Attribute, ast.Call)):
                if has_any(f"{module.source.lines[source.lineno - 1]}(", _ALWAYS):
                    yield name

    def includes(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
        """Whether a function that nothing is known to trace may yet hold or cause a fault."""
        if self.includes_everything:
            return True
        text = self.module.text_of(node)
        if has_any(text, self.words):
            return True
        if isinstance(node, ast.Lambda):
            return False
        # A test runs what it builds, so a fault that raises at once would have been seen.
        if not node.name.startswith("test") and has_any(text, BUILDS_TENSORS):
            return True
        if ("+=" in text or "-=" in text) and self.module.mentions(None, MAKES_VARIABLES):
            return True
        return "]" in text and has_any(text, _ITEM_STORES) and _stores_by_position(node)

    def includes_all_of(self, cls: ast.ClassDef) -> bool:
        """Whether its methods may call traced ones that it inherits."""
        names = {getattr(getattr(base, "value", base), "id", None) for base in cls.bases}
        dotted = (ast.unparse(base) for base in cls.bases if isinstance(base, ast.Attribute))
        return bool(cls.bases) and not names.union(dotted).isdisjoint(self.words)


def _is_code(statement: ast.stmt) -> bool:
    """A package's `__init__.py` often only gathers names."""
    if isinstance(statement, ast.Assign):
        return not isinstance(statement.value, (ast.List, ast.Constant))
    return not isinstance(statement, (ast.Import, ast.ImportFrom)) and not is_docstring(statement)


def _stores_by_position(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    for statement in statements_in(function.body):
        if isinstance(statement, ast.FunctionDef) and _stores_by_position(statement):
            return True
        for target in targets_of(statement):
            if isinstance(target, ast.Subscript):
                key = target.slice
                if not isinstance(key, ast.JoinedStr) and not isinstance(
                    getattr(key, "value", 0), str
                ):
                    return True
    return False
