"""A project's files, parsed when first needed, and where its imports lead."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from ..project import Project
from ..source import Source, SourceError, read_source
from ..versions import Versions, declared_versions, versions_of
from .syntax import bindings_in, is_docstring, statements_in, targets_of
from .values import External

MAX_PARSED_SIZE = 7_000_000
"""Characters of source whose trees a worker keeps. A tree takes about 25 bytes for each."""
_GLOBAL_STATEMENT = re.compile(r"global[ \t]+([\w, \t]+)")


class Module:
    """What is known of a file without running any of it."""

    def __init__(self, source: Source, workspace: Workspace) -> None:
        self.source = source
        self.path = source.path
        self.workspace = workspace
        self.tree = source.parse()
        self.name_uses: dict[ast.AST, dict[str, set[str]]] = {}
        self.libraries: dict[str, External] = {}
        """The globals that are imported from a library, which no file of the project can change."""
        self._mentions: dict[tuple[ast.AST, tuple[str, ...]], bool] = {}
        self._bindings: dict[ast.AST, dict[str, list[ast.AST]]] = {}
        self._attribute_stores: dict[ast.ClassDef, dict[str, list[ast.FunctionDef]]] = {}

    @cached_property
    def versions(self) -> Versions:
        project = self.workspace.project
        declared = self.workspace.declared(os.path.dirname(self.path))
        return versions_of(self.source.text, self.tree, declared, project.options)

    @cached_property
    def rebound_globals(self) -> frozenset[str]:
        """Names that some function may declare `global`. Too many only costs precision."""
        lists = _GLOBAL_STATEMENT.findall(self.source.text)
        return frozenset(name.strip() for names in lists for name in names.split(","))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Costs a walk of the whole tree, so ask only when a fault is likely."""
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def text_of(self, node: ast.AST) -> str:
        """The text of a function's body after its docstring, or else of the whole module."""
        if isinstance(node, ast.Lambda):
            return "\n".join(self.source.lines[node.lineno - 1 : node.end_lineno])
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return self.source.text
        first = node.body[0]
        start = first.end_lineno if is_docstring(first) else first.lineno - 1
        return "\n".join(self.source.lines[start : node.end_lineno])

    def mentions(self, node: ast.AST, words: tuple[str, ...]) -> bool:
        found = self._mentions.get((node, words))
        if found is None:
            text = self.text_of(node)
            found = self._mentions[node, words] = any(word in text for word in words)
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


class Workspace:
    """The parsed files of one project. Nothing in it depends on which file is being analysed."""

    def __init__(self, project: Project, overlay: Mapping[str, bytes]) -> None:
        self.project = project
        self.overlay = overlay
        self._files = set(project.files)
        self._parsed_size = 0
        self._text_tests: dict[tuple[str, object], bool] = {}
        self._modules: dict[str, Module | SourceError] = {}
        self._declared: dict[str, Versions] = {}
        self._stems: dict[str, str | None] = {}
        self._found: dict[tuple[str, str], str | None] = {}

    def source(self, path: str) -> Source | SourceError:
        module = self._modules.get(path)
        if module is not None:
            return module.source if isinstance(module, Module) else module
        try:
            return read_source(path, self.overlay.get(path))
        except SourceError as error:
            return error

    def text_is(self, path: str, test: Callable[[str], bool]) -> bool:
        if (path, test) not in self._text_tests:
            source = self.source(path)
            self._text_tests[path, test] = isinstance(source, Source) and test(source.text)
        return self._text_tests[path, test]

    def module(self, path: str) -> Module | SourceError:
        # Taken out and put back, so that the dict stays in order of use.
        module = self._modules[path] = self._modules.pop(path, None) or self._parse(path)
        return module

    def _parse(self, path: str) -> Module | SourceError:
        try:
            module = Module(read_source(path, self.overlay.get(path)), self)
        except SourceError as error:
            return error
        self._parsed_size += len(module.source.text)
        return module

    @contextmanager
    def visiting(self, path: str) -> Iterator[None]:
        """Afterwards free the file unless another needed it, and the least used of the rest."""
        is_needed = path in self._modules
        yield
        if not is_needed:
            self._forget(path)
        while self._parsed_size > MAX_PARSED_SIZE:
            self._forget(next(iter(self._modules)))

    def _forget(self, path: str) -> None:
        module = self._modules.pop(path, None)
        self._parsed_size -= len(module.source.text) if isinstance(module, Module) else 0

    def declared(self, folder: str) -> Versions:
        return declared_versions(folder, self.project.root, self._declared)

    def file_of(self, stem: str) -> str | None:
        if stem not in self._stems:
            paths = (stem + os.sep + "__init__.py", stem + ".py")
            self._stems[stem] = next(filter(self._is_file, paths), None)
        return self._stems[stem]

    def exists(self, stem: str) -> bool:
        """Whether `stem` is a module, a package, or a folder that serves as one."""
        if self.file_of(stem):
            return True
        return os.path.isdir(stem) if self.project.loose else stem in self._folders

    def find(self, name: str, importer: str) -> str | None:
        """The stem of the top-level module `name`, as the file `importer` sees it."""
        folder = os.path.dirname(importer)
        if (name, folder) not in self._found:
            stems = [base + os.sep + name for base in self._search_path(folder)]
            found = next(filter(self.file_of, stems), None) or next(
                filter(self.exists, stems), None
            )
            self._found[name, folder] = found
        return self._found[name, folder]

    def _search_path(self, folder: str) -> list[str]:
        root = self.project.root
        top = self._top_of(folder)
        return list(
            dict.fromkeys([top, root, os.path.join(root, "src"), *self._package_parents, folder])
        )

    def _top_of(self, folder: str) -> str:
        """The folder from which the package that holds `folder` is imported."""
        while self._is_file(folder + os.sep + "__init__.py") and os.path.dirname(folder) != folder:
            folder = os.path.dirname(folder)
        return folder

    def _is_file(self, path: str) -> bool:
        return path in self._files or (self.project.loose and os.path.isfile(path))

    @cached_property
    def _package_parents(self) -> list[str]:
        markers = (path for path in self._files if path.endswith(os.sep + "__init__.py"))
        parents = {self._top_of(os.path.dirname(path)) for path in markers}
        # A package below a folder that merely lacks `__init__.py` is no top package.
        return sorted(parent for parent in parents if not self._inside_package(parent))

    def _inside_package(self, folder: str) -> bool:
        while len(folder) > len(self.project.root):
            folder = os.path.dirname(folder)
            if self._is_file(folder + os.sep + "__init__.py"):
                return True
        return False

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self._files:
            while (path := os.path.dirname(path)) not in folders:
                folders.add(path)
        return folders
