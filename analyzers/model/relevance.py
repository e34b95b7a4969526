"""Which files and functions are worth running on their own.

Code that nothing traces can hold a fault only in a few ways, and each leaves a word in its text.
The words only choose what to run: no rule looks at them. They leave out the module's name, so
that they match under any alias of it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from .modules import Module
from .names import global_scope, imported, run_import
from .state import Frame, Run, Scope
from .syntax import DEFINITIONS, is_docstring, names_in, statements_in, targets_of
from .values import UNKNOWN, Class, External, Function, Package, Py, Unknown, Value
from .words import (
    BUILDS_TENSORS,
    CONTROL_FLOW,
    KERAS_METHODS,
    MAKES_VARIABLES,
    STARTS_TRACING,
    TRACES,
)

_IMPORT = re.compile(r"(?:import|from|,) +(?:tensorflow|keras|tf_keras)\b")
_INNER_FROM = re.compile(r"from (?<=[ \t]from )[\w.]+ import ")
_ITEM_STORES = ("]=", "] =", "] +=", "] -=", "] *=", "] /=", "]+=", "]-=", "]*=", "]/=")
_ALWAYS = (*CONTROL_FLOW, *STARTS_TRACING)


def _imports_tensorflow(text: str) -> bool:
    """A line of prose may pass for an import, which only costs time."""
    for word in ("tensorflow", "keras"):
        at = text.find(word)
        while at >= 0:
            if _IMPORT.search(text, max(at - 16, 0), at + len(word) + 1):
                return True
            at = text.find(word, at + 1)
    return False


def _traces(text: str) -> bool:
    return "function" in text and any(word in text for word in TRACES)


class Relevance:
    def __init__(self, run: Run, everything: bool) -> None:
        self.run = run
        self.module = module = run.module
        self.imports = self._imports() if any(map(_is_code, module.tree.body)) else {}
        self.touches_tensorflow = (
            self._file_is(module.path, _imports_tensorflow)
            or module.mentions(module.tree, KERAS_METHODS)
            or any(self._is_from(value, _imports_tensorflow) for value in self.imports.values())
        )
        """Whether the file imports TensorFlow, or anything from a file that does."""
        self.includes_everything = everything or self._file_is(module.path, _traces)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return (*_ALWAYS, *self._own_words())

    def _imports(self) -> dict[str, Value]:
        """Each imported name that the code may use, or the module that defines it."""
        module, found = self.module, dict[str, Value]()
        used = names_in(module.tree) if module.path.endswith("__init__.py") else None
        for statement in self._import_statements():
            for alias in statement.names:
                name = alias.asname or alias.name.partition(".")[0]
                if name == "*":
                    found[""] = Package("")  # Every text has the empty word.
                elif used is None or name in used:
                    found[name] = self._definer(module, statement, name)
        return found

    def _definer(
        self, module: Module, statement: ast.Import | ast.ImportFrom, name: str, hops: int = 4
    ) -> Value:
        """Follows re-exports, and stops short of parsing the file at their end."""
        run = self.run
        probe = Frame(run, Scope(global_scope(run, module), None, module))
        if isinstance(statement, ast.ImportFrom):
            source = imported(probe, statement.module, statement.level)
            path = run.workspace.file_of(source.stem) if isinstance(source, Package) else None
            if path is not None and not path.endswith("__init__.py"):
                return source
            package = run.workspace.module(path) if path and hops else None
            if isinstance(package, Module):
                run.files_read.add(package.path)
                original = next(a.name for a in statement.names if (a.asname or a.name) == name)
                binding = package.bindings(package.tree).get(original, [None])[-1]
                if isinstance(binding, ast.ImportFrom):
                    return self._definer(package, binding, original, hops - 1)
        with run.out_of_order():
            run_import(probe, statement, only=name)
        return probe.scope.slots.get(name, UNKNOWN)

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

    def _plain_file(self, package: Package) -> str | None:
        path = self.run.workspace.file_of(package.stem)
        return None if path is None or path.endswith("__init__.py") else path

    def _file_is(self, path: str, kind_of_file: Callable[[str], bool]) -> bool:
        self.run.files_read.add(path)
        return self.run.workspace.text_is(path, kind_of_file)

    def _is_from(self, value: Value, kind_of_file: Callable[[str], bool]) -> bool:
        """Whether an imported value may come from a file of this kind."""
        if isinstance(value, Package):
            path = self._plain_file(value)
            return path is None or self._file_is(
                path, kind_of_file
            )  # Anything may lie in a folder.
        if isinstance(value, External):
            return kind_of_file is _imports_tensorflow and value.name.startswith(("tf", "keras"))
        if isinstance(value, (Class, Function)):
            return self._file_is(value.module.path, kind_of_file)
        return not isinstance(value, (Py, Unknown))

    def _own_words(self) -> Iterator[str]:
        """The file's own names for traced functions and for the callables that matter."""
        for name, value in self.imports.items():
            if isinstance(value, External):
                if not value.path.endswith(name) and any(w in f"{value.path}(" for w in _ALWAYS):
                    yield name
            elif self._is_from(value, _traces):
                yield name
        for name, bindings in self.module.bindings(self.module.tree).items():
            source = getattr(bindings[-1], "value", None)
            if isinstance(source, (ast.Attribute, ast.Call)):
                line = self.module.source.lines[source.lineno - 1]
                if any(word in f"{line}(" for word in _ALWAYS):
                    yield name

    def includes(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
        """Whether a function that nothing is known to trace may yet hold or cause a fault."""
        module = self.module
        if self.includes_everything:
            return True
        text = module.text_of(node)
        if any(word in text for word in self.words):
            return True
        if isinstance(node, ast.Lambda):
            return False
        # A test runs what it builds, so a fault that raises at once would have been seen.
        if not node.name.startswith("test") and any(word in text for word in BUILDS_TENSORS):
            return True
        if ("+=" in text or "-=" in text) and module.mentions(module.tree, MAKES_VARIABLES):
            return True
        return any(word in text for word in _ITEM_STORES) and _stores_by_position(node)

    def includes_all_of(self, cls: ast.ClassDef) -> bool:
        """Whether its methods may call traced ones that it inherits."""
        names = [getattr(base, "value", base) for base in cls.bases]
        return any(getattr(name, "id", None) in self.words for name in names)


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
