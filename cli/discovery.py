"""From the paths on the command line to projects."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator, Sequence
from functools import cache

from ..analyzers.findings import Problem
from ..analyzers.project import Options, Project
from .catalog import UNUSED_SUPPRESSION
from .options import Flags
from .settings import Settings, SettingsFinder
from .walk import CACHE_FOLDER, Listing, ancestors, is_excluded, is_project_root, walk


class _Tree:
    """A project while it is being gathered."""

    def __init__(self, root: str, top: str | None, settings: Settings) -> None:
        self.root, self.top, self.settings = root, top, settings
        """`top` holds the files: the root, a package in it, or None for loose scripts."""
        self.listing = walk(top, settings) if top else Listing([], set(), [], [])
        self.wanted: set[str] = set()
        self.cached = False


class Discovery:
    """The projects of the named paths, each listed whole, whichever part of it was named."""

    def __init__(self, flags: Flags, paths: Sequence[str], stdin_path: str | None) -> None:
        self.problems: list[Problem] = []
        self._flags = flags
        self._finder = SettingsFinder(flags)
        self._trees: dict[tuple[str, str | None], _Tree] = {}
        self._named_folders: set[str] = set()
        self._marked_root = cache(_marked_root)
        self._caching = not flags.no_cache and not stdin_path
        # Shortest first, so that a folder is known before the paths in it.
        for path in sorted({os.path.abspath(path) for path in paths}, key=lambda p: (len(p), p)):
            if os.path.isdir(path):
                self._named_folders.add(path)
                self._add(path, path)
            elif path == stdin_path or os.path.exists(path):
                self._add(path, os.path.dirname(path))
            else:
                self.problems.append(Problem(path, "no such file or folder; check the path"))

    def projects(self) -> Iterator[tuple[Project, Settings]]:
        for tree in self._trees.values():
            if tree.wanted:
                settings = tree.settings
                options = Options(
                    settings.codes - {UNUSED_SUPPRESSION.code},
                    settings.tensorflow_version,
                    settings.keras_version,
                    settings.tracing_decorators,
                )
                files = tuple(sorted(tree.wanted.union(tree.listing.files)))
                wanted, cache_dir = frozenset(tree.wanted), self._cache_dir(tree)
                yield Project(tree.root, files, wanted, options, cache_dir, not tree.top), settings

    def _add(self, path: str, folder: str) -> None:
        root, top, cached = self._bounds(folder)
        settings = self._finder.at(top or root)
        if settings.force_exclude and is_excluded(path, root, settings):
            return
        tree = self._tree(root, top)
        tree.cached |= cached
        if path == folder:
            self._want_folder(tree, folder)
        else:
            tree.wanted.add(path)

    def _bounds(self, folder: str) -> tuple[str, str | None, bool]:
        """The root and the top folder of the project around `folder`, and if it gets a cache."""
        if root := self._marked_root(folder):
            return root, root, True
        named = [above for above in ancestors(folder) if above in self._named_folders]
        outermost = named[-1] if named else folder
        if package := _top_package(outermost):
            return os.path.dirname(package), package, bool(named)
        return outermost, outermost if named else None, bool(named)

    def _tree(self, root: str, top: str | None) -> _Tree:
        if (root, top) not in self._trees:
            self._trees[root, top] = _Tree(root, top, self._finder.at(top or root))
        return self._trees[root, top]

    def _want_folder(self, tree: _Tree, folder: str) -> None:
        # A folder that the project skips is still checked when it is named.
        listing = tree.listing if folder in tree.listing.folders else walk(folder, tree.settings)
        prefix = os.path.join(folder, "")
        tree.wanted.update(path for path in listing.files if path.startswith(prefix))
        self.problems += [p for p in listing.problems if (p.path + os.sep).startswith(prefix)]
        for root in sorted(listing.nested):
            if root.startswith(prefix):
                nested = self._tree(root, root)
                nested.cached = True
                self._want_folder(nested, root)

    def _cache_dir(self, tree: _Tree) -> str | None:
        if not (self._caching and tree.cached and tree.top):
            return None
        if self._flags.cache_dir:
            name = f"{zlib.crc32(os.fsencode(tree.top)):08x}"
            return os.path.join(os.path.abspath(self._flags.cache_dir), name)
        return os.path.join(tree.top, CACHE_FOLDER)


def _marked_root(folder: str) -> str | None:
    # Dotfiles kept in git must not turn every loose script into a crawl of the home folder.
    home = os.path.expanduser("~")
    for above in ancestors(folder):
        if above != home and above != os.path.dirname(above) and is_project_root(above):
            return above
    return None


def _top_package(folder: str) -> str | None:
    package = None
    for above in ancestors(folder):
        if not os.path.isfile(os.path.join(above, "__init__.py")):
            break
        package = above
    return package
