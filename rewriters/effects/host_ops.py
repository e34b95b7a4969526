"""The TensorFlow op for a call of NumPy, `math` or a built-in."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ...analyzers.library.tensors import dtype_named_by
from ...analyzers.model.merging import dtype_of
from ...analyzers.model.queries import tensors_in
from ...analyzers.model.state import Frame
from ...analyzers.model.values import External, Items, Py, Unknown, constant
from ..loops.bounds import may_be_negative
from ..planning import Decline
from ..precedence import PRODUCT, bracketed
from .draft import Draft, quoted
from .sorts import is_surely_float, is_surely_integer, is_tensor_like, may_be_given_integers

if TYPE_CHECKING:
    from .promotion import Promotion

OWN = "own"
"""In place of a dtype: that of the op's operands, as in NumPy."""


def _table(text: str) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in text.split())
    return {name: op or name for name, _, op in pairs}


# These give floats for integers, which TensorFlow's refuse or truncate.
_ON_FLOATS = _table(
    "exp sqrt sin cos tan sinh cosh tanh asin acos atan arcsin=asin arccos=acos arctan=atan "
    "log=math.log log1p=math.log1p expm1=math.expm1 erf=math.erf lgamma=math.lgamma fabs=abs "
    "log2=experimental.numpy.log2 log10=experimental.numpy.log10 "
    "floor ceil=math.ceil isnan=math.is_nan isinf=math.is_inf isfinite=math.is_finite "
    "mean=reduce_mean std=math.reduce_std var=math.reduce_variance linalg.norm=norm"
)
_ON_NUMBERS = _table(
    "abs absolute=abs square sign round rint=round sum=reduce_sum prod=reduce_prod max=reduce_max "
    "min=reduce_min amax=reduce_max amin=reduce_min any=reduce_any all=reduce_all argmax argmin "
    "cumsum count_nonzero=math.count_nonzero zeros_like ones_like logical_not squeeze transpose "
    "expand_dims reshape stack concatenate=concat array=convert_to_tensor "
    "asarray=convert_to_tensor"
)
_ON_PAIRS = _table(
    "maximum minimum power=pow pow arctan2=atan2 atan2 add subtract multiply divide matmul "
    "logical_and logical_or clip=clip_by_value where"
)
_TAKE_AXIS = frozenset(
    [
        "mean",
        "std",
        "var",
        "sum",
        "prod",
        "max",
        "min",
        "amax",
        "amin",
        "any",
        "all",
        "argmax",
        "argmin",
        "cumsum",
        "count_nonzero",
        "squeeze",
        "expand_dims",
        "stack",
        "concatenate",
        "linalg.norm",
    ]
)
_RESULTS = {
    **dict.fromkeys(("argmax", "argmin", "count_nonzero"), "int64"),
    **dict.fromkeys(
        ["isnan", "isinf", "isfinite", "any", "all", "logical_not", "logical_and", "logical_or"],
        "bool",
    ),
}
METHODS = frozenset(
    ["mean", "std", "var", "sum", "prod", "max", "min", "any", "all", "argmax", "argmin"]
)
"""The methods of an array that mean the same as NumPy's function of that name."""


def callee_name(frame: Frame, node: ast.Call) -> str:
    callee, call = frame.value(node.func), frame.value(node).call
    if isinstance(callee, External):
        return callee.name
    return call.name if call is not None and call.node is node else ""


def is_host_call(name: str) -> bool:
    builtins = ("float", "int", "len", "round", "max", "min")
    return name in builtins or name.startswith(("np.", "math.", "scipy."))


def convert(promotion: Promotion, frame: Frame, node: ast.Call, name: str) -> None:
    """Make a TensorFlow op of a host call that gets a tensor, and follow its result."""
    draft = promotion.draft.in_module(frame.module)
    if any(isinstance(argument, ast.Starred) for argument in node.args) or not node.args:
        raise Decline(f"the arguments of `{name}` are not written out")
    draft.declare("restored-gradient")
    first, last = node.args[0], name.partition(".")[2] or name
    alone = len(node.args) == 1 and not node.keywords
    if alone and (name in ("float", "int") or dtype_named_by(frame.value(node.func))):
        convert_cast(promotion, frame, node, first, None if name == "float" else last)
    elif name == "len":
        _convert_len(promotion, frame, node, first)
    elif name in ("max", "min"):
        if len(node.args) != 2 or node.keywords:
            raise Decline(f"`{name}` gets other than two values")
        draft.declare("nan-propagates")
        _convert_pair(promotion, frame, node, f"{name}imum")
    elif name in ("np.zeros", "np.ones", "np.eye") and alone:
        dtype = promotion.float_dtype(frame, node)
        op, text = spell_op(draft, last, node), draft.dtype(dtype, node)
        draft.put(node, lambda: f"{op}({draft.text(first)}, dtype={text})")
        promotion.follow(frame, node, dtype)
    elif name == "np.arange" and alone and _is_count(promotion, frame, first):
        draft.put(node.func, draft.tf("range", node))
        if may_be_negative(frame, frame.value(first)):
            draft.wrap(first, lambda text: f"{draft.tf('maximum', node)}({text}, 0)")
        promotion.follow(
            frame, node, promotion.dtypes.get(first) or dtype_of(frame.value(first)) or OWN
        )
    elif name == "np.dot" and len(node.args) == 2 and not node.keywords:
        _convert_dot(promotion, frame, node)
    elif name.startswith("scipy.") or last not in _ON_FLOATS | _ON_NUMBERS | _ON_PAIRS:
        raise Decline(f"ctlflow knows no TensorFlow op that means just the same as `{name}`")
    elif last in _ON_PAIRS:
        _convert_pair(promotion, frame, node, last)
    else:
        convert_unary(promotion, frame, node, last, node.args)


def _is_count(promotion: Promotion, frame: Frame, node: ast.expr) -> bool:
    return is_surely_integer(frame.value(node)) or promotion.dtypes.get(node, "").startswith("int")


def _convert_dot(promotion: Promotion, frame: Frame, node: ast.Call) -> None:
    draft, values = promotion.draft.in_module(frame.module), [*map(frame.value, node.args)]
    first, second = (getattr(value, "rank", None) for value in values)
    if first == 0 or second not in (None, 1, 2) or not all(map(is_tensor_like, values)):
        raise Decline("`tf.tensordot` means the same only for tensors that are vectors or matrices")
    if None in (first, second):
        draft.doubt(f"the arguments of {quoted(node.func)} must be vectors or matrices")
    op = draft.tf("tensordot", node)
    draft.put(node, lambda: f"{op}({', '.join(map(draft.text, node.args))}, axes=1)")
    promotion.follow(frame, node, OWN)


def _convert_len(promotion: Promotion, frame: Frame, node: ast.Call, operand: ast.expr) -> None:
    draft, value = promotion.draft.in_module(frame.module), frame.value(operand)
    if value.op == "shape":  # It asks for the rank, which is static.
        tensor = value.call.arg_node(0) if value.call and value.node is operand else None
        if tensor is None:
            raise Decline(f"{quoted(node)} is a rank, which the static shape has")
        return draft.put(operand, lambda: f"{draft.operand(tensor)}.shape")
    draft.put(node, lambda: f"{spell_op(draft, 'shape', node)}({draft.text(operand)})[0]")
    choices = len(draft.takeovers)
    promotion.follow(frame, node, "int32")
    if len(draft.takeovers) > choices:
        draft.doubt(f"if {quoted(node)} is fixed, the static `.shape[0]` keeps the `if` in Python")


def convert_cast(
    promotion: Promotion, frame: Frame, node: ast.Call, operand: ast.expr, dtype: str | None
) -> None:
    """With no `dtype`, it becomes the float that its uses need."""
    draft = promotion.draft.in_module(frame.module)
    value = frame.value(operand)
    if getattr(value, "dtype", None) == "string":
        raise Decline(f"{quoted(operand)} is text, which `tf.cast` does not parse")
    result = "int32" if dtype == "int" else dtype or promotion.float_dtype(frame, node)
    text = draft.dtype(result, node)
    if promotion.dtypes.get(operand) == result:
        draft.put(node, lambda: draft.text(operand))
    else:
        draft.put(node, lambda: draft.cast(draft.text(operand), text, node))
    promotion.follow(frame, node, result)


def convert_unary(
    promotion: Promotion, frame: Frame, node: ast.Call, name: str, arguments: list[ast.expr]
) -> None:
    draft = promotion.draft.in_module(frame.module)
    operand, *others = arguments
    keywords = {keyword.arg: keyword.value for keyword in node.keywords}
    allowed = {"axis", "keepdims"} if name in _TAKE_AXIS else set()
    takes_second = name in ("reshape", "transpose") or name in _TAKE_AXIS - {"linalg.norm"}
    if len(others) > takes_second or keywords.keys() - allowed:
        raise Decline(f"{quoted(node.func)} has an argument that TensorFlow's op lacks")
    if "keepdims" in keywords and name.startswith("arg"):
        raise Decline(f"{quoted(node.func)} has an argument that TensorFlow's op lacks")
    widened = _widen(promotion, frame, node, operand, name)
    has_axis = bool(others) or "axis" in keywords
    extra = ["axis=0"] if name == "concatenate" and not has_axis else []
    if name in ("argmax", "argmin", "cumsum") and not has_axis:  # NumPy flattens first.
        reshape = spell_op(draft, "reshape", node)
        draft.wrap(operand, lambda text: f"{reshape}({text}, [-1])")
    op = spell_op(draft, (_ON_FLOATS | _ON_NUMBERS)[name], node)

    def text() -> str:
        named = [f"{key}={draft.text(value)}" for key, value in keywords.items()]
        return f"{op}({', '.join([*map(draft.text, arguments), *named, *extra])})"

    if arguments == node.args and not extra:
        draft.put(node.func, op)
    else:
        draft.put(node, text)
    result = _RESULTS.get(name, widened)
    if callee_name(frame, node) in ("round", "math.floor", "math.ceil"):  # These give an int.
        result = promotion.cast(frame, node, result, "int32")
    promotion.follow(frame, node, result)


def _widen(promotion: Promotion, frame: Frame, call: ast.Call, operand: ast.expr, name: str) -> str:
    """Cast where NumPy would have widened the operand by itself. Returns its dtype."""
    value, own = frame.value(operand), promotion.dtypes.get(operand, OWN)
    if isinstance(value, Items):
        value = next(tensors_in(value), Unknown())
    dtype = (getattr(value, "dtype", None) or "") if own == OWN else own
    if name in ("any", "all", "logical_not"):
        return own if dtype == "bool" else promotion.cast(frame, operand, own, "bool")
    if name in _ON_FLOATS and dtype.startswith(("bool", "int", "uint")):
        return promotion.cast(frame, operand, own, promotion.float_dtype(frame, call))
    if name in ("sum", "prod", "cumsum", "argmax", "argmin") and dtype in ("bool", "int8", "uint8"):
        return promotion.cast(frame, operand, own, "int32")
    made_float = value.call is not None and value.call.name.partition(".")[2] in _ON_FLOATS
    if name == "mean" and own == OWN and not is_surely_float(value) and not made_float:
        promotion.draft.doubt(f"{quoted(operand)} must hold floats, as a mean of ints is rounded")
    elif name in _ON_FLOATS and own == OWN and not made_float:
        _float_if_integer(promotion.draft.in_module(frame.module), frame, operand)
    return OWN if own == "sizes" else own


def _float_if_integer(draft: Draft, frame: Frame, operand: ast.expr) -> None:
    """`x / 1` makes floats of integers as NumPy does, and keeps a float's dtype and value."""
    if may_be_given_integers(frame, frame.value(operand)) and not draft.is_keras_only(operand):
        draft.wrap(operand, lambda text: f"{bracketed(text, PRODUCT)} / 1")


def _convert_pair(promotion: Promotion, frame: Frame, node: ast.Call, name: str) -> None:
    draft = promotion.draft.in_module(frame.module)
    operands = node.args[name == "where" :]
    count = 3 if name == "clip" else 2
    if node.keywords or len(operands) != count:
        raise Decline(f"{quoted(node.func)} has other arguments than TensorFlow's op")
    if any(isinstance(a, ast.Constant) and a.value is None for a in operands):
        raise Decline(f"{quoted(node.func)} has a bound of None")
    first, second = operands[:2]
    is_tensor = [is_tensor_like(frame.value(a)) or a in promotion.dtypes for a in operands]
    lead = operands[is_tensor.index(True)] if any(is_tensor) else None
    result = promotion.dtypes.get(lead, OWN) if lead else OWN
    for operand in operands:
        if operand in promotion.dtypes:
            other = next(a for a in operands if a is not operand)
            result = promotion.combine(frame, node, operand, other) or OWN
        elif (
            lead and is_surely_integer(frame.value(lead)) and is_surely_float(frame.value(operand))
        ):
            result = promotion.cast(frame, lead, OWN, "float32")
    is_mixed = any(getattr(frame.value(a), "kind", "") == "float" for a in operands)
    if lead and result == OWN and (name in ("atan2", "arctan2") or is_mixed):
        for operand, is_own in zip(operands, is_tensor, strict=True):
            if is_own and callee_name(frame, node) not in ("max", "min"):
                _float_if_integer(draft, frame, operand)
    if name == "matmul" and any(getattr(frame.value(a), "rank", None) == 1 for a in operands):
        raise Decline("`tf.matmul` takes no vector")
    if name == "clip" and not is_tensor[0]:
        raise Decline("`tf.clip_by_value` neither converts nor broadcasts what it clips")
    if name == "where" and lead is None:
        result = _type_both_arms(promotion, frame, node)
    op = spell_op(draft, _ON_PAIRS[name], node)
    # The first operand sets the dtype, so a Python number must not come first.
    if lead is second and name in ("maximum", "minimum", "add", "multiply"):
        draft.put(node, lambda: f"{op}({draft.text(second)}, {draft.text(first)})")
    else:
        if lead is second and name in ("where", "atan2", "arctan2", "subtract"):
            _adapt_number(promotion, frame, first, second)
        draft.put(node.func, op)
    promotion.follow(frame, node, _RESULTS.get(name, result))


def _type_both_arms(promotion: Promotion, frame: Frame, node: ast.Call) -> str:
    """The dtype of a `where` between two numbers, which its first arm then gets."""
    draft, first = promotion.draft.in_module(frame.module), node.args[1]
    kinds = [getattr(frame.value(arm), "kind", "") for arm in node.args[1:]]
    if kinds in (["int", "int"], ["bool", "bool"]):
        return "int32" if "int" in kinds else "bool"
    if "float" not in kinds:
        return OWN
    dtype = promotion.float_dtype(frame, node)
    if dtype != "float32" or kinds[0] != "float":
        op = draft.tf("constant" if isinstance(frame.value(first), Py) else "cast", node)
        draft.wrap(first, lambda text: f"{op}({text}, {draft.dtype(dtype, node)})")
    return dtype


def _adapt_number(promotion: Promotion, frame: Frame, number: ast.expr, tensor: ast.expr) -> None:
    draft, value = promotion.draft.in_module(frame.module), frame.value(number)
    dtype = f"{draft.operand(tensor)}.dtype"
    named, is_sure = promotion.dtype_of(frame, [frame.value(tensor)], number)
    dtype = draft.dtype(named, number) if is_sure else dtype
    is_plain = isinstance(value, Py) and constant(value) is not None
    op = draft.tf("constant" if is_plain else "cast", number)
    draft.wrap(number, lambda text: f"{op}({text}, {dtype})")


_IN_KERAS = _table(
    "exp sqrt sin cos tan tanh abs square maximum minimum shape reshape zeros ones where stack "
    "math.log=log reduce_mean=mean reduce_sum=sum reduce_max=max reduce_min=min clip_by_value=clip"
)


def spell_op(draft: Draft, op: str, at: ast.AST) -> str:
    if op in _IN_KERAS and draft.is_keras_only(at):
        return draft.fix.spell(f"keras.ops.{_IN_KERAS[op]}", at)
    return draft.tf(op, at)
