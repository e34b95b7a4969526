"""`np.mean(x)`, `math.exp(x)`, `float(x)` and `x.numpy()` -> TensorFlow ops."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Tensor
from ...analyzers.rules.base import Fault
from ..effects.draft import quoted
from ..effects.host_ops import OWN
from ..effects.messages import printer_of
from ..effects.promotion import Promotion
from ..effects.sorts import is_surely_integer, is_tensor_like
from ..planning import Decline, fixer


@fixer("CTL310")
def stay_in_the_graph(fault: Fault) -> Fix:
    call: Call = fault.event
    frame, node = fault.frame, fault.node
    if not isinstance(node, ast.Call) or call.name.endswith(".tolist"):
        raise Decline("the code goes on with Python values, which a graph does not have")
    if any(isinstance(value, Tensor) and value.kind == "keras" for value in call.args):
        raise Decline("TensorFlow's ops refuse a KerasTensor")
    promotion = Promotion(fault)
    draft = promotion.draft
    if call.receiver is None:
        promotion.convert(frame, node, call.name)
    else:
        _drop_method(promotion, frame, node)
    statement = getattr(draft.syntax.statement_of(node), "value", node)
    if printer_of(frame, statement):
        drop_numpy_calls(promotion, frame, statement)
    elif _may_detach(call):
        draft.doubt(f"gradients now flow through {quoted(node)}; `tf.stop_gradient` cuts them")
    return draft.finish("Use TensorFlow's own op" if call.args else "Keep the tensor")


def drop_numpy_calls(promotion: Promotion, frame: Frame, message: ast.AST) -> None:
    """A message is rewritten as a whole, so each `.numpy()` in it goes at once."""
    for node in ast.walk(message):
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr="numpy"), args=[]):
                is_shown = not isinstance(promotion.draft.syntax.parent(node), ast.Attribute)
                if is_tensor_like(frame.value(owner)) and is_shown:
                    promotion.draft.put(node, promotion.draft.operand(owner))
                elif is_tensor_like(frame.value(owner)):
                    _drop_method(promotion, frame, node)


def _drop_method(promotion: Promotion, frame: Frame, node: ast.Call) -> None:
    assert isinstance(node.func, ast.Attribute)
    draft, tensor = promotion.draft, node.func.value
    value = frame.value(tensor)
    is_kept = isinstance(draft.syntax.parent(node), ast.Assign)
    # `.numpy()` takes a copy, which a later `assign` leaves alone.
    suffix = ".read_value()" if is_kept and getattr(value, "kind", "") == "variable" else ""
    draft.put(node, lambda: draft.operand(tensor) + suffix)
    draft.declare("restored-gradient")
    promotion.follow(frame, node, getattr(value, "dtype", OWN) if is_surely_integer(value) else OWN)


def _may_detach(call: Call) -> bool:
    """Whether the trip through Python may be meant to stop a gradient."""
    tensor = call.receiver or call.args[0]
    is_copy = call.receiver is not None or call.name in ("float", "np.array", "np.asarray")
    is_watched = call.mode.differentiated or any(r.kind == "tape" for r in call.regions())
    return is_copy and is_watched and not is_surely_integer(tensor)
