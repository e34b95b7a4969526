"""Where a file's imported names come from, found with as little parsing as can be."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .modules import Module
from .names import imported, imported_as
from .state import Run
from .syntax import DEFINITIONS, alias_of, bound_name, names_in, statements_in
from .values import Class, Function, Package, Value

_INNER_FROM = re.compile(r"from (?<=[ \t]from )[\w.]+ import ")
_Import = ast.Import | ast.ImportFrom


class Origin(NamedTuple):
    """The file of the project that an imported name stands for, or that defines it as `name`."""

    path: str
    name: str | None = None


def imported_names(run: Run) -> Iterator[tuple[str, Origin | Value]]:
    """Each imported name that the file's code may use."""
    module = run.module
    used = names_in(module.tree) if module.path.endswith("__init__.py") else None
    for statement in _import_statements(module):
        for name in map(bound_name, statement.names):
            if name == "*":
                yield "", Package("")  # Every text has the empty word.
            elif used is None or name in used:
                yield name, _origin(run, module, statement, name)


def _origin(
    run: Run, module: Module, statement: _Import, name: str, hops: int = 4
) -> Origin | Value:
    """Follows re-exports, and stops short of parsing the file at their end."""
    workspace = run.workspace
    if isinstance(statement, ast.ImportFrom):
        source = imported(module, statement.module, statement.level)
        path = workspace.layout.file_of(source.stem) if isinstance(source, Package) else None
        original = alias_of(statement, name).name
        if path is not None and not path.endswith("__init__.py"):
            return Origin(path, original)
        if isinstance(source, Package) and (inner := _submodule(run, source, original)):
            return Origin(inner)
        package = workspace.module(path) if path and hops else None
        if isinstance(package, Module) and (binders := package.binders(original)):
            if isinstance(binders[-1], ast.ImportFrom):
                return _origin(run, package, binders[-1], original, hops - 1)
    value = imported_as(run, module, statement, name)
    if isinstance(value, (Class, Function)):
        return Origin(value.module.path, getattr(value.syntax, "name", name))
    path = workspace.layout.file_of(value.stem) if isinstance(value, Package) else None
    return value if path is None or path.endswith("__init__.py") else Origin(path)


def _submodule(run: Run, package: Package, name: str) -> str | None:
    """The file of that name, unless `__init__.py` may hide it with `from .name import name`."""
    workspace = run.workspace
    workspace.imported_names.add(name)
    path = workspace.layout.file_of(package.stem + os.sep + name)
    if path is None or path.endswith("__init__.py"):
        return None
    init = workspace.layout.file_of(package.stem)
    return None if init and workspace.mentions(init, (f".{name} import",)) else path


def _import_statements(module: Module) -> Iterator[_Import]:
    """Also those inside functions and classes."""
    text = module.source.text
    has_inner = "  import " in text or "\timport " in text or bool(_INNER_FROM.search(text))
    waiting: list[ast.AST] = [module.tree]
    while waiting:
        for statement in statements_in(getattr(waiting.pop(), "body", ())):
            if type(statement) is ast.Import or type(statement) is ast.ImportFrom:
                yield statement
            elif has_inner and isinstance(statement, DEFINITIONS):
                if isinstance(statement, ast.ClassDef) or module.mentions(statement, ("import ",)):
                    waiting.append(statement)
