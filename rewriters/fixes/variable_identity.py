"""`v == w` and `v in variables` -> the same questions asked with `is`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..planning import Decline, fixer
from ..precedence import BIT_OR


@fixer("CTL409")
def compare_identity(fault: Fault) -> Fix:
    node, fix = fault.node, FixBuilder(fault.frame.module)
    assert isinstance(node, ast.Compare)
    left, right = (fix.operand(side, level=BIT_OR) for side in (node.left, *node.comparators))
    negates = isinstance(node.ops[0], ast.NotEq | ast.NotIn)
    operator = "is not" if negates else "is"
    if isinstance(node.ops[0], ast.Eq | ast.NotEq):
        fix.replace(node, f"{left} {operator} {right}")
    elif any(isinstance(part, ast.Call) for part in ast.walk(node.left)):
        raise Decline(f"`{left}` would be computed once for each item")
    elif isinstance(fix.syntax.scope_of(node), ast.ClassDef):
        raise Decline("a generator cannot see the names of the class body")
    else:
        other = fix.fresh_name("other", node)
        test = "all" if negates else "any"
        fix.replace(node, f"{test}({left} {operator} {other} for {other} in {right})")
    return fix.finish("Compare with `is`", readings=["tf1-names"])
