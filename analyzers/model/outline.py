"""Which classes a package has, what they derive from and which methods they define.

It goes by the text, as parsing every file for this would double the cost of a run.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..library.spellings import LIBRARIES
from ..results import Lead
from .syntax import last_word, words_in
from .words import imports_library

_DEFINITION = re.compile(r"\n(?:class (\w+)\s*(?:\(([^:]*))?|def |[ \t]+def (\w+)\()")
_REGISTERED = re.compile(r"(?s)\n@(?:\w+\.)*(\w+)\.register\b.*?\ndef (\w+)")
_BASE = re.compile(r"(?:([\w.]+)\.)?(\w+)\s*[,)[]")
_FROM_LIBRARY = re.compile(r"\nfrom (?:tensorflow|keras|tf_keras)\b\S* import (\([^)]*|.*)")


class Query(NamedTuple):
    """Asks what `method` may be of an object called `name`.

    With a `path`, `name` is a class of that file, and the query is for its heirs.
    """

    name: str
    method: str
    path: str = ""


@dataclass(eq=False)
class Entry:
    path: str
    name: str
    uses_library: bool
    named_bases: list[tuple[str, str]]
    """Each name, after the module or other name that qualifies it."""
    methods: set[str] = field(default_factory=set)
    bases: list[Entry] = field(default_factory=list)
    heirs: list[Entry] = field(default_factory=list)

    def family(self) -> list[Entry]:
        """It, then all its heirs."""
        members: list[Entry] = [self]
        seen = set(members)
        for member in members:
            members += [heir for heir in member.heirs if heir not in seen]
            seen.update(member.heirs)
        return members


class Outline:
    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        self._by_name: dict[str, list[Entry]] = {}
        self._by_word: dict[str, list[Entry]] = {}
        self._registered: dict[str, list[Lead]] = {}
        """The functions under each `@dispatcher.register(...)`."""
        entries: list[Entry] = []
        for path, text in texts:
            entries += _entries(path, f"\n{text}") if "class " in text else ()
            for name, function in _REGISTERED.findall(text) if ".register" in text else ():
                self._registered.setdefault(name, []).append(Lead(path, "", function))
        for entry in entries:
            self._by_name.setdefault(entry.name, []).append(entry)
            self._by_word.setdefault(last_word(entry.name), []).append(entry)
        for entry in entries:
            for base in filter(None, (self._base(entry, *named) for named in entry.named_bases)):
                entry.bases.append(base)
                base.heirs.append(entry)

    def _base(self, heir: Entry, qualifier: str, name: str) -> Entry | None:
        options = [entry for entry in self._by_name.get(name, ()) if entry is not heir]
        if len(options) > 1:
            file = os.sep + (f"{qualifier}.py" if qualifier else os.path.basename(heir.path))
            options = [entry for entry in options if entry.path.endswith(file)] or options
        return max(options, key=lambda entry: _nearness(entry, heir.path), default=None)

    def leads(self, query: Query) -> list[Lead]:
        name, method, path = query
        if path:
            bases = [entry for entry in self._by_name.get(name, ()) if entry.path == path]
            classes = bases[-1].family()[1:] if bases else []
        elif method == "__call__" and name in self._registered:
            return self._registered[name]
        else:
            classes = [member for head in self._heads(name, method) for member in head.family()]
        return [
            Lead(c.path, c.name, method) for c in classes if method in c.methods and c.uses_library
        ]

    def _heads(self, name: str, method: str) -> list[Entry]:
        """Those of the families of classes that an object called `name` evidently belongs to."""
        word = last_word(name)
        named = self._by_word.get(word, ())
        if method == "__call__" and any("call" in entry.methods for entry in named):
            return []  # It may be a Keras layer.
        heads = [e for e in named if all(last_word(base.name) != word for base in e.bases)]
        if len(heads) == 1:
            return heads
        heads = [
            head
            for head in heads
            if words_in(head.name) <= words_in(name) | {"base", "abstract"}
            and any(method in member.methods for member in head.family())
        ]
        return heads if len({head.path for head in heads}) == 1 else []


def _entries(path: str, text: str) -> list[Entry]:
    entries: list[Entry] = []
    methods = set[str]()
    uses_library = imports_library(text)
    outside = {"tf", *LIBRARIES, *re.findall(r"\w+", " ".join(_FROM_LIBRARY.findall(text)))}
    for name, bases, method in _DEFINITION.findall(text):
        if method:
            methods.add(method)
            continue
        methods = set()
        if name:
            named = [
                (qualifier.rpartition(".")[2], base)
                for qualifier, base in _BASE.findall(bases)
                if (qualifier.partition(".")[0] or base) not in outside
            ]
            entries.append(Entry(path, name, uses_library, named, methods))
    return entries


def _nearness(entry: Entry, path: str) -> int:
    return len(os.path.commonpath([entry.path, path]))
