"""Where a project's imports lead. It goes by the names of files alone."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from typing import NamedTuple

from ..library.spellings import LIBRARIES
from ..project import Project


class Destination(NamedTuple):
    stem: str | None
    """The module's path without `.py` or `/__init__.py`, if the project has it."""
    is_outside: bool
    names: tuple[str, ...]
    """A new file or folder with one of these names could change this."""


def is_library(top: str) -> bool:
    return top in LIBRARIES or top in sys.stdlib_module_names


class Layout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._files = set(project.files)
        self._stems: dict[str, str | None] = {}
        self._tops: dict[tuple[str, str], str | None] = {}
        self._destinations: dict[tuple[str, str | None, int], Destination] = {}

    def file_of(self, stem: str) -> str | None:
        if stem not in self._stems:
            paths = (stem + os.sep + "__init__.py", stem + ".py")
            self._stems[stem] = next(filter(self._is_file, paths), None)
        return self._stems[stem]

    def is_package(self, folder: str) -> bool:
        return self._is_file(folder + os.sep + "__init__.py")

    def exists(self, stem: str) -> bool:
        """Whether `stem` is a module, a package, or a folder that serves as one."""
        if self.file_of(stem):
            return True
        return os.path.isdir(stem) if self.project.loose else stem in self._folders

    def destination(self, folder: str, dotted: str | None, level: int) -> Destination:
        """Where a module's name, after `level` dots, leads from a file in `folder`."""
        key = folder, dotted, level
        if key not in self._destinations:
            self._destinations[key] = self._follow(folder, dotted, level)
        return self._destinations[key]

    def _follow(self, folder: str, dotted: str | None, level: int) -> Destination:
        parts = dotted.split(".") if dotted else []
        names = tuple(parts)
        stem: str | None = folder
        for _ in range(level - 1):
            stem = os.path.dirname(stem)
        if not level:
            top = parts.pop(0)
            if is_library(top):
                return Destination(None, True, ())
            stem = self._find(top, folder)
            if stem is None:
                return Destination(None, True, (top,))
        for part in parts:
            stem += os.sep + part
            if not self.exists(stem):
                return Destination(None, False, names)
        return Destination(stem, False, names)

    def _find(self, name: str, folder: str) -> str | None:
        """The stem of the top-level module `name`, as a file in `folder` sees it."""
        if (name, folder) not in self._tops:
            stems = [base + os.sep + name for base in self._search_path(folder)]
            found = next(filter(self.file_of, stems), None)
            self._tops[name, folder] = found or next(filter(self.exists, stems), None)
        return self._tops[name, folder]

    def _search_path(self, folder: str) -> list[str]:
        root = self.project.root
        top = self._top_of(folder)
        return list(
            dict.fromkeys([top, root, os.path.join(root, "src"), *self._package_parents, folder])
        )

    def home_of(self, path: str) -> str:
        """The top package that holds a file, or else its folder."""
        folder = os.path.dirname(path)
        top = self._top_of(folder)
        while folder != top and os.path.dirname(folder) != top:
            folder = os.path.dirname(folder)
        return folder

    def _top_of(self, folder: str) -> str:
        """The folder from which the package that holds `folder` is imported."""
        while self.is_package(folder) and os.path.dirname(folder) != folder:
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
            if self.is_package(folder):
                return True
        return False

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self._files:
            while (path := os.path.dirname(path)) not in folders:
                folders.add(path)
        return folders
