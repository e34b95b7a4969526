"""What a name means: locals, closures, the globals of any module, and imports."""

from __future__ import annotations

import ast
import os
from collections.abc import Sequence

from ..library import keras
from ..library.spellings import builtin, external, member
from ..source import SourceError
from . import statements
from .events import Read, TracedRead, place_of
from .following import may_be_skimmed
from .layout import is_library
from .merging import blur, join_all
from .modes import Region, enclosing
from .modules import Module
from .state import Frame, Run, Scope
from .syntax import alias_of
from .values import UNKNOWN, External, Missing, Package, Py, Tensor, Unknown, Value

_DATA = frozenset({Py, Tensor, Unknown})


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
        if type(value) in _DATA and frame.function and value is not UNKNOWN:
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
    if name in scope.absent:
        return None
    binders = module.binders(name)
    if name in module.libraries:
        value = scope.slots[name] = module.libraries[name]
        return value
    if not binders and (builtin(name) or not module.binders("*")):
        scope.absent |= {name}
        return None
    scope.slots[name] = UNKNOWN  # Stops circular imports.
    if not binders:
        value = _starred(run, module, name)
    elif len(binders) == 1 and isinstance(binders[0], (ast.Import, ast.ImportFrom)):
        value = imported_as(run, module, binders[0], name)
    else:
        frame = Frame(run, scope)
        frame.is_skimmed = type(binders[-1]) is ast.Assign and may_be_skimmed(run, module, name)
        with run.out_of_order():
            value = run_binders(frame, binders, name)
    if value is None:
        del scope.slots[name]
        scope.absent |= {name}
    else:
        scope.slots[name] = value
    if type(value) is External and binders and _imports_library(binders[0]):
        module.libraries[name] = value
    return value


def _imports_library(statement: ast.AST) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return not statement.level and is_library((statement.module or "").partition(".")[0])
    names = statement.names if isinstance(statement, ast.Import) else ()
    return bool(names) and all(is_library(alias.name.partition(".")[0]) for alias in names)


def run_binders(frame: Frame, binders: Sequence[ast.AST], name: str) -> Value:
    """What `name` holds after the statements of a module or class that bind it."""
    values: list[Value] = []
    for statement in binders:
        if isinstance(statement, (ast.For, ast.With)):
            return UNKNOWN
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            run_import(frame, statement, name)
        else:
            statements.execute(frame, [statement])
        value = frame.scope.slots.get(name, UNKNOWN)
        if isinstance(value, External) and isinstance(statement, (ast.Import, ast.ImportFrom)):
            return value  # The usual `try: import a` with `except: import b`.
        # An unconditional statement replaces what the earlier ones bound.
        values = [value] if getattr(statement, "col_offset", 0) == 0 else [*values, value]
    # Such as `tf.cond` and `tf.compat.v1.cond`, of which a version test picks one.
    names = {value.name if isinstance(value, External) else value for value in values}
    return values[0] if len(names) == 1 else join_all(values)


def _starred(run: Run, module: Module, name: str) -> Value | None:
    for statement in reversed(module.binders("*")):
        if isinstance(statement, ast.ImportFrom) and not name.startswith("_"):
            source = imported(module, statement.module, statement.level)
            if isinstance(source, Package):
                value = _package_global(run, source, name)
                if value is not None:
                    return value
            elif isinstance(source, External) and name in keras.STAR_EXPORTS.get(source.name, ()):
                return member(source, name)
    return None


def package_member(run: Run, package: Package, name: str) -> Value:
    value = _package_global(run, package, name)
    if value is not None and value is not UNKNOWN:
        return value
    run.workspace.imported_names.add(name)
    stem = package.stem + os.sep + name
    return Package(stem) if run.workspace.layout.exists(stem) else UNKNOWN


def _package_global(run: Run, package: Package, name: str) -> Value | None:
    path = run.workspace.layout.file_of(package.stem)
    if path is None:
        return None
    scope = run.globals.get(path)
    if scope is None:
        module = run.workspace.module(path)
        if isinstance(module, SourceError):
            return None
        scope = global_scope(run, module)
    return scope.slots.get(name) or _bind_global(run, scope, name)


def run_import(frame: Frame, node: ast.Import | ast.ImportFrom, name: str) -> None:
    """Bind one of the names of an import."""
    frame.run.store(frame.scope.slots, name, imported_as(frame.run, frame.module, node, name))


def imported_as(run: Run, module: Module, node: ast.Import | ast.ImportFrom, name: str) -> Value:
    """What an import in `module` binds to `name`."""
    alias = alias_of(node, name)
    if isinstance(node, ast.Import):
        return imported(module, alias.name if alias.asname else name, 0)
    source = imported(module, node.module, node.level)
    if isinstance(source, Package):
        return package_member(run, source, alias.name)
    return member(source, alias.name) if isinstance(source, External) else Unknown()


def imported(module: Module, dotted: str | None, level: int) -> Value:
    stem, is_outside, names = module.workspace.layout.destination(module.folder, dotted, level)
    module.workspace.imported_names.update(names)
    if is_outside and dotted:
        is_tensorflow = dotted.partition(".")[0] == "tensorflow"
        return external(dotted, is_tensorflow and module.versions.written_for_tf1)
    return UNKNOWN if stem is None else Package(stem)
