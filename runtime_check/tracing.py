"""How a function is really traced, going by its decorators, its class and those who use it."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from .worker import syntax
from .worker.jobs import Tracing
from .worker.outline import outline_of

_KERAS_METHODS = {"call", "train_step", "test_step", "predict_step", "update_state", "result"}
_KERAS_METHODS |= {"update_step", "compute_loss"}
_KERAS_CALLABLES = re.compile(r".*(Schedule|Regularizer|Constraint|Loss)")
_DATASET_METHODS = {"map", "filter", "flat_map", "interleave", "take_while"}
_KERAS_KEYWORDS = re.compile(r"loss|metrics|activation|\w+_(regularizer|constraint)|learning_rate")


class Traced(NamedTuple):
    tracing: Tracing = "none"
    options: str = ""
    """The keywords of the `tf.function` that traces it."""
    by_decorator: bool = False

    def __bool__(self) -> bool:
        return self.by_decorator or self.tracing != "none"

    def inherited(self) -> Traced:
        """How a helper is traced when this function calls it."""
        if not self or self.tracing == "keras":
            return self
        kept = re.findall(r"(?:autograph|jit_compile)=\w+", self.options)
        return Traced("function", ", ".join(kept))


def how_traced(texts: dict[str, str], path: str, name: str) -> Traced:
    outline = outline_of(texts[path])
    function = outline.functions.get(name)
    if function is None:
        return Traced()
    for decorator in function.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if syntax.last_name(callee) == "function":
            return Traced("none", _keywords(decorator), by_decorator=True)
    class_name, _, own_name = name.rpartition(".")
    owner = outline.definitions.get(class_name)
    bases = [ast.unparse(base) for base in getattr(owner, "bases", ())]
    if any(not base.endswith(("Module", "object", "ABC")) for base in bases):
        is_callable = own_name == "__call__" and any(map(_KERAS_CALLABLES.fullmatch, bases))
        if own_name in _KERAS_METHODS or is_callable:
            return Traced("keras")
    for text in texts.values():
        if traced := _by_its_users(
            outline_of(text).tree, class_name if own_name == "__call__" else own_name
        ):
            return traced
    if syntax.parameters(function)[:2] == ["y_true", "y_pred"]:
        return Traced("keras")
    return Traced()


def _keywords(call: ast.expr) -> str:
    return ", ".join(map(ast.unparse, getattr(call, "keywords", ())))


def _by_its_users(tree: ast.Module, name: str) -> Traced:
    aliases = {name} | {
        syntax.last_name(node.targets[0])
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and _hands_over(node.value, {name})
    }
    for call in syntax.calls(tree):
        callee = syntax.last_name(call.func)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if callee == "function" and call.args and syntax.last_name(call.args[0]) == name:
            return Traced("function", _keywords(call))
        is_dataset = callee in _DATASET_METHODS and isinstance(call.func, ast.Attribute)
        if given and _hands_over(given[0], aliases):
            if is_dataset and not re.search(r"pool|executor", ast.unparse(call.func), re.I):
                return Traced("function")
            if callee == "function":
                return Traced("function", _keywords(call)).inherited()
            if callee in ("Lambda", "Activation"):
                return Traced("keras")
        for keyword in call.keywords:
            parts = getattr(keyword.value, "elts", [keyword.value])
            if _KERAS_KEYWORDS.fullmatch(keyword.arg or "") and any(
                syntax.last_name(part) in aliases for part in parts
            ):
                return Traced("keras")
    return Traced()


def _hands_over(value: ast.expr, names: set[str]) -> bool:
    """Whether `value` is one of the functions, a partial or a lambda of one, or an instance."""
    if isinstance(value, ast.Lambda):
        return bool(syntax.identifiers(value.body) & names)
    if isinstance(value, ast.Call) and syntax.last_name(value.func) == "partial" and value.args:
        return _hands_over(value.args[0], names)
    if isinstance(value, ast.Call):
        return syntax.last_name(value.func) in names and syntax.last_name(value.func)[:1].isupper()
    return syntax.last_name(value) in names - {""}
