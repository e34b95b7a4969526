"""A dropped TF1 `assign` -> `with tf.control_dependencies([assign]):` around what follows."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..loops.ordering import depend_on
from ..planning import Decline, fixer


@fixer("CTL111")
def wait_for_the_assignment(fault: Fault) -> Fix:
    assert isinstance(fault.node, ast.Expr)
    if not (fault.frame.entered and fault.frame.entered.is_body):
        raise Decline("the assignment is in a helper, not in the function that the graph calls")
    fix = FixBuilder(fault.frame.module)
    depend_on(fix, fault.frame, fault.node)
    return fix.finish("Make the results depend on the assignment")
