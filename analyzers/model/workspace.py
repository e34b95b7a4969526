"""A project's files, parsed when first needed, and what an analysis has asked of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..project import Project
from ..results import ALL_OF_IT, ANY_FILE, OUTLINE, Fact, Lead, Question
from ..source import Source, SourceError, read_source
from ..versions import Versions, declared_versions
from .layout import Layout
from .modules import Module, is_test
from .outline import Outline, Query, digest
from .words import TRACES, Words, has_any, imports_library

MAX_PARSED_SIZE = 7_000_000
"""Characters of source whose trees a worker keeps. A tree takes about 25 bytes for each."""
_IMPORTS_LIBRARY = "<imports library>"
_LEADS = "<leads>"
_SETUP = "<setup>"
_TRACING_NAMES = "<tracing names>"


class Workspace:
    """No answer that it gives depends on which files were analysed before."""

    def __init__(self, project: Project, overlay: Mapping[str, bytes]) -> None:
        self.project = project
        self.overlay = overlay
        self.layout = Layout(project)
        self.asked: set[tuple[str, Question]] = set()
        self.read_whole: set[str] = set()
        self.imported_names: set[str] = set()
        """A new file or folder with one of these names could change what an import means."""
        self._parsed_size = 0
        self._idle: str | None = None
        self._modules: dict[str, Module | SourceError] = {}
        self._texts: dict[str, str] = {}
        """Those of the parsed files."""
        self._unparsed: dict[str, Source] = {}
        """Read for their words, and kept for their turn to be parsed."""
        self._declared: dict[str, Versions] = {}
        self._mentions: dict[tuple[str, Words], bool] = {}
        self._importers: dict[str, bool] = {}
        self._tracing_names: dict[str, frozenset[str]] = {}
        self._outlines: dict[str, Outline] = {}
        self._leads: dict[tuple[str, Query], list[Lead]] = {}
        self._facts: dict[tuple[str, Question], Fact] = {}

    def module(self, path: str) -> Module | SourceError:
        self.asked.add((path, _SETUP))
        # Taken out and put back, so that the dict stays in order of use.
        module = self._modules[path] = self._modules.pop(path, None) or self._parse(path)
        return module

    def _parse(self, path: str) -> Module | SourceError:
        try:
            source = self._unparsed.pop(path, None) or read_source(path, self.overlay.get(path))
            module = Module(source, self)
        except SourceError as error:
            return error
        self._texts[path] = source.text
        self._parsed_size += len(source.text)
        return module

    def mentions(self, path: str, words: Words) -> bool:
        """Whether a file has one of `words`. It is not parsed for this."""
        question = path, words
        self.asked.add(question)
        found = self._mentions.get(question)
        if found is None:
            found = self._mentions[question] = has_any(self._text(path), words)
        return found

    def imports_library(self, path: str) -> bool:
        self.asked.add((path, _IMPORTS_LIBRARY))
        if path not in self._importers:
            self._importers[path] = imports_library(self._text(path))
        return self._importers[path]

    def _text(self, path: str) -> str:
        if path in self._texts:
            return self._texts[path]
        try:
            if path not in self._unparsed:
                self._unparsed[path] = read_source(path, self.overlay.get(path))
        except SourceError:
            return ""
        return self._unparsed[path].text

    def tracing_names(self, path: str) -> frozenset[str]:
        if not self.mentions(path, TRACES):
            return frozenset()
        self.asked.add((path, _TRACING_NAMES))
        if path not in self._tracing_names:
            module = self.module(path)
            names = module.tracing_names() if isinstance(module, Module) else ()
            self._tracing_names[path] = frozenset(names)
        return self._tracing_names[path]

    def leads(self, folder: str, query: Query) -> list[Lead]:
        self.asked.add((folder, (_LEADS, *query)))
        if (folder, query) not in self._leads:
            self._leads[folder, query] = self._outline(folder).leads(query)
        return self._leads[folder, query]

    def _outline(self, folder: str) -> Outline:
        if folder not in self._outlines:
            paths = sorted(path for path in self.project.files if path.startswith(folder + os.sep))
            texts = ((path, self._text(path)) for path in paths if not is_test(path))
            self._outlines[folder] = Outline(texts)
        return self._outlines[folder]

    def search(self, pattern: str) -> Iterator[str]:
        """The files that match: of the project, or of those that a loose script has led to."""
        self.asked.add((ANY_FILE, pattern))
        reached = self._files_asked() if self.project.loose else ()
        for path in sorted({*self.project.files, *reached}):
            if self.matches(path, pattern):
                self.read_whole.add(path)
                yield path

    def _files_asked(self) -> set[str]:
        return {path for path, _ in self.asked} - {ANY_FILE, *self._outlines}

    def matches(self, path: str, pattern: str) -> bool:
        return bool(re.search(pattern, self._text(path)))

    def declared(self, folder: str) -> Versions:
        return declared_versions(folder, self.project.root, self._declared)

    @contextmanager
    def visiting(self, path: str) -> Iterator[None]:
        """Afterwards free the file if no other is likely to import it, and the least used."""
        was_imported = path in self._modules
        self._idle = None
        self.asked, self.read_whole, self.imported_names = set(), {path}, set()
        yield
        if not was_imported and (is_test(path) or self._idle == path):
            self._forget(path)
        while self._parsed_size > MAX_PARSED_SIZE:
            self._forget(next(iter(self._modules)))

    def note_idle(self, path: str) -> None:
        """Few will ask for a file without TensorFlow, and a tree is cheapest to free when new."""
        self._idle = path

    def _forget(self, path: str) -> None:
        self._modules.pop(path, None)
        self._parsed_size -= len(self._texts.pop(path, ""))

    def facts_read(self, path: str) -> list[Fact]:
        """What the visit to `path` has learnt. Only a cache repays recording the answers."""
        whole = set(self.read_whole)
        if self.project.cache_dir is None:
            whole.update(self._files_asked())
        parts = [self.fact(*question) for question in list(self.asked) if question[0] not in whole]
        if self.project.cache_dir is not None:
            parts.append(self.fact(path, OUTLINE))
        return [*((other, ALL_OF_IT, "") for other in whole), *parts]

    def fact(self, path: str, question: Question) -> Fact:
        if (path, question) not in self._facts:
            self._facts[path, question] = path, question, self._answer(path, question)
        return self._facts[path, question]

    def _answer(self, path: str, question: Question) -> str:
        if path == ANY_FILE:
            return ""
        if isinstance(question, tuple) and question[:1] == (_LEADS,):
            return str(self.leads(path, Query(*question[1:])))
        if isinstance(question, tuple):
            return str(self.mentions(path, question))
        if question == OUTLINE:
            return digest(self._text(path))
        if question == _IMPORTS_LIBRARY:
            return str(self.imports_library(path))
        if question == _TRACING_NAMES:
            return " ".join(sorted(self.tracing_names(path)))
        module = self.module(path)
        if isinstance(module, SourceError):
            return "unreadable"
        if question == _SETUP:
            setup = module.versions, module.takes_only_compat_v1, module.imported_tops
            return str([*setup, *sorted(module.rebound_globals)])
        return " ".join(map(module.label, module.binders(question)))
