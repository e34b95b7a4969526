import pytest
from support.effects import declined, traced, works


def layer(*lines, more=""):
    body = "".join(f"        {line}\n" for line in lines)
    return f"class Block(tf.keras.layers.Layer):\n    def call(self, x):\n{body}{more}"


HELPER = "    def _block(self, x):\n        return tf.keras.layers.Dense(2)(x)"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (layer("return tf.keras.layers.Dense(x.shape[-1])(x)"), "depends on `x`"),
        (layer("for _ in range(9):", "    x = tf.keras.layers.Dense(2)(x)"), "each pass"),
        (layer("return self._block(self._block(x))", more=HELPER), "more than once"),
        (layer("return tf.keras.layers.Dense(self.units)(x)"), "not set by `__init__`"),
    ],
)
def test_declines(source, reason):
    declined(source, reason)


def test_layers_move_to_a_new_constructor_and_train():
    source = layer("first = tf.keras.layers.Dense(4)", "return tf.keras.layers.Dense(1)(first(x))")
    check = """
        block, x = program.Block(name="block"), tf.ones([2, 3])
        step = tf.function(lambda: block(x))
        close(step(), step())
        assert len(block.trainable_weights) == 4
    """
    works(source, check, unsafe=True)


def test_a_metric_still_starts_afresh():
    source = traced(
        "mean = tf.keras.metrics.Mean()", "mean.update_state(x)", "return mean.result()"
    )
    works(source, "program.f(tf.ones(2))\nassert program.f(tf.zeros(2)) == 0", unsafe=True)


def test_callers_can_share_a_metric_whose_result_alone_they_get():
    source = """
        def average(x):
            mean = tf.keras.metrics.Mean()
            mean.update_state(x)
            return {}

        @tf.function
        def f(x):
            return average(x), average(2 * x)
    """
    check = "for _ in range(2):\n    close(program.f(tf.constant([1.0, 3.0])), [2, 4])"
    works(source.format("mean.result()"), check, unsafe=True)
    declined(source.format("mean"), "would share it")
