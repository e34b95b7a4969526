"""Trying FixBuilder on a snippet, with no analysis."""

import ast
import difflib
from textwrap import dedent

from ctlflow.analyzers.model.modules import Module
from ctlflow.analyzers.model.workspace import Workspace
from ctlflow.analyzers.project import Options, Project
from ctlflow.analyzers.source import read_source
from ctlflow.analyzers.versions import Versions
from ctlflow.rewriters.builder import FixBuilder
from ctlflow.rewriters.guarantees import rewritten


def tidy(source):
    """A triple-quoted snippet as the text of a file."""
    return dedent(source).strip("\n").rstrip(" ").rstrip("\n") + "\n"


def assert_same_text(actual, expected):
    difference = difflib.ndiff(tidy(expected).splitlines(True), actual.splitlines(True))
    assert actual == tidy(expected), "- expected, + actual:\n" + "".join(difference)


class Snippet(FixBuilder):
    def __init__(self, source, *, tf1=False, path="/project/a.py"):
        parsed = read_source(path, source if isinstance(source, bytes) else tidy(source).encode())
        project = Project("/project", (path,), frozenset(), Options(frozenset()))
        module = Module(parsed, Workspace(project, {}))
        module.versions = Versions(written_for_tf1=tf1)
        super().__init__(module)

    def node(self, code, kind=ast.expr):
        """The first node of this kind that reads `code`, as `ast.unparse` writes it."""
        nodes = (node for node in ast.walk(self.module.tree) if isinstance(node, kind))
        return next(node for node in nodes if ast.unparse(node) == code)

    def statement(self, start):
        """The first statement that, past any decorators, starts with `start`."""
        nodes = (node for node in ast.walk(self.module.tree) if isinstance(node, ast.stmt))
        lines = self.module.source.lines
        return next(
            node
            for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset))
            if lines[node.lineno - 1].encode().startswith(start.encode(), node.col_offset)
        )

    def result(self):
        return rewritten(self.module.source, self.finish("Edit").edits).decode()

    def becomes(self, expected):
        assert_same_text(self.result(), expected)
