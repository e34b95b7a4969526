import json

import pytest
from support.command_line import ctlflow, notebook, write_files
from support.faults import LOOP, LOOP_CODE, LOOP_LINE, LOOP_ROW, WARNING

NAME = "ctlflow-baseline.json"


@pytest.fixture
def project(tmp_path):
    files = {".git/HEAD": "", "a.py": LOOP, "sub/setup.py": "", "sub/b.py": WARNING}
    written = ctlflow("lint", "--write-baseline", cwd=write_files(tmp_path, files))
    assert written.status == 0
    assert f"Wrote 2 known findings to {NAME}" in written.stdout
    return tmp_path


def new_rows(folder, *arguments):
    found = ctlflow("lint", "--output-format", "json", *arguments, cwd=folder).json()
    return [finding["location"]["row"] for finding in found]


def known(folder):
    return [entry["path"] for entry in json.loads((folder / NAME).read_text())["findings"]]


def test_known_findings_pass_from_any_folder(project):
    result = ctlflow("lint", cwd=project)
    assert result.status == 0
    assert "no new findings (2 known in the baseline)" in result.stdout
    assert new_rows(project / "sub", "b.py", "../a.py") == []
    assert len(new_rows(project, "--no-baseline")) == 2


def test_entries_survive_moves_formatting_and_renamed_functions(project):
    moved = "import os\n\n" + LOOP.replace("    ", "\t").replace("i * i", "i*i")
    write_files(project, {"a.py": moved.replace("squares", "renamed").replace("\n", "\r\n")})
    assert new_rows(project) == []


def test_it_is_the_copy_of_a_known_line_that_is_new(project):
    write_files(project, {"a.py": LOOP.replace("squares", "copy") + LOOP})
    assert new_rows(project) == [LOOP_ROW]


def test_pruning_drops_what_is_gone_and_adds_nothing(project):
    write_files(project, {"a.py": "", "c.py": LOOP})
    assert ctlflow("lint", "--prune-baseline", cwd=project).status == 1
    assert known(project) == ["sub/b.py"]
    (project / "sub/b.py").unlink()
    ctlflow("lint", "--prune-baseline", "a.py", cwd=project)
    assert known(project) == []


@pytest.mark.parametrize("flag", ["--write-baseline", "--prune-baseline"])
def test_a_partial_run_keeps_the_other_entries(project, flag):
    before = (project / NAME).read_bytes()
    assert ctlflow("lint", flag, "a.py", cwd=project).status == 0
    assert ctlflow("lint", flag, "--select", LOOP_CODE, cwd=project).status == 0
    write_files(project, {"a.py": "def broken("})
    assert ctlflow("lint", flag, cwd=project).status == 2
    assert (project / NAME).read_bytes() == before


def test_a_named_baseline_and_a_notebook_whose_cells_move(tmp_path):
    settings = "[tool.ctlflow]\nbaseline = 'ci/known.json'"
    write_files(tmp_path, {"pyproject.toml": settings, "n.ipynb": notebook(LOOP)})
    missing = ctlflow("lint", cwd=tmp_path)
    assert missing.status == 2
    assert "--write-baseline" in missing.stderr
    ctlflow("lint", "--write-baseline", cwd=tmp_path)
    write_files(tmp_path, {"n.ipynb": notebook("!ls", LOOP)})
    assert new_rows(tmp_path) == []
    entry = {"path": "../n.ipynb", "code": LOOP_CODE, "definition": "squares", "line": LOOP_LINE}
    stored = json.loads((tmp_path / "ci/known.json").read_text())
    assert stored == {"version": 1, "findings": [entry]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 2, "entries": {}}', "too new; upgrade ctlflow"),
        ("<<<<<<< HEAD", "not a ctlflow baseline"),
        ("[]", "not a ctlflow baseline"),
        ('{"version": 1, "findings": [{"path": "a.py"}]}', "no `code`"),
    ],
)
def test_a_file_that_is_no_baseline_is_refused_and_kept(project, content, message):
    write_files(project, {NAME: content})
    for arguments in ([], ["--write-baseline"]):
        result = ctlflow("lint", *arguments, cwd=project)
        assert (result.status, result.stderr.count("\n")) == (2, 1)
        assert message in result.stderr
    assert (project / NAME).read_text() == content
