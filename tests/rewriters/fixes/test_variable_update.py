import pytest
from support.effects import caution, declined, fixed, works


def test_a_local_alias_may_want_a_new_tensor():
    source = "bias = tf.Variable(1.0)\ndef f(x):\n    h = bias\n    h += x\n    return h"
    declined(source, "may be meant to hold a new tensor")


def test_a_variable_cannot_grow():
    source = """
        seen = tf.Variable([1.0])

        @tf.function
        def add():
            global seen
            seen = tf.concat([seen, tf.ones(2)], 0)
    """
    declined(source, "another shape")


def test_a_kernel_that_is_normalised_in_place_needs_a_look():
    source = """
        class Normalised(tf.keras.layers.Layer):
            def build(self, shape):
                self.kernel = self.add_weight(shape=(2,))

            def call(self, x):
                self.kernel = tf.nn.l2_normalize(self.kernel)
                return self.project(x)
    """
    assert "no gradient" in caution(source)


def test_updates_last_broadcast_and_leave_old_values_alone():
    source = """
        class Drift(tf.Module):
            def __init__(self):
                self.v = tf.Variable(tf.zeros(2))

            def reset(self):
                self.v = tf.zeros(2)

            @tf.function
            def step(self):
                old = self.v
                self.v = self.v + 1.0
                return self.v - old

        def descend():
            weights = [tf.Variable(1.0), tf.Variable([1.0, 2.0])]
            for weight in weights:
                weight -= 0.5
            return weights
    """
    check = """
        drift = program.Drift()
        close([drift.step(), drift.step(), drift.v], [[1, 1], [1, 1], [2, 2]])
        drift.reset()
        drift.step()
        close(drift.v, [1, 1])
        close(program.descend()[1], [0.5, 1.5])
    """
    works(source, check)


GROWING = """
    class Growing:
        def __init__(self):
            self.new = tf.Variable(2.0)

        @tf.function
        def step(self):
            {}
            self.new = self.new * 2
            return {}
"""


def test_a_list_keeps_the_value_from_before_the_update():
    check = "g = program.Growing()\nclose([g.step(), g.step()], [[2], [4]])"
    works(GROWING.format("seen = [self.new]", "tf.stack(seen)"), check)
    assert "not its old value" in caution(GROWING.format("seen = [self.new]", "report(seen)"))
    declined(GROWING.format("self.log.last = self.new", "None"), "under another name")


def test_callers_and_histories_keep_the_values_of_their_time():
    source = """
        class Growing:
            def __init__(self):
                self.size = tf.Variable(1.0)

            def grow(self, before):
                self.size = self.size * 2
                return before

            @tf.function
            def step(self):
                old = self.size
                return self.grow(self.size) + old

            def run(self):
                sums, sizes = [], []
                for _ in range(2):
                    sums.append(self.step())
                    sizes.append(self.size)
                return sums, sizes
    """
    works(source, "close(program.Growing().run(), [[2, 4], [2, 4]])")


SCALED = """
    class Scaled:
        def __init__(self, start=None):
            self.h = {}

        @tf.function
        def step(self, x):
            self.h = self.h * x
            return self.h

    scaled = Scaled({})
    scaled.step(tf.constant(2.0))
"""


@pytest.mark.parametrize(
    ("stored", "passed"),
    [
        ("start", "tf.Variable(1.0)"),
        ("tf.Variable(1.0) if start is None else start", "None"),
        ("start['h']", "{'h': tf.Variable(1.0)}"),
    ],
)
def test_a_variable_from_the_caller_may_be_shared(stored, passed):
    assert "all that share it" in caution(SCALED.format(stored, passed))


def test_a_variable_made_from_an_argument_is_the_objects_own():
    assert "self.h.assign(" in fixed(SCALED.format("tf.Variable(start)", "1.0"))
