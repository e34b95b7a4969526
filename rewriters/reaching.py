"""Which binding of a name reaches a place, and what about a value holds for every caller."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ..analyzers.library.shapes import shape_of
from ..analyzers.model.state import Frame
from ..analyzers.model.values import UNKNOWN, Dataset, Shape, Tensor, Value
from ..analyzers.source import span_of
from .liveness import Loop, is_bound_before
from .names import Code, body_of, local_names, names_read, names_written, parameters, uses
from .planning import Decline
from .syntax import Function, Scope, Syntax


def lexical_frames(frame: Frame) -> Iterator[Frame]:
    """`frame`, and those that defined its function."""
    current: Frame | None = frame
    while current is not None:
        yield current
        current = current.function.frame if current.function else None


def frame_of(syntax: Syntax, node: ast.AST, near: Frame) -> Frame | None:
    """A run of the scope that holds `node`: that of `near` or its callers, or else the latest."""
    scope = syntax.scope_of(node)
    frames = (*near.stack(), *lexical_frames(near), *reversed(near.run.entered))
    return next((frame for frame in frames if frame.syntax is scope), None)


def value_of(syntax: Syntax, node: ast.AST, near: Frame) -> Value:
    frame = frame_of(syntax, node, near)
    return frame.value(node) if frame else UNKNOWN


def stores_of(name: str, code: Code) -> list[ast.AST]:
    return [use.node for use in uses(code) if use.name == name and use.kind == "write"]


def is_stable(syntax: Syntax, node: ast.expr, statement: ast.stmt) -> bool:
    """Whether the names in `node` already have, before `statement`, their values at `node`."""
    scope = syntax.scope_of(statement)
    for name in names_read(node):
        for outer in syntax.ancestors(node):
            if outer is scope:
                break
            own = names_written(getattr(g, "target", g) for g in getattr(outer, "generators", ()))
            if name in (local_names(outer) if isinstance(outer, Function) else own):
                return False
        end = max(span_of(n)[2:] for n in (node, *_loops_around(syntax, node, statement)))
        stores = stores_of(name, body_of(scope))
        between = any(span_of(statement)[:2] <= span_of(store)[:2] < end for store in stores)
        if between or not is_bound_before(syntax, name, statement):
            return False
    return True


def _loops_around(syntax: Syntax, node: ast.AST, statement: ast.stmt) -> list[ast.AST]:
    """The loops that run `node` again without running `statement` again."""
    outer = set(syntax.ancestors(statement))
    return [
        loop
        for loop in syntax.ancestors(node)
        if isinstance(loop, Loop) and loop not in outer
        if node not in ast.walk(getattr(loop, "iter", ast.Pass()))
    ]


def value_before(syntax: Syntax, frame: Frame, name: str, statement: ast.stmt) -> Value | None:
    """What the local `name` holds when `statement` is first reached, if one binding decides it."""
    binding = binding_before(syntax, name, statement)
    if binding is None:
        return None
    parent = syntax.parent(binding)
    return frame.values.get(parent if isinstance(parent, ast.AugAssign) else binding)


def binding_before(syntax: Syntax, name: str, statement: ast.stmt) -> ast.AST | None:
    """The target or parameter that last binds `name` on every way to `statement`."""
    scope = syntax.scope_of(statement)
    start = span_of(statement)[:2]
    earlier = [n for n in stores_of(name, body_of(scope)) if span_of(n)[:2] < start]
    if not earlier:
        given = ast.iter_child_nodes(scope.args) if isinstance(scope, Function) else ()
        return next((p for p in given if isinstance(p, ast.arg) and p.arg == name), None)
    last = max(earlier, key=span_of)
    holder = syntax.statement_of(last)
    around = [statement, *syntax.ancestors(statement)]
    if holder in around:
        return last
    if isinstance(holder, Loop):
        return None
    while isinstance(outer := syntax.parent(holder), ast.With):
        if outer in around:
            break
        holder = outer
    return last if any(sibling in around for sibling in syntax.block_of(holder)) else None


def mentions_of(
    syntax: Syntax, name: str, binding: ast.AST, updates: Collection[ast.AST] = ()
) -> list[ast.Name]:
    """The reads that see what `binding`, a target or a parameter, puts in `name`.

    The statements in `updates` rebind the name, but count as keeping its value.
    """
    is_parameter = isinstance(binding, ast.arg)
    scope = syntax.parent(syntax.parent(binding)) if is_parameter else syntax.scope_of(binding)
    assert isinstance(scope, Scope)
    reach = _Reach(name, binding, updates)
    if isinstance(scope, ast.Lambda):
        reach.step(scope.body, frozenset({True}))
    else:
        reach.block(scope.body, frozenset({is_parameter}))
    if any(len(states) > 1 for states in reach.seen.values()):
        raise Decline(f"`{name}` holds other things too, depending on the path taken")
    return [node for node, states in reach.seen.items() if True in states]


_States = frozenset[bool]
"""Whether the name holds the value, on each of the ways that lead here."""


class _Reach:
    def __init__(self, name: str, binding: ast.AST, updates: Collection[ast.AST]) -> None:
        self.name, self.binding, self.updates = name, binding, updates
        self.seen: dict[ast.Name, set[bool]] = defaultdict(set)
        self._jumps: set[bool] = set()
        self._captured: list[ast.Name] = []

    def block(self, block: Sequence[ast.stmt], states: _States) -> _States:
        for statement in block:
            states = self._statement(statement, states)
        return states

    def step(self, code: Code, states: _States, keeps: bool = False) -> _States:
        found = [use for use in uses(code) if use.name == self.name]
        for _, kind, node in found:
            if isinstance(node, ast.Name) and kind == "read":
                self.seen[node].update(states)
            elif isinstance(node, ast.Name) and kind == "capture":
                # It may be called at any later time, so it sees every value from here on.
                self._captured.append(node)
                self.seen[node].update(states - {False})
        stores = [use.node for use in found if use.kind == "write"]
        if not stores or keeps:
            return states
        for node in self._captured if self.binding in stores else ():
            self.seen[node].add(True)
        return frozenset({self.binding in stores})

    def _statement(self, node: ast.stmt, states: _States) -> _States:
        match node:
            case ast.If():
                states = self.step(node.test, states)
                return self.block(node.body, states) | self.block(node.orelse, states)
            case ast.With():
                return self.block(node.body, self.step(node.items, states))
            case ast.For() | ast.While():
                return self._loop(node, states)
            case ast.Break() | ast.Continue():
                self._jumps.update(states)
                return frozenset()
            case ast.Return() | ast.Raise():
                self.step(node, states)
                return frozenset()
        has_arms = hasattr(node, "handlers") or isinstance(node, ast.Match)
        if has_arms and stores_of(self.name, node) and not self._only_updates(node):
            return self._tangled(node, states)
        return self.step(node, states, keeps=has_arms or node in self.updates)

    def _only_updates(self, node: ast.stmt) -> bool:
        inside = [inner for inner in ast.walk(node) if inner in self.updates]
        return len(inside) == len(stores_of(self.name, node))

    def _loop(self, node: ast.For | ast.While, states: _States) -> _States:
        outer, self._jumps = self._jumps, set()
        if isinstance(node, ast.For):
            states = self.step(node.iter, states)
        for _ in range(2):
            head = self.step(node.test if isinstance(node, ast.While) else node.target, states)
            states |= self.block(node.body, head) | self._jumps
        self._jumps = outer
        return self.block(node.orelse, states)

    def _tangled(self, node: ast.stmt, states: _States) -> _States:
        """A `try` or `match` that rebinds the name. Its handlers may start anywhere in the body."""
        after = self.block(getattr(node, "body", []) + getattr(node, "orelse", []), states)
        for arm in getattr(node, "handlers", None) or getattr(node, "cases", ()):
            after |= self.block(arm.body, states | after)
        return self.block(getattr(node, "finalbody", []), after or states)


def given_values(frame: Frame) -> set[Value]:
    """What callers passed to `frame` or the functions around it, and all that that came from.

    What a function's own `input_signature` fixes is the same for every caller, and is left out.
    """
    given: set[Value] = set()
    for outer in lexical_frames(frame):
        names = parameters(outer.function.syntax) if outer.function else ()
        for node, value in outer.values.items() if names else ():
            if isinstance(node, ast.arg) and not (value.op == "signature" and value.node is node):
                given.update((value.element if isinstance(value, Dataset) else value).history())
    return given


def own_shape(frame: Frame, value: Value) -> Shape | None:
    """The shape of `value`, unless it may follow from what one caller of `frame` passed."""
    shape, given = shape_of(value), given_values(frame)
    waiting, seen = [value], {value}
    while waiting and shape is not None:
        part = waiting.pop()
        if is_full_reduction(part):
            continue
        is_foreign = part in given or (isinstance(part, Tensor) and not part.op)
        if is_foreign and shape_of(part) is not None:
            return None
        fresh = set(part.parts()) - seen
        waiting += fresh
        seen |= fresh
    return shape


def is_full_reduction(value: Value) -> bool:
    reduces = value.op.startswith("reduce_") or value.op in ("norm", "size", "count_nonzero")
    return reduces and len(value.inputs) == 1


def is_always_tensor(value: Value, given: Collection[Value], depth: int = 8) -> bool:
    """Whether it is a tensor even if the callers pass Python numbers for all that is `given`."""
    if not isinstance(value, Tensor) or value in given:
        return False
    if value.call or not value.inputs or value.op in ("carried", "loop-result"):
        return not value.premises
    return depth > 0 and any(is_always_tensor(part, given, depth - 1) for part in value.inputs)
