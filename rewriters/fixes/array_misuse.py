"""A TensorArray that is used like a list or tensor -> `write` and `stack`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.values import Array, constant, integer
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..dtypes import dtype_before
from ..loops.axes import first_axis_moved
from ..names import local_names
from ..planning import Decline, fixer


@fixer("CTL119")
def use_array_methods(fault: Fault) -> Fix:
    call: Call = fault.event
    if isinstance(call.receiver, Array):
        repair = _take_the_dtype if call.name.endswith("write") else _write_at_the_end
        return repair(call, call.receiver.creation)
    fix, node = FixBuilder(fault.frame.module), call.node
    array = call.arg_node(0)
    if array is None or not isinstance(node, ast.Call) or call.kwargs.keys() & {"name", "dtype"}:
        raise Decline("the call has options that the array's own methods lack")
    axis = integer(call.arg(1, "axis")) if call.arg(1, "axis") else 0
    stacked = f"{fix.operand(array)}.stack()"
    if call.op.startswith("reduce"):
        fix.replace(array, stacked)
    elif call.op == "stack" and axis is not None:
        fix.replace(node, first_axis_moved(fix, node, stacked, axis, None))
    elif axis == 0:
        fix.replace(node, f"{fix.operand(array)}.concat()" if call.op == "concat" else stacked)
    else:
        raise Decline("a TensorArray is joined along axis 0 only")
    return fix.finish("Stack the array with its own method")


def _write_at_the_end(call: Call, creation: Call) -> Fix:
    fix = FixBuilder(call.frame.module)
    statement = fix.syntax.statement_of(call.node)
    if integer(creation.arg(1, "size")) != 0 or not constant(creation.arg(2, "dynamic_size")):
        raise Decline("the array has a fixed size, so the index to write at is not evident")
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item])) | ast.Assign(
            [ast.Name()], ast.Call(ast.Attribute(ast.Name(name), "append"), [item])
        ):
            target = fix.text(statement.targets[0]) if isinstance(statement, ast.Assign) else name
        case _:
            raise Decline("it is not a plain `array.append(x)`")
    if call.frame is not creation.frame or name not in local_names(call.frame.syntax):
        raise Decline(f"`{name}` comes from outside the function, and must be passed in and out")
    fix.replace_statements(statement, f"{target} = {name}.write({name}.size(), {fix.text(item)})")
    return fix.finish("Write at the end of the array")


def _take_the_dtype(write: Call, creation: Call) -> Fix:
    fix, node = FixBuilder(creation.frame.module), creation.arg_node(0, "dtype")
    value = write.arg(1, "value")
    if node is None or value is None:
        raise Decline("the array's dtype is not written out where it is made")
    dtype, _ = dtype_before(fix, creation.frame, fix.syntax.statement_of(node), [value])
    fix.replace(node, dtype)
    caution = f"the array now holds `{dtype}`; cast the elements instead if its dtype was meant"
    return fix.finish("Give the array the dtype of its elements", caution=caution)
