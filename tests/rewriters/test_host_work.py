import pytest
from support.effects import caution, fixed

METRIC = """
    def words(text):
        if isinstance(text, tf.Tensor):
            return {}
        return 0

    class Words(tf.keras.metrics.Metric):
        def __init__(self):
            super().__init__()
            self.total = self.add_weight(shape=(), initializer="zeros", name="total")

        def update_state(self, y_true, y_pred):
            for i in range(tf.shape(y_true)[0]):
                self.total.assign_add(words(y_true[i]))
"""


@pytest.mark.parametrize("count", ["len(text.numpy().split())", "len(text.to_list())"])
def test_a_loop_that_goes_on_in_python_needs_a_look(count):
    assert "still cannot be traced" in caution(METRIC.format(count))


def test_a_list_from_an_array_is_no_host_work():
    assert "while_loop" in fixed(METRIC.format("tf.reduce_sum(np.ones(2).tolist())"))
