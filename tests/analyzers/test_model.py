"""Modes and values across calls and files, and the correct idioms that resemble faults."""

import random

import pytest
from ctlflow.analyzers.model import words
from support.analysis import assert_marked, lint_files, with_header
from support.command_line import ctlflow, write_files

CORRECT = {
    "a setting decides what a layer returns": """
        class Cell(tf.keras.layers.Layer):
            def call(self, x, return_state=False, training=None, mask=None):
                if training and mask is not None:
                    x = x * mask
                return (x, x) if return_state else x
    """,
    "open sizes in a static shape are filled in": """
        def sizes(x):
            shape = x.shape.as_list()
            for axis, size in enumerate(shape):
                if size is None:
                    shape[axis] = tf.shape(x)[axis]
            return shape

        @tf.function(input_signature=[tf.TensorSpec([None, 3])])
        def flat(x):
            x.set_shape(x.shape.as_list() + [])
            return tf.reshape(x, [sizes(x)[0] * 3])
    """,
    "keras.ops.shape gives Python ints": """
        from keras import layers, ops

        class Pad(layers.Layer):
            def call(self, x):
                return x if ops.shape(x)[-1] % 2 == 0 else x[..., 1:]
    """,
    "a decorator runs a method once": """
        import wrapt

        @wrapt.decorator
        def once(wrapped, instance, args, kwargs): ...

        class Linear(tf.Module):
            @once
            def initialise(self):
                self.w = tf.Variable(1.0)

            @tf.function
            def __call__(self, x):
                self.initialise()
                return x * self.w
    """,
    "a variable is looked up before it is made": """
        class Counters:
            @tf.function
            def add(self, name, x):
                counter = self.counters.get(name)
                if counter is None:
                    counter = tf.Variable(0.0)
                counter.assign_add(x)
    """,
    "an array is written on a Python condition": """
        @tf.function
        def decode(x, attend=None):
            def body(i, found):
                if attend is not None:
                    found = found.write(i, x)
                return i + 1, found
            return tf.while_loop(lambda i, _: i < 3, body, (0, tf.TensorArray(x.dtype, 3)))
    """,
    "the keys of an example are looped over": """
        def rename(example):
            return {key: example[key] for key in example if key != "id"}

        def load(paths):
            return tf.data.TFRecordDataset(paths).map(rename)
    """,
    "a higher-order helper is used inside its own argument": """
        def maybe(f, x):
            return tf.cond(tf.random.uniform(()) < 0.5, lambda: f(x), lambda: x)

        @tf.function
        def augment(x):
            return maybe(lambda y: maybe(tf.abs, y), x)
    """,
    "an operand is already kept from zero": """
        def log_probability(p):
            floored = tf.maximum(p, 1e-12)
            return tf.where(floored > 1e-5, tf.math.log(floored), -20.0)
    """,
    "a library serves eager callers on another path": """
        class Resize(tf.keras.layers.Layer):
            def call(self, x):
                x = tf.abs(x)
                return x if self.uses_graphs() else x.numpy()
    """,
    "weight normalisation derives the kernel": """
        class Normed(tf.keras.layers.Layer):
            def build(self, shape):
                self.kernel, self.v = self.add_weight(), self.add_weight()

            def call(self, x):
                self.kernel = tf.nn.l2_normalize(self.v)
                return x @ self.kernel
    """,
    "a test expects the error": """
        import pytest

        def test_needs_autograph():
            with pytest.raises(Exception):
                tf.function(lambda: 1 if tf.ones(()) > 0 else 2, autograph=False)()
    """,
    "loop options open the body inside a with": """
        @tf.function
        def grow(x):
            for _ in tf.range(3):
                with tf.name_scope(""):
                    tf.autograph.experimental.set_loop_options(shape_invariants=loose(x))
                    x = tf.concat([x, x], 0)
            return x
    """,
    "map belongs to a pool": """
        import random

        def load(pool, items):
            return pool.map(lambda item: tf.constant(item + random.random()), items)
    """,
    "a wrapper passes each caller's own options on": """
        def compiled(**options):
            return tf.function(autograph=options.pop("autograph", False), **options)

        a = b = compiled()(tf.abs), compiled()(tf.abs), compiled()(tf.abs)

        @compiled(autograph=True)
        def total(n):
            for i in tf.range(n):
                n += i
            return n
    """,
}


@pytest.mark.parametrize("idiom", CORRECT)
def test_correct_code_gets_no_finding(idiom):
    assert_marked(CORRECT[idiom])


COLLECT = """
    @tf.function
    def collect(values):
        found = []
        for value in values:
            found.append(value)  # CTL101
        return tf.stack(found)
"""


def test_a_presumed_tensor_gives_a_warning():
    (finding,) = assert_marked(COLLECT)
    assert finding.severity == "warning"


def test_a_call_that_passes_a_tensor_makes_it_an_error():
    caller = "from lib import collect\ncollect(tf.range(3))"
    (finding,) = assert_marked({"lib.py": COLLECT, "main.py": caller})
    assert finding.severity == "error"


def test_a_call_in_another_file_that_passes_a_list_refutes_it():
    caller = "import lib\ndef main():\n    return lib.collect([1.0, 2.0])"
    assert lint_files({"lib.py": with_header(COLLECT), "main.py": caller}) == []


def test_the_trace_leads_through_re_exports_and_base_classes():
    (finding,) = assert_marked(
        {
            "model.py": """
                from nets import Base

                class Net(Base):
                    @tf.function
                    def step(self, x):
                        return self.report(x * 2.0)
            """,
            "nets/__init__.py": "from .base import *",
            "nets/base.py": """
                class Base:
                    def report(self, loss):
                        print(tf.reduce_sum(loss))  # CTL301
            """,
        }
    )
    assert [step.message for step in finding.trace] == [
        "`tf.function` traces `step`",
        "calls `report`",
    ]
    assert [caller.name for caller in finding.callers] == ["Net.step", "Base.report"]


@pytest.mark.parametrize(
    ("requirement", "severities"),
    [("tensorflow==2.15.*", []), ("tensorflow>=2.4", ["warning"]), ("tensorflow>=2.16", ["error"])],
)
def test_the_keras_version_decides_whether_call_has_autograph(requirement, severities, tmp_path):
    layer = """
        class Gate(tf.keras.layers.Layer):
            def call(self, x):
                return x if tf.reduce_sum(x) > 0 else -x
    """
    write_files(tmp_path, {"gate.py": with_header(layer), "requirements.txt": requirement})
    findings = ctlflow("lint", ".", "--output-format", "json", cwd=tmp_path).json()
    assert [finding["severity"] for finding in findings] == severities


def test_tf1_as_people_wrote_it():
    assert_marked("""
        import tensorflow as tf

        noise = tf.random_normal([5])
        found = []
        def body(i):
           found.append(tf.gather(noise, i))  # CTL101
           return i + 1
        tf.while_loop(lambda i: i < tf.placeholder(tf.int32), body, [0])
    """)


def test_a_tf1_project_may_have_files_that_run_eagerly(tmp_path):
    loop = """
        @tf.function
        def size(x):
            return tf.norm(x)

        def is_large(x):
            return "yes" if size(x) > 1 else "no"
    """
    write_files(tmp_path, {"loop.py": with_header(loop), "requirements.txt": "tensorflow==1.15"})
    assert ctlflow("lint", ".", "--output-format", "json", cwd=tmp_path).json() == []


def test_only_a_fault_that_needs_a_graph_rests_on_the_import_of_compat_v1():
    library = """
import tensorflow.compat.v1 as tf

def count(n):
    return tf.while_loop(lambda i: i < n, lambda i: (i + 1, i), [0])

def clip(x):
    return tf.cond(x > 9, lambda: 1 if tf.size(x) > 1 else 2, lambda: 0)
"""
    found = [(f.code, f.severity, "assumes" in f.message) for f in lint_files({"a.py": library})]
    assert found == [("CTL102", "error", False), ("CTL201", "warning", True)]


def test_circular_imports_and_endless_recursion_end():
    assert_marked(
        {
            "a.py": "from b import g, B\nclass A(B): ...\n@tf.function\ndef f(x):\n    return g(x)",
            "b.py": "from a import f, A\nclass B(A): ...\ndef g(x):\n    return f(x) + g(x)",
        }
    )


@pytest.mark.parametrize("listed", [words.CONTROL_FLOW, words.STARTS_TRACING, words.MAKES_STATE])
def test_the_search_for_words_agrees_with_the_plain_one(listed):
    chance = random.Random(0)
    pieces = [word[: chance.randint(1, len(word))] for word in listed * 3] + ["(", "\n", "é"]
    texts = ["".join(chance.choices(pieces, k=3)) for _ in range(2000)]
    expected = [any(word in text for word in listed) for text in texts]
    assert [words.has_any(text, listed) for text in texts] == expected
    assert len(set(expected)) == 2
