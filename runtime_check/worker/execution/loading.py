"""Importing the user's modules from one side's texts, without their scripts' work."""

from __future__ import annotations

import ast
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import re
import sys
import tokenize
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

from .. import syntax
from ..jobs import MODULE, Plan, Program
from ..outline import outline_of
from .compiling import Compiler


class Loader(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Runs a module one statement at a time, so that one which fails spoils only its own names."""

    def __init__(
        self, plan: Plan, program: Program, compiler: Compiler, extras: dict[str, Any]
    ) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.failures: dict[str, BaseException] = {}
        """By name, why it was never bound."""
        self._plan, self._program, self._compiler, self._extras = plan, program, compiler, extras
        self._paths = {os.path.realpath(path): path for path in program.others | program.texts}
        self._done: set[tuple[str, ast.stmt]] = set()
        self._names: dict[str, str] = {}
        folders = [plan.root, os.path.join(plan.root, "src")]
        for path in program.texts:
            folder, self._names[path] = _import_name(path, program.texts[path])
            folders.insert(0 if path == program.path else len(folders), folder)
        sys.path[:0] = dict.fromkeys(folders)
        sys.meta_path.insert(0, self)
        sys.argv[:] = [program.path]

    def module(self, path: str) -> ModuleType:
        """The module of a file under check. For a loose file, it may still be empty."""
        if path not in self.modules:
            name = self._names[path]
            if "." in name or os.path.basename(path) == "__init__.py":
                importlib.import_module(name)
            if path not in self.modules:
                name += "_" * (name in sys.modules)
                spec = importlib.machinery.ModuleSpec(name, self, origin=path)
                sys.modules[name] = importlib.util.module_from_spec(spec)
                self._adopt(sys.modules[name], path)
        return self.modules[path]

    def need(self, path: str, names: Iterable[str]) -> ModuleType:
        """The module, with `names` set up in it."""
        module = self.module(path)
        outline = outline_of(self._text(path))
        among = outline.importable(self._harmless(path))
        changed = [s for s in among if s not in outline.in_main and self._is_fixed(path, s)]
        self.run(path, outline.needed({*names, *outline.scope_names}, among, changed))
        return module

    def run(self, path: str, statements: Sequence[ast.stmt], strict: bool = False) -> None:
        text = self._text(path)
        fresh = {statement for statement in statements if (path, statement) not in self._done}
        self._done |= {(path, statement) for statement in fresh}
        for statement in outline_of(text).pruned(fresh):
            try:
                exec(self._compiler.compile(path, text, statement), vars(self.modules[path]))
            except (Exception, SystemExit) as error:
                is_import = isinstance(statement, (ast.Import, ast.ImportFrom))
                if (strict and not is_import) or self._is_fixed(path, statement):
                    raise
                self.failures |= dict.fromkeys(syntax.bound_names(statement), error)

    def forget(self) -> None:
        """Let every module run again."""
        for module in self.modules.values():
            sys.modules.pop(module.__name__, None)
        self.modules.clear()
        self._done.clear()

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(fullname, path)
        if spec is None or not (spec.origin or "").endswith(".py"):
            return None
        origin = os.path.realpath(spec.origin or "")
        folder = os.path.dirname(origin)
        is_script = not spec.parent and folder in map(os.path.realpath, self._script_folders())
        if origin not in self._paths and not is_script:
            return None
        spec.loader, spec.origin = self, self._paths.get(origin, origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        path: Any = module.__spec__ and module.__spec__.origin
        self._adopt(module, path)
        self._done = {done for done in self._done if done[0] != path}
        in_main = outline_of(self._text(path)).in_main
        self.run(path, [s for s in self._harmless(path) if s not in in_main])

    def _adopt(self, module: ModuleType, path: str) -> None:
        self.modules[path] = module
        vars(module).update(self._extras, __file__=path)

    def _script_folders(self) -> list[str]:
        return [self._plan.root, os.path.dirname(self._program.path)]

    def _harmless(self, path: str) -> list[ast.stmt]:
        spared = self._program.name.removesuffix(".__init__").rpartition(".")[2]
        return outline_of(self._text(path)).harmless(spared if spared != MODULE else "")

    def _is_fixed(self, path: str, statement: ast.stmt) -> bool:
        """Whether a fix wrote this statement. Then it must run, needed or not."""
        changed = self._program.changed.get(path, ())
        is_fix = self._plan.purpose == "fix" and self._program is self._plan.after
        return is_fix and any(line in changed for line in syntax.all_lines(statement))

    def _text(self, path: str) -> str:
        if (text := self._program.texts.get(path, self._program.others.get(path))) is not None:
            return text
        with tokenize.open(path) as file:
            return file.read()


def _import_name(path: str, text: str) -> tuple[str, str]:
    """The folder from which a file is imported, and its name from there."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    parts = [] if name == "__init__" else [name]
    # A relative import shows that a folder without `__init__.py` is a package all the same.
    dots = max(map(len, re.findall(r"^from (\.+)", text, re.MULTILINE)), default=0)
    while path.endswith(".py") and (
        dots > 0 or os.path.exists(os.path.join(folder, "__init__.py"))
    ):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
        dots -= 1
        if not package:
            break
    if any("." in part or not part for part in parts):
        return os.path.dirname(path), name.replace(".", "_")
    return folder, ".".join(parts)
