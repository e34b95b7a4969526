"""Puts probes into a syntax tree."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from typing import Any

from .. import syntax
from ..trials import Site
from .probes import COMPARISONS, NAME

CHOICES = {"cond", "where", "where_v2", "select", "switch", "choose"}
PAIRS = re.compile(r"(less|greater)(_equal)?|(not_)?equal|maximum|minimum|max|min")


def probe(method: str, *arguments: Any) -> ast.Call:
    """A call of `Probes.method`, with plain values made constants."""
    callee: ast.expr = ast.Name(NAME, ast.Load())
    for attribute in method.split("."):
        callee = ast.Attribute(callee, attribute, ast.Load())
    nodes = [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments]
    return ast.Call(callee, nodes, [])


class Instrumenter(ast.NodeTransformer):
    """Numbers the sites of one file, adding them to `sites`."""

    def __init__(self, path: str, changed: Collection[int], sites: dict[Site, int]) -> None:
        self._path, self._changed, self._sites = path, changed, sites
        self._required = False

    def _site(self, kind: Any, node: Any, required: bool = True) -> int:
        columns = node.col_offset, node.end_col_offset
        site = Site(kind, self._path, node.lineno, columns, self._required and required)
        return self._sites.setdefault(site, len(self._sites))

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        probed: list[ast.stmt] = []
        refuses = _refuses(statements)
        outer = self._required
        for statement in statements:
            inert = isinstance(statement, (ast.Global, ast.Nonlocal, ast.Pass)) or (
                isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
            )
            if inert:
                probed.append(statement)
                continue
            changed = any(line in self._changed for line in syntax.own_lines(statement))
            self._required = changed and not refuses
            mark = ast.Expr(probe("at", self._site("statement", statement)))
            probed += [ast.copy_location(mark, statement), self.visit(statement)]
            if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
                name = statement.target.id
                noisy = probe("jittered", ast.Name(name, ast.Load()))
                probed.append(
                    ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], noisy), statement)
                )
        self._required = outer
        return probed

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for field, value in ast.iter_fields(node):
            if field in ("annotation", "returns", "decorator_list", "pattern"):
                continue
            if isinstance(value, ast.AST):
                setattr(node, field, self.visit(value))
            elif isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self.block(value))
            elif isinstance(value, list):
                value[:] = [self.visit(v) if isinstance(v, ast.AST) else v for v in value]
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        # A guard that raises has only one way that can be compared.
        site = self._site("branch", node, not _refuses(node.body) and not _refuses(node.orelse))
        self.generic_visit(node)
        node.test = ast.copy_location(probe("branch", site, node.test), node.test)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.test = probe("branch", self._site("branch", node), node.test)
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        site = self._site("loop", node.target)
        self.generic_visit(node)
        node.iter = probe("loop", site, node.iter)
        return node

    visit_comprehension = visit_For

    def visit_While(self, node: ast.While) -> ast.AST:
        site = self._site("loop", node)
        self.generic_visit(node)
        node.test = probe("again", site, node.test)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        kind = type(node.ops[0]).__name__
        if len(node.ops) > 1 or kind not in COMPARISONS:
            return node
        site = self._site("comparison", node)
        return ast.copy_location(probe("compare", site, kind, node.left, *node.comparators), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._valued(self.generic_visit(node))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        return self._valued(node) if isinstance(node.ctx, ast.Load) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = syntax.last_name(node.func)
        self.generic_visit(node)
        arguments = node.args
        if arguments and not any(isinstance(argument, ast.Starred) for argument in arguments):
            if name in CHOICES and len(arguments) + len(node.keywords) >= 3:
                arguments[0] = probe("choice", self._site("branch", node), arguments[0])
            elif name == "while_loop":
                arguments[0] = probe("loop_test", self._site("loop", node), arguments[0])
            elif PAIRS.fullmatch(name) and len(arguments) == 2:
                pair = probe("pair", self._site("comparison", node), *arguments)
                node.args = [ast.Starred(pair, ast.Load())]
        for keyword in node.keywords:
            if name in CHOICES and keyword.arg in ("pred", "condition") and len(node.keywords) > 2:
                keyword.value = probe("choice", self._site("branch", node), keyword.value)
        return self._valued(node)

    def _valued(self, node: Any) -> ast.AST:
        return ast.copy_location(probe("value", self._site("value", node, False), node), node)


def _refuses(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Raise)
