from __future__ import annotations

from ..model.events import Truth
from ..model.syntax import brief
from .base import Fault, Rule
from .tensor_as_bool import construct_of, is_presence_test

RULE = Rule(
    "CTL202",
    "elementwise-if",
    summary="A Python condition is a tensor with several elements.",
    explanation="""
        `if`, `while`, `and` and `or` need one truth value, in every mode. A comparison of a vector
        has one for each element. With a batch of one it happens to work, so the fault may show
        only later.

        `tf.where` computes both arms for all elements. Give a division, log or root in an arm a
        harmless operand where that arm is not chosen, or the gradient is NaN.
    """,
    advice="Use `tf.where` to choose for each element, or `tf.reduce_any` for one answer.",
    errors=(
        "The truth value of an array with more than one element is ambiguous",
        "condition of if statement expected to be `tf.bool` scalar",
        "The second input must be a scalar",
        "Input to reshape is a tensor with",
    ),
    bad="""
        def leaky(x):
            if x > 0:
                return x
            return 0.5 * x

        assert list(leaky(tf.constant([2.0, -2.0]))) == [2, -1]
    """,
    good="""
        def leaky(x):
            return tf.where(x > 0, x, 0.5 * x)

        assert list(leaky(tf.constant([2.0, -2.0]))) == [2, -1]
    """,
)


@RULE.on(Truth)
def _check(truth: Truth) -> Fault | None:
    """`details` is the whole construct."""
    tensor = truth.value
    if not tensor.has_many_elements or is_presence_test(truth):
        return None
    symbolic = truth.is_symbolic(tensor)
    if symbolic and not truth.convertible:
        return None
    # Eagerly, a size that we do not know may well be 1.
    is_long = any((size or 0) > 1 for size in tensor.shape or ())
    if not symbolic and not is_long and all(v.op != "linspace" for v in tensor.history()):
        return None
    construct = construct_of(truth)
    message = f"`{brief(truth.node)}` has several elements, but Python needs one truth value here."
    return RULE.fault(truth, message, relies_on=[tensor], cause=construct, details=construct)
