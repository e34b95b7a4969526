"""A module's definitions, and which of its statements must run to set one of them up."""

from __future__ import annotations

import ast
import copy
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from . import syntax

WORK = re.compile(
    r"fit(_generator)?|evaluate|predict|(train|test|predict)_on_batch|run|eval|minimize"
    r"|apply_gradients|GradientTape|save\w*|restore|load_data|read_data_sets|get_file"
    r"|urlretrieve|input|exit|show|system|FileWriter"
)
"""Calls that are a script's real work, which the checker never repeats."""

SETTINGS = re.compile(
    r"(disable|enable)_(v2_\w+|eager_execution|control_flow_v2|resource_variables|tensor_equality)"
    r"|set_floatx|set_global_policy|(experimental_)?enable_numpy_behavior|set_image_data_format"
)
"""Calls that change what later code means."""

SCOPES = re.compile(r"as_default|\w*Session|\w*scope|device|control_dependencies")


class Outline:
    def __init__(self, text: str) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(text)
        self.statements = list(_flattened(self.tree.body))
        """The module's statements, with those of its main block and its scope blocks."""
        self._harmless: dict[str, list[ast.stmt]] = {}
        self.in_main = {
            statement
            for block in self.tree.body
            if _is_main_block(block)
            for statement in _flattened([block])
        }
        self.definitions: dict[str, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef] = {}
        for node in (node for top in self.statements for node in syntax.in_scope(top)):
            if isinstance(node, syntax.Definition):
                self.definitions[node.name] = node
            if isinstance(node, ast.ClassDef):
                methods = (child for child in node.body if isinstance(child, syntax.Function))
                self.definitions |= {f"{node.name}.{method.name}": method for method in methods}

    @cached_property
    def functions(self) -> dict[str, ast.FunctionDef | ast.AsyncFunctionDef]:
        return {
            n: node for n, node in self.definitions.items() if isinstance(node, syntax.Function)
        }

    def does_work(self, node: ast.AST) -> bool:
        """Whether running `node` may train, save, download or use a Session."""
        return any(WORK.fullmatch(name) for name in self.called_by(node))

    def called_by(self, node: ast.AST) -> set[str]:
        """The last names of what running `node` calls, through this module's own functions."""
        found: set[str] = set()
        waiting = [node]
        while waiting:
            for child in syntax.in_scope(waiting.pop()):
                if isinstance(child, ast.Call) and syntax.last_name(child.func) not in found:
                    name = syntax.last_name(child.func)
                    found.add(name)
                    waiting += self._bodies.get(name, [])
        return found

    @cached_property
    def _bodies(self) -> dict[str, list[ast.stmt]]:
        bodies: dict[str, list[ast.stmt]] = {}
        for name, function in self.functions.items():
            called_as = name.removesuffix(".__init__").rpartition(".")[2]
            bodies.setdefault(called_as, []).extend(function.body)
        return bodies

    def harmless(self, spared: str = "") -> list[ast.stmt]:
        """The statements that do no work, don't call `spared`, and use the result of neither."""
        if spared not in self._harmless:
            self._harmless[spared] = self._find_harmless(spared)
        return self._harmless[spared]

    def _find_harmless(self, spared: str) -> list[ast.stmt]:
        kept, tainted, bound = [], set(), set()
        for statement in self.statements:
            names = syntax.bound_names(statement)
            called = self.called_by(statement)
            uses = set() if isinstance(statement, syntax.Definition) else _reads(statement)
            if spared in called or any(map(WORK.fullmatch, called)) or uses & tainted:
                tainted |= names - bound
            else:
                kept.append(statement)
                tainted -= names
                bound |= names
        return kept

    def needed(
        self, names: Iterable[str], among: list[ast.stmt], start: Collection[ast.stmt] = ()
    ) -> list[ast.stmt]:
        """Those of `among` that set up `names` or are in `start`, with all that they need."""
        chosen = {*start, *filter(_always_runs, among)}
        wanted = set(names).union(*map(_reads, chosen))
        while more := [s for s in among if s not in chosen and _sets_up(s) & wanted]:
            chosen.update(more)
            wanted.update(*map(_reads, more))
        return [statement for statement in among if statement in chosen]

    def importable(self, among: list[ast.stmt]) -> list[ast.stmt]:
        """`among`, with the main block's statements only for names that nothing else binds."""
        outside = set().union(*(syntax.bound_names(s) for s in among if s not in self.in_main))
        return [s for s in among if s not in self.in_main or not _sets_up(s) & outside]

    def pruned(self, kept: Collection[ast.stmt]) -> list[ast.stmt]:
        """The module's body with only the `kept` statements, inside their scope blocks."""

        def prune(block: list[ast.stmt]) -> Iterator[ast.stmt]:
            for statement in block:
                if not _is_transparent(statement):
                    yield from [statement] * (statement in kept)
                elif isinstance(statement, ast.If):
                    yield from prune(statement.body)
                elif isinstance(statement, ast.With) and (body := list(prune(statement.body))):
                    yield (shorter := copy.copy(statement))
                    shorter.body = body

        return list(prune(self.tree.body))

    @cached_property
    def scope_names(self) -> set[str]:
        """What the headers of scope blocks read, such as `graph` in `with graph.as_default()`."""
        blocks = (n for top in self.tree.body for n in syntax.in_scope(top) if _is_scope_block(n))
        return {name for b in blocks for item in b.items for name in _reads(item)}  # type: ignore


@cache
def outline_of(text: str) -> Outline:
    return Outline(text)


def _flattened(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        if _is_transparent(statement):
            yield from _flattened(statement.body)  # type: ignore
        else:
            yield statement


def _is_transparent(statement: ast.stmt) -> bool:
    return _is_main_block(statement) or _is_scope_block(statement)


def _is_main_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in syntax.identifiers(statement.test)


def _is_scope_block(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and all(
        isinstance(item.context_expr, ast.Call)
        and SCOPES.fullmatch(syntax.last_name(item.context_expr.func))
        for item in node.items
    )


_reads = cache(syntax.free_names)


@cache
def _sets_up(statement: ast.stmt) -> set[str]:
    """The names that a statement binds, or whose objects it changes."""
    names = syntax.bound_names(statement)
    for node in syntax.in_scope(statement):
        stores = isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(
            node.ctx, ast.Store
        )
        if stores:
            names.add(syntax.root_name(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            callee = node.value.func
            if isinstance(callee, ast.Attribute) and syntax.root_name(callee) not in _LIBRARIES:
                names.add(syntax.root_name(callee))
    return names


_LIBRARIES = {"tf", "tf1", "np", "keras", "plt", "os", "sys", "time", "shutil", "subprocess"}


def _always_runs(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__" or statement.names[0].name == "*"
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        callee = statement.value.func
        is_setting = SETTINGS.fullmatch(syntax.last_name(callee))
        return bool(is_setting) or ast.unparse(callee).startswith("sys.path.")
    return False
