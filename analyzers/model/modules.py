"""What is known of a file without running any of it."""

from __future__ import annotations

import ast
import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..source import Source
from ..versions import Versions, versions_of
from .syntax import bindings_in, first_row, is_docstring, statements_in, targets_of, walk, words_in
from .words import TRACES, Words, has_any

if TYPE_CHECKING:
    from .values import External, FunctionNode
    from .workspace import Workspace

_GLOBAL_STATEMENT = re.compile(r"global[ \t]+([\w, \t]+)")
_NAME = re.compile(r"\w+")


def is_test(path: str) -> bool:
    name = os.path.basename(path)
    return "test" in name.lower() and "test" in words_in(name)


class Module:
    """To use `source`, `tree` or `parents` makes an analysis depend on all of the file.

    The rest look at one global's statements or at one fact, so other edits leave it in the cache.
    """

    def __init__(self, source: Source, workspace: Workspace) -> None:
        self.path = source.path
        self.folder = os.path.dirname(source.path)
        self.is_test = is_test(source.path)
        self.is_library = workspace.layout.is_package(self.folder) and not self.is_test
        self.workspace = workspace
        self.name_uses: dict[ast.AST, dict[str, set[str]]] = {}
        self.libraries: dict[str, External] = {}
        """The globals that are imported from a library, which no file of the project can change."""
        self._source = source
        self._tree = source.parse()
        self._digests: dict[int, str] = {}
        self._mentions: dict[tuple[ast.AST, Words], bool] = {}
        self._bindings: dict[ast.AST, dict[str, list[ast.AST]]] = {}
        self._attribute_stores: dict[ast.ClassDef, dict[str, list[ast.FunctionDef]]] = {}

    @property
    def source(self) -> Source:
        self.workspace.read_whole.add(self.path)
        return self._source

    @property
    def tree(self) -> ast.Module:
        self.workspace.read_whole.add(self.path)
        return self._tree

    @property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Costs a walk of the whole tree, so ask only when a fault is likely."""
        self.workspace.read_whole.add(self.path)
        return self._parents

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in walk(self._tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def versions(self) -> Versions:
        declared = self.workspace.declared(self.folder)
        return versions_of(self._source.text, self._tree, declared, self.workspace.project.options)

    @cached_property
    def rebound_globals(self) -> frozenset[str]:
        """Names that some function may declare `global`. Too many only costs precision."""
        lists = _GLOBAL_STATEMENT.findall(self._source.text)
        return frozenset(name.strip() for names in lists for name in names.split(","))

    @cached_property
    def home(self) -> str:
        return self.workspace.layout.home_of(self.path)

    @cached_property
    def imports(self) -> list[str]:
        """The dotted names of its absolute imports at the top level."""
        return [
            f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            for node in statements_in(self._tree.body)
            if isinstance(node, (ast.Import, ast.ImportFrom)) and not getattr(node, "level", 0)
            for alias in node.names
        ]

    @cached_property
    def takes_only_compat_v1(self) -> bool:
        ways = {"tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2"}
        return ways.intersection(self.imports) == {"tensorflow.compat.v1"}

    @cached_property
    def imported_tops(self) -> list[str]:
        return sorted({name.partition(".")[0] for name in self.imports})

    def binders(self, name: str) -> Sequence[ast.AST]:
        """The statements that bind a global. Those of "*" are the star imports."""
        self.workspace.asked.add((self.path, name))
        return self.bindings(self._tree).get(name, ())

    def premise(self, node: ast.AST, claim: str) -> str:
        """Something taken for granted about a function or class, which any file may refute."""
        return f"{self.path}:{self.label(node)}:{claim}"

    def label(self, node: ast.AST) -> str:
        """Names a line in a way that edits to other top-level statements do not change."""
        row = getattr(node, "lineno", 0)
        number = self._statement_at(node)
        if number < 0:
            return ""
        if number not in self._digests:
            text = self._text_of_statement(number).encode(errors="replace")
            self._digests[number] = hashlib.sha1(text, usedforsecurity=False).hexdigest()[:16]
        return f"{self._digests[number]}+{row - self._starts[number]}"

    @cached_property
    def _starts(self) -> list[int]:
        return [first_row(statement) for statement in self._tree.body]

    def _statement_at(self, node: ast.AST) -> int:
        return bisect_right(self._starts, getattr(node, "lineno", 0)) - 1

    def _text_of_statement(self, number: int) -> str:
        first, last = self._starts[number], self._tree.body[number].end_lineno
        return "\n".join(self._source.lines[first - 1 : last])

    def tracing_names(self) -> frozenset[str]:
        """The globals that start a trace, or name another that does."""
        texts = {
            name: "\n".join(map(self._code_around, statements)) + "\n"
            for name, statements in self.bindings(self._tree).items()
        }
        found = new = {name for name, text in texts.items() if has_any(text, TRACES)}
        users: dict[str, list[str]] = {}
        for name in texts.keys() - found if found else ():
            for used in texts.keys() & set(_NAME.findall(texts[name])):
                users.setdefault(used, []).append(name)
        while new := {user for name in new for user in users.get(name, ())} - found:
            found = found | new
        return frozenset(found)

    def _code_around(self, statement: ast.AST) -> str:
        """The text of its top-level statement, without docstrings."""
        return "".join(self._text_of_statement(self._statement_at(statement)).split('"""')[::2])

    def text_of(self, node: FunctionNode) -> str:
        """The text of a function's body after its docstring."""
        start = node.lineno - 1
        if not isinstance(node, ast.Lambda):
            first = node.body[0]
            start = first.end_lineno if is_docstring(first) else first_row(first) - 1
        return "\n".join(self._source.lines[start : node.end_lineno])

    def mentions(self, node: FunctionNode | None, words: Words) -> bool:
        """Whether a function, or else the whole file, has one of `words`."""
        if node is None:
            return self.workspace.mentions(self.path, words)
        found = self._mentions.get((node, words))
        if found is None:
            found = self._mentions[node, words] = has_any(self.text_of(node), words)
        return found

    def bindings(self, block: ast.AST) -> dict[str, list[ast.AST]]:
        """The names bound in the body of a module, class, function or loop."""
        if block not in self._bindings:
            body = getattr(block, "body", ())
            self._bindings[block] = bindings_in(body if isinstance(body, list) else ())
        return self._bindings[block]

    def attribute_stores(self, cls: ast.ClassDef) -> dict[str, list[ast.FunctionDef]]:
        """For each attribute, the methods of `cls` that assign it on `self`."""
        if cls not in self._attribute_stores:
            stores = self._attribute_stores[cls] = {}
            for method in cls.body:
                if isinstance(method, ast.FunctionDef) and method.args.args:
                    for name in _stored_attributes(method, method.args.args[0].arg):
                        stores.setdefault(name, []).append(method)
        return self._attribute_stores[cls]


def _stored_attributes(function: ast.FunctionDef, receiver: str) -> set[str]:
    names = set()
    for statement in statements_in(function.body):
        if isinstance(statement, ast.FunctionDef):
            names |= _stored_attributes(statement, receiver)
        for target in targets_of(statement):
            if isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == receiver:
                names.add(target.attr)
    return names
