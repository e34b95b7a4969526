import random
import subprocess
import sys

import pytest
from ctlflow.analyzers.rules import all_rules
from ctlflow.runtime_check.graph import RULES
from ctlflow.runtime_check.graph_files import SCHEMA
from support.command_line import ctlflow, write_files
from support.tensorflow_runs import check_on_tensorflow

EXPORT = """
import os
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
os.chdir(FOLDER)
v1 = tf.compat.v1

class Model(tf.Module):
    def __init__(self):
        self.scale = tf.Variable(2.0)

    @tf.function
    def hits(self, x):
        return tf.cast(tf.size(tf.where(x > 0, name="hits")), tf.float32)

    @tf.function(input_signature=[tf.TensorSpec([4, 3]), tf.TensorSpec([], tf.int32)])
    def run(self, x, n):
        def step(i, grown, fixed):
            def inner():
                count = lambda y: [y + self.hits(x)]
                return tf.while_loop(lambda y: y < 9, count, [0.0], name="inner")[0]
            other = lambda: tf.where(n > 1, 1.0, x[0, 0], name="pick")
            y = tf.cond(x[i, 0] > 0, inner, other, name="branch")
            return i + 1, grown.write(i, y * self.scale), fixed.write(i, y)

        grown = tf.TensorArray(tf.float32, 0, dynamic_size=True, name="grown")
        fixed = tf.TensorArray(tf.float32, tf.shape(x)[0], name="fixed")
        sized = tf.TensorArray(tf.float32, n + 1, element_shape=[], name="sized")
        _, grown, fixed = tf.while_loop(lambda i, *_: i < n, step, [0, grown, fixed], name="outer")
        return grown.stack(), fixed.stack(), sized.stack()

    @tf.function(input_signature=[tf.TensorSpec([3])])
    def other(self, x):
        return tf.numpy_function(np.sort, [x], tf.float32, name="sort")

model = Model()
tf.saved_model.save(model, "saved", signatures=model.run)
lowered = convert_variables_to_constants_v2(model.run.get_concrete_function()).graph
tf.io.write_graph(lowered, ".", "lowered.pb", as_text=False)

v1.disable_v2_behavior()
with tf.Graph().as_default() as graph, v1.Session() as session:
    x, flag = v1.placeholder(tf.float32, [None, 3]), v1.placeholder(tf.bool, [])
    scale = v1.get_variable("scale", initializer=2.0)

    def step(i, rows):
        def inner():
            count = lambda y: y + tf.cast(tf.size(v1.where(x > y, name="hits")), tf.float32)
            return v1.while_loop(lambda y: y < 9, count, [scale * 1], name="inner")
        def other():
            return v1.cond(flag, lambda: x[0, 0], lambda: x[0, 1], name="nested")
        return i + 1, rows.write(i, v1.cond(x[i, 0] > 0, inner, other, name="branch"))

    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True, name="rows")
    y = v1.while_loop(lambda i, _: i < 3, step, [0, rows], name="outer")[1].stack()
    y = v1.cond(flag, lambda: y, lambda: -y, name="first")
    y = v1.cond(flag, lambda: v1.where(y > 0, y, -y, name="rowwise"), lambda: y, name="second")
    tf.identity(v1.py_func(np.sort, [y], tf.float32, name="sort"), name="out")
    session.run(scale.initializer)
    frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["out"])
    tf.io.write_graph(frozen, ".", "frozen.pb", as_text=False)
    tf.io.write_graph(frozen, ".", "frozen.pbtxt")
    tf.io.write_graph(frozen, ".", "text.pb")
    v1.train.Saver().export_meta_graph("model.meta")
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    check_on_tensorflow(EXPORT.replace("FOLDER", repr(str(folder))))
    return folder


def listing(folder, name):
    result = ctlflow("graph", name, "--output-format", "json", cwd=folder)
    assert result.status == 0, result.stderr
    return result.json()


def outline(items):
    """By each item's short path: its kind, its rule, and whether its shape depends on data."""

    def short(name):
        return name.rpartition("/")[2]

    paths = ["/".join(map(short, [*item["inside"], item["name"]])) for item in items]
    assert len(set(paths)) == len(paths)
    return {
        path: (item["kind"], (item["rule"] or {}).get("code"), item["data_dependent_shape"])
        for path, item in zip(paths, items, strict=True)
    }


def tf2_outline(flow_rule):
    return {
        "grown": ("tensor-array", None, True),
        "fixed": ("tensor-array", None, False),
        "sized": ("tensor-array", None, True),
        "outer": ("loop", flow_rule, False),
        "outer/branch": ("conditional", flow_rule, False),
        "outer/branch/inner": ("loop", flow_rule, False),
        "outer/branch/inner/hits": ("where", "CTL405", True),
        "outer/branch/pick": ("select", None, False),
    }


@pytest.mark.parametrize("name", ["saved", "saved/saved_model.pb"])
def test_a_tf2_saved_model(models, name):
    items = listing(models, name)
    served = [item for item in items if item["entry"] == "signature serving_default"]
    assert outline(served) == tf2_outline(None)
    [callback] = [item for item in items if item["kind"] == "python-callback"]
    assert callback["needs_python"]
    assert callback["entry"].startswith("function __inference_other")
    assert callback["rule"] == {"code": "CTL309", "name": "gradient-cut"}


def test_a_tf2_function_frozen_to_tf1_control_flow(models):
    assert outline(listing(models, "lowered.pb")) == tf2_outline("CTL403")


@pytest.mark.parametrize("name", ["frozen.pb", "frozen.pbtxt", "text.pb", "model.meta"])
def test_a_tf1_graph(models, name):
    assert outline(listing(models, name)) == {
        "rows": ("tensor-array", None, True),
        "outer": ("loop", "CTL403", False),
        "outer/branch": ("conditional", "CTL403", False),
        "outer/branch/inner": ("loop", "CTL403", False),
        "outer/branch/inner/hits": ("where", "CTL405", True),
        "outer/branch/nested": ("conditional", "CTL403", False),
        "first": ("conditional", "CTL403", False),
        "second": ("conditional", "CTL403", False),
        "second/rowwise": ("select", "CTL402", False),
        "sort": ("python-callback", "CTL309", False),
    }


def test_the_text_shows_nesting_and_totals(models):
    text = ctlflow("graph", "frozen.pb", cwd=models).stdout
    assert "\n      loop outer/branch/inner (Enter/Exit): TF1 control flow [CTL403" in text
    assert "\n        Where outer/branch/inner/hits: data-dependent shape" in text
    assert "2 loops, 4 conditionals, 1 Where, 1 Select, 1 TensorArray, 1 Python callback" in text


def test_tensorflow_is_not_imported(models):
    script = (
        "import sys; sys.modules['tensorflow'] = None; from ctlflow.cli.app import main; main()"
    )
    subprocess.run([sys.executable, "-c", script, "graph", models / "saved"], check=True)


@pytest.mark.parametrize(("code", "name"), RULES.items())
def test_rules_go_by_their_own_names(code, name):
    names = {rule.code: rule.name for rule in all_rules()}
    assert names[code] == name


def test_the_schema_is_tensorflows():
    check_on_tensorflow(f"""
        from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
        schema, pending = {SCHEMA!r}, [SavedModel.DESCRIPTOR]
        while schema:
            message = pending.pop()
            for name, (number, kind) in schema.pop(message.name, {{}}).items():
                field = message.fields_by_name[name]
                assert field.number == number, field.full_name
                if field.message_type:
                    assert field.message_type.name == kind.lstrip("*"), field.full_name
                    pending.append(field.message_type)
    """)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "no TensorFlow graph"),
        (b"import tensorflow as tf\n", "no TensorFlow graph"),
        (b"item {\n  id: 1\n  name: 'cat'\n}\n", "no TensorFlow graph"),
        (b"PK\x03\x04rest", "zip archive"),
        (b"\x1c\0\0\0TFL3", "TFLite"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_what_is_no_graph_gets_one_line(tmp_path, content, cause):
    write_files(tmp_path, {} if content is None else {"model.pb": content})
    result = ctlflow("graph", "model.pb", cwd=tmp_path)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_a_folder_needs_a_saved_model(tmp_path):
    assert "no saved_model.pb" in ctlflow("graph", ".", cwd=tmp_path).stderr


@pytest.mark.parametrize("name", ["frozen.pb", "saved/saved_model.pb"])
def test_damaged_files_are_listed_or_refused(models, tmp_path, name):
    rng = random.Random(0)
    for _ in range(40):
        data = bytearray((models / name).read_bytes())
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.choice(b"ab:^/0")
        write_files(tmp_path, {"model.pb": bytes(data)})
        result = ctlflow("graph", "model.pb", cwd=tmp_path)
        assert result.status == 0 or "no TensorFlow graph" in result.stderr
