"""Which files and functions are worth running on their own.

Code that nothing traces can hold a fault only in a few ways, and each leaves a word in its text.
The words only choose what to run: no rule looks at them. They leave out the module's name, so
that they match under any alias of it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from .following import is_small_selector
from .graph_code import is_on_compat_v1
from .modules import Module
from .origins import Origin, imported_names
from .state import Run
from .syntax import (
    called_name,
    first_row,
    is_docstring,
    statements_in,
    targets_of,
)
from .values import External, FunctionNode, Py, Unknown, Value
from .words import (
    BUILDS_TENSORS,
    BUILDS_V1_GRAPH,
    CONTROL_FLOW,
    GRAPH_LOOPS,
    KERAS_METHODS,
    MAKES_VARIABLES,
    PASSES_CALLBACKS,
    RUNS_CALLBACKS,
    STARTS_TRACING,
    TRACES,
    Words,
    has_any,
    may_use_op_on_host,
)

_ITEM_STORE = re.compile(r"\] ?[-+*/]?=(?!=)")
_TEST_METHODS = ("test", "assert", "setUp", "tearDown")
_TRACES_IN_TESTS = tuple(word for word in STARTS_TRACING if word not in BUILDS_V1_GRAPH)
_ALWAYS = (*CONTROL_FLOW, *STARTS_TRACING)


class Relevance:
    def __init__(self, run: Run, everything: bool) -> None:
        self.run = run
        self.module = module = run.module
        self.skims_tests = module.is_test and not everything
        """A test runs what it builds, so a fault that raises without a trace was seen."""
        # In a library, what can bear on a trace names it. Scripts and their like are short.
        self.includes_everything = everything or (
            not module.is_library and module.mentions(None, TRACES)
        )

    def touches_tensorflow(self) -> bool:
        """Whether the file imports TensorFlow, or anything from a file that does."""
        module, workspace = self.module, self.run.workspace
        if workspace.imports_library(module.path):
            return True
        return module.mentions(None, KERAS_METHODS) or (
            any(map(_is_code, module.tree.body))
            and any(self._may_use_library(origin) for _, origin in self._origins)
        )

    def is_idle_test(self) -> bool:
        """Whether it is a test that neither traces, nor uses control flow or traced code."""
        words = (*_ALWAYS, *KERAS_METHODS)
        return self.skims_tests and not self.module.mentions(None, words) and not self.words

    def _may_use_library(self, origin: Origin | Value) -> bool:
        if isinstance(origin, Origin):
            return self.run.workspace.imports_library(origin.path)
        if isinstance(origin, External):
            return origin.name.startswith(("tf", "keras")) and ".python.util" not in origin.name
        return not isinstance(origin, (Py, Unknown))

    @cached_property
    def words(self) -> Words:
        """Those that matter in this file alone."""
        traced_here = self.run.workspace.tracing_names(self.module.path)
        stores = ["global "] if traced_here else []
        return *self._own_words(), *traced_here, *stores

    @cached_property
    def _graph_alias(self) -> str | None:
        """The file's name for TensorFlow, if all its ops are taken to build a graph."""
        if self.module.is_test or not is_on_compat_v1(self.module):
            return None
        outside = ((n, origin) for n, origin in self._origins if isinstance(origin, External))
        return next((name for name, origin in outside if origin.name == "tf"), None)

    @cached_property
    def _origins(self) -> list[tuple[str, Origin | Value]]:
        return list(imported_names(self.run))

    def _own_words(self) -> Iterator[str]:
        """The file's own names for traced functions and for the callables that matter."""
        module = self.module
        is_application = not self.run.workspace.layout.is_package(module.folder)
        for name, origin in self._origins:
            if isinstance(origin, Origin):
                tracing = self.run.workspace.tracing_names(origin.path)
                if is_application and self.run.workspace.mentions(origin.path, GRAPH_LOOPS):
                    yield name  # To call it eagerly shows that it needs no graph.
                elif origin.name is None:
                    yield from (f"{name}.{member}" for member in sorted(tracing))
                elif origin.name in tracing:
                    yield name
            elif isinstance(origin, External):
                if not origin.path.endswith(name) and _matters(f"{origin.path}("):
                    yield name
            elif not isinstance(origin, (Py, Unknown)):
                yield name  # Anything may lie in a folder.
        for name, bindings in module.bindings(module.tree).items():
            last = bindings[-1]
            source = getattr(last, "value", None)
            if isinstance(last, ast.FunctionDef) and is_small_selector(module, last):
                yield f"{name}("
            elif isinstance(source, (ast.Attribute, ast.Call)):
                if _matters(f"{module.source.lines[source.lineno - 1]}("):
                    yield name

    def may_be_wrapped(self, node: ast.FunctionDef) -> bool:
        """Whether a decorator may start a trace, or change how one runs."""
        if not node.decorator_list or self.includes_everything:
            return bool(node.decorator_list)
        lines = self.module.source.lines[first_row(node) - 1 : node.lineno - 1]
        text = "\n".join(lines) + "\n"
        return has_any(text, RUNS_CALLBACKS) or any(map(text.__contains__, self.words))

    def includes(self, node: FunctionNode) -> bool:
        """Whether a function that nothing is known to trace may yet hold or cause a fault."""
        text = self.module.text_of(node)
        if self.skims_tests and getattr(node, "name", "").startswith(_TEST_METHODS):
            return has_any(text, _TRACES_IN_TESTS) or any(map(text.__contains__, self.words))
        if self.includes_everything:
            return True
        if has_any(text, _ALWAYS) or any(map(text.__contains__, self.words)):
            return True
        if isinstance(node, ast.Lambda):
            return False
        if has_any(text, BUILDS_TENSORS):
            return True
        if self._graph_alias and may_use_op_on_host(text, self._graph_alias):
            return True
        if has_any(text, PASSES_CALLBACKS) and self.module.mentions(None, ("dataset", "Dataset")):
            return True
        if ("+=" in text or "-=" in text) and self.module.mentions(None, MAKES_VARIABLES):
            return True
        return bool(_ITEM_STORE.search(text)) and _may_store_in_tensor(self.module, node)

    def includes_all_of(self, cls: ast.ClassDef) -> bool:
        """Whether its methods may call traced ones, its own or inherited, or set what they read."""
        if self.module.is_test:
            return False
        names = {cls.name}
        for base in cls.bases:
            owner = getattr(getattr(base, "value", base), "id", "")
            names |= {owner, f"{owner}.{getattr(base, 'attr', '')}"}
        return not (names - {""}).isdisjoint(self.words)


@lru_cache(1000)
def _matters(text: str) -> bool:
    return has_any(text, _ALWAYS)


def _is_code(statement: ast.stmt) -> bool:
    """A package's `__init__.py` often only gathers names."""
    if isinstance(statement, ast.Assign):
        return not isinstance(statement.value, (ast.List, ast.Constant))
    return not isinstance(statement, (ast.Import, ast.ImportFrom)) and not is_docstring(statement)


def _may_store_in_tensor(module: Module, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    for statement in statements_in(function.body):
        if isinstance(statement, ast.FunctionDef) and _may_store_in_tensor(module, statement):
            return True
        for target in targets_of(statement):
            if isinstance(target, ast.Subscript) and not _is_text(target.slice):
                binders = module.bindings(function).get(getattr(target.value, "id", ""))
                if not binders or not all(map(_binds_container, binders)):
                    return True
    return False


def _is_text(key: ast.expr) -> bool:
    return isinstance(key, ast.JoinedStr) or isinstance(getattr(key, "value", 0), str)


def _binds_container(statement: ast.AST) -> bool:
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call):
        return called_name(value) in ("dict", "list", "defaultdict", "OrderedDict", "as_list")
    value = value.left if isinstance(value, ast.BinOp) else value
    is_whole = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    return is_whole and isinstance(value, (ast.List, ast.Dict, ast.ListComp, ast.DictComp))
