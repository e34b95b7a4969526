"""Which arguments of TensorFlow's functions may be a tensor in place of a Python number."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ...analyzers.library.ops import OPS, op_of
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Py
from ..planning import Decline
from .draft import quoted
from .host_ops import OWN
from .sorts import is_tensor_like

if TYPE_CHECKING:
    from .promotion import Promotion

_STATIC_KEYWORDS = frozenset(
    [
        "name",
        "dtype",
        "keepdims",
        "training",
        "seed",
        "num",
        "strides",
        "ksize",
        "padding",
        "element_shape",
        "shape_invariants",
        "parallel_iterations",
    ]
)
_STATIC_CALLS = (
    *("TensorSpec", "TensorShape", "ensure_shape", "set_shape", "Input", "placeholder", "unstack"),
    *("get_variable", "Variable", "add_weight", "split", "isinstance", "format", "list", "tuple"),
)
_TAKE_TENSORS = frozenset(
    [
        "zeros",
        "ones",
        "fill",
        "reshape",
        "tile",
        "range",
        "eye",
        "uniform",
        "normal",
        "truncated_normal",
        "broadcast_to",
        "repeat",
        "slice",
        "gather",
        "gather_nd",
        "roll",
        "one_hot",
        "sequence_mask",
        "pad",
        "rot90",
        "stack",
        "concat",
        "top_k",
        "linspace",
        "cond",
        "TensorArray",
        "read",
        "write",
        "scalar",
        "adjust_brightness",
        "adjust_contrast",
        "adjust_saturation",
        "adjust_hue",
        "resize",
        "crop_to_bounding_box",
        "pad_to_bounding_box",
        "random_crop",
        "tensor_scatter_nd_update",
        "scatter_nd",
        "dynamic_rnn",
        "zero_state",
        "while_loop",
        "switch_case",
    ]
)
_ADAPTING = frozenset({"clip_by_value", "where", "dropout", "clip_by_norm", "leaky_relu"})
_ASSIGNING = ("assign", "assign_add", "assign_sub")


def pass_to_library(
    promotion: Promotion, frame: Frame, node: ast.expr, call: ast.Call, name: str
) -> None:
    draft, dtype = promotion.draft.in_module(frame.module), promotion.dtypes[node]
    op = op_of(name) or name.rpartition(".")[2] or getattr(call.func, "attr", "")
    keyword = getattr(draft.syntax.parent(node), "arg", None)
    if (
        op in _STATIC_CALLS
        or keyword in _STATIC_KEYWORDS
        or (op[:1].isupper() and "layers" in name)
    ):
        raise promotion.needs_python(node)
    if name == "tf.constant":
        return _constant(promotion, frame, node, call)
    if op in ("cast", "to_float", "constant"):
        return
    rule = OPS.get(op) if name.startswith(("tf.", "keras.")) else None
    beside = [a for a in call.args[op == "where" :] if a is not node]
    if op in _ASSIGNING and isinstance(call.func, ast.Attribute) and not name.startswith("tf."):
        return promotion.meet(frame, node, call.func.value)
    if dtype != "bool" and (op in _ADAPTING or (rule and rule.shape == "broadcast")):
        tensor = next((a for a in beside if is_tensor_like(frame.value(a))), None)
        if tensor is not None:
            return promotion.meet(frame, node, tensor)
    # The op gets the dtype into which TensorFlow would have turned the Python number.
    if dtype not in (OWN, "bool"):
        is_whole = dtype.startswith("int")
        promotion.cast(frame, node, dtype, "int32" if is_whole else "float32")
    is_operand = rule is not None and (node in call.args[:1] or rule.shape == "broadcast")
    is_library = name.startswith(("tf.", "keras.", "TensorArray."))
    if not is_operand and not (op in _TAKE_TENSORS | _ADAPTING and is_library):
        draft.doubt(f"{quoted(call.func)} must take a tensor for {quoted(node)}")


def _constant(promotion: Promotion, frame: Frame, node: ast.expr, call: ast.Call) -> None:
    """`tf.constant` refuses a symbolic tensor, for its value and for its shape."""
    draft = promotion.draft.in_module(frame.module)
    given = dict(zip(("value", "dtype", "shape"), call.args, strict=False))
    given |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
    value, dtype, shape = given.pop("value"), given.pop("dtype", None), given.pop("shape", None)
    if given or (shape is not None and (node is value or not isinstance(frame.value(value), Py))):
        raise Decline("`tf.constant` cannot take a tensor")

    def text() -> str:
        if shape is None:
            if dtype is None:
                return f"{draft.tf('convert_to_tensor', call)}({draft.text(value)})"
            return draft.cast(draft.text(value), draft.text(dtype), call)
        element = draft.text(value)
        if dtype is not None:
            element = f"{draft.text(call.func)}({element}, {draft.text(dtype)})"
        return f"{draft.tf('fill', call)}({draft.text(shape)}, {element})"

    draft.put(call, text)
