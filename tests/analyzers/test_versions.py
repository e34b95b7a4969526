import ast
import json
from textwrap import dedent

import pytest
from ctlflow.analyzers.project import Options
from ctlflow.analyzers.versions import Versions, declared_versions, versions_of
from support.command_line import ctlflow, write_files

OPEN = Versions()
TF1 = Versions(1, 2, written_for_tf1=True)
PLACEHOLDER = "import tensorflow as tf\nx = tf.placeholder(tf.float32)\n"


def declared(folder, files, below=""):
    write_files(folder, files)
    return declared_versions(str(folder / below), str(folder), {})[:2]


def evident(text, declared=OPEN, **target):
    return versions_of(text, ast.parse(text), declared, Options(frozenset(), **target))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("numpy\ntensorflow-probability==0.12\nkeras-tuner<2\nsci-keras==2.1", (None, None)),
        ("# tensorflow==1.15\ntensorflow  # was <2", (None, None)),
        ("tensorflow>=1.15", (None, None)),
        ("tensorflow>=2.4", (2, None)),
        ("tensorflow>=2.4,<2.16", (2, 2)),
        ("tensorflow >= 2.4, <= 2.16", (2, None)),
        ("tensorflow>2.15", (2, None)),
        ("tensorflow~=2.15.0", (2, 2)),
        ("tensorflow~=2.15", (2, None)),
        ("TensorFlow[and-cuda]==2.17.*", (2, 3)),
        ("tensorflow_gpu==1.15.5", (1, 2)),
        ("tensorflow<2", (1, 2)),
        ("tensorflow>=2.16\ntf-keras", (2, 2)),
        ("tensorflow\nkeras>=3", (None, 3)),
        ("keras==2.2.4", (None, 2)),
        ("tensorflow==2.15.1 ; sys_platform == 'linux' \\\n  --hash=sha256:0", (2, 2)),
        ("tensorflow<2; python_version<'3'\ntensorflow>=2; python_version>'3'", (None, None)),
        ("tensorflow>=2.x.y", (None, None)),
    ],
)
@pytest.mark.parametrize("name", ["requirements.txt", "requirements/base.txt"])
def test_a_requirements_file(tmp_path, name, text, expected):
    assert declared(tmp_path, {name: text}) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["tensorflow>=2.18", "numpy"]', (2, 3)),
        ("pyproject.toml", '[project]\nkeywords = ["tensorflow", "keras"]', (None, None)),
        ("pyproject.toml", '[tool.ctlflow]\ntensorflow-version = "1.15"', (None, None)),
        ("pyproject.toml", 'tensorflow = "^2.10"', (2, None)),
        ("pyproject.toml", 'tensorflow = "^1.13"', (1, 2)),
        ("pyproject.toml", 'tensorflow = "~2.12"', (2, 2)),
        ("pyproject.toml", 'tensorflow = "2.17.0"', (2, 3)),
        ("pyproject.toml", 'tensorflow = "2.*"', (2, None)),
        ("pyproject.toml", 'tensorflow = { version = ">=2.8 <2.14", optional = true }', (2, 2)),
        ("pyproject.toml", 'tensorflow = { version = "2.9.1", optional = true }', (2, 2)),
        ("setup.py", "setup(install_requires=['tensorflow-gpu>=1.12,<2.0'])", (1, 2)),
        ("setup.cfg", "install_requires =\n    tensorflow>=2.16\n", (2, 3)),
        ("Pipfile", 'tensorflow = "==2.11.0"', (2, 2)),
        ("environment.yml", "dependencies:\n  - tensorflow=1.14", (1, 2)),
        ("environment.yml", "dependencies:\n  - tensorflow=2", (2, None)),
        ("dev-requirements.in", "tensorflow-cpu==2.19.0", (2, 3)),
    ],
)
def test_other_declarations(tmp_path, name, text, expected):
    assert declared(tmp_path, {name: text}) == expected


@pytest.mark.parametrize("name", ["poetry.lock", "uv.lock", "pdm.lock"])
def test_only_the_locked_release_counts_in_a_lock_file(tmp_path, name):
    lock = """
        [[package]]
        name = "tensorflow"
        version = "2.18.0"

        [[package]]
        name = "tf-keras"
        version = "2.18.0"

        [[package]]
        name = "some-models"
        version = "4.0.0"

        [package.extras]
        tf = ["keras (>2.9,<2.16)", "tensorflow (>2.9,<2.16)"]
    """
    files = {name: dedent(lock), "pyproject.toml": 'dependencies = ["tensorflow>=2.4"]'}
    assert declared(tmp_path, files) == (2, 3)


def test_pipenvs_lock_file(tmp_path):
    lock = {"default": {"tensorflow": {"hashes": ["sha256:0"], "version": "==2.13.1"}}}
    assert declared(tmp_path, {"Pipfile.lock": json.dumps(lock, indent=4)}) == (2, 2)


def test_the_nearest_declaration_inside_the_project_wins(tmp_path):
    files = {
        "requirements.txt": "tensorflow==2.18.0",
        "old/requirements.txt": "tensorflow==1.15.0",
        "old/deep/model.py": "",
        "docs/requirements.txt": "sphinx",
    }
    assert declared(tmp_path, files, "old/deep") == (1, 2)
    assert declared(tmp_path, files, "docs") == (2, 3)
    docs = str(tmp_path / "docs")
    assert declared_versions(docs, docs, {}) == OPEN


@pytest.mark.parametrize(
    "text",
    [
        PLACEHOLDER,
        "import tensorflow\nwith tensorflow.Session(): pass",
        "import numpy as np, tensorflow as T\nT.random_normal([2])",
        PLACEHOLDER + "tf.compat.as_bytes('a')",
        PLACEHOLDER + "tf.compat.v1.where(x > 0, x, x), tf.compat.v2.where(x > 0, x, x)",
    ],
)
def test_names_that_only_tf1_has(text):
    assert evident(text) == TF1


@pytest.mark.parametrize(
    "text",
    [
        "import tensorflow as tf\n# once tf.placeholder\n'tf.Session'",
        "import tensorflow as tf\nself.tf.assign(1), variable.assign(2)",
        "import tensorflow.compat.v1 as tf\ntf.placeholder(tf.float32)",
        "import tensorflow as tf\ntf = tf.compat.v1\ntf.placeholder(tf.float32)",
        PLACEHOLDER + "new = tf.__version__ > '2'",
        PLACEHOLDER + "tf.enable_eager_execution()",
        PLACEHOLDER + "tf.compat.v1.Session()",
    ],
)
def test_code_that_may_not_be_tf1(text):
    assert evident(text) == OPEN


@pytest.mark.parametrize(
    ("text", "keras"),
    [
        ("import keras", None),
        ("from keras import layers\nfrom tensorflow.python.framework import ops", None),
        ("from keras import layers, ops", 3),
        ("from keras import (\n    layers,\n    ops,\n)", 3),
        ("import keras\nkeras.random.normal([2])", 3),
        ("import tf_keras as keras", 2),
        ("from keras.engine import Layer", 2),
        ("from keras.src.engine import base_layer", 2),
        ("import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\nfrom tensorflow import keras", 2),
    ],
)
def test_names_that_only_one_keras_has(text, keras):
    assert evident(text).keras == keras


def test_a_files_own_evidence_outweighs_the_requirements():
    assert evident("from keras import ops", Versions(2, 2)).keras == 3
    assert evident(PLACEHOLDER, Versions(2, 3)) == TF1
    assert evident("import tensorflow as tf", Versions(1, 2)) == TF1


def test_a_target_overrides_all_evidence_but_not_what_the_file_was_written_for():
    moved = evident(PLACEHOLDER, tensorflow_version=(2, 20))
    assert moved == (2, 3, True) and moved.moves_to_tf2
    assert not TF1.moves_to_tf2
    assert evident("import keras", Versions(2, 3), tensorflow_version=(2, 15)).keras == 2
    assert evident("import keras", tensorflow_version=(2,)).keras is None
    assert evident("import tf_keras", tensorflow_version=(2, 20)).keras == 2
    assert evident("from keras.engine import Layer", keras_version=3).keras == 3


def test_requirements_reach_the_rules_and_a_change_to_them_passes_the_cache(tmp_path):
    program = "from keras import backend as K\ndef f(c, a, b):\n    return K.switch(c, a, b)\n"

    def severities(requirement):
        write_files(tmp_path, {"program.py": program, "requirements.txt": requirement})
        result = ctlflow("lint", ".", "--output-format", "json", cwd=tmp_path)
        return [finding["severity"] for finding in result.json()]

    assert severities("keras<3") == []
    assert severities("keras") == ["warning"]
    assert severities("keras>=3") == ["error"]
