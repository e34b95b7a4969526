"""Baselines: files that list known findings, so that only new ones are reported."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..analyzers.findings import Finding
from ..analyzers.project import Project
from ..analyzers.source import Source
from .settings import Settings
from .terminal import UsageError, shown_path
from .walk import repository_folders

DEFAULT_NAME = "ctlflow-baseline.json"
FORMAT_VERSION = 1
LONGEST_LINE = 400


class Entry(NamedTuple):
    """A known finding. It holds no line number, so that it survives edits around it."""

    path: str
    code: str
    definition: str
    line: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.code, essence(self.line)


def essence(line: str) -> str:
    """A line without what formatters change."""
    return "".join(line[:LONGEST_LINE].split()).replace("'", '"')


class Baseline:
    def __init__(self, path: str, *, creating: bool) -> None:
        self.path = path
        self.entries = [] if creating and not os.path.exists(path) else _read(path)
        self.codes: dict[str, frozenset[str]] = {}
        """For each file that is being checked against this baseline, the rules being run."""

    def entry(self, finding: Finding, sources: Mapping[str, Source]) -> Entry:
        place = finding.place
        path = os.path.relpath(place.path, os.path.dirname(self.path)).replace(os.sep, "/")
        definition = finding.callers[-1].name if finding.callers else ""
        line = sources[place.path].line_at(place)[:LONGEST_LINE].strip()
        return Entry(path, finding.code, definition, line)

    def lists(self, entries: Sequence[Entry]) -> list[bool]:
        """Which of `entries` are known. Each line of the file answers for one at most."""
        exact = Counter((entry.key, entry.definition) for entry in self.entries)
        spare = Counter(entry.key for entry in self.entries)
        known = [False] * len(entries)
        # First within the same function, so that it is the copy of a known line that is reported.
        for renamed in (False, True):
            for index, entry in enumerate(entries):
                key = entry.key
                if not known[index] and spare[key] and (renamed or exact[key, entry.definition]):
                    known[index] = True
                    spare[key] -= 1
                    exact[key, entry.definition] -= 1
        return known

    def updated(
        self, known: Sequence[Finding], sources: Mapping[str, Source], checked: frozenset[str]
    ) -> list[Entry]:
        """The entries for `known`, and those on which a run over `checked` has nothing to say."""
        fresh = [self.entry(f, sources) for f in known if f.place.path in self.codes]
        kept = self._beyond(checked)
        # A file that was checked only in part has findings, and keeps its entries too.
        return kept + list((Counter(fresh) - Counter(kept)).elements())

    def _beyond(self, checked: frozenset[str]) -> list[Entry]:
        folder = os.path.dirname(self.path)
        paths = [os.path.normpath(os.path.join(folder, entry.path)) for entry in self.entries]
        return [
            entry
            for entry, path in zip(self.entries, paths, strict=True)
            if not (path in checked and entry.code in self.codes.get(path, ()))
            and os.path.exists(path)
        ]

    def text(self, entries: Sequence[Entry]) -> str:
        """One finding a line, in order, so that diffs and merges stay small."""
        lines = ",".join(f"\n    {json.dumps(entry._asdict())}" for entry in sorted(entries))
        return f'{{\n  "version": {FORMAT_VERSION},\n  "findings": [{lines}\n  ]\n}}\n'


class Baselines:
    """The baseline of each project: the one in its settings, or else the nearest default one."""

    def __init__(self, projects: Sequence[tuple[Project, Settings]], *, creating: bool) -> None:
        self.by_path: dict[str, Baseline] = {}
        for project, settings in projects:
            path = settings.baseline or _nearest(project.root, projects, creating)
            if path:
                if path not in self.by_path:
                    self.by_path[path] = Baseline(path, creating=creating)
                self.by_path[path].codes.update(dict.fromkeys(project.wanted, settings.codes))

    def split(
        self, findings: list[Finding], sources: Mapping[str, Source]
    ) -> tuple[list[Finding], list[Finding]]:
        """The new findings and the known ones."""
        known: set[int] = set()
        for baseline in self.by_path.values():
            indices = [i for i, f in enumerate(findings) if f.place.path in baseline.codes]
            listed = baseline.lists([baseline.entry(findings[i], sources) for i in indices])
            known.update(i for i, is_known in zip(indices, listed, strict=True) if is_known)
        new = [finding for index, finding in enumerate(findings) if index not in known]
        return new, [findings[index] for index in sorted(known)]


def _nearest(root: str, projects: Sequence[tuple[Project, Settings]], creating: bool) -> str | None:
    # A project inside another that is being checked shares its baseline, with git or without.
    outer = [p.root for p, _ in projects if root.startswith(os.path.join(p.root, ""))]
    folders = [*repository_folders(root), *sorted(outer, reverse=True)]
    paths = [os.path.join(folder, DEFAULT_NAME) for folder in folders]
    return next(filter(os.path.isfile, paths), min(paths, key=len) if creating else None)


def _read(path: str) -> list[Entry]:
    name = shown_path(path)
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        version = document["version"]
        if version > FORMAT_VERSION:
            raise UsageError(f"{name}: baseline format {version} is too new; upgrade ctlflow")
        return [Entry(*(str(item[key]) for key in Entry._fields)) for item in document["findings"]]
    except OSError as error:
        remedy = "check the path, or make it with `ctlflow lint --write-baseline`"
        raise UsageError(f"{name}: {error.strerror}; {remedy}") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"no `{error.args[0]}`" if isinstance(error, KeyError) else error
        remedy = "repair it, or delete it and run `ctlflow lint --write-baseline`"
        raise UsageError(f"{name}: not a ctlflow baseline ({cause}); {remedy}") from None
