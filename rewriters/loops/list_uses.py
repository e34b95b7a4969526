"""What each use of a list becomes once the list is a TensorArray."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import NamedTuple

from ...analyzers.library.op_calls import SPECIAL
from ...analyzers.library.ops import OPS, op_of
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import External, Items, Object, Tensor, Value
from ..planning import Decline
from ..precedence import PRODUCT
from ..reaching import value_of
from .axes import first_axis_moved, first_axis_swapped
from .holders import Holder
from .numbers import Count, literal_number, never_negative

Text = Callable[[], str]
_TAKE_LISTS = frozenset({"add_n", "concat", "stack", "global_norm", "gradients"})
_PYTHON_REDUCTIONS = {"sum": "sum", "add_n": "sum", "max": "max", "min": "min"}


class _List(NamedTuple):
    """An expression that gives the list, or a part of it."""

    node: ast.expr
    stacked: Text
    array: Text | None


class Uses:
    """Plans the edits, and notes what they need of the array."""

    def __init__(self, rank: int | None, is_reversed: bool) -> None:
        self.rank = rank
        """That of the elements."""
        self.is_reversed = is_reversed
        """The array holds the list backwards."""
        self.kinds: list[str] = []
        """For each use: stack, tensor, escape, sum, concat, size, index or read."""
        self.concat_axis = 0
        self.cautions: list[str] = []
        self.returns: list[tuple[Holder, ast.expr]] = []

    def plan(self, holder: Holder, node: ast.expr) -> None:
        def array() -> str:
            return holder.draft.inside(node)

        def stacked() -> str:
            return array() if holder.is_stacked else self.stacked(array())

        _Planner(self, holder).use(_List(node, stacked, array))

    def check_container(self, holder: Holder, node: ast.expr) -> None:
        """`node` is a dict or tuple in which a tensor is to stand for the list."""
        match holder.draft.fix.syntax.parent(node):
            case ast.Attribute(attr="items" | "values") if _stacks_each(holder, node):
                return
        _Planner(self, holder).check_destination(node)

    def stacked(self, array: str) -> str:
        return f"{array}.stack()" + "[::-1]" * self.is_reversed


class _Planner:
    def __init__(self, uses: Uses, holder: Holder) -> None:
        self.uses, self.holder, self.draft = uses, holder, holder.draft
        self.fix, self.syntax = holder.draft.fix, holder.draft.fix.syntax

    def use(self, found: _List) -> None:
        node, parent = found.node, self.syntax.parent(found.node)
        match parent:
            case ast.Call(args=arguments) if node in arguments:
                return self._passed(found, parent, arguments.index(node))
            case ast.keyword(arg="values" | "inputs" | "value" | "input_tensor" | "x" | "fetches"):
                call = self.syntax.parent(parent)
                assert isinstance(call, ast.Call)
                return self._passed(found, call, 0)
            case ast.Subscript(base, ast.Slice() as part, ast.Load()) if base is node:
                return self.use(
                    _List(parent, lambda: f"{found.stacked()}[{self.draft.text(part)}]", None)
                )
            case ast.Subscript(base, index, ast.Load()) if base is node:
                return self._indexed(found, parent, index)
            case ast.BinOp(left, operator, right):
                other = right if left is node else left
                if isinstance(other, ast.List) and other.elts and isinstance(operator, ast.Add):
                    return self._joined(found, parent, other)
                if _is_sure_tensor(self._value(other)):
                    return self._become("tensor", node, found.stacked)
            case ast.Attribute(attr=method):
                raise Decline(f"a TensorArray has nothing like `{self.holder.place}.{method}`")
        self._escapes(found)

    def _become(self, kind: str, node: ast.expr, text: Text) -> None:
        self.uses.kinds.append(kind)
        self.draft.replace(node, text)

    def _value(self, node: ast.AST) -> Value:
        return value_of(self.syntax, node, self.holder.frame)

    def _spell(self, name: str, at: ast.AST) -> str:
        return self.fix.spell(f"tensorflow.{name}", at)

    def _passed(self, found: _List, call: ast.Call, position: int) -> None:
        callee = self._value(call.func)
        name = callee.name if isinstance(callee, External) else ""
        op, alone = op_of(name), len(call.args) + len(call.keywords) == 1
        if name in ("list", "tuple", "reversed") and alone:
            order = "[::-1]" * (name == "reversed")
            self.use(_List(call, lambda: found.stacked() + order, None if order else found.array))
        elif name == "len" and found.array:
            array = found.array
            self.uses.kinds.append("size")
            self._counted(call, array)
        elif (reduction := _PYTHON_REDUCTIONS.get(op or name)) and alone:
            if reduction != "sum":
                self.uses.cautions.append(f"tied elements now share the gradient of `{name}`")
            reduce = self._spell(f"reduce_{reduction}", call)
            self._become("sum", call, lambda: f"{reduce}({found.stacked()}, axis=0)")
        elif op == "stack" and position == 0:
            axis, rank = self._axis(call), self.uses.rank
            rank = None if rank is None else rank + 1
            self._whole(
                "stack", call, lambda: first_axis_moved(self.fix, call, found.stacked(), axis, rank)
            )
        elif op == "constant" and alone:
            self._become("stack", call, found.stacked)
        elif op == "concat" and position == 0:
            self._concatenated(found, call)
        elif (op in OPS or op in SPECIAL) and op not in _TAKE_LISTS:
            if position > (op in OPS and OPS[op].shape == "broadcast"):
                raise Decline(f"the list is passed to `{brief(call.func)}`")
            self._become("tensor", found.node, found.stacked)
        elif name == "tf.print" or self._is_appended(call):
            self._become("tensor", found.node, found.stacked)
        else:
            self._escapes(found)

    def _counted(self, call: ast.Call, array: Text) -> None:
        match self.syntax.parent(call):
            case ast.BinOp(ast.Call(func, [total, *_]), ast.Div(), right) if right is call:
                is_sum = ast.unparse(func).rpartition(".")[2] in ("sum", "add_n", "reduce_sum")
                if is_sum and ast.dump(total) == ast.dump(call.args[0]):
                    cast = self._spell("cast", call)
                    self.draft.replace(call, lambda: f"{cast}({array()}.size(), {array()}.dtype)")
                    return
        count = Count(self.draft, self.holder.frame, "its length")
        count.adapt(call, lambda: f"{array()}.size()")
        self.uses.cautions += count.cautions

    def _is_appended(self, call: ast.Call) -> bool:
        match call.func:
            case ast.Attribute(owner, "append"):
                return isinstance(self._value(owner), Items)
            case ast.Attribute(owner, "write"):
                return self._value(call).op == "write"
        return False

    def _axis(self, call: ast.Call) -> int:
        given = [*call.args[1:2], *(k.value for k in call.keywords if k.arg in ("axis", None))]
        try:
            return int(ast.literal_eval(given[0])) if given else 0
        except (ValueError, TypeError):
            raise Decline(f"the axis of `{brief(call.func)}` is not a literal number") from None

    def _whole(self, kind: str, call: ast.Call, text: Text) -> None:
        """Replace `call`, keeping the op's name, by which a TF1 graph may fetch it."""
        names = [*call.args[2:], *(k.value for k in call.keywords if k.arg == "name")]
        if names:
            identity, name = self._spell("identity", call), self.fix.text(names[0])
            self._become(kind, call, lambda: f"{identity}({text()}, name={name})")
        else:
            self._become(kind, call, text)

    def _concatenated(self, found: _List, call: ast.Call) -> None:
        array, axis, rank = found.array, self._axis(call), self.uses.rank
        if array is None or self.uses.is_reversed:
            raise Decline("only a whole TensorArray can be concatenated, and only in order")
        axis = axis if rank is None or rank == 0 else axis % rank
        if "concat" in self.uses.kinds and axis != self.uses.concat_axis:
            raise Decline("the list is concatenated along two different axes")
        self.uses.concat_axis = axis
        self._whole(
            "concat",
            call,
            lambda: first_axis_swapped(self.fix, call, f"{array()}.concat()", axis, rank),
        )

    def _joined(self, found: _List, total: ast.BinOp, other: ast.List) -> None:
        def stacked() -> str:
            parts = [found.stacked(), self.draft.text(other)]
            parts = parts if other is total.right else parts[::-1]
            return f"{self._spell('concat', total)}([{', '.join(parts)}], axis=0)"

        self.use(_List(total, stacked, None))

    def _indexed(self, found: _List, item: ast.Subscript, index: ast.expr) -> None:
        array, literal = found.array, literal_number(index)
        is_named = not any(isinstance(part, ast.Call) for part in ast.walk(found.node))
        if array is None or not is_named or (self.uses.is_reversed and literal is None):
            self._become("index", item, lambda: f"{found.stacked()}[{self.draft.text(index)}]")
            return
        if literal is not None and self.uses.is_reversed:
            literal = -1 - literal

        def read() -> str:
            if literal is not None:
                position = literal if literal >= 0 else f"{array()}.size() - {-literal}"
            elif never_negative(self._value(index)):
                position = self.draft.text(index)
            else:
                # A negative index counts from the end, which `read` does not know.
                position = f"{self.draft.operand(index, PRODUCT)} % {array()}.size()"
            return f"{array()}.read({position})"

        self._become("read", item, read)

    def _escapes(self, found: _List) -> None:
        self.check_destination(found.node)
        self._become("escape", found.node, found.stacked)

    def check_destination(self, node: ast.expr) -> None:
        destination = self.syntax.parent(node)
        while isinstance(destination, ast.Tuple | ast.List | ast.Dict | ast.keyword):
            destination = self.syntax.parent(destination)
        match destination:
            case ast.Return():
                self.uses.returns.append((self.holder, node))
            case ast.Call(ast.Attribute(owner, "run")) if self._is_session(owner):
                pass
            case ast.Assign([ast.Attribute() as target]):
                self.uses.cautions.append(f"`{brief(target)}` now holds a tensor, not a list")
            case ast.Call(func):
                raise Decline(f"the list is passed to `{brief(func)}`")
            case _:
                row = node.lineno
                raise Decline(f"line {row} uses the list in a way that a tensor may not allow")

    def _is_session(self, node: ast.expr) -> bool:
        value = self._value(node)
        is_known = isinstance(value, Object) and value.name.endswith("Session")
        return is_known or self.holder.frame.mode.session or "sess" in ast.unparse(node).lower()


def _stacks_each(holder: Holder, node: ast.expr) -> bool:
    """Whether `node` is the dict in `{key: tf.stack(values) for key, values in node.items()}`."""
    syntax = holder.draft.fix.syntax
    _, _, _, comprehension, *_ = *syntax.ancestors(node), None, None, None
    match comprehension:
        case ast.DictComp(value=ast.Call(func, [ast.Name()], [])) | ast.ListComp(
            ast.Call(func, [ast.Name()], [])
        ):
            op = op_of(getattr(holder.frame.value(func), "name", ""))
            return op in ("stack", "constant") or op.startswith("reduce_")
    return False


def _is_sure_tensor(value: Value) -> bool:
    return isinstance(value, Tensor) and not value.nest and not value.premises
