"""What a name means: locals, closures, the globals of any module, and imports."""

from __future__ import annotations

import ast
import os
import sys

from ..library.spellings import LIBRARIES, builtin, external, member, resolve
from ..source import SourceError
from . import statements
from .events import Read, TracedRead, place_of
from .merging import blur, join_all
from .modes import Region, enclosing
from .modules import Module
from .state import Frame, Run, Scope
from .values import UNKNOWN, External, Missing, Package, Py, Tensor, Unknown, Value


def load(frame: Frame, node: ast.Name) -> Value:
    name = node.id
    scope = frame.scope
    value = scope.slots.get(name)
    if value is None:
        while value is None and scope.parent is not None:
            scope = scope.parent
            value = scope.slots.get(name)
        if value is None:
            value = _bind_global(frame.run, scope, name) or builtin(name) or _unbound(frame, name)
        if isinstance(value, (Py, Tensor, Unknown)) and frame.function and value is not UNKNOWN:
            note_read(frame, node, scope, name, value)
            is_shared = scope.parent is None and name in scope.module.rebound_globals
            if is_shared and not getattr(value, "symbolic", False):
                return blur(value)
    if type(value) is Missing:
        frame.run.emit(Read(frame, node, value))
        return UNKNOWN
    return value


def _unbound(frame: Frame, name: str) -> Value:
    """A staged loop cannot hand a name from one pass to the next unless it is set beforehand."""
    for region in enclosing(frame.region) if frame.mode.autograph else ():
        if region.staged and region.kind == "loop" and region.frame is frame:
            if name in frame.module.bindings(region.node):
                return Missing("later-in-loop", region, (region.node, name))
    return UNKNOWN


def note_read(frame: Frame, node: ast.AST, owner: Value | Scope, key: str, value: Value) -> None:
    """Remember that a trace has baked in, or depends on, state from outside it."""
    trace: Region | None = frame.region
    if trace is None or not trace.in_graph:
        return
    while trace is not None and trace.kind != "trace":
        trace = trace.parent
    if trace is not None and not frame.run.muted:
        earlier = frame.run.traced_reads.get(place_of(owner, key))
        if earlier is None or earlier.trace is not trace:
            read = TracedRead(frame, node, value, owner, key, trace)
            frame.run.traced_reads[read.cause] = read
            frame.run.emit(read)


def global_scope(run: Run, module: Module) -> Scope:
    if module.path not in run.globals:
        run.globals[module.path] = Scope(None, None, module)
    return run.globals[module.path]


def lookup_global(run: Run, scope: Scope, name: str) -> Value | None:
    value = scope.slots.get(name)
    return value if value or scope.parent else _bind_global(run, scope, name)


def _bind_global(run: Run, scope: Scope, name: str) -> Value | None:
    """Work out a global from the statements that bind it, without running the rest of its file."""
    module = scope.module
    if name in module.libraries:
        value = scope.slots[name] = module.libraries[name]
        return value
    bindings = module.bindings(module.tree)
    if name not in bindings and ("*" not in bindings or builtin(name)):
        return None
    scope.slots[name] = UNKNOWN  # Stops circular imports.
    frame = Frame(run, scope)
    frame.mode = frame.mode.eager
    with run.out_of_order():
        value = run_bindings(frame, bindings, name) if name in bindings else _starred(frame, name)
    if value is None:
        del scope.slots[name]
    else:
        scope.slots[name] = value
    if isinstance(value, External) and _imports_library(bindings.get(name, [None])[0]):
        module.libraries[name] = value
    return value


def _is_library(top: str) -> bool:
    return top in LIBRARIES or top in sys.stdlib_module_names


def _imports_library(statement: ast.AST | None) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return not statement.level and _is_library((statement.module or "").partition(".")[0])
    names = statement.names if isinstance(statement, ast.Import) else ()
    return bool(names) and all(_is_library(alias.name.partition(".")[0]) for alias in names)


def run_bindings(frame: Frame, bindings: dict[str, list[ast.AST]], name: str) -> Value:
    """What `name` holds after the statements of a module or class that bind it."""
    values: list[Value] = []
    for statement in bindings[name]:
        if isinstance(statement, (ast.For, ast.With)):
            return UNKNOWN
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            run_import(frame, statement, only=name)
        else:
            statements.execute(frame, [statement])
        value = frame.scope.slots.get(name, UNKNOWN)
        if isinstance(value, External):
            return value  # The usual `try: import a` with `except: import b`.
        # An unconditional statement replaces what the earlier ones bound.
        values = [value] if getattr(statement, "col_offset", 0) == 0 else [*values, value]
    return join_all(values)


def _starred(frame: Frame, name: str) -> Value | None:
    for statement in reversed(frame.module.bindings(frame.module.tree)["*"]):
        if isinstance(statement, ast.ImportFrom) and not name.startswith("_"):
            source = imported(frame, statement.module, statement.level)
            if isinstance(source, Package):
                value = _package_global(frame.run, source, name)
                if value is not None:
                    return value
    return None


def package_member(run: Run, package: Package, name: str) -> Value:
    value = _package_global(run, package, name)
    return value if value is not None and value is not UNKNOWN else _submodule(run, package, name)


def _submodule(run: Run, package: Package, name: str) -> Value:
    run.imported_names.add(name)
    stem = package.stem + os.sep + name
    return Package(stem) if run.workspace.exists(stem) else UNKNOWN


def _package_global(run: Run, package: Package, name: str) -> Value | None:
    path = run.workspace.file_of(package.stem)
    if path is None:
        return None
    run.files_read.add(path)
    module = run.workspace.module(path)
    if isinstance(module, SourceError):
        return None
    return lookup_global(run, global_scope(run, module), name)


def run_import(frame: Frame, node: ast.Import | ast.ImportFrom, only: str | None = None) -> None:
    """Bind the names of an import, or just the name `only`."""
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if name == "*" or only not in (None, name):
            continue
        if isinstance(node, ast.Import):
            value = imported(frame, alias.name if alias.asname else name, 0)
        else:
            source = imported(frame, node.module, node.level)
            if isinstance(source, Package):
                value = package_member(frame.run, source, alias.name)
            else:
                value = (
                    resolve(member(source, alias.name))
                    if isinstance(source, External)
                    else Unknown()
                )
        frame.run.store(frame.scope.slots, name, value)


def imported(frame: Frame, dotted: str | None, level: int) -> Value:
    run, module = frame.run, frame.module
    parts = dotted.split(".") if dotted else []
    if level:
        stem = module.path
        for _ in range(level):
            stem = os.path.dirname(stem)
    else:
        top = parts.pop(0)
        stem = None
        if not _is_library(top):
            run.imported_names.add(top)
            stem = run.workspace.find(top, module.path)
        if stem is None:
            tf1 = top == "tensorflow" and module.versions.written_for_tf1
            return external(dotted or top, tf1)
    value: Value = Package(stem)
    for part in parts:
        value = _submodule(run, value, part) if isinstance(value, Package) else UNKNOWN
    return value
