"""How the rank of a condition relates to that of its arms, even where neither rank is known.

Unlike `analyzers.model.ranks.Ranks`, this goes by the shapes that the caller at hand passes.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...analyzers.library.ops import OPS
from ...analyzers.library.shapes import adds_axis
from ...analyzers.model.ranks import Rank, greatest, rank_change
from ...analyzers.model.values import (
    UNKNOWN,
    UNSURE,
    Items,
    Py,
    Slice,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    is_none,
)
from ..precedence import bracketed
from .site import Site
from .sorts import may_be_tensor

ELEMENTWISE = {
    *("identity", "stop_gradient", "negative", "square", "sign", "floor", "ceil", "round"),
    *("rint", "relu", "relu6", "clip_by_value", "logical_not", "abs", "exp", "expm1", "log"),
    *("log1p", "log2", "log10", "sqrt", "rsqrt", "reciprocal", "sin", "cos", "tan", "tanh"),
    *("sinh", "cosh", "asin", "acos", "atan", "asinh", "acosh", "atanh", "sigmoid", "softplus"),
    *("softsign", "log_sigmoid", "erf", "erfc", "lgamma", "elu", "selu", "gelu", "silu"),
    *("swish", "leaky_relu", "hard_sigmoid", "is_nan", "is_inf", "is_finite", "add", "subtract"),
    *("multiply", "floordiv", "floormod", "pow", "maximum", "minimum", "squared_difference"),
    *("logical_and", "logical_or", "logical_xor", "divide", "divide_no_nan", "multiply_no_nan"),
    *("xlogy", "xdivy", "atan2", "equal", "not_equal", "less", "less_equal", "greater"),
    *("greater_equal", "cast", "to_float", "where", "sigmoid_cross_entropy_with_logits"),
}
_SAME_RANK = ELEMENTWISE | {"either", "cond", "zeros_like", "ones_like", "softmax", "log_softmax"}
_PASSED_ON = ("argument", "parameter", "constant")
_RESIZING = ("concat", "pad", "boolean_mask", "tile", "repeat")
_MAX_STEPS = 12


def axis_of(value: Value) -> int | None:
    """The one axis that a reduction takes away, or that `expand_dims` adds."""
    position = 2 if value.op == "norm" else 1
    return integer(value.call.arg(position, "axis")) if value.call else None


def is_reduction(value: Value) -> bool:
    rule = OPS.get(value.op)
    return bool(rule and rule.shape == "reduce") or value.op in ("norm", "argmax", "argmin")


def index_parts(value: Value) -> Sequence[Value]:
    subscript = value.inputs[1]
    return subscript.items or () if isinstance(subscript, Items) else [subscript]


def is_whole(part: Value) -> bool:
    """Whether a part of an index is `:` or `...`."""
    if isinstance(part, Slice):
        return all(map(is_none, (part.lower, part.upper, part.step)))
    return constant(part) is ...


def _rank_change(value: Value) -> int | None:
    """Here the operand is taken for a tensor, so `x[0]` has one axis less."""
    if (
        value.op == "index"
        and isinstance(part := value.inputs[1], Slice | Py)
        and not is_none(part)
    ):
        return -(isinstance(part, Py) and part.is_number)
    if value.op == "norm" and value.call and axis_of(value) is not None:
        return 0 if constant(value.call.arg(3, "keepdims", "keep_dims")) is True else -1
    return rank_change(value)


def _rank(value: Value, known: dict[Value, Rank], steps: int = _MAX_STEPS) -> Rank:
    if value in known:
        return known[value]
    if value.call and value.inputs and (value.op == "constant" or _rank_change(value)):
        # What is converted, or has an axis taken or added, is an array whatever else we know.
        source = value.inputs[0]
        if isinstance(source, Unknown) and source is not UNKNOWN and not may_be_tensor(source):
            known[source] = {source: 0}
    if isinstance(value, Tensor) and value.rank is not None:
        rank: Rank = {None: value.rank}
    elif not may_be_tensor(value):
        rank = {None: 0}
    elif steps and value.inputs and (value.op in _SAME_RANK or value.op in _PASSED_ON):
        parts = value.inputs[:1] if value.op in _PASSED_ON else value.inputs
        rank = greatest(_rank(part, known, steps - 1) for part in parts)
    elif steps and value.inputs and (change := _rank_change(value)) is not None:
        inner = _rank(value.inputs[0], known, steps - 1)
        # What we took for a number has axes after all, if one is taken away or added.
        known_part = {root: more for root, more in inner.items() if root is not None or more > 0}
        rank = {root: more + change for root, more in known_part.items()} or {value: 0}
    else:
        # Keras gives a loss or metric its labels and predictions with one rank.
        is_batch = isinstance(value, Tensor) and value.batched and value.op == "parameter"
        rank = {value.frame if is_batch else value: 0}
    known[value] = rank
    return rank


def extra_axes(condition: Value, arms: Sequence[Value]) -> int | None:
    """How many more axes the arm of the highest rank has than the condition, if that shows."""
    known: dict[Value, Rank] = {}
    own = _rank(condition, known)
    differences = []
    unrelated = False
    for arm in arms:
        rank = _rank(arm, known)
        shared = [root for root in rank if root is not None and root in own]
        if shared:
            differences.append(max(rank[r] for r in shared) - max(own[r] for r in shared))
        elif rank.keys() == own.keys() == {None}:
            differences.append(rank[None] - own[None])
        elif rank != {None: 0}:
            unrelated = True
    if unrelated and max(differences, default=-1) < 0:
        return None
    return max(differences, default=-1)


def _reshaping_ops(value: Value, steps: int = _MAX_STEPS) -> list[Value]:
    """The nearest values behind `value` that are not computed element by element."""
    if not may_be_tensor(value) or getattr(value, "rank", None) == 0:
        return []
    if steps and value.inputs and (value.op in ELEMENTWISE or value.op in _PASSED_ON):
        parts = dict.fromkeys(value.inputs)
        return [*dict.fromkeys(op for part in parts for op in _reshaping_ops(part, steps - 1))]
    return [value]


def may_lack_inner_axis(condition: Value) -> bool:
    """Whether it is reduced over an axis such as 1, which is the last only at one rank."""
    for value in filter(is_reduction, _reshaping_ops(condition)):
        axis, rank = axis_of(value) or 0, getattr(value.inputs[0], "rank", None)
        if axis > 0 and rank != axis + 1:
            return True
    return False


def keeps_rows(value: Value) -> bool | None:
    """Whether a reduction or an index leaves the first axis as it is. None for other ops."""
    if value.op == "index" and value.inputs:
        return is_whole(index_parts(value)[0]) if index_parts(value) else None
    if is_reduction(value) or value.op in ("softmax", "log_softmax", "expand_dims", "squeeze"):
        axis = axis_of(value)
        if axis is None:
            return "softmax" in value.op
        rank = getattr(value.inputs[0], "rank", None)
        return axis != 0 and (value.op == "expand_dims" or rank is None or axis != -rank)
    return None


def has_many_elements(value: Value, steps: int = _MAX_STEPS) -> bool:
    """Whether it has several elements, or still has the batch axis of something that does."""
    if isinstance(value, Tensor) and (value.has_many_elements or value.shape is not None):
        return value.has_many_elements
    if not steps or not isinstance(value, Tensor | Unknown):
        return False
    sources = [op for op in _reshaping_ops(value) if op is not value]
    if keeps_rows(value):
        sources = value.inputs[:1]
    return any(has_many_elements(source, steps - 1) for source in sources)


def is_resized(old: Value, new: Value) -> bool:
    is_sliced = new.op == "index" and new.inputs[0] is old
    return is_sliced or (new.op in _RESIZING and old in new.history())


def picks_rows(condition: Value, arms: Sequence[Value]) -> bool | None:
    """Whether a condition of lower rank is about the first axes of the arms, or the last."""
    verdicts = {keeps_rows(op) for op in _reshaping_ops(condition)} - {None}
    if len(verdicts) == 1:
        return verdicts.pop()
    own = getattr(condition, "shape", None)
    shape = max((getattr(arm, "shape", None) or () for arm in arms), key=len, default=())
    if not own or len(shape) <= len(own) or UNSURE in own:
        return None
    first, last = shape[: len(own)] == own, shape[-len(own) :] == own
    if first and own[0] is None:
        return True
    return first if first != last else None


def with_axes(site: Site, text: str, count: int) -> str:
    """`text` with `count` more axes at the end."""
    if count <= 0:
        return text
    axis = "None" if site.on_keras or not site.has_name("tensorflow") else site.spell("newaxis")
    return f"{bracketed(text)}[...{f', {axis}' * count}]"


def along_first_axis(site: Site, text: str, tensor: str) -> str:
    """The vector `text`, lined up with the first axis of `tensor`, whatever the rank of that is."""
    return site.call("reshape", text, f"[-1] + [1] * (len({bracketed(tensor)}.shape) - 1)")


def compares_shapes(condition: Value) -> bool:
    sources = _reshaping_ops(condition)
    return bool(sources) and all(source.op == "shape" for source in sources)


def cannot_broadcast(condition: Value, arm: Value) -> bool:
    """Whether two shapes of one rank surely differ."""
    own, other = getattr(condition, "shape", None) or (), getattr(arm, "shape", None) or ()
    sizes = zip(own, other, strict=True) if len(own) == len(other) else ()
    return any(a != b and {a, b}.isdisjoint((None, UNSURE, 1)) for a, b in sizes)


def shares_rows(condition: Value, other: Value) -> bool:
    """Whether a value of the condition's rank may have the same first axis."""
    own, shape = (getattr(value, "shape", None) or (UNSURE,) for value in (condition, other))
    if own[0] != shape[0] and UNSURE not in (own[0], shape[0]) and isinstance(shape[0], int):
        return False
    sources = _reshaping_ops(other)
    if set(sources) & set(_reshaping_ops(condition)):
        return True
    return any(keeps_rows(op) is not False and op.op != "variable" for op in sources)


def spares_axes_of(condition: Value, value: Value, source: Value) -> bool:
    """Whether the op that makes `value` of `source` leaves the condition's axes as they are."""
    spare = extra_axes(condition, [source]) or 0
    own = getattr(condition, "rank", None)
    if value.op == "index":
        parts = index_parts(value)
        whole = next((n for n, part in enumerate(parts) if not is_whole(part)), len(parts))
        touched = sum(not adds_axis(part) for part in parts[whole:])
        if any(constant(part) is ... for part in parts[:whole]):
            return touched <= spare
        return whole >= own if own is not None else whole > 0 and spare >= touched
    if value.op == "matmul":
        return spare > 0
    axis = -1 if "softmax" in value.op and axis_of(value) is None else axis_of(value)
    if keeps_rows(value) is None or axis is None:
        return False
    if axis < 0:
        return -axis <= spare + (value.op == "expand_dims")
    return axis >= (own if own is not None else 1) and (spare > 0 or value.op == "expand_dims")
