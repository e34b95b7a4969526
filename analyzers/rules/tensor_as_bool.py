from __future__ import annotations

import ast

from ..model.events import Truth
from ..model.queries import may_suit_other_callers
from ..model.syntax import brief
from ..model.values import Tensor, is_none, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL201",
    "tensor-as-bool",
    summary="Python asks a symbolic tensor whether it is true, where AutoGraph does not help.",
    explanation="""
        A symbolic tensor has no value while it is traced. AutoGraph hides this for `if`, `while`,
        `and`, `or` and `not`, but it is off in TF1 graphs, under `autograph=False`, in
        `tf.custom_gradient`, and in everything that Keras 3 calls: `call`, `train_step`, losses,
        metrics and schedules. It never converts `max`, `min`, `any`, `all`, `bool`, `in`,
        `assert`, `match` or the `if` of a comprehension.

        An `if` on a Python setting, such as `if training:`, is right and is not reported.
    """,
    advice="Use `tf.cond` to choose on a scalar tensor, or `tf.while_loop` to repeat on one.",
    errors=(
        "Using a symbolic `tf.Tensor` as a Python `bool` is not allowed",
        "using a `tf.Tensor` as a Python `bool` is not allowed",
        "A symbolic KerasTensor cannot be used as a boolean",
    ),
    bad="""
        @tf.function(autograph=False)
        def rescale(x):
            if tf.reduce_max(x) > 1:
                x = x / 255
            return x

        assert rescale(tf.constant([255.0])) == 1
    """,
    good="""
        @tf.function(autograph=False)
        def rescale(x):
            return tf.cond(tf.reduce_max(x) > 1, lambda: x / 255, lambda: x)

        assert rescale(tf.constant([255.0])) == 1
    """,
)

_WAYS_OUT = {
    "max": "Use `tf.maximum`.",
    "min": "Use `tf.minimum`.",
    "any": "Use `tf.reduce_any`.",
    "all": "Use `tf.reduce_all`.",
    "bool": "Keep the condition as a tensor, for `tf.cond` or `tf.where`.",
    "assert": "Use `tf.debugging.Assert` or one of the `tf.debugging.assert_*` functions.",
    "in": "Use `tf.reduce_any(tf.equal(x, values))`.",
    "match": "Use `tf.switch_case`.",
    "a comprehension": "Use `tf.boolean_mask`, or `tf.where` on each element.",
}
_WORDS = {ast.Assert: "assert", ast.Compare: "in", ast.Match: "match"}


def is_presence_test(truth: Truth) -> bool:
    """Whether the tensor is an argument that is None by default, and is no truth value itself."""
    function, node = truth.frame.function, truth.node
    if truth.value.dtype == "bool" or not truth.convertible or function is None:
        return False
    if not isinstance(node, ast.Name) or not is_none(function.defaults.get(node.id)):
        return False
    given = next(v for p, v in truth.frame.values.items() if getattr(p, "arg", "") == node.id)
    return given is truth.value and (truth.value.has_many_elements or truth.is_symbolic(given))


def construct_of(truth: Truth) -> ast.AST:
    """The `if`, `while` or other construct of which `and`, `or` and `not` are only parts."""
    node, parents = truth.construct, truth.frame.module.parents
    while isinstance(node, (ast.BoolOp, ast.UnaryOp, ast.Compare)):
        parent = parents[node]
        if (
            not isinstance(parent, (ast.BoolOp, ast.UnaryOp))
            and getattr(parent, "test", None) is not node
        ):
            break
        node = parent
    # An `elif` belongs to the `if` that it continues.
    while isinstance(node, ast.If) and getattr(parents[node], "orelse", None) == [node]:
        if not isinstance(parents[node], ast.If):
            break
        node = parents[node]
    return node


@RULE.on(Truth)
def _check(truth: Truth) -> Fault | None:
    """`details` is the whole construct."""
    tensor = truth.value
    if not truth.is_symbolic(tensor) or is_presence_test(truth):
        return None
    if truth.convertible and (
        tensor.has_many_elements or (truth.mode.autograph is not False and tensor.kind != "keras")
    ):
        return None
    if is_variable(tensor) and truth.mode.v1_behavior:
        return None
    if tensor.premises and isinstance(truth.construct, ast.Assert):
        return None  # Asserting on a parameter says that it is a Python value.
    if isinstance(truth.construct, ast.Assert) and any(
        may_suit_other_callers(truth, side) for side in tensor.inputs if isinstance(side, Tensor)
    ):
        return None
    construct = construct_of(truth)
    name = f"`{brief(truth.node)}`"
    advice = None
    if not truth.convertible:
        asker = truth.construct
        word = getattr(truth.frame.value(getattr(asker, "func", None)), "name", None)
        word = word or _WORDS.get(type(asker), "a comprehension")
        advice = _WAYS_OUT.get(word)
        shown = word if " " in word else f"`{word}`"
        message = f"AutoGraph does not convert {shown}, which needs the value of the tensor {name}."
    elif tensor.kind == "keras":
        message = f"{name} is a KerasTensor, which has no value while the model is being wired."
        advice = "Use `keras.ops.where`, or move the choice into a layer."
    else:
        message = (
            f"{name} is a symbolic tensor and AutoGraph is off here, so Python cannot test it."
        )
    return RULE.fault(
        truth,
        message,
        relies_on=[tensor],
        on_autograph=truth.convertible,
        advice=advice,
        cause=construct,
        details=construct,
    )
