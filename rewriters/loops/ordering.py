"""Makes a TF1 callback's results depend on an op that it would otherwise drop."""

from __future__ import annotations

import ast

from ...analyzers.model.state import Frame
from ...analyzers.model.values import Tensor
from ..builder import FixBuilder
from ..names import own_nodes
from ..planning import Decline


def dropped_assignments(frame: Frame) -> list[ast.Expr]:
    nodes = own_nodes(getattr(frame.syntax, "body", ()))
    statements = (node for node in nodes if isinstance(node, ast.Expr))
    return [statement for statement in statements if frame.value(statement.value).op == "assign"]


def depend_on(
    fix: FixBuilder, frame: Frame, statement: ast.Expr, keep: ast.expr | None = None
) -> None:
    """Put the rest of the function under `tf.control_dependencies`. The result `keep` is spared."""
    function = frame.syntax
    block = fix.syntax.block_of(statement)
    if not isinstance(function, ast.FunctionDef) or block is not function.body:
        raise Decline("the assignment is inside another statement")
    rest = block[block.index(statement) + 1 :]
    returns = [node for node in own_nodes(rest) if isinstance(node, ast.Return)]
    if not rest or returns != rest[-1:] or returns[0].value is None:
        raise Decline("the function does not end in one `return` that could wait for it")
    returned = returns[0].value
    results = returned.elts if isinstance(returned, ast.Tuple | ast.List) else [returned]
    results = [result for result in results if result is not keep]
    tensors = [result for result in results if isinstance(frame.value(result), Tensor)]
    # Only ops that are made inside the block wait. In a loop the next pass waits for each result
    # that it needs, and so for the counter.
    for result in tensors:
        made = frame.value(result)
        is_fresh = made.frame is frame and getattr(made.node, "lineno", 0) > statement.lineno
        if not is_fresh and not isinstance(result, ast.Call | ast.BinOp):
            fix.replace(result, f"{fix.spell('tensorflow.identity', result)}({fix.text(result)})")
    if not tensors:
        raise Decline("the function returns no tensor that could wait for it")
    dependencies = fix.spell("tensorflow.control_dependencies", statement)
    fix.delete(statement)
    fix.wrap(rest, f"with {dependencies}([{fix.text(statement.value)}]):")
