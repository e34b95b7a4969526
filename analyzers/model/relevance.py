"""Which files and functions are worth running on their own.

Code that nothing traces can hold a fault only in a few ways, and each leaves a word in its text.
The words only choose what to run: no rule looks at them. They leave out the module's name, so
that they match under any alias of it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from ..source import SourceError
from . import classes
from .names import global_scope, run_import
from .state import Frame, Run, Scope
from .syntax import DEFINITIONS, statements_in, targets_of
from .values import Class, External, Function, Package, Py, Unknown, Value
from .words import CONTROL_FLOW, MAKES_ARRAYS, MAKES_VARIABLES, STARTS_TRACING, TRACES

_IMPORT = re.compile(r"(?:import|from|,) +(?:tensorflow|keras|tf_keras)\b")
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
    return any(word in text for word in TRACES)


class Relevance:
    def __init__(self, run: Run, everything: bool) -> None:
        self.run = run
        self.module = module = run.module
        self.imports = dict(self._imported_values())
        self.touches_tensorflow = _imports_tensorflow(module.source.text) or any(
            self._is_from(value, _imports_tensorflow) for value in self.imports.values()
        )
        """Whether the file imports TensorFlow, or anything from a file that does."""
        self.includes_everything = everything or module.mentions(module.tree, TRACES)
        self.words = (*_ALWAYS, *self._own_words()) if self.touches_tensorflow else ()

    def _imported_values(self) -> Iterator[tuple[str, Value]]:
        scope = global_scope(self.run, self.module)
        probe = Frame(self.run, Scope(scope, None, self.module))
        with self.run.out_of_order():
            for statement in self._import_statements():
                run_import(probe, statement)
                if statement.names[0].name == "*":
                    yield "", Package("")
        yield from probe.scope.slots.items()

    def _import_statements(self) -> Iterator[ast.Import | ast.ImportFrom]:
        text = self.module.source.text
        has_inner = " import " in text and re.search(r"\n[ \t]+(?:from \S+ )?import ", text)
        waiting: list[ast.AST] = [self.module.tree]
        while waiting:
            for statement in statements_in(getattr(waiting.pop(), "body", ())):
                if isinstance(statement, (ast.Import, ast.ImportFrom)):
                    yield statement
                elif has_inner and isinstance(statement, DEFINITIONS):
                    waiting.append(statement)

    def _is_from(self, value: Value, kind_of_file: Callable[[str], bool]) -> bool:
        """Whether an imported value may come from a file of this kind."""
        if isinstance(value, Package):
            path = self.run.workspace.file_of(value.stem)
            if path is None or path.endswith("__init__.py"):
                return True  # Anything may lie below it.
            self.run.files_read.add(path)
            source = self.run.workspace.source(path)
            return not isinstance(source, SourceError) and kind_of_file(source.text)
        if isinstance(value, External):
            return kind_of_file is _imports_tensorflow and value.name.startswith(("tf", "keras"))
        if isinstance(value, Class):
            lineage = classes.own_classes(self.run, value)
            return any(kind_of_file(cls.module.source.text) for cls in lineage)
        if isinstance(value, Function):
            return kind_of_file(value.module.source.text)
        return not isinstance(value, (Py, Unknown))

    def _own_words(self) -> Iterator[str]:
        """The file's own names for traced functions and for the callables that matter."""
        for name, value in self.imports.items():
            is_alias = isinstance(value, External) and any(w in f"{value.path}(" for w in _ALWAYS)
            if is_alias or self._is_from(value, _traces):
                yield name
        for name, bindings in self.module.bindings(self.module.tree).items():
            source = getattr(bindings[-1], "value", None)
            if isinstance(source, (ast.Attribute, ast.Call)):
                if any(word in f"{ast.unparse(source)}(" for word in _ALWAYS):
                    yield name

    def includes(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
        """Whether a function that nothing is known to trace may yet hold or cause a fault."""
        module = self.module
        if isinstance(node, ast.Lambda) or self.includes_everything:
            return True
        text = module.text_of(node)
        if any(word in text for word in self.words):
            return True
        if any(word in text for word in MAKES_ARRAYS) and not node.name.startswith("test"):
            return True
        if ("+=" in text or "-=" in text) and module.mentions(module.tree, MAKES_VARIABLES):
            return True
        return any(word in text for word in _ITEM_STORES) and _stores_by_position(node)

    def includes_all_of(self, cls: ast.ClassDef) -> bool:
        """Whether its methods may call traced ones that it inherits."""
        bases = [ast.unparse(base).partition(".")[0] for base in cls.bases]
        return any(base in self.words for base in bases)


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
