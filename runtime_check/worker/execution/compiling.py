"""From a file's statements to code objects: as written, or with probes and readings."""

from __future__ import annotations
import __future__

import ast
import copy
import os
import tempfile
from types import CodeType

from .. import syntax
from ..jobs import MODULE, Plan, Program
from ..outline import outline_of
from ..plain.elementwise import ElementwiseRewriter
from ..plain.instrument import Instrumenter
from ..plain.loops import NameRecorder
from ..plain.readings import ReadingRewriter
from ..trials import Site
from .dialect import AsTF1


class Compiler:
    def __init__(self, plan: Plan, program: Program, probed: bool, tf1: bool, folder: str) -> None:
        self.sites: dict[Site, int] = {}
        self.copies: dict[str, str] = {}
        """Where each text lies on disk: AutoGraph reads the source of what it converts."""
        self._program, self._probed, self._tf1 = program, probed, tf1
        is_reference = probed and program is plan.before
        self._readings = {*plan.readings, *plan.changes} if is_reference else set()
        self._compiled: dict[tuple[str, int, int, int], CodeType] = {}
        self._folder = folder
        for path, text in program.texts.items():
            # Every probe gets its number now, whether or not its definition is ever loaded.
            for statement in outline_of(text).statements if probed else ():
                if program.name != MODULE and self._is_in_focus(path, statement):
                    self.compile(path, text, statement)

    def compile(self, path: str, text: str, statement: ast.stmt) -> CodeType:
        key = path, statement.lineno, statement.col_offset, len(getattr(statement, "body", ()))
        if key not in self._compiled:
            body = [statement]
            if self._tf1 or self._probed:
                body = self._transformed(path, statement)
            module = ast.fix_missing_locations(ast.Module(body, []))
            postponed = any(
                isinstance(top, ast.ImportFrom) and top.module == "__future__"
                for top in outline_of(text).tree.body[:3]
            )
            flags = __future__.annotations.compiler_flag * postponed
            self._compiled[key] = compile(module, self._source_file(path), "exec", flags, True)
        return self._compiled[key]

    def _source_file(self, path: str) -> str:
        text = (self._program.others | self._program.texts).get(path)
        if text is not None and path not in self.copies:
            name = os.path.splitext(os.path.basename(path))[0] + ".py"
            self.copies[path] = os.path.join(tempfile.mkdtemp(dir=self._folder), name)
            with open(self.copies[path], "w", encoding="utf-8") as file:
                # A comment in the first two lines may name the encoding of the original bytes.
                file.write(text.replace("coding", "Coding", 1) if _names_encoding(text) else text)
        return self.copies.get(path, path)

    def _is_in_focus(self, path: str, statement: ast.stmt) -> bool:
        owners = {name.partition(".")[0] for name in self._program.focus.get(path, ())}
        return bool(owners & syntax.bound_names(statement))

    def _transformed(self, path: str, statement: ast.stmt) -> list[ast.stmt]:
        focus = self._program.focus.get(path, ()) if self._probed else ()
        is_script = MODULE in focus and self._program.name == MODULE
        if not (self._tf1 or is_script or self._is_in_focus(path, statement)):
            return [statement]
        statement = copy.deepcopy(statement)
        if self._tf1:
            AsTF1().visit(statement)
        if is_script and not isinstance(statement, (ast.Import, ast.ImportFrom)):
            return self._probe(path, [statement])
        for node in list(syntax.in_scope(statement)):
            owner = f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            for function in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(function, syntax.Function) and owner + function.name in focus:
                    self._probe(path, [function], in_place=True)
        return [statement]

    def _probe(self, path: str, block: list[ast.stmt], in_place: bool = False) -> list[ast.stmt]:
        changed = self._program.changed.get(path, frozenset())
        edited = self._program.edited.get(path, frozenset())
        rewriters: list[ast.NodeTransformer] = [ReadingRewriter(self._readings, edited)]
        if self._readings & {"loose-loop-vars", "single-result"}:
            rewriters.append(NameRecorder())
        if "elementwise-if" in self._readings:
            rewriters.append(ElementwiseRewriter())
        module = ast.Module(block, [])
        for rewriter in rewriters:
            _locate(rewriter.visit(module), block[0])
        instrumenter = Instrumenter(path, changed, self.sites)
        return [instrumenter.visit(block[0])] if in_place else instrumenter.block(module.body)


def _names_encoding(text: str) -> bool:
    return any(line.startswith("#") and "coding" in line for line in text.split("\n", 2)[:2])


def _locate(node: ast.AST, parent: ast.AST) -> None:
    """Give each new node the place of the node around it."""
    if "lineno" in node._attributes:
        if not hasattr(node, "lineno"):
            ast.copy_location(node, parent)
        parent = node
    for child in ast.iter_child_nodes(node):
        _locate(child, parent)
