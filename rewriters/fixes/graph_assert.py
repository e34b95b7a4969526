"""`assert` on a tensor, and a staged `if` that raises -> `tf.debugging.Assert`."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ...analyzers.findings import Fix
from ...analyzers.model.expressions import evaluate
from ...analyzers.rules.base import Fault
from ..choices.checks import assertion, only_raises, require_assertable
from ..choices.site import Site
from ..choices.static_ranks import ask_static_ranks
from ..effects.draft import Draft, last_name
from ..effects.messages import Message
from ..effects.promotion import Promotion
from ..planning import Decline, fixer
from .host_call import drop_numpy_calls


@fixer("CTL201")
def assert_in_the_graph(fault: Fault) -> Fix | None:
    statement = fault.details
    if not isinstance(statement, ast.Assert):
        return None
    if fix := ask_static_ranks(Site(fault), statement.test):
        return fix
    return _check(fault, statement, "AssertionError", statement.msg, holds=True)


@fixer("CTL212")
def raise_in_the_graph(fault: Fault) -> Fix:
    raising, branch = fault.node, fault.frame.module.parents[fault.node]
    if (
        not isinstance(branch, ast.If)
        or branch is not fault.details.node
        or not only_raises(branch)
    ):
        raise Decline("the branch does more than raise")
    error = getattr(raising, "exc", None)
    arguments = getattr(error, "args", [])
    if error is None or len(arguments) > 1:
        raise Decline("the exception carries more than a message")
    holds = raising in branch.orelse
    name = last_name(getattr(error, "func", error))
    rest = branch.body if holds else branch.orelse
    return _check(fault, branch, name, next(iter(arguments), None), holds=holds, rest=rest)


def _check(
    fault: Fault,
    statement: ast.Assert | ast.If,
    error: str,
    message: ast.expr | None,
    *,
    holds: bool,
    rest: Sequence[ast.stmt] = (),
) -> Fix:
    require_assertable(fault, error)
    site = Site(fault)
    promotion = Promotion(fault, Draft(site.fix))
    text = Message(promotion.draft, fault.frame)
    if message is not None:
        if message not in fault.frame.values:  # Python computes it only when the check fails.
            evaluate(fault.frame, message)
        drop_numpy_calls(promotion, fault.frame, message)
    source = ast.unparse(statement.test) if isinstance(statement, ast.Assert) else error
    parts, _ = text.arguments(text.pieces(message) if message else [source])
    check = assertion(site, statement.test, None, holds).rpartition(', ["')[0]
    lines = [f"{check}, [{', '.join(parts)}])", *([site.fix.text(rest)] if rest else [])]
    site.fix.replace_statements(statement, "\n".join(lines))
    return site.finish("Check it with `tf.debugging.Assert`")
