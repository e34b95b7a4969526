"""Whole programs with known answers. They are model-labelled, and TensorFlow confirms each label.

A file holds a note and then sections, each headed `-- name --`. `# <-` marks the lines at which a
finding counts, and a program without marks is correct. `probe.py` asserts the intended behaviour.
"""

import re
from pathlib import Path

import pytest
from support.analysis import ROOT, lint_files
from support.tensorflow_runs import run_on_tensorflow

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.txtar"))
each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


def sections(path):
    _, *parts = re.split(r"^-- (\S+) --\n", path.read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def marks(files):
    return {
        (f"{ROOT}/{name}", row)
        for name, text in files.items()
        for row, line in enumerate(text.splitlines(), 1)
        if "# <-" in line
    }


@each_program
def test_findings_lie_on_the_marked_lines(path):
    files = {name: text for name, text in sections(path).items() if name != "probe.py"}
    found = {(finding.place.path, finding.place.row) for finding in lint_files(files)}
    assert found <= marks(files)
    assert bool(found) == bool(marks(files))


@each_program
def test_only_a_marked_program_misbehaves(path):
    files = sections(path)
    run = run_on_tensorflow("import probe, program; probe.probe(program)", files)
    assert run.passed != bool(marks(files)), run.stderr
