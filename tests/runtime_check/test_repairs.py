"""Each reading and each declared change confirms the right repair, and not a wrong one."""

from support.verifying import Repair, verify_repairs

VECTOR = "@tf.function(input_signature=[tf.TensorSpec([None])])"
SQUARES = "@tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([None], tf.bool)])"
BRANCH = "    if x > 0:\n        return tf.math.log(x)\n    return x"
UPDATE = "where(x > 0, total.assign_add(x), total)"
ARRAY = "tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[])"

READINGS = {
    "elementwise-if": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n{BRANCH}",
        {BRANCH: "    return tf.where(x > 0, tf.math.log(tf.where(x > 0, x, 1.0)), x)"},
        {BRANCH: "    return tf.where(x > 0, tf.math.log(x), x)"},
    ),
    "numpy-assignment": Repair(
        "f",
        f"{SQUARES}\ndef f(x, rows):\n    x[rows] *= 2.0\n    return x",
        {"x[rows] *= 2.0": "x = tf.where(rows[:, None], 2 * x, x)"},
        {"x[rows] *= 2.0": "x = tf.where(rows, 2 * x, x)"},
    ),
    "tf1-select": Repair(
        "f",
        f"{SQUARES}\ndef f(x, rows):\n    return tf.select(rows, x, -x)",
        {"select(rows": "where(rows[:, None]"},
    ),
    "broadcast-where": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    return tf.compat.v1.where(x > 0, x, -1.0)",
        {"compat.v1.": ""},
    ),
    "lazy-arms": Repair(
        "f",
        f"total = tf.Variable(0.0)\n{VECTOR}\ndef f(x):\n    x = tf.reduce_sum(x)\n"
        f"    return tf.{UPDATE}",
        {UPDATE: "cond(x > 0, lambda: total.assign_add(x), total.value)"},
        {UPDATE: "where(x > 0, total.assign_add(x), 1 * total)"},
    ),
    "loose-loop-vars": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    def body(i, a, b):\n        return i + 1, 2 * b\n"
        "    return tf.while_loop(lambda i, a, b: i < 2, body, [0, x, x])[1:]",
        {"i + 1, 2 * b": "i + 1, a, 2 * b"},
        {"i + 1, 2 * b": "i + 1, 2 * b, a"},
    ),
    "single-result": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    small = lambda y: tf.reduce_sum(tf.abs(y)) > 1\n"
        "    return -tf.while_loop(small, lambda y: [y / 8], [x])",
        {"[x])": "[x])[0]"},
    ),
    "lenient-array": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    ys = tf.TensorArray(tf.float32, 1)\n"
        "    return ys.write(0, x).write(1, -x).stack()",
        {"float32, 1": "float32, 2"},
        {"float32, 1": "float32, 3"},
    ),
    "inferred-signature": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    return tf.map_fn(lambda v: v > 0, x)",
        {"0, x)": "0, x, fn_output_signature=tf.bool)"},
    ),
    "value-comparison": Repair(
        "f",
        f"{SQUARES}\ndef f(x, rows):\n    return -x if tf.reduce_any(rows) is True else x",
        {" is True": ""},
        {" is True": " is not False"},
    ),
    "presence-test": Repair(
        "f g",
        f"def g(x, bias=None):\n    return x + bias if bias else x\n{VECTOR}\n"
        "def f(x):\n    return g(g(x), x)",
        {"if bias": "if bias is not None"},
    ),
    "early-binding": Repair(
        "f",
        "@tf.function\ndef f(k):\n"
        "    return tf.switch_case(k, [lambda: tf.constant(n) for n in (5, 7)])",
        {"lambda:": "lambda n=n:"},
        {"(5, 7)": "[5, 7]"},
    ),
    "indices-as-mask": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    keep = tf.where(x > 0)\n    return tf.boolean_mask(x, keep)",
        {"tf.where(x > 0)": "x > 0"},
    ),
    "variable-update": Repair(
        "f",
        "level = tf.Variable(1.0)\n@tf.function\ndef f(rate):\n    global level\n    level -= rate",
        {"level -= rate": "level.assign_sub(rate)"},
        {"level -= rate": "level.assign(-rate)"},
    ),
}

CHANGES = {
    "finite-gradient": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    return tf.where(x > 1, x**0.5, x)",
        {"x**0.5": "tf.where(x > 1, x, 1.0) ** 0.5"},
        {"x**0.5": "tf.abs(x) ** 0.5"},
    ),
    "fresh-draw": Repair(
        "load shift",
        "import random\nimport tensorflow as tf\n"
        "def shift(x):\n    return x + tf.cast(random.randint(1, 3), x.dtype)\n"
        "def load(xs):\n    return tf.data.Dataset.from_tensor_slices(xs).map(shift)",
        {"random.randint(1, 3)": "tf.random.uniform([], 1, 4, tf.int32)"},
        {"random.randint(1, 3)": "tf.random.uniform([], 1, 3, tf.int32)"},
    ),
    "live-clock": Repair(
        "f",
        "import time\nimport tensorflow as tf\n"
        "@tf.function(input_signature=[tf.TensorSpec([], tf.float64)])\n"
        "def f(start):\n    return time.time() - start",
        {"time.time()": "tf.timestamp()"},
        {"time.time()": "tf.cast(tf.cast(tf.timestamp(), tf.float32), tf.float64)"},
    ),
    "graph-print": Repair(
        "f",
        f"{VECTOR}\ndef f(x):\n    print(f'sum: {{tf.reduce_sum(x):.3f}}')\n    return x",
        {"print(f'sum: {tf.reduce_sum(x):.3f}')": "tf.print('sum:', tf.reduce_sum(x))"},
        {"print(f'sum: {tf.reduce_sum(x):.3f}')": "tf.print(f'sum: {tf.reduce_sum(x)}')"},
    ),
    "graph-assert": Repair(
        "f",
        "@tf.function\ndef f(x):\n    assert x >= 0\n    return x",
        {"assert x >= 0": "tf.debugging.Assert(x >= 0, [x])"},
        {"assert x >= 0": "tf.debugging.Assert(x >= -1, [x])"},
    ),
    "state-in-variable": Repair(
        "Tally.add",
        """
        class Tally:
            def __init__(self):
                self.n = 0
            def reset(self):
                self.n = 0 * 1
            @tf.function
            def add(self, x):
                self.n += 1
                return x * float(self.n)
        """,
        {"n = 0\n": "n = tf.Variable(0)\n", " += 1": ".assign_add(1)", " = 0 * 1": ".assign(0)"},
        {"n = 0\n": "n = tf.Variable(0)\n", " += 1": ".assign_add(1)"},
    ),
    "created-once": Repair(
        "Head.call",
        """
        class Head(tf.keras.layers.Layer):
            def __init__(self):
                super().__init__()
            def call(self, x):
                return tf.keras.layers.Dense(1)(x)
        """,
        {
            "tf.keras.layers.Dense(1)(x)": "self.dense(x)",
            "__init__()\n": "__init__()\n        self.dense = tf.keras.layers.Dense(1)\n",
        },
    ),
    "restored-gradient": Repair(
        "f",
        "import math\nimport tensorflow as tf\n@tf.function\ndef f(x):\n    return math.tanh(x)",
        {"math.tanh": "tf.tanh"},
    ),
    "common-dtype": Repair(
        "f",
        "@tf.function\ndef f(x):\n    return x if x > 0 else tf.constant(0)",
        {"constant(0)": "constant(0.0)"},
    ),
    "nan-propagates": Repair(
        "f", "@tf.function\ndef f(x):\n    return max(0.0, x)", {"max(": "tf.maximum("}
    ),
}

LIST = {"ys = []": f"ys = {ARRAY}", "ys.append(": "ys = ys.write(i, "}
KERAS_IF = "        if tf.reduce_max(x) > 1:\n            x = x / 2\n"
SETTINGS = {
    "TF1 script with removed names": Repair(
        "<module> body",
        """
        data = tf.Variable(tf.random_normal([5]))
        count = tf.placeholder(tf.int32)
        ys = []
        def body(i, ys):
           ys.append(2 * data[i])
           return i + 1, ys
        _, result = tf.while_loop(lambda i, ys: i < count, body, [0, ys])
        """,
        LIST | {"[0, ys])": "[0, ys])\nresult = result.stack()"},
        LIST | {"[0, ys])": "[0, ys])\nresult = result.stack()[::-1]"},
    ),
    "function with its own Session": Repair(
        "f",
        """
        import tensorflow.compat.v1 as tf
        def f(value):
            with tf.Graph().as_default(), tf.Session() as session:
                x = tf.placeholder(tf.float32, [])
                y = x * x if x > 0 else x
                return session.run(y, {x: value})
        """,
        {"x * x if x > 0 else x": "tf.cond(x > 0, lambda: x * x, lambda: x)"},
    ),
    "Keras call, where AutoGraph is off": Repair(
        "Halve.call",
        f"class Halve(tf.keras.layers.Layer):\n    def call(self, x):\n{KERAS_IF}        return x",
        {KERAS_IF: "        x = tf.cond(tf.reduce_max(x) > 1, lambda: x / 2, lambda: x)\n"},
        {KERAS_IF: "        x = x / 2 if tf.reduce_max(x) > 1 else x\n"},
    ),
    "Keras call, with an open batch size": Repair(
        "Pad.call",
        "class Pad(tf.keras.layers.Layer):\n    def call(self, x):\n"
        "        return x + tf.ones(x.shape)",
        {"x.shape": "tf.shape(x)"},
        {"x.shape": "x.shape.as_list()"},
    ),
}


def test_right_repairs_are_confirmed_and_wrong_ones_are_not(tmp_path):
    repairs = {name: repair._replace(readings=(name,)) for name, repair in READINGS.items()}
    repairs |= {name: repair._replace(changes=(name,)) for name, repair in CHANGES.items()}
    wanted = {"right": "equivalent", "wrong": "different"}
    found = verify_repairs(tmp_path, repairs | SETTINGS).items()
    assert not {key: (v.verdict, v.reason) for key, v in found if v.verdict != wanted[key[1]]}


def test_nothing_undeclared_is_confirmed(tmp_path):
    names = "finite-gradient", "restored-gradient", "common-dtype", "nan-propagates"
    repairs = {name: CHANGES[name]._replace(wrong=None) for name in names}
    repairs["no reading"] = READINGS["numpy-assignment"]._replace(wrong=None)
    verdicts = [verification.verdict for verification in verify_repairs(tmp_path, repairs).values()]
    assert verdicts == ["different"] * len(names) + ["inconclusive"]
