import json
import os
import pty
import subprocess
import sys

import pytest
from support.command_line import ctlflow, notebook, write_files
from support.faults import LOOP, LOOP_CODE, LOOP_LINE, LOOP_ROW

PROGRAM = [sys.executable, "-m", "ctlflow"]


def places(folder, *arguments, **options):
    found = ctlflow("lint", "--output-format", "json", *arguments, cwd=folder, **options).json()
    return [(f["code"], f["cell"], f["location"]["row"], f["location"]["column"]) for f in found]


def test_exit_status_and_summary(tmp_path):
    write_files(tmp_path, {"bad.py": LOOP, "good.py": "x = 1\n", "empty/notes.txt": ""})
    assert ctlflow("lint", "good.py", cwd=tmp_path) == (0, "Checked 1 file: no findings.\n", "")
    assert ctlflow("lint", "good.py", "-q", cwd=tmp_path) == (0, "", "")
    assert ctlflow("lint", "good.py", "--output-format", "json", cwd=tmp_path).stdout == "[]\n"
    found = ctlflow("lint", cwd=tmp_path)
    assert found.status == 1
    assert "Checked 2 files: 1 error." in found.stdout
    assert ctlflow("lint", "--exit-zero", cwd=tmp_path) == (0, found.stdout, "")
    nothing = ctlflow("lint", "empty", cwd=tmp_path)
    assert nothing.status == 0
    assert nothing.stdout.startswith("Checked 0 files")


def test_bad_files_get_one_line_each_and_spare_the_others(tmp_path):
    files = {
        "big.py": b"#" * 10_000_001,
        "binary.py": b"\x7fELF\0\xff",
        "broken.ipynb": "{",
        "deep.py": "import tensorflow as tf\nx = " + "tf.a + " * 50_000 + "1",
        "old.py": "import tensorflow as tf\nprint 'x'\n",
        "syntax.py": "def f(:\n",
    }
    write_files(tmp_path, {**files, "a.py": LOOP})
    arguments = [".", "typo.py", "--exit-zero", "--output-format", "json", "-q"]
    for _ in ("cold", "cached"):
        result = ctlflow("lint", *arguments, cwd=tmp_path)
        assert result.status == 2
        assert [finding["code"] for finding in result.json()] == [LOOP_CODE]
        assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [*files, "typo.py"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").rstrip().encode(),
        lambda text: text.replace("\n\n\n", "\n\x0c\n\n").encode(),
        lambda text: ("# coding: latin-1\n" + text.replace("\n\n", "\n", 1)).encode("latin-1"),
    ],
    ids=["windows", "cr", "form feed", "coding line"],
)
def test_saved_forms_give_the_same_findings(tmp_path, save):
    program = LOOP.replace(LOOP_LINE, f"é = 'ü'; {LOOP_LINE}")
    write_files(tmp_path, {"módulo 1/a.py": save(program)})
    assert places(tmp_path) == [(LOOP_CODE, None, LOOP_ROW, 18)]


def test_a_notebook_is_followed_across_cells(tmp_path):
    imports, function = LOOP.replace("@tf.function\n", "").split("\n\n\n")
    cells = ["!pip install x\n" + imports, function, "%%time\nfast = tf.function(squares)"]
    write_files(tmp_path, {"N.IPYNB": notebook(*cells)})
    assert places(tmp_path) == [(LOOP_CODE, 2, 4, 9)]
    assert "(cell 3, line 2)" in " ".join(ctlflow("lint", cwd=tmp_path).stdout.split())


def test_stdin_stands_in_for_a_file_of_the_project(tmp_path):
    caller = "import tensorflow as tf\nfrom a import squares\nfast = tf.function(squares)\n"
    write_files(tmp_path, {"pyproject.toml": "", "a.py": "", "main.py": caller})
    untraced = LOOP.replace("@tf.function", "").encode()
    expected = [(LOOP_CODE, None, LOOP_ROW, 9)]
    assert places(tmp_path, "--stdin-filename", "a.py", stdin=untraced) == expected
    assert places(tmp_path, "-", "--stdin-filename", "new/b.py", stdin=untraced) == []
    assert places(tmp_path, "-", stdin=LOOP.encode()) == expected
    assert sorted(os.listdir(tmp_path)) == ["a.py", "main.py", "pyproject.toml"]


def test_an_unknown_format_lists_the_known_ones(tmp_path):
    result = ctlflow("lint", "--output-format", "xml", cwd=tmp_path)
    assert result.status == 2
    assert "sarif" in result.stderr


def test_output_file(tmp_path):
    write_files(tmp_path, {"a.py": LOOP})
    result = ctlflow("lint", "--output-format", "json", "-o", "out/report.json", cwd=tmp_path)
    assert (result.status, result.stdout) == (1, "")
    assert "Checked 1 file" in result.stderr
    assert json.loads((tmp_path / "out/report.json").read_text())[0]["code"] == LOOP_CODE


def test_lint_imports_nothing_heavy_and_runs_no_user_code(tmp_path):
    write_files(tmp_path, {"a.py": LOOP + "open('ran', 'w')\n"})
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "lint"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert LOOP_CODE in done.stdout
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"tensorflow", "keras", "numpy", "libcst", "pydantic", "a"}
    assert not (tmp_path / "ran").exists()


def test_a_terminal_that_is_not_utf_8(tmp_path):
    write_files(tmp_path, {"変.py": LOOP.replace(LOOP_LINE, f"{LOOP_LINE}  # 変")})
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*PROGRAM, "lint"], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    assert done.stdout.startswith(b"\\u5909.py:")


@pytest.mark.parametrize("program", [LOOP, LOOP * 100], ids=["short", "long"])
def test_a_closed_pipe_is_no_crash(tmp_path, program):
    reader, writer = os.pipe()
    os.close(reader)
    folder = write_files(tmp_path, {"a.py": program})
    done = subprocess.run([*PROGRAM, "lint"], cwd=folder, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_and_colour(tmp_path, monkeypatch, no_color):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    at_once = (
        "from ctlflow.cli import app, terminal; terminal.SECONDS_BEFORE_PROGRESS = 0; app.main()"
    )
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", at_once, "lint", "--output-format", "concise"],
        cwd=write_files(tmp_path, {"a.py": LOOP}),
        env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color},
        stdout=theirs,
        stderr=theirs,
    )
    shown = b""
    while b"Checked" not in shown:
        os.write(theirs, b"Checked")  # So that a failure cannot hang here.
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"Checking" in shown
    assert (b"\x1b[1;31merror" in shown) == (not no_color)


def test_version_and_completion(tmp_path, monkeypatch):
    assert ctlflow("--version", cwd=tmp_path).stdout.startswith("ctlflow 0.")
    monkeypatch.setenv("_CTLFLOW_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "ctlflow lint --output-format sa")
    monkeypatch.setenv("COMP_CWORD", "3")
    assert ctlflow(cwd=tmp_path).stdout.split() == ["sarif"]


def test_an_internal_error_is_one_line_unless_a_traceback_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("ctlflow.cli.report.summary", lambda outcome: 1 / 0)
    monkeypatch.delenv("CTLFLOW_TRACEBACK", raising=False)
    result = ctlflow("lint", cwd=tmp_path)
    assert (result.status, result.stderr.count("\n")) == (2, 1)
    assert "internal error, ZeroDivisionError" in result.stderr
    monkeypatch.setenv("CTLFLOW_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        ctlflow("lint", cwd=tmp_path)
