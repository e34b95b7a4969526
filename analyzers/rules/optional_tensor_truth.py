from __future__ import annotations

from ..model.events import Truth
from ..model.merging import is_float
from ..model.syntax import brief
from .base import Fault, Rule
from .tensor_as_bool import is_presence_test

RULE = Rule(
    "CTL213",
    "optional-tensor-truth",
    summary="An optional tensor argument is tested by its truth value.",
    explanation="""
        `if bias:` asks for the tensor's value and not whether it was given. That raises for a
        symbolic tensor and for one with several elements, and is false for a scalar zero.
    """,
    advice="Test with `is not None`.",
    errors=(
        "The truth value of an array with more than one element is ambiguous",
        "Using a symbolic `tf.Tensor` as a Python `bool` is not allowed",
        "condition of if statement expected to be `tf.bool` scalar",
    ),
    bad="""
        def shift(x, offset=None):
            return x + offset if offset else x

        assert list(shift(tf.zeros(2), tf.constant([1.0, 2.0]))) == [1, 2]
    """,
    good="""
        def shift(x, offset=None):
            return x + offset if offset is not None else x

        assert list(shift(tf.zeros(2), tf.constant([1.0, 2.0]))) == [1, 2]
    """,
)


@RULE.on(Truth)
def _check(truth: Truth) -> Fault | None:
    tensor = truth.value
    if not is_presence_test(truth):
        return None
    if truth.mode.autograph is not False and not (
        tensor.has_many_elements or is_float(tensor.dtype)
    ):
        return None  # It may be a scalar flag, which AutoGraph can test.
    message = f"`{brief(truth.node)}` is a tensor when it is given, so this tests its value."
    return RULE.fault(truth, message, relies_on=[tensor])
