"""The one presumption: a parameter of a tracing entry point is a tensor, unless shown otherwise."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .modules import Module
from .state import Frame
from .syntax import called_name, positional_parameters, walk
from .values import Dataset, Function, FunctionNode, Py, Tensor, Unknown, Value

_TENSOR_ATTRIBUTES = frozenset({"shape", "dtype", "get_shape", "numpy", "ndim", "set_shape"})
_TAKES_SETTINGS = frozenset({"range", "isinstance", "callable", "hasattr", "getattr", "is_tensor"})
_ITERATES = frozenset({"zip", "enumerate", "reversed", "list", "tuple", "sum", "sorted", "add_n"})
_NEEDS_AXES = frozenset(
    "shape shape_list matmul transpose squeeze softmax log_softmax argmax reduce_sum reduce_mean "
    "reduce_max boolean_mask".split()
)
_GIVEN_FOR_AXES = re.compile(rf"\.(?:{'|'.join(sorted(_NEEDS_AXES))})\(\s*(\w+)[,)]")
_LEAVES = frozenset({ast.Name, ast.Constant, ast.keyword, ast.arg, ast.List, ast.Tuple, ast.Expr})
_SETTING_KEYWORDS = frozenset({"axis", "training", "keepdims", "name", "dtype", "shape", "seed"})
# Keras passes these as Python values or None.
_KERAS_SETTINGS = frozenset({"training", "mask", "sample_weight"})
KERAS_BATCHES = ("y_true", "y_pred")
_PYTHON_TYPES = {"int": "int", "float": "number", "bool": "bool", "str": "str"}


def parameters_of(function: Function) -> list[ast.arg]:
    arguments = function.syntax.args
    return [*positional_parameters(arguments), *arguments.kwonlyargs]


def presume(frame: Frame, function: Function, parameter: ast.arg, promised: bool = False) -> Value:
    """What `parameter` holds in a trace. With `promised`, the caller is known to pass tensors."""
    name = parameter.arg
    annotation = _annotation(parameter)
    if annotation in _PYTHON_TYPES and not promised:
        return Py(_PYTHON_TYPES[annotation])
    if re.fullmatch(r"(\w+\.)*data\.Dataset", annotation):
        return Dataset(Unknown())
    declared = _is_declared_tensor(parameter)
    uses = _uses_of_parameters(function.module, function.syntax).get(name, ())
    if not promised and not declared:
        default = function.defaults.get(name)
        if default is not None:
            return (
                Py(default.kind)
                if isinstance(default, Py) and default.const is not None
                else Unknown()
            )
        if annotation or "setting" in uses or name in _KERAS_SETTINGS:
            return Unknown()
        if "container" in uses and "array" not in uses:
            return Unknown()
    tensor = Tensor(None, None, True).made_by("parameter", (), frame, parameter)
    # Annotations often say `Tensor` for a list of them.
    is_single = "array" in uses or (declared and "container" not in uses)
    tensor.nest = not is_single or "unpacked" in uses
    tensor.batched = name in KERAS_BATCHES
    if not promised and not declared:
        tensor.premises = frozenset({function.module.premise(function.syntax, name)})
    return tensor


def _annotation(parameter: ast.arg) -> str:
    return ast.unparse(parameter.annotation).strip("'\"") if parameter.annotation else ""


def _is_declared_tensor(parameter: ast.arg) -> bool:
    return bool(re.fullmatch(r"(\w+\.)?Tensor", _annotation(parameter)))


def is_evidently_tensor(function: Function, parameter: ast.arg) -> bool:
    """For a function that no entry point gives tensors: a Python number would not do here."""
    if parameter.arg in function.defaults:
        return False
    if parameter.annotation and _is_declared_tensor(parameter):
        return True
    if parameter.arg not in _GIVEN_FOR_AXES.findall(function.module.text_of(function.syntax)):
        return False  # This spares most functions a walk.
    uses = _uses_of_parameters(function.module, function.syntax).get(parameter.arg, ())
    return "axes" in uses and not {"setting", "container", "host"}.intersection(uses)


def is_looped_over(function: Function, parameter: ast.arg) -> bool:
    """Whether a `for` statement runs over it, and nothing uses it as a dict."""
    uses = _uses_of_parameters(function.module, function.syntax).get(parameter.arg, ())
    return "looped" in uses and "setting" not in uses and "container" not in uses


def _uses_of_parameters(module: Module, function: FunctionNode) -> dict[str, set[str]]:
    """How each name is used: as a "setting" or "container", or as only an "array" can be.

    An op may need its "axes", and NumPy or an item's assignment may need it on the "host".
    """
    if function in module.name_uses:
        return module.name_uses[function]
    nodes = [node for node in walk(function) if type(node) not in _LEAVES]
    switches = _switches(nodes) if module.mentions(function, ("==",)) else ()
    uses = module.name_uses[function] = {name: {"setting"} for name in switches}
    rebound = {
        name: getattr(statements[0], "end_lineno", 0)
        for name, statements in module.bindings(function).items()
        if isinstance(statements[0], ast.Assign)
    }
    for node in nodes:
        for used, way in _uses_in(node):
            if type(used) is ast.Name and used.lineno <= rebound.get(used.id, used.lineno):
                uses.setdefault(used.id, set()).add(way)
    return uses


def _terms(node: ast.expr) -> list[ast.expr]:
    """What a sum or the like is made of, with `sizes` for `sizes[i]`."""
    if isinstance(node, ast.BinOp):
        return _terms(node.left) + _terms(node.right)
    return _terms(node.value) if isinstance(node, ast.Subscript) else [node]


def _switches(nodes: list[ast.AST]) -> list[str]:
    """Names that are tested for one of several ints and never computed with, as a mode is."""
    computed, tested = set[ast.AST](), dict[str, set[int]]()
    for node in nodes:
        match node:
            case ast.BinOp():
                computed.update(_terms(node))
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant(int(number))]):
                name = getattr(left.value if isinstance(left, ast.Subscript) else left, "id", "")
                tested.setdefault(name, set()).add(number)
    names = {getattr(node, "id", "") for node in computed}
    return [name for name, numbers in tested.items() if len(numbers) > 1 and name not in names]


def _uses_in(node: ast.AST) -> Iterator[tuple[ast.AST | None, str]]:
    if type(node) is ast.Attribute:
        yield node.value, "array" if node.attr in _TENSOR_ATTRIBUTES else "setting"
    elif type(node) is ast.Call:
        yield from _uses_in_call(node)
    elif type(node) is ast.Subscript:
        if isinstance(node.slice, ast.Tuple):
            yield node.value, "array"
        if isinstance(node.ctx, ast.Store):
            yield node.value, "host"
        yield node.slice, "setting"
    elif type(node) is ast.BinOp:
        if not isinstance(node.op, (ast.Add, ast.Mult, ast.Mod, ast.BitOr)):
            yield from ((node.left, "array"), (node.right, "array"))
    elif type(node) is ast.Assign:
        if isinstance(node.targets[0], (ast.Tuple, ast.List)):
            yield node.value, "unpacked"
    elif isinstance(node, (ast.If, ast.IfExp, ast.While, ast.Assert)):
        yield node.test, "setting"
    elif isinstance(node, ast.BoolOp):
        yield from ((operand, "setting") for operand in node.values)
    elif isinstance(node, ast.UnaryOp):
        yield node.operand, "setting" if isinstance(node.op, ast.Not) else "array"
    elif isinstance(node, ast.Compare):
        other = getattr(node.comparators[0], "value", 0)
        by_identity = isinstance(node.ops[0], (ast.Is, ast.IsNot, ast.In, ast.NotIn))
        if by_identity or isinstance(other, (str, bool)):
            yield node.left, "setting"
        if isinstance(node.ops[0], (ast.In, ast.NotIn)):
            yield node.comparators[0], "container"
    elif isinstance(node, ast.For) and isinstance(node.iter, ast.Name):
        lookup = f"{node.iter.id}[{ast.unparse(node.target)}]"
        if any(isinstance(n, ast.Subscript) and ast.unparse(n) == lookup for n in walk(node)):
            yield node.iter, "setting"
        yield node.iter, "looped"
    elif isinstance(node, (ast.comprehension, ast.Starred)):
        yield getattr(node, "iter", None) or getattr(node, "value", None), "container"


def _uses_in_call(node: ast.Call) -> Iterator[tuple[ast.AST, str]]:
    yield node.func, "setting"
    called = called_name(node)
    if called in _TAKES_SETTINGS or called in _ITERATES:
        is_builtin_range = called != "range" or isinstance(node.func, ast.Name)
        for argument in node.args if is_builtin_range else ():
            parts = _terms(argument) if called == "range" else [argument]
            way = "container" if called in _ITERATES else "setting"
            yield from ((part, way) for part in parts)
    if getattr(getattr(node.func, "value", None), "id", "") in ("np", "numpy"):
        yield from ((argument, "host") for argument in node.args)
    elif called in _NEEDS_AXES and node.args:
        yield node.args[0], "axes"
    for keyword in node.keywords:
        if keyword.arg in _SETTING_KEYWORDS:
            yield keyword.value, "setting"
