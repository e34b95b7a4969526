"""Which classes a package has, what they derive from and which methods they define.

It goes by the text, as parsing every file for this would double the cost of a run.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ..library.spellings import LIBRARIES
from ..results import Lead
from .syntax import last_word, words_in
from .words import imports_library

MAX_CANDIDATES = 100
"""With more, the work would grow as callers times candidates."""
_CLASS = re.compile(r"\nclass (\w+)\s*(\([^:]*)?")
_NEXT_DEFINITION = re.compile(r"\n(?:class|def) ")
_METHOD = re.compile(r"\n[ \t]+def (\w+)")
_BASE = re.compile(r"(?:([\w.]+)\.)?(\w+)\s*[,)[]")
_FROM_LIBRARY = re.compile(r"\nfrom (?:tensorflow|keras|tf_keras)\b\S* import (\([^)]*|.*)")
_REGISTERED = re.compile(r"(?s)\n@(?:\w+\.)*(\w+)\.register\b.*?\ndef (\w+)")
_ALL_THAT_COUNTS = re.compile(r"\n(class [^:]*|[ \t]*def \w+|@.*|from [^(\n]*(?:\([^)]*)?)")


def digest(text: str) -> str:
    """The same for two versions of a file if they add the same to an outline."""
    parts = imports_library(text), _ALL_THAT_COUNTS.findall(f"\n{text}")
    return hashlib.sha1(ascii(parts).encode(), usedforsecurity=False).hexdigest()[:16]


class Query(NamedTuple):
    """Asks what `method` may be of an object called `name`.

    With a `path`, `name` is a class of that file, and the query is for its heirs.
    """

    name: str
    method: str
    path: str = ""


class _Class:
    def __init__(self, path: str, head: re.Match[str]) -> None:
        self.path, self.name, self._head = path, head[1], head
        self.named_bases: list[tuple[str, str]] = _BASE.findall(head[2] or "")
        """Each name, after the dotted name that qualifies it."""

    @cached_property
    def methods(self) -> set[str]:
        text, start = self._head.string, self._head.end()
        end = _NEXT_DEFINITION.search(text, start)
        return set(_METHOD.findall(text, start, end.start() if end else len(text)))

    @cached_property
    def outside_names(self) -> set[str]:
        imported = " ".join(_FROM_LIBRARY.findall(self._head.string))
        return {"tf", *LIBRARIES, *re.findall(r"\w+", imported)}

    def uses_library(self) -> bool:
        return imports_library(self._head.string)


class Outline:
    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        self._by_name: dict[str, list[_Class]] = {}
        self._by_word: dict[str, list[_Class]] = {}
        self._by_base: dict[str, list[_Class]] = {}
        self._registered: dict[str, list[Lead]] = {}
        """The functions under each `@dispatcher.register(...)`."""
        self._bases: dict[_Class, list[_Class]] = {}
        for path, text in texts:
            for head in _CLASS.finditer(f"\n{text}" if text.startswith("class ") else text):
                cls = _Class(path, head)
                self._by_name.setdefault(cls.name, []).append(cls)
                self._by_word.setdefault(last_word(cls.name), []).append(cls)
                for _, base in cls.named_bases:
                    self._by_base.setdefault(base, []).append(cls)
            for name, function in _REGISTERED.findall(text) if ".register" in text else ():
                self._registered.setdefault(name, []).append(Lead(path, "", function))

    def leads(self, query: Query) -> list[Lead]:
        found = self._all_leads(query)
        return found if len(found) <= MAX_CANDIDATES else []

    def _all_leads(self, query: Query) -> list[Lead]:
        name, method, path = query
        if path:
            bases = [cls for cls in self._named(name) if cls.path == path]
            classes = self._family(bases[-1])[1:] if bases else []
        elif method == "__call__" and name in self._registered:
            return self._registered[name]
        else:
            classes = [
                member for head in self._heads(name, method) for member in self._family(head)
            ]
        definers = (cls for cls in classes if method in cls.methods and cls.uses_library())
        return [Lead(cls.path, cls.name, method) for cls in definers]

    def _named(self, name: str) -> list[_Class]:
        namesakes = self._by_name.get(name, [])
        return namesakes if len(namesakes) <= MAX_CANDIDATES else []

    def _heads(self, name: str, method: str) -> list[_Class]:
        """Those of the families of classes that an object called `name` evidently belongs to."""
        word = last_word(name)
        named = self._by_word.get(word, ())
        if method == "__call__" and any("call" in cls.methods for cls in named):
            return []  # It may be a Keras layer.
        heads = [c for c in named if all(last_word(b.name) != word for b in self._bases_of(c))]
        if len(heads) == 1:
            return heads
        heads = [
            head
            for head in heads
            if words_in(head.name) <= words_in(name) | {"base", "abstract"}
            and any(method in member.methods for member in self._family(head))
        ]
        return heads if len({head.path for head in heads}) == 1 else []

    def _family(self, head: _Class) -> list[_Class]:
        """It, then all its heirs."""
        members, seen = [head], {head}
        for member in members:
            for heir in self._by_base.get(member.name, ()):
                if heir not in seen and member in self._bases_of(heir):
                    members.append(heir)
                    seen.add(heir)
        return members

    def _bases_of(self, heir: _Class) -> list[_Class]:
        if heir not in self._bases:
            found = (self._base(heir, *named) for named in heir.named_bases)
            self._bases[heir] = list(filter(None, found))
        return self._bases[heir]

    def _base(self, heir: _Class, qualifier: str, name: str) -> _Class | None:
        """Of several classes of that name, the one in the file that is named, or the nearest."""
        options = [cls for cls in self._named(name) if cls is not heir]
        if not options or (qualifier.partition(".")[0] or name) in heir.outside_names:
            return None
        file = f"{qualifier.rpartition('.')[2]}.py" if qualifier else os.path.basename(heir.path)
        options = [cls for cls in options if os.path.basename(cls.path) == file] or options
        folder = heir.path.split(os.sep)
        return max(options, key=lambda cls: sum(map(str.__eq__, cls.path.split(os.sep), folder)))
