"""`step(x, i)` -> `step(x, tf.constant(i))`, so that one trace serves every pass of a loop."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import TracedCall
from ...analyzers.model.values import Py, underlying_function
from ...analyzers.rules.base import Fault
from ..effects.promotion import Promotion
from ..planning import Decline, fixer


@fixer("CTL501")
def pass_a_tensor(fault: Fault) -> Fix:
    event: TracedCall = fault.event
    node, frame = fault.details, fault.frame
    value = frame.value(node)
    function = underlying_function(event.function)
    bound = [
        (callee, parameter)
        for callee in frame.run.entered
        if callee.function is function and callee.call_node is event.call.node
        for parameter, given in callee.values.items()
        if isinstance(parameter, ast.arg) and given is value
    ]
    if not isinstance(node, ast.expr) or not isinstance(value, Py) or not bound:
        raise Decline("ctlflow cannot see what the function does with the number")
    promotion = Promotion(fault)
    draft = promotion.draft
    constant = draft.tf("constant", node)
    option = f", {draft.tf('float32', node)}" if value.kind == "number" else ""
    draft.wrap(node, lambda text: f"{constant}({text}{option})")
    for callee, parameter in bound:
        dtype = "int32" if value.kind == "int" else "float32"
        promotion.follow_name(callee, parameter.arg, parameter, dtype)
    if value.kind != "int" and any(dtype == "float64" for dtype in promotion.dtypes.values()):
        draft.doubt("the number is rounded to float32 on its way in")
    return draft.finish("Pass the number as a tensor")
