"""A Python number adapts to the tensor that it meets. One that becomes a tensor no longer does."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from ...analyzers.library.ops import OPS, op_of
from ...analyzers.model.merging import dtype_of, is_float
from ...analyzers.model.state import Frame
from ...analyzers.model.values import UNKNOWN, Py, Tensor, Value, integer
from ..draft import Draft
from ..dtypes import DTypeText, dtype_before
from ..planning import Decline
from ..reaching import binding_before, frame_of, mentions_of, stores_of, value_of
from ..syntax import Syntax
from .bounds import only_rises

_TAKE_INT_TENSORS = frozenset(
    {"cast", "range", "to_float", "gather", "one_hot", "equal", "roll", "less", "greater"}
)


def tensors_beside(syntax: Syntax, frame: Frame, node: ast.expr, depth: int = 3) -> Iterator[Value]:
    """What the number `node`, or one that is computed from it, must share its dtype with."""
    match syntax.parent(node):
        case (
            ast.BinOp(left, _, right)
            | ast.AugAssign(left, _, right)
            | ast.Compare(left, _, [right]) as outer
        ):
            operands = [left, right]
        case ast.UnaryOp() as outer:
            operands = []
        case ast.Call(func, operands) as outer if _keeps_dtype(value_of(syntax, func, frame)):
            operands = operands[:2]
        case ast.Assign([ast.Name() as target]) if depth:
            for mention in mentions_of(syntax, target.id, target):
                yield from tensors_beside(syntax, frame, mention, depth - 1)
            return
        case _:
            return
    others = (value_of(syntax, other, frame) for other in operands if other is not node)
    found = [other for other in others if not isinstance(other, Py) and other is not UNKNOWN]
    yield from found
    is_number = not any(isinstance(other, Tensor) and _is_source(other) for other in found)
    if is_number and isinstance(outer, ast.BinOp | ast.UnaryOp | ast.Call):
        yield from tensors_beside(syntax, frame, outer, depth)


def is_float_power(syntax: Syntax, frame: Frame, node: ast.AST) -> bool:
    """Whether to compute a power of ints in floats. In int32 it overflows, or fails below 0."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Pow):
        return False
    if (exponent := literal_number(node.right)) is not None:
        return exponent < 0
    is_divided = isinstance(getattr(syntax.parent(node), "op", None), ast.Div)
    met = tensors_beside(syntax, frame, node, depth=0)
    meets_float = any("int" not in (dtype_of(tensor) or "") for tensor in met)
    return isinstance(node.right, ast.UnaryOp) or is_divided or meets_float


def _is_source(tensor: Tensor) -> bool:
    """Whether it has a dtype of its own, which `tf.sqrt(1 - number)` does not."""
    return not tensor.inputs or any(isinstance(v, Tensor) for v in [*tensor.history()][1:])


def _keeps_dtype(callee: Value) -> bool:
    rule = OPS.get(op_of(getattr(callee, "name", "")))
    return rule is not None and rule.shape in ("first", "broadcast") and rule.dtype != "bool"


def dtype_beside(draft: Draft, frame: Frame, node: ast.expr) -> DTypeText | None:
    syntax = draft.fix.syntax
    frame = frame_of(syntax, node, frame) or frame
    beside = list(tensors_beside(syntax, frame, node))
    return dtype_before(draft.fix, frame, syntax.statement_of(node), beside) if beside else None


class Count:
    """Plans the casts that are needed where a Python int becomes an int32 tensor."""

    def __init__(self, draft: Draft, frame: Frame, what: str, loop: ast.stmt | None = None) -> None:
        """The names that `loop` carries are adapted by themselves, so they are not followed."""
        self.draft, self.frame, self.what, self.loop = draft, frame, what, loop
        self.syntax = draft.fix.syntax
        self.cautions: list[str] = []

    def adapt(self, node: ast.expr, text: Callable[[], str] | None = None) -> None:
        """`text` is the new source of `node`, if that changes."""
        parent = self.syntax.parent(node)
        match parent:
            case (
                ast.BinOp(left, operator, right)
                | ast.Compare(left, [operator], [right])
                | ast.AugAssign(left, operator, right)
            ):
                other = self._value(right if left is node else left)
                if self._needs_cast(parent, operator, other):
                    return self._cast(node, text)
                if isinstance(parent, ast.BinOp):
                    self.adapt(parent)
            case ast.UnaryOp(ast.USub()):
                self.adapt(parent)
            case ast.Assign([ast.Name(name)]) if self._is_carried(name, parent):
                pass
            case ast.Assign([ast.Name() as target]):
                for mention in mentions_of(self.syntax, target.id, target):
                    if not isinstance(mention.ctx, ast.Store):
                        self.adapt(mention)
            case ast.Return() | ast.Tuple() | ast.List() | ast.Slice():
                pass
            case ast.Subscript(base) if not isinstance(self._value(base), Py):
                if not isinstance(self._value(base), Tensor):
                    raise Decline(f"{self.what} is an index into something that is no tensor")
            case ast.Call(func) if self._takes_tensor(func):
                pass
            case _:
                raise Decline(f"{self.what} is used where a Python int may be needed")
        if text:
            self.draft.replace(node, text)

    def _value(self, node: ast.AST) -> Value:
        return value_of(self.syntax, node, self.frame)

    def _is_carried(self, name: str, statement: ast.AST) -> bool:
        loop = self.loop
        if loop is None or loop not in self.syntax.ancestors(statement):
            return False
        return binding_before(self.syntax, name, loop) is not None

    def _carried_beside(self, node: ast.expr) -> str | None:
        """The other operand, if the staged loop carries it, and so makes it a tensor."""
        loop, parent = self.loop, self.syntax.parent(node)
        for other in (parent.left, parent.right) if isinstance(parent, ast.BinOp) else ():
            if loop and isinstance(other, ast.Name) and isinstance(self._value(other), Tensor):
                if stores_of(other.id, loop) and binding_before(self.syntax, other.id, loop):
                    return other.id
        return None

    def _takes_tensor(self, func: ast.expr) -> bool:
        name = getattr(self._value(func), "name", "")
        is_array_method = getattr(func, "attr", "") in ("write", "read")
        return is_array_method or op_of(name) in _TAKE_INT_TENSORS or name in ("range", "tf.print")

    def _needs_cast(self, outer: ast.AST, operator: ast.AST, other: Value) -> bool:
        dtype = dtype_of(other)
        if isinstance(operator, ast.Div) or is_float(dtype):
            return True
        if is_float_power(self.syntax, self.frame, outer):
            return True
        if isinstance(operator, ast.In | ast.NotIn) or dtype == "string":
            raise Decline(f"{self.what} is used where a Python int may be needed")
        # What a count is compared with is a count too.
        return dtype != "int32" and (dtype is not None or not isinstance(outer, ast.Compare))

    def _cast(self, node: ast.expr, text: Callable[[], str] | None) -> None:
        dtype = dtype_beside(self.draft, self.frame, node)
        if dtype is None:
            raise Decline(f"{self.what} is used in arithmetic with Python floats")
        if dtype.caution and (name := self._carried_beside(node)):
            dtype = DTypeText(f"{name}.dtype", None)
        self.cautions += filter(None, [dtype.caution])
        cast = self.draft.fix.spell("tensorflow.cast", node)
        inner = text or (lambda: self.draft.inside(node))
        self.draft.replace(node, lambda: f"{cast}({inner()}, {dtype.text})")


def literal_number(node: ast.expr) -> int | float | None:
    match node:
        case ast.Constant(int(number) | float(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
    return None


def lowest(value: Value) -> int | None:
    """A lower bound for a loop's counter, plus or minus a constant, unless it counts down."""
    if integer(value) is not None:
        return integer(value)
    if value.op in ("argmax", "argmin", "floormod"):
        return 0
    if value.op in ("carried", "constant", "cast") and value.inputs:
        return lowest(value.inputs[0])
    if value.op in ("element", "counter") and value.inputs[0].op in ("range", "enumerate"):
        source = value.inputs[0]
        bounds = source.inputs
        if source.call and source.call.kwargs.keys() - {"dtype", "name"}:
            return None
        if len(bounds) > 2 and (integer(bounds[2]) or 0) <= 0:
            last = integer(bounds[1])
            return last + 1 if last is not None and (integer(bounds[2]) or 0) < 0 else None
        return 0 if len(bounds) == 1 else lowest(bounds[0])
    if value.op in ("add", "subtract") and len(value.inputs) == 2:
        left, right = value.inputs
        step = lowest(right) if value.op == "add" else integer(right)
        if (base := lowest(left)) is not None and step is not None:
            return base + (step if value.op == "add" else -step)
    return None


def never_negative(index: Value) -> bool:
    bound = lowest(index)
    if bound is None or bound < 0:
        return False
    # `lowest` goes by where a loop variable starts.
    counters = (v for v in index.history() if v.op == "carried" and lowest(v) is not None)
    return all(counter.frame and only_rises(counter, counter.frame) for counter in counters)
