"""Follows a Python number that a fix turns into a tensor, and adapts each use of it.

A Python number takes the dtype of whatever it meets, and a tensor does not, so uses get casts. A
use that needs a Python value declines the fix, and one that we cannot see into makes it unsafe.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

from ...analyzers.library.tensors import dtype_named_by
from ...analyzers.model.state import Frame
from ...analyzers.model.values import DType as DTypeValue
from ...analyzers.model.values import Items, Py, StaticShape, Tensor, Value
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..dtypes import dtype_before
from ..loops.numbers import is_float_power
from ..names import body_of, declared_outer, occurrences, parameters
from ..planning import Decline
from ..precedence import COMPARISON, bracketed
from . import conditions, host_ops, op_arguments
from .draft import Draft, quoted
from .host_ops import OWN
from .messages import Message, print_in_graph, printer_of
from .places import modules_with
from .sorts import is_tensor_like

DType = str
"""A dtype's name, or source that gives one, such as `x.dtype`."""

SIZES = "sizes"
"""In place of a dtype: a list or tuple that holds the number, or a whole shape."""


def is_integer(dtype: DType) -> bool:
    return dtype.startswith(("int", "uint")) and dtype.isalnum()


class Promotion:
    def __init__(self, fault: Fault, draft: Draft | None = None) -> None:
        self.fault = fault
        self.draft = draft or Draft(FixBuilder(fault.frame.module))
        self.dtypes: dict[ast.AST, DType] = {}
        """The expressions that become tensors."""
        self.sinks: set[ast.AST] = set()
        """Statements whose value the fixer takes care of."""
        self._met: list[list[Value]] = []
        self._looks_ahead = True
        self._converted: set[ast.AST] = set()

    def follow(self, frame: Frame, node: ast.expr, dtype: DType) -> None:
        """`node` now gives a tensor of this dtype."""
        if node in self.dtypes:
            return
        self.dtypes[node] = dtype
        draft = self.draft.in_module(frame.module)
        match parent := draft.syntax.parent(node):
            case _ if parent in self.sinks:
                pass
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()) | ast.Slice():
                self.follow(frame, parent, dtype)
            case ast.BinOp() | ast.AugAssign() | ast.Compare():
                self._operand(frame, node, parent)
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()) | ast.Assert():
                self._condition(frame, node, parent)
            case ast.If() | ast.While() | ast.IfExp() if node is parent.test:
                self._condition(frame, node, parent)
            case ast.IfExp():
                self.follow(frame, parent, dtype)
            case ast.Assign(targets=targets):
                for target in targets:
                    self._stored(frame, target, parent, dtype)
            case ast.AnnAssign(target=target):
                self._stored(frame, target, parent, dtype)
            case ast.List() | ast.Tuple() | ast.Dict():
                self._element(frame, node, parent)
            case ast.Subscript():
                self._subscript(frame, node, parent)
            case ast.Attribute():
                self._attribute(frame, node, parent)
            case ast.Call() | ast.keyword():
                self._argument(frame, node, parent)
            case ast.FormattedValue():
                self.shown(frame, node)
            case ast.Return() | ast.Lambda():
                self._returned(frame, dtype)
            case ast.Expr():
                pass
            case _:
                raise self.needs_python(node)

    def follow_name(self, frame: Frame, name: str, binder: ast.AST, dtype: DType) -> None:
        """`binder` is the statement or parameter that gives the name its value."""
        draft = self.draft.in_module(frame.module)
        for read in _reads_after(draft, frame, name, binder):
            scope = draft.syntax.scope_of(read)
            runs = (f for f in reversed(frame.run.entered) if f.syntax is scope)
            inner = frame if scope is frame.syntax else next(runs, None)
            if inner is None:
                draft.doubt(f"`{name}` becomes a tensor, which line {read.lineno} must take")
            else:
                self.follow(inner, read, dtype)

    def convert(self, frame: Frame, node: ast.Call, name: str) -> None:
        if node not in self._converted:
            self._converted.add(node)
            host_ops.convert(self, frame, node, name)

    def needs_python(self, node: ast.expr) -> Decline:
        return Decline(f"line {node.lineno} needs {quoted(node)} as a Python value")

    # Dtypes

    def float_dtype(self, frame: Frame, node: ast.expr) -> DType:
        """The dtype that a float at `node` is going to meet, or else float32."""
        if self._looks_ahead:
            trial = Promotion(self.fault)
            trial._looks_ahead, trial.sinks = False, self.sinks
            trial.follow(frame, node, "float32")
            for tensors in trial._met[:1]:
                dtype, is_sure = self.dtype_of(frame, tensors, node)
                if is_sure and not is_integer(dtype):
                    return self._float_like(frame, dtype)
        return "float32"

    def dtype_of(self, frame: Frame, tensors: list[Value], at: ast.expr) -> tuple[DType, bool]:
        """The dtype that `tensors` share, as it can be written at `at`, and whether it is sure."""
        draft = self.draft.in_module(frame.module)
        text, doubt = dtype_before(draft.fix, frame, draft.syntax.statement_of(at), tensors)
        if doubt and "(" in text:
            return "float32", False
        name = text.rpartition(".")[2].strip("\"'")
        return name if dtype_named_by(Py("str", name)) else text, doubt is None

    def _float_like(self, frame: Frame, dtype: DType) -> DType:
        """A parameter that is only presumed to be a tensor may be an int, which would truncate."""
        presumed = re.fullmatch(r"[\w.]*convert_to_tensor\((\w+)\)\.dtype", dtype)
        if presumed is None:
            return dtype
        name, function = presumed[1], frame.function
        uses = (frame.module.parents[n] for n in occurrences(name, body_of(frame.syntax)))
        if any(isinstance(use, ast.Call | ast.Subscript) for use in uses):
            return f"{name}.dtype"
        hint = self.draft.in_module(frame.module).tf("float32", body_of(frame.syntax)[0])
        sure = dtype.replace(").dtype", f", dtype_hint={hint}).dtype")
        given = [n for n in parameters(function.syntax) if n != "self"] if function else []
        if given[:1] == [name]:
            self.draft.offer_guess(sure, f"{name}.dtype", f"`{name}` is taken to be a tensor")
        return sure

    def cast(self, frame: Frame, node: ast.expr, old: DType, new: DType) -> DType:
        if old != new and old != SIZES:
            if isinstance(getattr(node, "ctx", None), ast.Store):
                raise Decline(f"line {node.lineno} changes the type of {quoted(node)} in place")
            draft = self.draft.in_module(frame.module)
            inner = node
            match node:
                case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), ast.Constant()):
                    inner = left if is_integer(old) and left in self.dtypes else node
            draft.wrap(inner, lambda text: draft.cast(text, draft.dtype(new, node), node))
            if node in self.dtypes:
                self.dtypes[node] = new
        return new

    def meet(self, frame: Frame, node: ast.expr, tensor: ast.expr) -> None:
        """Give `node` the dtype of a tensor that it is combined with."""
        draft, own = self.draft.in_module(frame.module), self.dtypes[node]
        beside = [frame.value(part) for part in _tensors_beside(draft, frame, tensor)]
        self._met.append(beside)
        if own == OWN:
            return
        wanted, is_sure = self.dtype_of(frame, beside, node)
        if not is_sure and isinstance(tensor, ast.Name) and isinstance(beside[0], Tensor):
            wanted = f"{tensor.id}.dtype"  # As for the parameter of a lambda.
        elif not is_sure:
            draft.doubt(f"{quoted(tensor)} is taken to be {wanted}")
        if not is_integer(own) and own != "bool":
            if is_integer(wanted):
                raise Decline(f"{quoted(node)} is a float, and {quoted(tensor)} holds integers")
            wanted = self._float_like(frame, wanted)
        self.cast(frame, node, own, wanted)

    def combine(
        self, frame: Frame, parent: ast.AST, node: ast.expr, other: ast.expr
    ) -> DType | None:
        """Suit `node` to the other operand. Gives their dtype, or None if that was a tensor."""
        own, value = self.dtypes[node], frame.value(other)
        if other in self.dtypes:
            wanted = self.dtypes[other]
            if OWN in (own, wanted):
                if is_integer(own) or is_integer(wanted):
                    self.draft.doubt(f"{quoted(node)} and {quoted(other)} must have one dtype")
                return OWN
            if is_integer(wanted) and not is_integer(own):
                return self.cast(frame, other, wanted, own)
            return self.cast(frame, node, own, wanted)
        if is_tensor_like(value):
            self.meet(frame, node, other)
            return None
        if not is_integer(own) and own != "bool":
            return own
        operator = getattr(parent, "op", None)
        kind = value.kind if isinstance(value, Py) else ""
        is_whole = kind == "int" or value.op == "open-dimension"
        if isinstance(operator, ast.Mod | ast.FloorDiv) and kind != "float":
            return own
        is_power = is_float_power(self.draft.in_module(frame.module).syntax, frame, parent)
        if is_whole and not isinstance(operator, ast.Div) and not is_power:
            return self.cast(frame, node, own, "int32") if own == "bool" else own
        if kind != "float" and not isinstance(operator, ast.Div | ast.Pow):
            is_size = isinstance(parent, ast.Compare) or self.fault.rule.code == "CTL311"
            if is_size or not isinstance(operator, ast.Mult):
                self.draft.doubt(f"{quoted(other)} is taken to be an integer")
                return own
            self.draft.doubt(f"{quoted(other)} is taken to be a float")
        if isinstance(parent, ast.BinOp):
            return self.cast(frame, node, own, self.float_dtype(frame, parent))
        return self.cast(frame, node, own, "float32")

    # Uses

    def _operand(
        self, frame: Frame, node: ast.expr, parent: ast.BinOp | ast.AugAssign | ast.Compare
    ) -> None:
        operands = [n for n in ast.iter_child_nodes(parent) if isinstance(n, ast.expr)]
        other = next(operand for operand in operands if operand is not node)
        value, dtype = frame.value(other), self.dtypes[node]
        if getattr(value, "kind", "") == "str":
            return self.shown(frame, node)
        if isinstance(parent, ast.Compare):
            conditions.require_comparable(self, frame, node, parent)
            for operand in operands:
                if operand is not node:
                    self.combine(frame, parent, node, operand)
            return self.follow(frame, parent, "bool")
        if dtype == SIZES or isinstance(value, Items | StaticShape):
            joins_lists = isinstance(parent.op, ast.Add) and isinstance(node, ast.List | ast.Tuple)
            if not joins_lists:
                raise self.needs_python(node)
            result = SIZES
        else:
            result = self.combine(frame, parent, node, other)
        if result is not None and isinstance(parent, ast.AugAssign):
            self._stored(frame, parent.target, parent, result)
        elif result is not None and isinstance(parent, ast.BinOp):
            self.follow(frame, parent, result)

    def _condition(self, frame: Frame, node: ast.expr, parent: ast.AST) -> None:
        if self.dtypes[node] != "bool":
            if isinstance(parent, ast.BoolOp) or frame.mode.session:
                raise self.needs_python(node)
            draft = self.draft.in_module(frame.module)
            draft.wrap(node, lambda text: f"{bracketed(text, COMPARISON + 1)} != 0")
        conditions.branch_on(self, frame, node)

    def _stored(self, frame: Frame, target: ast.expr, statement: ast.stmt, dtype: DType) -> None:
        if not isinstance(target, ast.Name) or target.id in declared_outer(frame.syntax):
            raise Decline(f"{quoted(target)} would be left holding a symbolic tensor")
        self.follow_name(frame, target.id, statement, dtype)

    def _element(
        self, frame: Frame, node: ast.expr, holder: ast.List | ast.Tuple | ast.Dict
    ) -> None:
        dtype = self.dtypes[node]
        parent = self.draft.in_module(frame.module).syntax.parent(holder)
        match parent, holder:
            case ast.Assign(targets=[ast.Tuple(elts=targets)]), ast.Tuple(elts=values):
                if len(targets) == len(values):
                    return self._stored(frame, targets[values.index(node)], parent, dtype)
            case ast.BinOp(op=ast.Mod()), _:
                return self.shown(frame, node)
        if is_integer(dtype) and not isinstance(parent, ast.Return | ast.Subscript):
            self.cast(frame, node, dtype, "int32")
        self.follow(frame, holder, SIZES)

    def _subscript(self, frame: Frame, node: ast.expr, parent: ast.Subscript) -> None:
        dtype = self.dtypes[node]
        if node is parent.value:
            self.follow(frame, parent, "int32" if dtype == SIZES else dtype)
        elif not is_tensor_like(frame.value(parent.value)):
            raise Decline(f"{quoted(node)} indexes {quoted(parent.value)}, which may be no tensor")

    def _attribute(self, frame: Frame, node: ast.expr, parent: ast.Attribute) -> None:
        draft, call = self.draft.in_module(frame.module), frame.module.parents[parent]
        if parent.attr in ("shape", "dtype"):
            return
        if not isinstance(call, ast.Call) or call.func is not parent:
            raise self.needs_python(node)
        if parent.attr in host_ops.METHODS:
            host_ops.convert_unary(self, frame, call, parent.attr, [node, *call.args])
        elif parent.attr == "astype" and len(call.args) == 1:
            given = frame.value(call.args[0])
            name = None if isinstance(given, DTypeValue) else dtype_named_by(given)
            if name is None:
                raise self.needs_python(node)
            host_ops.convert_cast(self, frame, call, node, name)
        elif parent.attr == "item" and not call.args:
            draft.put(call, lambda: draft.text(node))
            self.follow(frame, call, self.dtypes[node])
        else:
            raise Decline(f"a tensor has no method `{parent.attr}`")

    def _argument(self, frame: Frame, node: ast.expr, parent: ast.Call | ast.keyword) -> None:
        call = frame.module.parents[parent] if isinstance(parent, ast.keyword) else parent
        assert isinstance(call, ast.Call)
        name, dtype = host_ops.callee_name(frame, call), self.dtypes[node]
        if name == "tf.print":
            return
        if name in ("print", "str", "str.format") or printer_of(frame, call):
            return self.shown(frame, node)
        if host_ops.is_host_call(name):
            return self.convert(frame, call, name)
        if name == "abs":
            return self.follow(frame, call, dtype)
        if name == "bool":
            draft = self.draft.in_module(frame.module)
            self.cast(frame, node, dtype, "bool")
            draft.put(call, lambda: draft.text(node))
            return self.follow(frame, call, "bool")
        if name == "range":
            return conditions.loop_over(self, frame, node, call)
        for callee in frame.run.entered:
            if callee.call_node is call and callee.caller is frame and not name:
                for parameter, value in callee.values.items():
                    if isinstance(parameter, ast.arg) and frame.value(node) in (
                        value,
                        *value.inputs,
                    ):
                        return self.follow_name(callee, parameter.arg, parameter, dtype)
        op_arguments.pass_to_library(self, frame, node, call, name)

    def shown(self, frame: Frame, node: ast.expr) -> None:
        draft = self.draft.in_module(frame.module)
        call = getattr(draft.syntax.statement_of(node), "value", None)
        if not isinstance(call, ast.Call) or not printer_of(frame, call):
            raise self.needs_python(node)
        print_in_graph(Message(draft, frame, self.dtypes.__contains__), call)

    def _returned(self, frame: Frame, dtype: DType) -> None:
        caller, call = frame.caller, frame.call_node
        if (
            caller is None
            or not isinstance(call, ast.Call)
            or caller.value(call) is not frame.result
        ):
            return  # TensorFlow called it, and made a tensor of the number anyway.
        self.follow(caller, call, dtype)
        name = getattr(frame.syntax, "name", "")
        modules = modules_with(frame, rf"{name}\(") if name else [frame.module]
        counts = accumulate(module.source.text.count(f"{name}(") for module in modules)
        if any(count > 2 for count in counts):
            self.draft.doubt(f"`{name}` now gives a tensor to its other callers too")


def _reads_after(draft: Draft, frame: Frame, name: str, binder: ast.AST) -> Iterator[ast.Name]:
    """The mentions of a name that may see what `binder` gave it."""
    mentions = occurrences(name, body_of(frame.syntax))
    start, end = 0, 1 << 30
    block = body_of(frame.syntax)
    if isinstance(binder, ast.For):
        start, block = binder.lineno, binder.body
    elif isinstance(binder, ast.stmt):
        start, block = binder.end_lineno or 0, draft.syntax.block_of(binder)
    for later in block:
        rebinds = any(getattr(target, "id", "") == name for target in getattr(later, "targets", ()))
        if rebinds and isinstance(later, ast.Assign) and later.lineno > start:
            end = later.end_lineno or end
            break
    for mention in mentions:
        is_read = isinstance(mention.ctx, ast.Load)
        if is_read or isinstance(draft.syntax.parent(mention), ast.AugAssign):
            is_deferred = draft.syntax.scope_of(mention) is not frame.syntax
            if is_deferred or start < mention.lineno <= end:
                yield mention


def _tensors_beside(draft: Draft, frame: Frame, node: ast.expr) -> Iterator[ast.AST]:
    """`node`, then the tensors that arithmetic joins it with, as all must have one dtype."""
    yield node
    parent = draft.syntax.parent(node)
    while isinstance(parent, ast.BinOp) and not isinstance(parent.op, ast.Div):
        outer = draft.syntax.parent(parent)
        if isinstance(outer, ast.BinOp | ast.AugAssign):
            for part in ast.iter_child_nodes(outer):
                if part is not parent and isinstance(frame.value(part), Tensor):
                    yield part
        parent = outer
