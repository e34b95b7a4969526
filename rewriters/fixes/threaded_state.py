"""An outer tensor or TensorArray that a `tf.while_loop` body changes -> a loop variable."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.library.shapes import shape_of
from ...analyzers.model.events import Read
from ...analyzers.model.values import Array, Py, Tensor, is_variable
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import names_needed
from ..loops.while_call import WhileCall
from ..names import declared_outer, local_names
from ..planning import Decline, fixer
from ..reaching import value_before


@fixer("CTL115")
def carry_the_tensor(fault: Fault) -> Fix | None:
    if not isinstance(fault.event, Read) or not fault.event.missing.region.is_loop:
        return None
    region = fault.event.missing.region
    loop = WhileCall(Draft(FixBuilder(region.frame.module)), region.call)
    name, body = getattr(fault.node, "id", None), loop.body.node
    if name not in declared_outer(body) or not isinstance(body, ast.FunctionDef):
        raise Decline("the tensor is not kept in a variable of the function that runs the loop")
    initial = value_before(loop.syntax, loop.call.frame, name, loop.statement)
    is_number = isinstance(initial, Py) and initial.is_number
    if is_variable(initial) or not (is_number or isinstance(initial, Tensor)):
        raise Decline(f"`{name}` has no tensor to start from")
    loop.thread_outer(name, f"{name}.shape" if not is_number else None)
    loop.commit()
    final = fault.event.missing.arms[0]
    keeps_shape = shape_of(final) is not None and shape_of(final) == shape_of(initial)
    is_sum = name in names_needed(body.body) and not is_number
    caution = None if keeps_shape or is_sum else f"`{name}` must keep the shape that it starts with"
    return loop.fix.finish(f"Make `{name}` a loop variable", caution=caution)


@fixer("CTL107")
def carry_the_array(fault: Fault) -> Fix | None:
    """The write is dropped because the body cannot rebind a name that is not its own."""
    region, statement = fault.frame.entered, fault.node
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
            pass
        case _:
            return None
    if not (region and region.call and region.call.name.endswith("while_loop")):
        return None
    if name in local_names(fault.frame.syntax) or fault.frame.module is not region.frame.module:
        return None
    loop = WhileCall(Draft(FixBuilder(region.frame.module)), region.call)
    if not isinstance(value_before(loop.syntax, region.frame, name, loop.statement), Array):
        return None
    loop.draft.replace(statement, f"{name} = {loop.fix.text(statement.value)}")
    loop.thread_outer(name, None)
    loop.commit()
    return loop.fix.finish(f"Make `{name}` a loop variable", readings=["lenient-array"])
