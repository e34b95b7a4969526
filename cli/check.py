"""What `lint` and `fix` share: from flags to the findings that are to be reported."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..analyzers.findings import Finding, Problem
from ..analyzers.lint import Memory, lint_project
from ..analyzers.project import Project
from ..analyzers.source import Source, SourceError, read_source, size_limit
from .baseline import Baselines
from .catalog import UNUSED_SUPPRESSION
from .discovery import Discovery
from .options import Flags
from .settings import Settings
from .suppression import unsuppressed
from .terminal import UsageError, progress_bar
from .walk import SUFFIXES


class Sources(dict[str, Source]):
    """Files by path, read when first asked for. `overlay` stands in for the disk."""

    def __init__(self, overlay: Mapping[str, bytes]) -> None:
        self.overlay = overlay

    def __missing__(self, path: str) -> Source:
        return self.setdefault(path, read_source(path, self.overlay.get(path)))


class Outcome(NamedTuple):
    findings: list[Finding]
    """In order, without those that are suppressed, ignored for their file or in the baseline."""
    problems: list[Problem]
    sources: Sources
    """The text that the findings' places refer to."""
    checked: frozenset[str]
    """The files that were asked for and could be read."""
    known: list[Finding]
    """The findings that the baseline hides."""


class Check:
    """The projects and settings that the flags lead to. Raises UsageError for bad ones."""

    def __init__(self, flags: Flags, *, writing_baseline: bool = False) -> None:
        self.flags = flags
        _refuse_conflicts(flags)
        paths = flags.paths or ["."]
        self.stdin_path: str | None = None
        self.stdin: dict[str, bytes] = {}
        if flags.stdin_filename or "-" in paths:
            if flags.paths and flags.paths != ["-"]:
                raise UsageError("stdin and paths can't be checked together; give one or the other")
            self.stdin_path = os.path.abspath(flags.stdin_filename or "-")
            self.stdin = {self.stdin_path: sys.stdin.buffer.read(size_limit(self.stdin_path) + 1)}
            paths = [self.stdin_path]
        discovery = Discovery(flags, paths, self.stdin_path)
        found = list(discovery.projects())
        self.problems = discovery.problems
        self.projects: list[Project] = [project for project, _ in found]
        self.settings: dict[str, Settings] = {
            path: settings for project, settings in found for path in project.wanted
        }
        """For each file that was asked for."""
        self.baselines = Baselines([] if flags.no_baseline else found, creating=writing_baseline)
        self._memory = Memory()

    def analyse(self, overlay: Mapping[str, bytes] | None = None) -> Outcome:
        """Lint the projects, with `overlay` in place of the files that it names."""
        from ..rewriters.planning import plan

        sources = Sources({**self.stdin, **(overlay or {})})
        with progress_bar("Checking") as progress:
            report = lint_project(
                self.projects,
                planner=plan,
                overlay=sources.overlay,
                progress=progress,
                memory=self._memory,
            )
        problems = [*self.problems, *report.problems]
        by_path: dict[str, list[Finding]] = {}
        for finding in report.findings:
            by_path.setdefault(finding.place.path, []).append(finding)
        unreadable = {problem.path for problem in problems} - by_path.keys()
        findings: list[Finding] = []
        for path, settings in self.settings.items():
            wants_unused = UNUSED_SUPPRESSION.code in settings.codes and path not in unreadable
            if path in by_path or wants_unused:
                try:
                    findings += self._kept(sources[path], by_path.get(path, []), settings)
                except SourceError as error:
                    problems.append(Problem(path, str(error)))
        new, known = self.baselines.split(in_order(findings), sources)
        checked = frozenset(self.settings.keys() - {problem.path for problem in problems})
        return Outcome(new, sorted(set(problems)), sources, checked, known)

    def exit_status(self, findings: Iterable[Finding], problems: Sequence[Problem]) -> int:
        if problems:
            return 2
        failing = any(
            finding.severity == "error" or self.settings[finding.place.path].fail_on == "warning"
            for finding in findings
        )
        return int(failing and not self.flags.exit_zero)

    def _kept(self, source: Source, findings: list[Finding], settings: Settings) -> list[Finding]:
        codes = settings.codes_for(source.path)
        findings = [finding for finding in findings if finding.code in codes]
        return findings if self.flags.ignore_noqa else unsuppressed(source, findings, codes)


def _refuse_conflicts(flags: Flags) -> None:
    if flags.statistics and flags.output_format not in ("full", "concise", "json"):
        raise UsageError("--statistics is written as text or JSON; choose another --output-format")
    if flags.output_file and flags.output_file.lower().endswith(SUFFIXES):
        raise UsageError(f"--output-file would overwrite {flags.output_file}; name a report file")
    if flags.config and flags.isolated:
        raise UsageError("--isolated reads no settings, not even --config; drop one of them")


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (f.place.path, f.place.cell or 0, f.place[1:5], f.code))
