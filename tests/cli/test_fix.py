import json
import subprocess

import pytest
from ctlflow.rewriters import planning
from support.command_line import ctlflow, notebook, write_files

FUNCTION = """\
@tf.function
def doubles(x):
    out = tf.TensorArray(x.dtype, size=3, element_shape=[])
    for i in tf.range(3):
        out.write(i, 2 * x)
    return out.stack()
"""
FAULTY = f"import tensorflow as tf\n\n\n{FUNCTION}"


def repaired(text):
    return text.replace("  out.write", "  out = out.write")


@pytest.fixture
def fix(tmp_path):
    write_files(tmp_path, {"a.py": FAULTY})
    return lambda *arguments, **options: ctlflow("fix", *arguments, cwd=tmp_path, **options)


@pytest.fixture
def saved(tmp_path):
    return lambda name="a.py": (tmp_path / name).read_bytes().decode()


def replan(monkeypatch, change):
    """Have the real fixer's plan go through `change`."""
    real = planning._fixers()["CTL107"][0]
    monkeypatch.setitem(planning._fixers(), "CTL107", [lambda fault: change(real(fault))])


def test_it_fixes_in_place_and_a_second_run_finds_nothing(fix, saved):
    result = fix()
    assert (result.status, saved()) == (0, repaired(FAULTY))
    assert result.stdout == (
        "a.py:8:9: fixed CTL107 Assign the result to `out`\n"
        "Checked 1 file: 1 error.\nFixed 1 in 1 file; 0 left.\n"
    )
    assert fix()[:2] == (0, "Checked 1 file: no findings.\n")


def test_check_writes_nothing_and_fails(fix, saved):
    result = fix("--check")
    assert (result.status, saved()) == (1, FAULTY)
    assert "Would fix 1 in 1 file" in result.stdout
    assert fix("--check", "--exit-zero").status == 0


def test_git_applies_the_diff(fix, saved, tmp_path):
    odd = "\ufeff" + FAULTY.replace("\n", "\r\n").rstrip()
    files = {"a.py": FAULTY, "my dir/b.py": odd, "c.ipynb": notebook(FAULTY)}
    write_files(tmp_path, files)
    result = fix("--diff")
    assert (result.status, saved()) == (1, FAULTY)
    assert "Would fix 3 in 3 files" in result.stderr
    subprocess.run(["git", "apply"], input=result.stdout.encode(), cwd=tmp_path, check=True)
    assert all(saved(name) == repaired(text) for name, text in files.items())


def test_stdin_goes_to_stdout(fix, saved):
    result = fix("--stdin-filename", "a.py", stdin=FAULTY.encode())
    assert (result.status, result.stdout, saved()) == (0, repaired(FAULTY), FAULTY)
    assert fix("-", stdin=b"x = 1\n")[:2] == (0, "x = 1\n")
    assert fix("-", stdin=b"x = (\n")[:2] == (2, "x = (\n")


def test_only_a_notebooks_edited_cell_changes(fix, saved, tmp_path):
    cells = ["!pip list\nimport tensorflow as tf", FUNCTION.rstrip(), "%time doubles"]
    write_files(tmp_path, {"b.ipynb": notebook(*cells)})
    assert fix("b.ipynb").status == 0
    assert (saved("b.ipynb"), saved()) == (notebook(*map(repaired, cells)), FAULTY)


def test_suppressed_and_ignored_findings_are_not_fixed(fix, saved, tmp_path):
    assert (fix("--ignore", "CTL107").status, saved()) == (0, FAULTY)
    suppressed = FAULTY.replace("2 * x)", "2 * x)  # ctlflow: ignore[CTL107]")
    write_files(tmp_path, {"a.py": suppressed})
    assert (fix().status, saved()) == (0, suppressed)


def test_json_tells_the_fixed_from_the_declined(fix, tmp_path):
    write_files(tmp_path, {"b.py": FAULTY.replace("    for", "    same = out\n    for")})
    result = fix("--output-format", "json")
    fixed, left = result.json()
    assert (result.status, fixed["fixed"], left["fixed"]) == (1, True, False)
    assert "another name" in left["declined"] and "verification" not in fixed
    assert "Declined 1" in result.stderr


def test_an_unsafe_fix_waits_for_its_flag_and_says_what_to_check(fix, saved, monkeypatch):
    replan(monkeypatch, lambda plan: plan._replace(caution="Look at the size."))
    result = fix("--no-cache")
    assert (result.status, saved()) == (1, FAULTY)
    assert "`--unsafe-fixes` would fix 1 more." in result.stdout
    assert "  check: Look at the size.\n" in fix("--no-cache", "--unsafe-fixes").stdout
    assert saved() == repaired(FAULTY)


@pytest.mark.parametrize("output_format", ["full", "concise"])
def test_a_dropped_fix_is_reported(fix, saved, monkeypatch, output_format):
    replan(monkeypatch, lambda plan: plan._replace(edits=(plan.edits[0]._replace(text="("),)))
    result = fix("--no-cache", "--output-format", output_format)
    assert (result.status, saved()) == (1, FAULTY)
    assert "dropped, as the result would not parse" in result.stdout


def test_bad_files_do_not_stop_the_others(fix, saved, tmp_path):
    write_files(tmp_path, {"broken.py": "import tensorflow\ndef (", "locked.py": FAULTY})
    (tmp_path / "locked.py").chmod(0o444)
    result = fix("--output-format", "json")
    assert (result.status, saved(), saved("locked.py")) == (2, repaired(FAULTY), FAULTY)
    assert [finding["fixed"] for finding in result.json()] == [True, False]
    assert "broken.py: line 2" in result.stderr and "Read-only file" in result.stderr


def test_options_of_the_runtime_check_need_verify(fix, saved):
    result = fix("--xla")
    assert (result.status, saved()) == (2, FAULTY)
    assert "add --verify" in result.stderr


def test_verify_without_an_interpreter_writes_nothing(fix, saved):
    result = fix("--verify", "--python", "no/such/python")
    assert (result.status, saved(), result.stderr.count("\n")) == (2, FAULTY, 1)


def test_verify_writes_only_what_it_confirms(fix, saved, tmp_path, monkeypatch):
    def spoil(plan):
        [edit] = plan.edits
        return plan._replace(edits=(edit._replace(text=edit.text.replace("3 * x", "4 * x")),))

    replan(monkeypatch, spoil)
    # Neither of the two fixes to `doubles` is enough alone.
    good = FAULTY.replace("range(3)", "range(2)").replace("    ret", "    out.write(2, x)\n    ret")
    bad = "\n\n" + FUNCTION.replace("doubles", "triples").replace("2 * x", "3 * x")
    write_files(tmp_path, {"a.py": good + bad})
    result = fix("--verify", "--no-cache", "--output-format", "json")
    outcomes = [(f["fixed"], f["verification"]["verdict"]) for f in json.loads(result.stdout)]
    assert outcomes == [(True, "equivalent"), (True, "equivalent"), (False, "different")]
    assert (result.status, saved()) == (1, repaired(good) + bad)
