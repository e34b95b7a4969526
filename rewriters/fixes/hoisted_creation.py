"""A layer, metric, optimizer or Variable that is made on every call -> one that is made once."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.queries import regions_in_graph
from ...analyzers.model.values import Tensor
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft, quoted
from ..effects.hoisting import hoist, snake_case
from ..effects.places import check_devices
from ..names import body_of, occurrences
from ..planning import Decline


def create_once(fault: Fault) -> Fix:
    frame, node = fault.frame, fault.node
    if not isinstance(node, ast.Call):
        raise Decline("it is not made by a call of its own")
    draft = Draft(FixBuilder(frame.module))
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    if any(region.kind == "loop" for region in regions_in_graph(fault.event)):
        raise Decline("each pass of the loop makes its own, and they must not be shared")
    is_metric = getattr(fault.event, "name", "").startswith("keras.metrics.")
    # A metric is reset before each use, so callers that get only its result can share it.
    if not is_metric or _is_handed_on(draft, node):
        _require_one_use(fault)
    if isinstance(getattr(draft.syntax.parent(node), "targets", [None])[0], ast.Attribute):
        raise Decline("it is stored on an object, whose other uses of it cannot be seen")
    use = hoist(draft, frame, node, "weight" if name == "add_weight" else snake_case(name))
    on_self = "." in use
    if is_metric:
        statement = draft.syntax.statement_of(node)
        draft.fix.insert_before(statement, f"{use}.reset_state()")
        draft.doubt("the metric is reset on each call, as a new one was; you may want it to last")
    check_devices(draft, frame)
    draft.declare("created-once")
    if on_self or not _has_no_state(fault):
        saved = ", and join the object's checkpoints" * on_self
        draft.doubt(f"the Variables of {quoted(node.func)} now last from call to call{saved}")
    return draft.finish("Create it once, outside the trace")


def _is_handed_on(draft: Draft, creation: ast.Call) -> bool:
    match draft.syntax.parent(creation):
        case ast.Assign([ast.Name(name) as target]):
            mentions = occurrences(name, body_of(draft.syntax.scope_of(creation)))
            uses = [mention for mention in mentions if mention is not target]
        case _:
            uses = [creation]
    parents = ((use, draft.syntax.parent(use)) for use in uses)
    return not all(
        isinstance(p, ast.Attribute) or getattr(p, "func", 0) is use for use, p in parents
    )


def _require_one_use(fault: Fault) -> None:
    """A helper that is called twice makes two layers, which must not become one."""
    frame = fault.frame
    caller = frame.caller
    if caller is None or not caller.first_mode.traced or caller.function is None:
        return
    name = getattr(frame.syntax, "name", "")
    is_own_method = name in ("call", "__call__") and frame.function and frame.function.owner
    uses = (getattr(n, "attr", None) or getattr(n, "id", "") for n in ast.walk(caller.module.tree))
    if not is_own_method and (
        sum(use == name for use in uses) > 1 or caller.module is not frame.module
    ):
        raise Decline(f"`{name}` may be called more than once, and its callers would share it")


def _has_no_state(fault: Fault) -> bool:
    """Plain SGD does the same whether it is new or not, while it updates the same Variables."""
    call = fault.event
    if not isinstance(call, Call) or call.name != "keras.optimizers.SGD":
        return False
    rate = call.arg_node(0, "learning_rate")
    given = [value for node, value in call.frame.values.items() if isinstance(node, ast.arg)]
    only_data = all(isinstance(value, Tensor) and value.kind == "tensor" for value in given)
    return only_data and isinstance(rate, ast.Constant) and len(call.args) + len(call.kwargs) == 1
