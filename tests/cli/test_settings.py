import pytest
from ctlflow.cli.catalog import default_codes, matching, rules
from ctlflow.cli.options import Flags
from ctlflow.cli.settings import SettingsFinder
from support.command_line import ctlflow, write_files
from support.faults import LOOP, LOOP_CODE, LOOP_NAME, WARNING


def settings(folder, table, **flags):
    write_files(folder, {"pyproject.toml": f"[tool.ctlflow]\n{table}\n"})
    return SettingsFinder(Flags(**flags)).at(str(folder))


def files_with_findings(folder, *arguments):
    found = ctlflow("lint", "--output-format", "json", *arguments, cwd=folder).json()
    return [finding["filename"].removeprefix(f"{folder}/") for finding in found]


def test_selection(tmp_path):
    def codes(table="", **flags):
        return settings(tmp_path, table, **flags).codes

    loops, one = matching("CTL1"), {LOOP_CODE}
    assert codes() == default_codes() < codes("select = ['ALL']") == set(rules())
    assert codes(f"select = ['{LOOP_NAME}']") == codes(select=[LOOP_CODE.lower()]) == one
    assert codes("select = []") == set()
    assert codes("extend-select = ['CTL9']") == default_codes() | {"CTL901"}
    assert codes(f"select = ['CTL1']\nignore = ['{LOOP_CODE}']") == loops - one
    assert codes(f"select = ['{LOOP_NAME}']\nignore = ['CTL1']") == one
    assert codes("select = ['CTL1']\nignore = ['CTL1']") == set()
    assert codes(f"ignore = ['{LOOP_CODE}']", select=["CTL1, CTL9"]) == loops | {"CTL901"}
    assert codes(f"select = ['{LOOP_CODE}']", ignore=["CTL1"]) == set()


def test_flags_override_targets(tmp_path):
    table = "tensorflow-version = '2.20'\nkeras-version = 2\ntracing-decorators = ['a.b']"
    assert settings(tmp_path, table)[-3:] == ((2, 20), 2, ("a.b",))
    overridden = settings(tmp_path, table, tensorflow_version="1.15", keras_version="3")
    assert overridden[-3:] == ((1, 15), 3, ("a.b",))


def test_tracing_decorators_reach_the_analysis(tmp_path):
    program = "from mylib import compiled\n" + LOOP.replace("tf.function", "compiled")
    assert files_with_findings(write_files(tmp_path, {"a.py": program})) == []
    settings(tmp_path, "tracing-decorators = ['mylib.compiled']")
    assert files_with_findings(tmp_path) == ["a.py"]


def test_the_nearest_table_wins_and_nothing_is_merged(tmp_path):
    write_files(
        tmp_path,
        {
            "pyproject.toml": "\ufeff[tool.ctlflow]\r\nignore = ['CTL1']\r\n",
            "own/pyproject.toml": "[tool.ctlflow]",
            "bare/pyproject.toml": "[project]\ndependencies = ['ctlflow']",
            "template/pyproject.toml": "name = {{ name }}",
            "other.toml": "exclude = ['own']",
            **dict.fromkeys(["a.py", "own/a.py", "bare/a.py", "template/a.py"], LOOP),
        },
    )
    assert files_with_findings(tmp_path) == ["own/a.py"]
    assert len(files_with_findings(tmp_path, "--isolated")) == 4
    everything_else = ["a.py", "bare/a.py", "template/a.py"]
    assert files_with_findings(tmp_path, "--config", "other.toml") == everything_else


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("tests/**", ["a.py", "src/a_test.py"]),
        ("tests", ["a.py", "src/a_test.py"]),
        ("*_test.py", ["a.py", "tests/deep/b.py"]),
        ("!src/**", ["src/a_test.py"]),
        ("!src", ["src/a_test.py"]),
    ],
)
def test_per_file_ignores(tmp_path, pattern, left):
    write_files(tmp_path, dict.fromkeys(["a.py", "src/a_test.py", "tests/deep/b.py"], LOOP))
    assert files_with_findings(tmp_path, "--per-file-ignores", f"{pattern}:CTL9,CTL1") == left
    settings(tmp_path, f"per-file-ignores = {{'{pattern}' = ['{LOOP_NAME}']}}")
    assert files_with_findings(tmp_path) == left


def test_fail_on(tmp_path):
    write_files(tmp_path, {"warning.py": WARNING, "error.py": LOOP})
    assert ctlflow("lint", "warning.py", cwd=tmp_path).status == 1
    settings(tmp_path, "fail-on = 'error'")
    passed = ctlflow("lint", "warning.py", cwd=tmp_path)
    assert passed.status == 0
    assert "1 warning" in passed.stdout
    assert ctlflow("lint", cwd=tmp_path).status == 1
    assert ctlflow("lint", "warning.py", "--fail-on", "warning", cwd=tmp_path).status == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[tool.ctlflow]\nselct = []", "selct: unknown setting; did you mean `select`?"),
        ("[tool.ctlflow]\nfail_on = 'error'", "did you mean `fail-on`?"),
        ("[tool.ctlflow]\nzzz = 1", "the settings are select, "),
        ("[tool.ctlflow.lint]\nselect = []", "directly in [tool.ctlflow]"),
        ("[tools.ctlflow]\nselect = []", "write [tool.ctlflow]"),
        ("[tool]\nctlflow = 1", "expected a table"),
        (f"[tool.ctlflow]\nignore = ['{LOOP_NAME}x']", f"did you mean `{LOOP_NAME}`?"),
        (f"[tool.ctlflow]\nignore = ['CLT{LOOP_CODE[3:]}']", f"did you mean `{LOOP_CODE}`?"),
        ("[tool.ctlflow]\nignore = ['']", "unknown rule"),
        ("[tool.ctlflow]\nper-file-ignores = {'a' = ['E501']}", "unknown rule `E501`"),
        ("[tool.ctlflow]\nselect = 'CTL1'", "expected a list of strings"),
        ("[tool.ctlflow]\nexclude = [1]", "expected a list of strings"),
        ("[tool.ctlflow]\nforce-exclude = 'no'", "true or false"),
        ("[tool.ctlflow]\nfail-on = 'never'", "`warning` or `error`"),
        ("[tool.ctlflow]\ntensorflow-version = 2.20", "expected quotes"),
        ("[tool.ctlflow]\ntensorflow-version = '>=2.4'", "one release"),
        ("[tool.ctlflow]\nkeras-version = 4", "2 or 3"),
        ("[tool.ctlflow]\ntracing-decorators = ['@jit']", "dotted name"),
        ("[tool.ctlflow]\nselect = [", "correct the TOML"),
        ("[tool.ctlflow]".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_bad_settings_stop_the_run_with_one_line(tmp_path, content, message):
    result = ctlflow("lint", cwd=write_files(tmp_path, {"pyproject.toml": content, "a.py": LOOP}))
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert result.stderr.startswith("error: pyproject.toml: ")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--select CTL8", "--select: unknown rule `CTL8`"),
        ("--keras-version 1", "--keras-version: expected 2 or 3"),
        ("--per-file-ignores CTL1", "PATTERN:RULE"),
        ("--config gone.toml", "gone.toml: No such file"),
        ("--statistics --output-format sarif", "--statistics"),
        ("-o a.py", "would overwrite a.py"),
        ("-o a.py/report.txt", "choose another --output-file"),
        ("- a.py", "stdin and paths"),
    ],
)
def test_bad_flags_stop_the_run_with_one_line(tmp_path, arguments, message):
    result = ctlflow("lint", *arguments.split(), cwd=write_files(tmp_path, {"a.py": LOOP}))
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert (tmp_path / "a.py").read_text() == LOOP
