"""Keeps each file's result until something that it learnt from a file has changed."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any

from .findings import Definition, Edit, Finding, Fix, Place, Step
from .project import Project
from .results import ALL_OF_IT, ANY_FILE, OUTLINE, Candidate, Fact, Question, UnitResult
from .source import SourceError, read_bytes
from .versions import requirement_texts


def _digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def _content(path: str, overlay: Mapping[str, bytes]) -> str:
    try:
        return _digest(overlay[path] if path in overlay else read_bytes(path))
    except SourceError as error:
        return str(error)


def _stamps(paths: Iterable[str]) -> list[int]:
    try:
        return [os.stat(path).st_mtime_ns for path in paths]
    except OSError:
        return []


@cache
def _own_version() -> str:
    """Stands for ctlflow's code. A release number would miss installs from git."""
    top = os.path.dirname(os.path.dirname(__file__))
    stamps = [sys.version]
    for package in ("analyzers", "rewriters"):
        for folder, _, names in sorted(os.walk(os.path.join(top, package))):
            for name in sorted(name for name in names if name.endswith(".py")):
                status = os.stat(os.path.join(folder, name))
                stamps.append(f"{name} {status.st_size} {status.st_mtime_ns}")
    return _digest("\n".join(stamps).encode())


def _folders(paths: Iterable[str], root: str) -> Iterable[str]:
    folders: set[str] = set()
    for folder in {os.path.dirname(path) for path in paths}:
        while folder not in folders and len(folder) >= len(root):
            folders.add(folder)
            folder = os.path.dirname(folder)
    return sorted(folders)


def unaffected(
    results: Mapping[str, UnitResult],
    changed: Collection[str],
    project: Project,
    overlay: Mapping[str, bytes],
) -> dict[str, UnitResult]:
    """The results whose facts still hold, now that the `changed` files are as in `project`."""
    if not changed:
        return dict(results)
    facts = {fact for result in results.values() for fact in result.facts}
    from .model.workspace import Workspace

    workspace = Workspace(project, overlay)

    def holds(path: str, question: Question, answer: str) -> bool:
        if path == ANY_FILE:
            # The files that matched before were read whole.
            return not any(workspace.matches(other, str(question)) for other in changed)
        return question != ALL_OF_IT and workspace.fact(path, question)[2] == answer

    # What was asked of a folder's classes takes long to ask again, and most edits leave it.
    alike = {
        fact[0] for fact in facts if fact[1] == OUTLINE and fact[0] in changed and holds(*fact)
    }
    touched = {*changed, *_folders(set(changed) - alike, project.root), ANY_FILE}
    doubted = sorted((fact for fact in facts if fact[0] in touched), key=itemgetter(0))
    stale = {fact for fact in doubted if not holds(*fact)}
    return {path: result for path, result in results.items() if stale.isdisjoint(result.facts)}


class Cache:
    """The results stored for one project. The file is a checksum line, then JSON."""

    def __init__(self, project: Project, overlay: Mapping[str, bytes], plans: bool) -> None:
        self.project, self.overlay = project, overlay
        self.folder = project.cache_dir or ""
        options = project.options._replace(codes=sorted(project.options.codes))
        self.path = os.path.join(
            self.folder, _digest(ascii((project.root, options, plans)).encode())
        )
        folders = _folders(project.files, project.root)
        requirements = [(f, text) for f in folders for text in requirement_texts(f)]
        self.key = _digest(ascii((_own_version(), requirements)).encode())
        self.stamps = _stamps(project.files)
        self.contents = {path: _content(path, overlay) for path in project.files}

    def load(self) -> dict[str, UnitResult]:
        """The stored results that still hold."""
        try:
            with open(self.path, "rb") as file:
                checksum, body = file.readline().strip(), file.read()
            stored = json.loads(body) if checksum.decode() == _digest(body) else {}
            return self._still_valid(stored) if stored.get("key") == self.key else {}
        except (OSError, ValueError):
            return {}

    def _still_valid(self, stored: dict[str, Any]) -> dict[str, UnitResult]:
        before: dict[str, str] = stored["contents"]
        changed = {path for path, _ in before.items() ^ self.contents.items()}
        names = self._names_of(before.keys() ^ self.contents.keys(), before)
        if "__init__" in names:
            return {}  # Packages have moved, so any import may mean something else.
        paths = stored["paths"]
        questions = [q if isinstance(q, str) else tuple(q) for q in stored["questions"]]
        facts = [(paths[path], questions[asked], answer) for path, asked, answer in stored["facts"]]
        results = {
            unit: UnitResult(
                [_candidate(candidate) for candidate in candidates],
                refuted,
                [facts[number] for number in read],
                imported,
                problem,
                clues,
            )
            for unit, (candidates, refuted, read, imported, problem, clues) in stored["results"]
            if names.isdisjoint(imported)
        }
        return unaffected(results, changed, self.project, self.overlay)

    def _names_of(self, moved: Iterable[str], before: Mapping[str, str]) -> set[str]:
        """The names of the files that came or went, and of the folders that did so with them."""
        names = set()
        for path in moved:
            names.add(os.path.splitext(os.path.basename(path))[0])
            others = self.contents if path in before else before
            folder = os.path.dirname(path)
            while others and not any(other.startswith(folder + os.sep) for other in others):
                folder, name = os.path.split(folder)
                names.add(name)
                if not name:
                    break
        return names

    def save(self, results: Mapping[str, UnitResult]) -> None:
        if _stamps(self.contents) != self.stamps:
            return  # A file was edited meanwhile, so a result may not belong to its hash.
        paths = defaultdict[str, int](itertools.count().__next__)
        facts = defaultdict[Fact, int](itertools.count().__next__)
        questions = defaultdict[Question, int](itertools.count().__next__)
        stored = {
            "key": self.key,
            "contents": self.contents,
            "results": [
                (unit, result._replace(facts=[facts[fact] for fact in result.facts]))
                for unit, result in results.items()
            ],
            "facts": [(paths[path], questions[asked], answer) for path, asked, answer in facts],
            "paths": list(paths),
            "questions": list(questions),
        }
        body = json.dumps(stored, separators=(",", ":")).encode()
        # A cache that cannot be written only costs time.
        with contextlib.suppress(OSError):
            os.makedirs(self.folder, exist_ok=True)
            with (
                contextlib.suppress(FileExistsError),
                open(f"{self.folder}/.gitignore", "x") as file,
            ):
                file.write("*\n")
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                file.write(_digest(body).encode() + b"\n" + body)
            os.replace(file.name, self.path)


def _candidate(stored: list[Any]) -> Candidate:
    finding = Finding(*stored[0])
    fix = finding.fix and Fix(*finding.fix)
    if fix:
        edits = tuple(
            Edit(path, action, (a, b, c, d), text) for path, action, (a, b, c, d), text in fix.edits
        )
        fix = fix._replace(edits=edits, readings=tuple(fix.readings), changes=tuple(fix.changes))
    finding = finding._replace(
        place=Place(*finding.place),
        callers=tuple(Definition(*caller) for caller in finding.callers),
        trace=tuple(Step(Place(*place), message) for place, message in finding.trace),
        fix=fix,
    )
    return Candidate(finding, *stored[1:])
