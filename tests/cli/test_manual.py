"""The pages on settings, CI and rules say what the program does."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from ctlflow.cli.settings import READERS
from support.command_line import ctlflow, notebook, write_files
from support.faults import DROPPED_WRITE, LOOP, LOOP_CODE, WARNING

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page(name))


def run(command, folder):
    command, _, redirected = command.partition(" < ")
    stdin = (folder / redirected).read_bytes() if redirected else b""
    return ctlflow(*shlex.split(command, comments=True)[1:], cwd=folder, stdin=stdin)


@pytest.fixture
def project(tmp_path):
    files = {".git/HEAD": "", "model.py": LOOP, "tests/a.py": WARNING, "n.ipynb": notebook(LOOP)}
    return write_files(tmp_path, files)


def test_the_rules_page_is_current(tmp_path):
    current = ctlflow("rule", "--all", cwd=tmp_path).stdout == page("rules.md")
    assert current, "run: ctlflow rule --all > docs/rules.md"


@pytest.mark.parametrize("name", ["settings.md", "ci.md"])
def test_the_commands_run(project, name):
    lines = "".join(blocks(name, "sh")).splitlines()
    commands = [line for line in lines if line.startswith("ctlflow ")]
    assert commands
    for command in commands:
        result = run(command, project)
        assert result.status in (0, 1), (command, result.stderr)


def test_the_example_settings_are_valid_and_all_settings_are_listed(project):
    (example,) = blocks("settings.md", "toml")
    found = run("ctlflow lint", write_files(project, {"pyproject.toml": example}))
    assert (found.status, "tests/a.py" in found.stdout) == (1, False)
    assert re.findall(r"(?m)^\| `([a-z-]+)` \|", page("settings.md")) == list(READERS)


def test_the_ci_recipes_fail_on_a_fault_and_leave_their_reports(project):
    _, github, gitlab = map(yaml.safe_load, blocks("ci.md", "yaml"))
    steps, job = github["jobs"]["ctlflow"]["steps"], gitlab["ctlflow"]
    recipes = {
        steps[-1]["with"]["sarif_file"]: [step.get("run", "") for step in steps],
        job["artifacts"]["reports"]["codequality"]: job["script"],
    }
    for report, commands in recipes.items():
        statuses = [run(line, project).status for line in commands if line.startswith("ctlflow ")]
        assert sorted(statuses) == [0, 1]
        assert LOOP_CODE in (project / report).read_text()


def test_the_hooks(project):
    hooks = {h["id"]: h for h in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    (repository,) = yaml.safe_load(blocks("ci.md", "yaml")[0])["repos"]
    lint, fix = hooks[repository["hooks"][0]["id"]]["entry"], hooks["ctlflow-fix"]["entry"]
    write_files(project, {"pyproject.toml": "[tool.ctlflow]\nexclude = ['tests']"})
    assert run(f"{lint} tests/a.py", project).status == 0
    files = {"model.py": DROPPED_WRITE, "n.ipynb": notebook("!ls", DROPPED_WRITE)}
    write_files(project, files)
    for name in files:
        statuses = [run(f"{entry} {name}", project).status for entry in (lint, fix, lint)]
        assert statuses == [1, 0, 0]
