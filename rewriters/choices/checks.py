"""`assert` on a tensor, and an `if` on one that only raises -> `tf.debugging.Assert`."""

from __future__ import annotations

import ast
import builtins

from ...analyzers.rules.base import Fault
from ..effects.draft import last_name
from ..effects.places import modules_with
from ..planning import Decline
from .conditions import Test, is_elementwise, predicate
from .paths import Block
from .site import Site


def only_raises(node: ast.If) -> bool:
    """Whether one arm is nothing but a `raise`."""
    return any(len(arm) == 1 and isinstance(arm[0], ast.Raise) for arm in (node.body, node.orelse))


def as_assertion(site: Site, node: ast.If) -> tuple[str, Block]:
    """The statement that stands for the arm that raises, and the other arm."""
    raises_if_true = isinstance(node.body[0], ast.Raise)
    raising, other = (node.body, node.orelse) if raises_if_true else (node.orelse, node.body)
    error = getattr(raising[0], "exc", None)
    if error is None:
        raise Decline("a branch raises again what was caught")
    require_assertable(site.fault, last_name(getattr(error, "func", error)))
    message = error.args[0] if isinstance(error, ast.Call) and error.args else None
    return assertion(site, node.test, message, holds=not raises_if_true), other


def assertion(site: Site, test: ast.expr, message: ast.expr | None, holds: bool = True) -> str:
    """A graph's check that `test` is true, or false."""
    if site.mode.session:
        raise Decline("in a TF1 graph an assertion runs only if something depends on it")
    if site.on_keras:
        raise Decline("`keras.ops` has no assertion")
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return assertion(site, test.operand, message, not holds)
    condition = predicate(site, Test([], [test], True))
    if not holds:
        condition = site.call("logical_not", condition)
    if is_elementwise(site, test):
        condition = site.call("reduce_all", condition)
        site.readings.add("elementwise-if")
        site.caution("the check now fails if it fails for any one element")
    site.changes.add("graph-assert")
    site.caution("a failed check now raises InvalidArgumentError, and XLA leaves it out")
    shown = site.text(message) if message else '"Check failed"'
    return site.call("debugging.Assert", condition, f"[{shown}]")


def require_assertable(fault: Fault, error: str) -> None:
    """The graph raises InvalidArgumentError, which a handler for the old exception would miss."""
    if fault.event.mode.xla:
        raise Decline("XLA silently leaves out TensorFlow's assertions")
    modules = {frame.module for frame in fault.frame.stack()}
    if not hasattr(builtins, error):
        modules.update(modules_with(fault.frame, rf"except\b.*\b{error}\b"))
    for module in modules:
        for node in ast.walk(module.tree):
            caught = node.type if isinstance(node, ast.ExceptHandler) else None
            if caught and error in map(last_name, ast.walk(caught)):
                raise Decline(f"`{error}` is caught, and a graph raises InvalidArgumentError")
