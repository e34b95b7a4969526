"""`print(f"loss {loss}")` -> `tf.print("loss", loss)`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft
from ..effects.messages import Message, print_in_graph, printer_of
from ..effects.promotion import Promotion
from ..planning import Decline, fixer
from .host_call import drop_numpy_calls


@fixer("CTL301")
def print_with_tensorflow(fault: Fault) -> Fix:
    draft, frame = Draft(FixBuilder(fault.frame.module)), fault.frame
    around = (fault.node, *draft.syntax.ancestors(fault.node))
    call = next((node for node in around if printer_of(frame, node)), None)
    if not isinstance(call, ast.Call):
        raise Decline("the text is not printed on the spot, and Python would need it as a string")
    promotion = Promotion(fault, draft)
    print_in_graph(Message(draft, frame, promotion.dtypes.__contains__), call)
    drop_numpy_calls(promotion, frame, call)
    return draft.finish("Use `tf.print`")
