"""Follows what a mask picks out of a tensor, through element-wise ops, to where it is used up."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..analyzers.library.ops import OPS
from ..analyzers.model.events import Call
from ..analyzers.model.queries import same_value
from ..analyzers.model.state import Frame
from ..analyzers.model.values import DType, External, Py, Tensor
from .liveness import is_live_after
from .names import names_read, names_written, occurrences
from .planning import Decline
from .syntax import Function, Syntax
from .tf1_calls import expression_of

SINKS = ("reduce_sum", "reduce_mean", "tensor_scatter_nd_update", "scatter_nd")
NO_SELECT = "the result is not just summed, averaged or scattered back, so its size matters"

# These mix elements, or raise on a stand-in value.
_NOT_ELEMENTWISE = (
    *("reverse", "roll", "cumsum", "cumprod", "sort", "argsort", "softmax", "log_softmax"),
    *("l2_normalize", "dropout", "clip_by_norm", "floordiv", "floormod"),
    *("tensor_scatter_nd_update", "tensor_scatter_nd_add"),
)


class Pick(NamedTuple):
    """`x[mask]`, `tf.boolean_mask(x, mask)` or `tf.gather_nd(x, tf.where(mask))`."""

    node: ast.expr
    source: ast.expr


def sink_of(syntax: Syntax, frame: Frame, start: ast.AST) -> Call:
    """The first sum, mean or scatter that the value of `start` flows into."""
    node = start
    while True:
        node = syntax.parent(node)
        call = frame.value(node).call
        if call and call.node is node and call.op in SINKS:
            return call
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            block = syntax.block_of(node)
            later = occurrences(node.targets[0].id, block[block.index(node) + 1 :])
            node = next((name for name in later if isinstance(name.ctx, ast.Load)), node)
        if isinstance(node, ast.stmt | ast.Lambda):
            raise Decline(NO_SELECT)


class Selection:
    """All that flows into one sink. It raises Decline on anything but picks by one mask."""

    def __init__(self, syntax: Syntax, sink: Call) -> None:
        self.syntax, self.frame = syntax, sink.frame
        self.last = syntax.statement_of(sink.node)
        self.block = syntax.block_of(self.last)
        self.picks: list[Pick] = []
        self.masks: list[ast.expr] = []
        self.computes = False
        self.index_statements: list[ast.Assign] = []
        self._definitions: dict[ast.Name, ast.Assign] = {}

    @property
    def first(self) -> ast.stmt:
        """The statement that first evaluates the mask."""
        return min(map(self.syntax.statement_of, self.masks), key=self.block.index)

    def add_values(self, node: ast.expr) -> None:
        value = self.frame.value(node)
        if isinstance(value, DType | External) or (isinstance(value, Py) and value.kind):
            return
        if isinstance(node, ast.Name):
            self.add_values(self._definition(node).value)
        elif value.node is not node:
            raise Decline(f"`{self.syntax.text(node)}` may not be a plain number")
        elif not self._add_pick(node):
            is_op = value.op in OPS and OPS[value.op].shape in ("first", "broadcast")
            if not (is_op or value.op == "cast") or value.op in _NOT_ELEMENTWISE:
                raise Decline(f"`{self.syntax.text(node)}` may not work element by element")
            self.computes = True
            for operand in _operands(node):
                self.add_values(operand)

    def add_indices(self, node: ast.expr) -> None:
        if isinstance(node, ast.Name):
            statement = self._definition(node)
            if statement not in self.index_statements:
                self.index_statements.append(statement)
            node = statement.value
        value = self.frame.value(node)
        is_where = value.op == "where-indices" and value.node is node
        mask = value.call.arg_node(0, "condition") if is_where and value.call else None
        if mask is None:
            raise Decline("the indices do not come straight from `tf.where`")
        self.masks.append(mask)

    def check(self) -> None:
        """Nothing else may see the values that change shape, and there must be just one mask."""
        if not self.picks:
            raise Decline(NO_SELECT)
        mask, *others = self.masks
        for other in others:
            is_same = other is mask or same_value(self.frame.value(mask), self.frame.value(other))
            if not is_same or ast.dump(other) != ast.dump(mask):
                raise Decline("the values are picked by different masks")
        for statement in self._definitions.values():
            self._check_only_used_here(statement)

    def is_unchanged(self, node: ast.expr) -> bool:
        """Whether `node` means at the sink what it means at the first pick."""
        between = self.block[self.block.index(self.first) : self.block.index(self.last)]
        return set(names_read(node)).isdisjoint(names_written(between))

    def _add_pick(self, node: ast.expr) -> bool:
        value = self.frame.value(node)
        if any(pick.node is node for pick in self.picks):
            return True
        if isinstance(node, ast.Subscript):
            index = self.frame.value(node.slice)
            if not isinstance(index, Tensor) or index.dtype != "bool":
                return False
            source = node.value
            self.masks.append(node.slice)
        elif value.call and value.op in ("boolean_mask", "gather_nd"):
            source = value.call.arg_node(0, "tensor", "params")
            chooser = value.call.arg_node(1, "mask", "indices")
            if not source or not chooser or len(_operands(node)) != 2:
                raise Decline(f"`{value.call.name}` has further arguments")
            if value.op == "gather_nd":
                self.add_indices(chooser)
            else:
                self.masks.append(chooser)
        else:
            return False
        self.picks.append(Pick(node, source))
        return True

    def _definition(self, name: ast.Name) -> ast.Assign:
        """The plain assignment in this block that `name` has its value from."""
        earlier = self.block[: self.block.index(self.syntax.statement_of(name))]
        found = next((s for s in reversed(earlier) if name.id in names_written(s)), None)
        is_local = isinstance(self.syntax.scope_of(name), ast.FunctionDef)
        if not isinstance(found, ast.Assign) or [*map(ast.unparse, found.targets)] != [name.id]:
            raise Decline(
                f"`{name.id}` is neither a plain number nor picked by the mask just before"
            )
        if not is_local:
            raise Decline(f"`{name.id}` would change shape, and other code can see it")
        self._definitions[name] = found
        return found

    def _check_only_used_here(self, definition: ast.Assign) -> None:
        name = ast.unparse(definition.targets[0])
        following = self.block[self.block.index(definition) + 1 : self.block.index(self.last) + 1]
        for statement in following:
            reads = (n for n in occurrences(name, statement) if isinstance(n.ctx, ast.Load))
            if any(read not in self._definitions for read in reads):
                break
            if isinstance(statement, ast.Assign) and name in names_written(statement):
                return
        else:
            if not is_live_after(self.syntax, name, self.last):
                return
        raise Decline(f"`{name}` is also used in a way for which its size matters")


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        items = [*node.args, *(keyword for keyword in node.keywords if keyword.arg != "name")]
        return [expression_of(item) for item in items]
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def is_always_evaluated(syntax: Syntax, node: ast.AST) -> bool:
    """Whether part of `node` can be computed in a statement of its own, just before."""
    for outer in syntax.ancestors(node):
        if isinstance(outer, ast.stmt):
            return isinstance(
                outer, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr
            )
        if isinstance(outer, Function | ast.IfExp | ast.BoolOp) or hasattr(outer, "generators"):
            break
    return False
