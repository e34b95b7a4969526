"""Lints source text in memory."""

import textwrap

from ctlflow.analyzers.lint import lint_project
from ctlflow.analyzers.project import Options, Project
from ctlflow.analyzers.rules import all_rules

ROOT = "/no-such-project"
HEADER = "import tensorflow as tf\n"


def lint_files(files, *, select=(), wanted=None, **options):
    """The findings of the default rules, and those in `select`, for `{relative path: text}`."""
    overlay = {f"{ROOT}/{name}": textwrap.dedent(text).encode() for name, text in files.items()}
    codes = frozenset(rule.code for rule in all_rules() if rule.default).union(select)
    asked = frozenset(f"{ROOT}/{name}" for name in wanted or files)
    project = Project(ROOT, tuple(overlay), asked, Options(codes, **options))
    report = lint_project([project], overlay=overlay)
    assert not report.problems, report.problems
    return report.findings


def with_header(source):
    source = textwrap.dedent(source).lstrip("\n")
    return source if "import tensorflow" in source else HEADER + source


def assert_marked(source, **options):
    """Exactly the lines that end in a comment such as `# CTL101` get that finding.

    `source` is one program, which gets `import tensorflow as tf`, or a dict of files.
    """
    files = source if isinstance(source, dict) else {"program.py": source}
    files = {
        name: with_header(text) if name.endswith(".py") else text for name, text in files.items()
    }
    expected = {
        (name, row, line.rpartition("# ")[2])
        for name, text in files.items()
        for row, line in enumerate(text.splitlines(), 1)
        if "# CTL" in line
    }
    findings = lint_files(files, **options)
    found = {(f.place.path.removeprefix(f"{ROOT}/"), f.place.row, f.code) for f in findings}
    assert found == expected, "\n".join(f"{f.place.row}: {f.code} {f.message}" for f in findings)
    return findings
