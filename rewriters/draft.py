"""Edits that may lie inside each other, as the read does in `found.append(found[-1] + x)`."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable

from .builder import FixBuilder
from .names import parameters
from .planning import Decline
from .precedence import ATOM, bracketed
from .syntax import Function


class Draft:
    """Collects edits to one file, and gives the builder the outermost with the others inside."""

    def __init__(self, fix: FixBuilder) -> None:
        self.fix = fix
        self._replaced: dict[ast.AST, Callable[[], str]] = {}
        self._added: dict[ast.AST, list[str]] = defaultdict(list)

    def replace(self, node: ast.expr | ast.stmt, new: str | Callable[[], str]) -> None:
        """A callable runs once all edits are known, so that it can quote with `text`."""
        if node in self._replaced:
            raise Decline("two of its edits meet in one place")
        self._replaced[node] = new if callable(new) else lambda: new

    def is_replaced(self, node: ast.AST) -> bool:
        return not self._replaced.keys().isdisjoint([node, *self.fix.syntax.ancestors(node)])

    def add(self, node: ast.expr | Function, item: str) -> None:
        """Add a last element to a list or tuple, or a last required parameter to a function."""
        self._added[node].append(item)

    def text(self, node: ast.AST, swaps: dict[ast.AST, str] | None = None) -> str:
        """The source of `node` with the edits that lie in it."""
        if node in self._replaced:
            return self._replaced[node]()
        return self.inside(node, swaps)

    def operand(self, node: ast.expr, level: int = ATOM) -> str:
        return bracketed(self.text(node), level)

    def inside(self, node: ast.AST, swaps: dict[ast.AST, str] | None = None) -> str:
        """Like `text`, but without the replacement of `node` itself."""
        if added := self._added.get(node):
            return self._extended(node, added)
        edited = self._outermost([*self._replaced, *self._added], within=node)
        quoted = {inner: self.text(inner) for inner in edited if inner not in (swaps or {})}
        return self.fix.text(node, quoted | (swaps or {}))

    def commit(self) -> None:
        for node in self._outermost(self._replaced):
            if isinstance(node, ast.stmt):
                self.fix.replace_statements(node, self.text(node))
            elif isinstance(node, ast.expr) and self.text(node) != self.fix.text(node):
                self._commit_expression(node)
        for node, items in self._added.items():
            if self.is_replaced(node):
                continue
            if isinstance(node, Function):
                for item in items:
                    self.fix.add_parameter(node, item)
            elif isinstance(node, ast.List | ast.Tuple):
                for item in items:
                    self.fix.add_element(node, item)

    def _commit_expression(self, node: ast.expr) -> None:
        match self.fix.syntax.parent(node):
            case ast.Assign([ast.Name(name)], value) as statement if value is node:
                if name == self.text(node):
                    return self.fix.delete(statement)
        self.fix.replace(node, self.text(node))

    def _extended(self, node: ast.AST, added: list[str]) -> str:
        if isinstance(node, ast.List | ast.Tuple):
            items = ", ".join([*map(self.text, node.elts), *added])
            return f"[{items}]" if isinstance(node, ast.List) else f"({items})"
        if not isinstance(node, ast.Lambda) or len(parameters(node)) != len(node.args.args):
            raise Decline("a function of the loop has parameters of an unusual kind")
        given = [argument.arg for argument in node.args.args]
        for offset, default in enumerate(reversed(node.args.defaults), 1):
            given[-offset] += f"={self.text(default)}"
        required = len(given) - len(node.args.defaults)
        given[required:required] = added
        return f"lambda {', '.join(given)}: {self.text(node.body)}"

    def _outermost(self, nodes: Iterable[ast.AST], within: ast.AST | None = None) -> list[ast.AST]:
        ancestors = self.fix.syntax.ancestors
        inner = {n: None for n in nodes if within is None or within in ancestors(n)}
        return [node for node in inner if inner.keys().isdisjoint(ancestors(node))]
