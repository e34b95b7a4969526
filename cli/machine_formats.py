"""The formats for programs: JSON, GitHub annotations, GitLab Code Quality, SARIF and JUnit."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from ..analyzers.findings import Finding, Place
from . import catalog
from .baseline import essence
from .check import Outcome
from .terminal import printable, shown_path
from .text_formats import location
from .version import version
from .walk import repository_folders

Json = dict[str, Any]


def json_text(value: Any) -> str:
    """ASCII, and safe in a CI log. An array has one item a line."""
    if isinstance(value, list) and value:
        text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n]"
    else:
        text = json.dumps(value)
    return re.sub(r"#(?=#(vso)?\[)", r"\\u0023", text) + "\n"


def finding_json(finding: Finding) -> Json:
    fix = finding.fix
    return {
        "code": finding.code,
        "name": finding.name,
        "severity": finding.severity,
        "message": finding.message,
        **_place_json(finding.place),
        "advice": finding.advice,
        "trace": [{"message": step.message, **_place_json(step.place)} for step in finding.trace],
        "fix": fix
        and {"applicability": fix.applicability, "message": fix.message, "caution": fix.caution},
        "declined": finding.declined,
    }


def _place_json(place: Place) -> Json:
    return {
        "filename": place.path,
        "cell": place.cell,
        "location": {"row": place.row, "column": place.column},
        "end_location": {"row": place.end_row, "column": place.end_column},
    }


def as_json(outcome: Outcome) -> str:
    return json_text([finding_json(finding) for finding in outcome.findings])


def as_github(outcome: Outcome) -> str:
    def data(text: str) -> str:
        return printable(text).replace("%", "%25")

    in_repository, lines = _path_namer(), []
    for finding in outcome.findings:
        place = _in_file(finding.place)
        properties = {
            "title": f"ctlflow ({finding.code} {finding.name})",
            "file": in_repository(place.path),
            "line": place.row,
            "endLine": place.end_row,
        }
        if place.row == place.end_row:  # GitHub takes columns only within one line.
            properties |= {"col": place.column, "endColumn": place.end_column}
        listed = ",".join(
            f"{key}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
        )
        # The log shows only the message, so the place is in it too.
        message = data(f"{location(finding.place)}: {finding.code} {finding.message}")
        lines.append(f"::{finding.severity} {listed}::{message}%0A{data(finding.advice)}\n")
    return "".join(lines)


def as_gitlab(outcome: Outcome) -> str:
    in_repository = _path_namer()
    return json_text(
        [
            {
                "description": f"{finding.code}: {_with_cell(finding.place, finding.message)}",
                "check_name": finding.code,
                "fingerprint": fingerprint,
                "severity": "major" if finding.severity == "error" else "minor",
                "location": {
                    "path": in_repository(finding.place.path),
                    "lines": {"begin": _in_file(finding.place).row},
                },
            }
            for finding, fingerprint in _fingerprinted(outcome, in_repository)
        ]
    )


def as_sarif(outcome: Outcome) -> str:
    from urllib.parse import quote

    in_repository = _path_namer()

    def artifact(path: str) -> Json:
        name = in_repository(path)
        if os.path.isabs(name):
            from pathlib import Path

            return {"artifactLocation": {"uri": Path(path).as_uri()}}
        return {"artifactLocation": {"uri": quote(os.fsencode(name))}}

    def located(place: Place) -> Json:
        keys = ("startLine", "startColumn", "endLine", "endColumn")
        region = dict(zip(keys, _in_file(place)[1:5], strict=True))
        return {"physicalLocation": {**artifact(place.path), "region": region}}

    rules = [catalog.rules()[code] for code in sorted({f.code for f in outcome.findings})]
    results = [
        {
            "ruleId": finding.code,
            "level": finding.severity,
            "message": _sarif_text(_with_cell(finding.place, finding.message)),
            "locations": [located(finding.place)],
            "relatedLocations": [
                {"id": n, **located(place), "message": _sarif_text(_with_cell(place, message))}
                for n, (place, message) in enumerate(finding.trace, 1)
            ],
            "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        }
        for finding, fingerprint in _fingerprinted(outcome, in_repository)
    ]
    notifications = [
        {
            "level": "error",
            "message": _sarif_text(problem.message),
            "locations": [{"physicalLocation": artifact(problem.path)}],
        }
        for problem in outcome.problems
    ]
    driver = {"name": "ctlflow", "version": version(), "rules": [_sarif_rule(r) for r in rules]}
    invocation = {
        "executionSuccessful": not notifications,
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json_text({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _sarif_rule(rule: catalog.RuleInfo) -> Json:
    longest = 1024  # GitHub's limit.
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": _sarif_text(rule.summary[:longest]),
        "fullDescription": _sarif_text(rule.explanation.strip().split("\n\n")[0][: longest - 100]),
        "help": _sarif_text(f"{rule.explanation.strip()}\n\n{rule.advice}"),
        "defaultConfiguration": {"level": rule.severity},
    }


def _sarif_text(text: str) -> Json:
    """In SARIF `{0}` is a placeholder and `[a](b)` is a link."""
    if "](" in text:
        text = re.sub(r"[\[\]\\]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def as_junit(outcome: Outcome) -> str:
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    failures, errors = len(outcome.findings), len(outcome.problems)
    counts = {"tests": max(failures + errors, 1), "failures": failures, "errors": errors}
    attributes = {"name": "ctlflow", **{key: str(count) for key, count in counts.items()}}
    root = Element("testsuites", attributes)
    suite = SubElement(root, "testsuite", attributes)

    def case(path: str, name: str, **more: str) -> Element:
        path = printable(shown_path(path))
        return SubElement(suite, "testcase", more, classname=path, name=name, file=path)

    for finding in outcome.findings:
        where, message = location(finding.place), printable(finding.message)
        name = f"{finding.code} {finding.name} at {where}"
        element = case(finding.place.path, name, line=str(_in_file(finding.place).row))
        failure = SubElement(element, "failure", type=finding.severity, message=message)
        failure.text = f"{where}: {message} {printable(finding.advice)}"
    for problem in outcome.problems:
        SubElement(case(problem.path, "not checked"), "error", message=printable(problem.message))
    if not failures + errors:  # Some readers refuse a report without tests.
        SubElement(suite, "testcase", classname="ctlflow", name="no findings")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'


def _in_file(place: Place) -> Place:
    """The place for tools that know no cells: a notebook's findings stand at its start."""
    return Place(place.path, 1, 1, 1, 1) if place.cell else place


def _with_cell(place: Place, message: str) -> str:
    return f"Cell {place.cell}, line {place.row}: {message}" if place.cell else message


def _path_namer() -> Callable[[str], str]:
    """Names paths from the top of the repository, as code hosts want them."""
    top = os.path.join(repository_folders(os.getcwd())[-1], "")
    return cache(lambda path: path.removeprefix(top).replace(os.sep, "/"))


def _fingerprinted(outcome: Outcome, name: Callable[[str], str]) -> Iterator[tuple[Finding, str]]:
    """Each finding with a name that is unique, and that survives moved lines."""
    import hashlib

    seen: Counter[Iterable[str]] = Counter()
    for finding in outcome.findings:
        place = finding.place
        key = (name(place.path), finding.code, essence(outcome.sources[place.path].line_at(place)))
        seen[key] += 1
        yield finding, hashlib.sha256(json.dumps([key, seen[key]]).encode()).hexdigest()[:32]


FORMATS: dict[str, Callable[[Outcome], str]] = {
    "json": as_json,
    "github": as_github,
    "gitlab": as_gitlab,
    "sarif": as_sarif,
    "junit": as_junit,
}
