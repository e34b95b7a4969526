"""Which files have anything to do with TensorFlow. The others are only parsed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..source import Source, SourceError
from . import classes
from .modules import Module
from .names import global_scope, run_import
from .state import Frame, Run, Scope
from .syntax import DEFINITIONS, statements_in
from .values import (
    Class,
    Dataset,
    Dict,
    External,
    Function,
    Instance,
    Items,
    Package,
    Partial,
    Tensor,
    Value,
    Wrapped,
)

_IMPORT = re.compile(r"(?:import|from|,) +(?:tensorflow|keras|tf_keras)\b")


def imports_tensorflow(source: Source) -> bool:
    """A line of prose may pass for an import, which only costs time."""
    text = source.text
    for word in ("tensorflow", "keras"):
        at = text.find(word)
        while at >= 0:
            if _IMPORT.search(text, max(at - 16, 0), at + len(word) + 1):
                return True
            at = text.find(word, at + 1)
    return False


def touches_tensorflow(run: Run) -> bool:
    """Whether the file imports TensorFlow, or anything from a file that does."""
    module = run.module
    if imports_tensorflow(module.source):
        return True
    scope = global_scope(run, module)
    for statement in _imports_in(module):
        if any(alias.name == "*" for alias in statement.names) and isinstance(
            statement, ast.ImportFrom
        ):
            return True
        probe = Frame(run, Scope(scope, None, module))
        with run.out_of_order():
            run_import(probe, statement)
        if any(_comes_from_tensorflow(run, value) for value in probe.scope.slots.values()):
            return True
    return False


def _imports_in(module: Module) -> Iterator[ast.Import | ast.ImportFrom]:
    waiting: list[ast.AST] = [module.tree]
    while waiting:
        for statement in statements_in(getattr(waiting.pop(), "body", ())):
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                yield statement
            elif isinstance(statement, DEFINITIONS):
                waiting.append(statement)


def _comes_from_tensorflow(run: Run, value: Value) -> bool:
    if isinstance(value, Package):
        path = run.workspace.file_of(value.stem)
        if path is None or path.endswith("__init__.py"):
            return True  # Anything may lie below it.
        run.files_read.add(path)
        source = run.workspace.source(path)
        return not isinstance(source, SourceError) and imports_tensorflow(source)
    if isinstance(value, External):
        return value.name.startswith(("tf", "keras"))
    if isinstance(value, Class):
        return any(imports_tensorflow(c.module.source) for c in classes.own_classes(run, value))
    if isinstance(value, Function):
        return imports_tensorflow(value.module.source)
    return isinstance(value, (Wrapped, Partial, Instance, Tensor, Dataset, Dict, Items))
