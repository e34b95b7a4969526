import pytest
from support.branches import SCALAR, VECTOR, traced
from support.fixes import assert_fixed, fully_fixed


def shifting(body, shape=VECTOR):
    return traced("return shift(x, x)", shape, before=f"def shift(x, bias=None):\n    {body}\n")


def test_a_scalar_may_be_tested_for_zero_so_the_fix_is_unsafe():
    fully_fixed(shifting("return x + bias if bias else x", SCALAR), unsafe=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return x + bias if bias else x", "return x + bias if bias is not None else x"),
        ("return x if not bias else x + bias", "return x if bias is None else x + bias"),
        ("return x + (bias or 0.0)", "return x + (0.0 if bias is None else bias)"),
    ],
)
def test_fixed(before, after):
    assert_fixed(shifting(before), shifting(after))


def test_an_optional_weight_is_not_chosen_by_element():
    layer = """
        import keras


        class Shift(keras.layers.Layer):
            def __init__(self, use_bias):
                super().__init__()
                self.bias = self.add_weight(shape=(3,)) if use_bias else None

            def call(self, x):
                return x + self.bias if {} else x


        model = keras.Sequential([keras.Input((3,)), Shift(True)])
    """
    assert_fixed(layer.format("self.bias"), layer.format("self.bias is not None"))
