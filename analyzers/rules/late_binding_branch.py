from __future__ import annotations

import ast
from collections.abc import Iterator

from ..model.events import Branches
from ..model.modes import Region, entered_since
from ..model.syntax import names_in
from ..model.values import Function
from .base import Fault, Rule

RULE = Rule(
    "CTL206",
    "late-binding-branch",
    summary="Branch functions made in a loop all see the values of its last pass.",
    explanation="""
        A function looks up outer names when it is called, and `tf.case` calls its branches after
        the loop that made them has ended. Every branch silently does the same. AutoGraph gives
        each pass of a `for` statement its own scope, but not those of a comprehension.
    """,
    advice="Bind the value when the function is made: `lambda k=k: ...`, or `functools.partial`.",
    bad="""
        branches = [lambda: tf.constant(size) for size in (8, 16)]
        assert tf.switch_case(tf.constant(0), branches) == 8
    """,
    good="""
        branches = [lambda size=size: tf.constant(size) for size in (8, 16)]
        assert tf.switch_case(tf.constant(0), branches) == 8
    """,
)


@RULE.on(Branches)
def _check(branches: Branches) -> Iterator[Fault]:
    """`details` lists the names that are bound late."""
    for function in branches.functions:
        if not isinstance(function, Function) or function.frame is None:
            continue
        ended = [r for r in entered_since(branches.region, function.born) if r.kind == "loop"]
        loops = [r for r in ended if r.frame is function.frame and _shares_scope(r, function)]
        rebound = {name for loop in loops for name in _rebound(loop)}
        names = sorted(_free_names(function) & rebound) if rebound else []
        if names and _was_collected(function):
            yield RULE.fault(
                branches,
                f"This branch reads `{'`, `'.join(names)}` after the loop, at its last value.",
                node=function.syntax,
                frame=function.frame,
                raises=False,
                details=names,
            )


def _shares_scope(loop: Region, function: Function) -> bool:
    return not isinstance(loop.node, (ast.For, ast.While)) or function.converted is False


def _rebound(loop: Region) -> set[str]:
    targets = [clause.target for clause in getattr(loop.node, "generators", ())]
    targets += [loop.node.target] if isinstance(loop.node, ast.For) else []
    return set(loop.frame.module.bindings(loop.node)).union(*map(names_in, targets))


def _free_names(function: Function) -> set[str]:
    syntax = function.syntax
    body = syntax.body if isinstance(syntax.body, list) else [syntax.body]
    parts = [part for statement in body for part in ast.walk(statement)]
    own = {part.arg for part in ast.walk(syntax) if isinstance(part, ast.arg)}
    own |= {
        part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    }
    return {part.id for part in parts if isinstance(part, ast.Name)} - own


def _was_collected(function: Function) -> bool:
    """A function that is merely left in a name by the last pass is meant to see that pass."""
    parent = function.module.parents[function.syntax]
    if isinstance(function.syntax, ast.Lambda):
        return not (isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name))
    return function.name in names_in(parent)
