"""Rewrites whose results agree on one call, while what they do besides may not."""

from ctlflow.runtime_check.companions import setters
from support.verifying import unexpected, verify_pairs

TRACED = "@tf.function\n"
GATE = """
class Gate(tf.keras.layers.Layer):
    def call(self, x):
        {}
        return x
"""
PER_COLUMN = "for column in tf.unstack(x, axis=-1): self.add_loss(tf.reduce_sum(column**2))"
REPORT = "def f(loss):\n    if loss > 1:\n        tf.summary.write('loss', loss)\n    return loss"
CLIP = "def f(batch):\n    {}batch['reward'] = tf.tanh(batch['reward'])\n    return batch['reward']"
SAMPLER = """
class Sampler:
    def __init__(self):
        self.temperature = {}
    def cool(self):
        {}
    {}
    def f(self, x):
        return x / self.temperature
"""
COOLING = SAMPLER.format("2.0", "self.temperature *= 0.5", "")
SCALES = (
    "SCALES = [2.0]\ndef push():\n    SCALES.append(3.0)\n{}def f(x):\n    return x * SCALES[-1]"
)
WRITE = "def f(x):\n    if x > {}:\n        tf.io.write_file('alarm', 'high')\n    return x"

DIFFERENT = {
    "added loss": ("Gate.call", GATE.format(PER_COLUMN), GATE.format("self.add_loss(x[0, 0])")),
    "summary": ("f", REPORT, TRACED + REPORT.replace("> 1", ">= 1")),
    "argument": ("f", CLIP.format(""), CLIP.format("batch = dict(batch); ")),
    "attribute": ("Sampler.f", COOLING, SAMPLER.format("2.0", "self.temperature *= 0.5", TRACED)),
    "global list": ("f", SCALES.format(""), SCALES.format(TRACED)),
}
EQUIVALENT = {
    "losses added at once": (
        "Gate.call",
        GATE.format(PER_COLUMN),
        GATE.format("self.add_loss(tf.reduce_sum(x**2))"),
    ),
    "summary in a staged branch": ("f", REPORT, TRACED + REPORT),
    "argument that was a copy": (
        "f",
        TRACED + CLIP.format(""),
        TRACED + CLIP.format("batch = dict(batch); "),
    ),
    "attribute in a Variable": (
        "Sampler.f",
        COOLING,
        SAMPLER.format(
            "tf.Variable(2.0, trainable=False)",
            "self.temperature.assign(self.temperature / 2)",
            TRACED,
        ),
    ),
}


def test_effects_are_compared_or_the_verdict_says_that_they_are_not(tmp_path):
    unseen = {"file": ("f", WRITE.format(1), WRITE.format(2))}
    found = verify_pairs(tmp_path, DIFFERENT | EQUIVALENT | unseen)
    assert not unexpected({name: found[name] for name in DIFFERENT}, "different")
    assert not unexpected({name: found[name] for name in EQUIVALENT}, "equivalent")
    assert "added losses" in found["added loss"].reason
    assert "summary loss" in found["summary"].counterexample.after
    assert "argument batch['reward']" in found["argument"].reason
    assert "Sampler.cool" in found["attribute"].counterexample.script
    assert found["file"].verdict == "inconclusive"
    assert "write_file" in found["file"].reason


def test_only_harmless_setters_of_what_the_entry_reads_are_called():
    text = """
class Model:
    def __init__(self):
        self.rate, self.title, self.table = 1.0, "", {}
    def halve(self):
        self.rate /= 2
    def note(self, key):
        self.table[key] = 1
    def rename(self, title):
        self.title = title
    def compile(self, rate):
        self.rate = rate
    def resume(self, path):
        self.rate = checkpoint.restore(path)
    def anneal(self, x):
        self.rate = self.f(x)
    def f(self, x):
        return x * self.rate * len(self.table)
def unrelated(other):
    other.rate = 0
"""
    entry = {"m.py": text}, "m.py", "Model.f"
    assert setters(entry, entry) == ("Model.halve", "Model.note")
