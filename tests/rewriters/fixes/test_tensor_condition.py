import pytest
from support.branches import MATRIX, SCALAR, VECTOR, checked, traced
from support.fixes import assert_declined, assert_fix_works, assert_fixed, fully_fixed, run_fix

BIG = "tf.reduce_sum(x) > 1"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"log = []\nif {BIG}:\n    log.append(x)\nreturn log", "calls `log.append`"),
        (f"k = 1 if {BIG} else 2\nreturn x[k:] * k", "an index or size"),
        (f"hit = False\nif {BIG}:\n    hit = True\nreturn x + hit", "truth value is computed"),
        (f"d = {{}}\nif {BIG}:\n    d['x'] = x\nreturn d", "sets `d['x']`"),
        (f"if {BIG}:\n    y = x\nreturn y", "has no value if one branch is taken"),
        (f"if {BIG}:\n    return x, x\nreturn x", "a tuple of 2 in one branch"),
        (f"if {BIG}:\n    return x", "None in one branch"),
        (f"op = tf.exp\nif {BIG}:\n    op = tf.sin\nreturn op(x)", "Python object"),
        (f"if {BIG}:\n    return tf.size(x)\nreturn x", "one value is int32"),
        (f"for _ in range(3):\n    x = x * 2\n    if {BIG}:\n        break\nreturn x", "leaves"),
        (f"for _ in range(3):\n    if {BIG}:\n        return x\nreturn -x", "inside a loop"),
        (f"if {BIG}:\n    x = x + tf.Variable(1.0)\nreturn x", "creates a Variable"),
        (f"g = lambda: x\nif {BIG}:\n    x = x + 1\n    x = g()\nreturn x", "see the new `x`"),
        ("return tf.reduce_sum(x) or 1.0", "picks one of its operands"),
        ("return [t for t in (x, -x) if tf.reduce_sum(t) > 0]", "comprehension"),
        ("if x > 0:\n    tf.print(x)\nreturn x", "reduce_any"),
        ("if x < 0:\n    return 0.0\nreturn tf.reduce_sum(x)", "reduce_any"),
        ("if x > 0:\n    t = 1 / x\n    x = tf.gather(t, [1, 0])\nreturn x", "element by element"),
        ("if x > 0:\n    return x\nif x < -1:\n    y = -x\nreturn y", "has no value"),
        ("while x > 1:\n    x = x / 2\nreturn x", "reduce_any"),
        ("if tf.shape(x[:, None]) == tf.shape(x[None]):\n    x = -x\nreturn x", "reduce_any"),
    ],
)
def test_declined(body, reason):
    assert_declined(traced(body), reason, flags=("--select", "CTL201,CTL202"))


@pytest.mark.parametrize(
    "body",
    [
        "if x > 1:\n    x = x / tf.norm(x)\nreturn x",
        "if x > 1:\n    return True\nreturn False",
        "if x:\n    x = x + 1\nreturn x",
        f"if {BIG}:\n    raise ValueError('too big')\nreturn x",
        "if x < 0:\n    y = -x\nelif x > 0:\n    y = x\nreturn y",
    ],
)
def test_a_guess_is_unsafe(body):
    fully_fixed(traced(body), unsafe=True)


@pytest.mark.parametrize(
    ("before", "after", "shape"),
    [
        (
            "if x > 1:\n    x = x / 2\nreturn x",
            "x = tf.cond(x > 1, lambda: x / 2, lambda: x)\nreturn x",
            SCALAR,
        ),
        (
            "if x > 1:\n    return 0\nreturn x",
            "return tf.cond(x > 1, lambda: 0.0, lambda: x)",
            SCALAR,
        ),
        (
            "return x if 0 < x < 1 or x > 5 else -x",
            "return tf.cond((0 < x) & (x < 1) | (x > 5), lambda: x, lambda: -x)",
            SCALAR,
        ),
        (
            "if x > 0:\n    return tf.math.log(x)\nreturn x",
            "return tf.where(x > 0, tf.math.log(tf.where(x > 0, x, 1.0)), x)",
            VECTOR,
        ),
        (
            "if x < 0:\n    y = -x\nelif x >= 0:\n    y = x\nreturn y",
            "y = tf.where(x < 0, -x, x)\nreturn y",
            VECTOR,
        ),
        (
            "big = tf.norm(x, axis=1) > 1\nif big:\n    x = -x\nreturn x",
            "big = tf.norm(x, axis=1) > 1\nx = tf.where(big[..., tf.newaxis], -x, x)\nreturn x",
            MATRIX,
        ),
        (
            "big = tf.norm(x, axis=0) > 1\nif big:\n    x = -x\nreturn x",
            "big = tf.norm(x, axis=0) > 1\nx = tf.where(big, -x, x)\nreturn x",
            MATRIX,
        ),
        (
            "w = tf.ones([3])\nif x[:, 0] > 0:\n    u = 1 / w\n    x = x * u\nreturn x",
            "w = tf.ones([3])\nu = 1 / w\n"
            "x = tf.where((x[:, 0] > 0)[..., tf.newaxis], x * u, x)\nreturn x",
            MATRIX,
        ),
        ("return min(1, max(x, 0))", "return tf.minimum(1.0, tf.maximum(x, 0))", SCALAR),
        (
            "if tf.rank(x) == 2:\n    x = x[:, 0]\nreturn x",
            "if len(x.shape) == 2:\n    x = x[:, 0]\nreturn x",
            MATRIX,
        ),
    ],
)
def test_fixed(before, after, shape):
    assert_fixed(traced(before, shape), traced(after, shape))


def test_a_branch_of_several_steps_becomes_a_function_and_keeps_its_comments():
    before = """
        if x > 1:
            # Halve it twice.
            half = x / 2

            x = x - half / 2  # The second time.
        return x
    """
    after = """
        def if_true(x=x):
            # Halve it twice.
            half = x / 2

            x = x - half / 2  # The second time.
            return x

        x = tf.cond(x > 1, if_true, lambda: x)
        return x
    """
    assert_fixed(traced(before, SCALAR), traced(after, SCALAR))


def test_code_on_keras_ops_gets_keras_ops_and_flags_stay_python():
    layer = """
        import keras
        from keras import ops


        class Cap(keras.layers.Layer):
            def call(self, x, training=False):
                {}
                return x
    """
    inner = "\n                    "
    before = f"if training and ops.max(x) > 1:{inner}x = x / 2"
    after = f"if training:{inner}x = ops.cond(ops.max(x) > 1, lambda: x / 2, lambda: x)"
    assert_fixed(layer.format(before), layer.format(after))


def test_tf1_equality_compares_values():
    script = """
        import tensorflow as tf

        step = tf.placeholder(tf.int32, [])
        rate = tf.placeholder(tf.float32, [])
        {}
    """
    after = "rate = tf.cond(tf.equal(step, 0), lambda: rate / 2, lambda: rate)"
    assert_fixed(script.format("if 0 == step: rate = rate / 2"), script.format(after))


def test_layers_and_metrics_give_their_eager_results_when_traced():
    source = """
        import keras
        import tensorflow as tf


        class Base(keras.layers.Layer):
            def call(self, x):
                return -x


        class Warm(Base):
            def build(self, shape):
                self.calls = self.add_weight(shape=(), initializer="zeros", trainable=False)

            def call(self, x, training=False):
                if training and self.calls < 1:
                    self.calls.assign_add(1)
                    return super().call(x)
                if tf.size(x) > 2 and x[2] > 0:
                    gain = 2
                else:
                    gain = 0.5
                return gain * x


        class Ratio(keras.metrics.Metric):
            def __init__(self):
                super().__init__()
                self.total = self.add_weight(shape=(), initializer="zeros")

            def update_state(self, y_true, y_pred, sample_weight=None):
                if tf.reduce_sum(y_true) > 0:
                    self.total.assign_add(tf.reduce_sum(y_pred))

            def result(self):
                if self.total == 0:
                    return 0
                return 1 / self.total
    """
    check = """
        layer, ratio = program.Warm(), program.Ratio()
        layer.build((None,))
        specs = [tf.TensorSpec([None])]
        call = tf.function(lambda x: layer(x, training=True), input_signature=specs)
        expect(call, [1, 2], [-1, -2], [-1, -1])
        expect(call, [1, 2], [0.5, 1], [0.5, 0.5])
        expect(call, [1, 2, 3], [2, 4, 6], [2, 2, 2])
        update, result = tf.function(ratio.update_state), tf.function(ratio.result)
        update(tf.zeros(2), tf.ones(2))
        assert result() == 0
        update(tf.ones(2), tf.ones(2))
        assert result() == 0.5
    """
    assert_fix_works(source, checked(check))


def test_unchosen_arms_neither_raise_nor_give_nan():
    source = """
        import tensorflow as tf

        FLOATS = [tf.TensorSpec([None], tf.float64)]


        def log_of_rest(t):
            return tf.math.log(1 - t)


        @tf.function(input_signature=FLOATS)
        def through_helper(x):
            return log_of_rest(x) * x if x < 1 else 0.1


        @tf.function(input_signature=FLOATS)
        def from_earlier_lines(x):
            loss = tf.math.log(x)
            loss *= x
            if x <= 0:
                loss = 0
            return loss


        @tf.function(input_signature=FLOATS)
        def missing_labels(x):
            label = tf.constant([float("nan"), 1.0], tf.float64)
            error = tf.square(label - x)
            if tf.math.is_nan(label):
                return 0
            return error


        @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
        def integers(n):
            if n == 0:
                return -1
            elif 6 // n > 2:
                return tf.gather([7, 8, 9], n)
            return 6 % n
    """
    check = """
        expect(program.through_helper, [0, 1, 2], [0, 0.1, 0.1], [0, 0, 0], "float64")
        expect(program.from_earlier_lines, [0, -1, 1], [0, 0, 0], [0, 0, 1], "float64")
        expect(program.missing_labels, [3, 3], [0, 4], [0, 4], "float64")
        assert program.integers([0, 2, 4]).numpy().tolist() == [-1, 9, 2]
    """
    assert_fix_works(source, checked(check))


def test_a_helper_still_serves_callers_that_pass_python_values():
    source = """
        import tensorflow as tf


        def scaled(x, keep, training=None):
            if training:
                x = x * 2
            if keep < 1.0:
                x = x * keep
            return x


        SPECS = [tf.TensorSpec([None]), tf.TensorSpec([]), tf.TensorSpec([], tf.bool)]


        @tf.function(autograph=False, input_signature=SPECS)
        def f(x, keep, training):
            return scaled(x, keep, training)
    """
    check = """
        assert program.f([4.0], 0.25, True) == 2
        assert tf.function(program.scaled, autograph=False)(tf.constant([4.0]), 0.25) == 1
    """
    assert_fix_works(source, check)


@pytest.mark.parametrize(
    ("body", "applicability"),
    [
        ("if x > 80.0:\n        return 3000\n    return 900", "unsafe"),
        ("return 1.0 if x > 0.0 else 0.0", "unsafe"),
        ("if x > 0.0:\n        k = 2.0\n    else:\n        k = 0.5\n    return k * x", "safe"),
    ],
)
def test_scalar_branches_may_want_one_answer(body, applicability):
    signature = "@tf.function(input_signature=[tf.TensorSpec([4])])"
    _, (finding,) = run_fix(f"import tensorflow as tf\n{signature}\ndef f(x):\n    {body}\n")
    assert finding["fix"]["applicability"] == applicability


def test_a_quotient_of_integers_is_float64():
    source = traced("n = tf.size(x)\nreturn n / 2 if n > 2 else 1")
    assert_fix_works(source, "assert program.f(tf.ones(3)) == 1.5 and program.f(tf.ones(1)) == 1")


def test_a_static_shape_that_the_choice_takes_away_makes_it_unsafe():
    (finding,) = run_fix(traced(f"if {BIG}:\n    x = x[:, :1]\nreturn x.shape[1]", MATRIX)).findings
    assert "two shapes" in finding["fix"]["caution"]


def test_a_file_that_can_do_without_tensorflow_gets_keras_ops():
    source = """
        import keras

        try:
            import tensorflow as tf
        except ImportError:
            tf = None

        class Gate(keras.layers.Layer):
            def build(self, shape):
                self.gain = self.add_weight(shape=())

            def call(self, x):
                return x if self.gain > 0 else -x
    """
    assert "keras.ops.cond" in fully_fixed(source, flags=("--keras-version", "3"))["program.py"]


def test_an_integer_power_gets_no_negative_exponent():
    source = traced("return x**x if x > 0 else x", dtype="int32")
    assert_fix_works(source, "assert program.f([2, -3]).numpy().tolist() == [4, -3]")


@pytest.mark.parametrize(("axis", "is_safe"), [(1, False), (-1, True)])
def test_only_the_last_axis_is_surely_the_one_to_put_back(axis, is_safe):
    source = f"""
        import tensorflow as tf

        @tf.function
        def shrink(x, w):
            x = tf.matmul(x, w)
            if tf.reduce_sum(x, axis={axis}) > 1.0:
                x = x / 2
            return x
    """
    [finding] = run_fix(source).findings
    assert finding["fixed"] is is_safe


def test_a_condition_on_the_result_of_an_earlier_choice_keeps_its_rank():
    source = """
        import tensorflow as tf

        @tf.function(input_signature=[tf.TensorSpec([None, 3])])
        def signed(x):
            y = x + (x if tf.reduce_sum(x, axis=-1) > 0 else 0.0)
            if tf.reduce_mean(y, axis=-1) > 0:
                sign = -1.0
            else:
                sign = 1.0
            return sign * x
    """
    check = "assert program.signed([[1.0] * 3, [-1.0] * 3]).numpy().tolist() == [[-1.0] * 3] * 2"
    assert_fix_works(source, check, fails_before=True)
