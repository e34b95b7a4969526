"""`tf.while_loop` as a Python loop, and the two readings that forgive its mismatched variables."""

from __future__ import annotations

import ast
import inspect
import itertools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .. import syntax
from .instrument import probe
from .probes import Probes


class CallSite(NamedTuple):
    """The names that stand around a call of `while_loop`."""

    initial: tuple[str, ...] | None = None
    targets: tuple[str, ...] | None = None
    scope: dict[str, Any] | None = None


class Departure(NamedTuple):
    """How a function ended: the names that each returned value mentions, and its variables."""

    mentions: tuple[tuple[str, ...], ...] = ()
    scope: dict[str, Any] | None = None


class Loops:
    def __init__(self, probes: Probes, readings: Collection[str]) -> None:
        self._probes = probes
        self._loose = "loose-loop-vars" in readings
        self._single = "single-result" in readings
        self._site = CallSite()
        self._departure = Departure()

    def arriving(self, function: Any, initial: Any, targets: Any, scope: dict[str, Any]) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            self._site = CallSite(initial, targets, scope)
            return function(*arguments, **keywords)

        return call

    def leaving(self, value: Any, mentions: Any, scope: dict[str, Any]) -> Any:
        self._departure = Departure(mentions, dict(scope))
        return value

    def run(
        self, test: Any, body: Any, initial: Any, maximum_iterations: Any, unwraps: bool
    ) -> Any:
        site, self._site = self._site, CallSite()
        if not isinstance(initial, (list, tuple)):
            if not self._single:
                raise TypeError("loop_vars must be a list or a tuple")
            initial = [initial]
        values, surplus = list(initial), []
        names = _state_names(test, body, site, len(values)) if self._loose else None
        if names is not None and len(names) > len(values):
            known = (site.scope or {}) | dict(zip(site.initial or names, values, strict=False))
            values = [known[name] for name in names]

        def call(function: Any) -> Any:
            return function(*(values if names is None else _by_name(function, names, values)))

        passes = itertools.count() if maximum_iterations is None else range(maximum_iterations)
        for _ in passes:
            if not call(test):
                break
            self._probes.count_pass()
            self._departure = Departure()
            returned = call(body)
            if names is not None:
                values, surplus = self._matched(returned, names, values)
                continue
            values = list(returned) if isinstance(returned, (list, tuple)) else [returned]
            if len(initial) == 1 and tf.nest.is_nested(initial[0]) and len(values) != 1:
                values = [returned]
            if len(values) != len(initial) or returned is None:
                raise ValueError(f"the body returns {len(values)} values for {len(initial)}")

        values = [*map(_as_tensor, values)]
        if names is not None and site.targets and len(site.targets) != len(values):
            return _for_targets(site.targets, names, site.initial or names, values, surplus)
        if len(values) == 1 and (self._single or unwraps):
            return values if self._single and site.targets else values[0]
        if len(values) == len(initial) and hasattr(initial, "_fields"):
            return type(initial)(*values)
        return tuple(values) if isinstance(initial, tuple) else values

    def _matched(
        self, returned: Any, names: list[str], values: list[Any]
    ) -> tuple[list[Any], list[Any]]:
        """The next state and the surplus, from a body that may return too little or too much."""
        mentions, scope = self._departure
        if returned is None and scope is not None:
            return [scope.get(name, old) for name, old in zip(names, values, strict=True)], []
        results = list(returned) if isinstance(returned, (list, tuple)) else [returned]
        if len(results) == len(names):
            return results, []
        if len(mentions) != len(results):
            raise ValueError("the body's results cannot be matched to its variables by name")
        pairs = _alignment(mentions, names)
        state = [(scope or {}).get(name, old) for name, old in zip(names, values, strict=True)]
        for result, variable in pairs:
            state[variable] = results[result]
        used = {result for result, _ in pairs}
        return state, [value for index, value in enumerate(results) if index not in used]


_NUMBERS: Any = (int, float, np.ndarray, np.generic)


def _as_tensor(value: Any) -> Any:
    return tf.convert_to_tensor(value) if isinstance(value, _NUMBERS) else value


def _parameters(function: Callable[..., Any]) -> list[str] | None:
    """The names that a function needs by position. None if it takes any number."""
    found = inspect.signature(function).parameters.values()
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in found):
        return None
    return [p.name for p in found if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty]


def _state_names(test: Any, body: Any, site: CallSite, count: int) -> list[str]:
    for names in _parameters(body), _parameters(test), site.initial:
        if names is not None and len(names) >= count:
            return list(names)
    raise ValueError("the loop's variables have no names to go by")


def _by_name(function: Any, names: list[str], values: list[Any]) -> list[Any]:
    wanted = _parameters(function)
    if wanted is None or len(wanted) == len(names):
        return values
    # An extra parameter of the test can only be one that it never reads.
    return [values[names.index(name)] if name in names else None for name in wanted]


def _alignment(mentions: tuple[tuple[str, ...], ...], names: list[str]) -> list[tuple[int, int]]:
    """The one pairing of results with variables, in order, that their names support best."""
    size = min(len(mentions), len(names))
    pairings = [
        list(zip(results, variables, strict=True))
        for results in itertools.combinations(range(len(mentions)), size)
        for variables in itertools.combinations(range(len(names)), size)
    ]
    scores = [
        sum(1 / len(mentions[result]) for result, v in pairing if names[v] in mentions[result])
        for pairing in pairings
    ]
    if scores.count(max(scores)) > 1:
        raise ValueError("the body's results match its variables in more than one way")
    return pairings[scores.index(max(scores))]


def _for_targets(
    targets: tuple[str, ...], names: list[str], initial: Any, values: list[Any], surplus: list[Any]
) -> list[Any]:
    if len(targets) > len(values):
        return values + surplus
    known = dict(zip(initial, values, strict=False)) | dict(zip(names, values, strict=True))
    return [None if target == "_" else known[target] for target in targets]


class NameRecorder(ast.NodeTransformer):
    """Makes the names around loops and in `return` statements known to `Loops`."""

    def __init__(self) -> None:
        self._targets: dict[ast.AST, tuple[str, ...]] = {}

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.targets[0], (ast.Tuple, ast.List)):
            self._targets[node.value] = tuple(map(syntax.last_name, node.targets[0].elts))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if syntax.last_name(node.func) != "while_loop":
            return node
        given = [*node.args[2:3], *(k.value for k in node.keywords if k.arg == "loop_vars")]
        listed = given and isinstance(given[0], (ast.Tuple, ast.List))
        initial = tuple(map(syntax.last_name, given[0].elts)) if listed else None  # type: ignore
        targets = self._targets.get(node)
        node.func = probe("readings.loops.arriving", node.func, initial, targets, _locals())
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self.generic_visit(node)
        node.value = _leaving(node.value or ast.Constant(None))
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.body, ast.Call):
            node.body = _leaving(node.body)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.body[-1], (ast.Return, ast.Raise)):
            node.body.append(ast.copy_location(ast.Return(_leaving(ast.Constant(None))), _NOWHERE))
        return node


_NOWHERE = ast.Pass(lineno=0, col_offset=0, end_lineno=0, end_col_offset=0)
"""The place of a statement that need never run."""


def _locals() -> ast.expr:
    return ast.Call(ast.Name("locals", ast.Load()), [], [])


def _leaving(value: ast.expr) -> ast.expr:
    results = value.elts if isinstance(value, (ast.Tuple, ast.List)) else [value]
    mentions = tuple(tuple(sorted(syntax.free_names(result))) for result in results)
    return probe("readings.loops.leaving", value, mentions, _locals())
