"""The cache, the cores and the choice of files never change a finding."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from ctlflow.analyzers import workers
from ctlflow.analyzers.lint import Memory, lint_project
from ctlflow.analyzers.project import Options, Project
from ctlflow.analyzers.rules import all_rules
from ctlflow.rewriters.planning import plan

TF = "import tensorflow as tf\n"
TRACE = "@tf.function(input_signature=[tf.TensorSpec([None])])\n"
COLLECT = (
    "def work(x):\n    found = []\n    for v in x:\n        found.append(v)\n"
    "    return tf.stack(found)\n"
)
VERSIONS = {
    "main.py": [
        f"{TF}from pkg import work\n{TRACE}def step(x):\n    return work(x)\n",
        f"{TF}import pkg.helpers\n{TRACE}def step(x):\n    return pkg.helpers.work(x)\n",
        f"{TF}from pkg import work\ndef step(x):\n    return work(x)\n",
        f"{TF}from extra import work\n{TRACE}def step(x):\n    return work(x)\n",
    ],
    "pkg/__init__.py": ["from .helpers import work\n", "from .other import *\n", "", None],
    "pkg/helpers.py": [
        TF + COLLECT,
        f"{TF}\n\n{COLLECT}",
        "def work(x):\n    return x\n",
        "def (",
        None,
        f"{TF}LIMIT = 1\n{COLLECT}\ndef other():\n    pass\n",
        f"{TF}{COLLECT}work = lambda x: x\n",
        f"{TF}def work(x):\n    return inner(x)\n{COLLECT.replace('work', 'inner')}",
        f"{TF}def work(x):\n    return inner(x)\ndef inner(x):\n    return x\n",
        f"{TF}def work(x):\n    return inner(x)\n",
        f"{TF}from .other import *\n",
    ],
    "pkg/other.py": [TF + COLLECT, "from .helpers import work\n", None],
    "extra.py": [TF + COLLECT, None],
    "src/extra/__init__.py": [f"{TF}def work(x):\n    print(x)\n", None],
    "traced.py": [f"{TF}{gap}@tf.function\n{COLLECT}" for gap in ("", "\n", "n = 1\n")] + [None],
    "caller.py": ["from traced import work\ndef run():\n    return work([1.0])\n", "", None],
    "layer.py": [
        f"{TF}class L(tf.keras.layers.Layer):\n    def call(self, x):\n"
        "        return x if tf.size(x) > 1 else -x\n",
        None,
    ],
    "counter.py": [
        f"{TF}class C:\n    def __init__(self):\n        self.n = 0\n"
        "    @tf.function\n    def step(self):\n        self.n += 1\n"
    ],
    "user.py": ["", "from counter import C\nc = C()\nc.n = 5\n", "def f(c):\n    c.n = 1\n", None],
    "pkg/trainer.py": [
        f"{TF}@tf.function\ndef step(model):\n    return model.score()\n",
        f"{TF}def step(model):\n    return model.score()\n",
        None,
    ],
    "pkg/base.py": [
        f"{TF}class Model:\n    def score(self):\n        return self.part()\n"
        "    def part(self):\n        pass\n",
        f"{TF}class Model:\n    def score(self):\n        pass\n",
        f"{TF}class Other:\n    pass\n",
        None,
    ],
    "pkg/heir.py": [
        f"{TF}from .base import Model\nclass Heir{bases}:\n    def {method}(self):\n"
        "        return tf.ones([]).numpy()\n"
        for bases, method in (("(Model)", "part"), ("(Model)", "score"), ("", "part"), ("", "x"))
    ]
    + [None],
    "requirements.txt": ["tensorflow==2.15.0\n", "keras>=3\n", None],
}


def put(root, name, text):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True) if text is None else path.write_text(text)


def project_at(root, cached=True, wanted=None):
    files = tuple(sorted(str(path) for path in root.rglob("*.py")))
    options = Options(frozenset(rule.code for rule in all_rules() if rule.default))
    cache = str(root / ".cache") if cached else None
    return Project(str(root), files, frozenset(wanted or files), options, cache)


def lint(root, cached=True, wanted=None):
    return lint_project([project_at(root, cached, wanted)], planner=plan)


@pytest.fixture
def root(tmp_path):
    for name, versions in VERSIONS.items():
        put(tmp_path, name, versions[0])
    return tmp_path


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_give_the_same_findings_with_and_without_the_cache(root, seed):
    choose = random.Random(seed).choice
    seen = set()
    for _ in range(60):
        name = choose(list(VERSIONS))
        put(root, name, choose(VERSIONS[name]))
        report = lint(root, cached=False)
        assert lint(root) == report
        alone = choose(sorted(str(path) for path in root.rglob("*.py")))
        its_own = [finding for finding in report.findings if finding.place.path == alone]
        assert lint(root, wanted=[alone]).findings == its_own
        seen.add(repr(report))
    assert len(seen) > 3


def test_a_method_that_is_reached_by_name_follows_edits_of_each_link(root):
    def is_found():
        report = lint(root)
        assert report == lint(root, cached=False)
        return any(finding.place.path.endswith("heir.py") for finding in report.findings)

    for name, version in (("pkg/trainer.py", 1), ("pkg/base.py", 1), ("pkg/heir.py", 2)):
        assert is_found()
        put(root, name, VERSIONS[name][version])
        assert not is_found()
        put(root, name, VERSIONS[name][0])
    assert is_found()


def test_an_unchanged_project_is_not_analysed_again(root, monkeypatch):
    first = lint(root)
    monkeypatch.delattr(workers, "analyse_units")
    assert first.findings
    assert lint(root) == first


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that are analysed from now on."""
    names, analyse_unit = [], workers.analyse_unit

    def record(workspace, path, planner):
        names.append(os.path.basename(path))
        return analyse_unit(workspace, path, planner)

    monkeypatch.setattr(workers, "analyse_unit", record)
    return names


def test_only_the_callers_of_an_edited_definition_are_analysed_again(root, analysed):
    helpers = "def work(x):\n    return x\n\ndef spare(x):\n    return x\n"
    put(root, "pkg/helpers.py", helpers)
    lint(root)
    for edited, expected in [
        ("# A comment moves every line.\n" + helpers + "    x += 1\n", ["helpers.py"]),
        (helpers.replace("return x", "return -x", 1), ["main.py", "helpers.py"]),
    ]:
        analysed.clear()
        put(root, "pkg/helpers.py", edited)
        lint(root)
        assert analysed == expected


def test_a_refutation_survives_an_edit_that_moves_the_function(root, analysed):
    first = lint(root)
    put(root, "traced.py", "\n\n" + VERSIONS["traced.py"][0])
    analysed.clear()
    assert lint(root) == first
    assert analysed == ["traced.py"]


def test_a_later_overlay_redoes_only_what_it_bears_on(root, analysed):
    project, memory = project_at(root, cached=False), Memory()
    lint_project([project], memory=memory)
    for text in VERSIONS["pkg/helpers.py"]:
        overlay = {str(root / "pkg/helpers.py"): text.encode()} if text else {}
        analysed.clear()
        report = lint_project([project], overlay=overlay, memory=memory)
        assert "layer.py" not in analysed
        assert report == lint_project([project], overlay=overlay)


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[]", None])
def test_a_damaged_cache_is_ignored(root, damage):
    first = lint(root)
    (stored,) = (path for path in (root / ".cache").iterdir() if path.name != ".gitignore")
    stored.write_bytes(
        stored.read_bytes().replace(b"CTL101", b"CTL102") if damage is None else damage
    )
    assert lint(root) == first


def test_runs_at_once_share_a_cache_that_git_ignores(root):
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lint, [root] * 4))
    assert reports == [lint(root, cached=False)] * 4
    assert (root / ".cache/.gitignore").read_text() == "*\n"


def test_many_files_give_the_same_findings_in_several_processes(root, monkeypatch):
    for number in range(20):
        put(root, f"user{number}.py", VERSIONS["main.py"][number % 4])
    monkeypatch.setattr(workers, "usable_cores", lambda: 1)
    in_one = lint(root, cached=False)
    monkeypatch.setattr(workers, "usable_cores", lambda: 3)
    assert lint(root, cached=False) == in_one
