"""Telling TF1 code from TF2 code."""

from __future__ import annotations

import ast
import re

import tensorflow as tf

from .. import scripts, syntax
from ..jobs import Program
from ..outline import outline_of
from .patching import v1

_DOTTED = re.compile(r"(\w+)\.((?:nn\.|train\.|summary\.)?\w+)")


def builds_graphs(program: Program) -> bool:
    """Whether the program's tensors are meant to be run by a Session."""
    text = program.texts[program.path]
    entry = outline_of(text).functions.get(program.name)
    if program.tracing != "none" or (entry and any(map(_is_tf_function, entry.decorator_list))):
        return False
    return imports_tf1(program) or scripts.is_graph_code(program.texts, program.path, program.name)


def builds_model(program: Program) -> bool:
    """Whether the entry wires a Keras 3 functional model from `Input`s."""
    entry = outline_of(program.texts[program.path]).functions.get(program.name)
    called = {syntax.last_name(call.func) for call in syntax.calls(entry)} if entry else set()
    return called >= {"Input", "Model"} and hasattr(tf.keras, "ops")


def imports_tf1(program: Program) -> bool:
    """Whether `import tensorflow` meant TF1: the code uses names that only `compat.v1` has kept."""
    trees = [outline_of(text).tree for text in program.texts.values()]
    names = {name for tree in trees for name in _tensorflow_names(tree)}
    return "function" not in names and any(_has(v1, name) and not _has(tf, name) for name in names)


def _is_tf_function(decorator: ast.expr) -> bool:
    return re.match(r"([\w.]+\.)?function\b", ast.unparse(decorator)) is not None


def _tensorflow_names(tree: ast.Module) -> set[str]:
    aliases, names = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            aliases |= {a.asname or a.name for a in node.names if a.name == "tensorflow"}
        elif isinstance(node, ast.ImportFrom) and node.module == "tensorflow":
            names |= {alias.name for alias in node.names}
        elif (
            isinstance(node, ast.Attribute)
            and syntax.root_name(node) in aliases
            and (match := _DOTTED.fullmatch(ast.unparse(node)))
        ):
            names.add(match[2])
    return names


def _has(module: object, dotted: str) -> bool:
    for name in dotted.split("."):
        module = getattr(module, name, None)
    return module is not None


class AsTF1(ast.NodeTransformer):
    """Makes `tensorflow` mean `tensorflow.compat.v1`."""

    def visit_Import(self, node: ast.Import) -> ast.AST:
        for alias in node.names:
            if alias.name == "tensorflow":
                alias.name, alias.asname = "tensorflow.compat.v1", alias.asname or alias.name
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.module == "tensorflow":
            node.module = "tensorflow.compat.v1"
        return node
