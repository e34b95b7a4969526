"""`zip`, `enumerate`, comprehensions and the like over a symbolic tensor."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.library.op_calls import SPECIAL
from ...analyzers.library.ops import OPS, op_of
from ...analyzers.library.tensors import has_open_batch
from ...analyzers.model.events import Iteration
from ...analyzers.model.queries import origin
from ...analyzers.model.values import Dict, Items, Slice, Tensor, Value
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..dtypes import dtype_before
from ..loops.axes import first_axis_moved
from ..loops.indexed import LAZY, IndexedLoop, as_tensor, called
from ..loops.numbers import Count, literal_number
from ..names import names_read, occurrences
from ..planning import Decline, fixer
from ..reaching import own_shape


@fixer("CTL112")
def iterate_in_the_graph(fault: Fault) -> Fix | None:
    event = fault.event
    if not isinstance(event, Iteration) or isinstance(event.construct, ast.For):
        return None
    fix, node, construct = FixBuilder(fault.frame.module), fault.node, event.construct
    if not isinstance(node, ast.expr) or event.frame.value(node) is not event.value:
        raise Decline("the tensor has no expression of its own here")
    if event.value.shape == ():
        raise Decline("the tensor is a scalar, which has no elements")
    if isinstance(construct, ast.Tuple | ast.List):
        if event.value.op == "loop-result" and len(construct.elts) == 1:
            raise Decline("this loop returns its one variable bare, so the unpacking can go")
        if any(isinstance(target, ast.Starred) for target in construct.elts):
            return _unstack(fault, [node], Decline("the number of elements is not fixed"))
        unstack = fix.spell("tensorflow.unstack", node)
        fix.replace(node, f"{unstack}({as_tensor(fix, event, node)}, num={len(construct.elts)})")
        is_given = origin(event.value).op == "parameter" and event.value.op != "argument"
        caution = f"check that `{fix.text(node)}` is never a list" if is_given else None
        return fix.finish("Take the tensor apart with `tf.unstack`", caution=caution)
    name = called(event, construct)
    arguments = [node]
    try:
        if name == "sum" and isinstance(construct, ast.Call) and construct.args == [node]:
            reduce = fix.spell("tensorflow.reduce_sum", node)
            fix.replace(construct, f"{reduce}({as_tensor(fix, event, node)}, axis=0)")
            return fix.finish("Use `tf.reduce_sum`")
        if isinstance(construct, ast.ListComp | ast.GeneratorExp):
            return _map(fix, event, construct)
        if name in LAZY and isinstance(construct, ast.Call):
            arguments = [a for a in construct.args if event.is_symbolic(event.frame.value(a))]
            loop = IndexedLoop(fix, event, construct)
            cautions = loop.plan()
            if _has_static_length(event, event.value) and (cautions or _grows_a_list(loop.loop)):
                raise Decline("its tensors may not all have a static length")
            caution = "; ".join(cautions) or None
            return fix.finish("Loop over indices", caution=caution, changes=["common-dtype"])
        raise Decline("its first axis may have no static size, which `tf.unstack` needs")
    except Decline as decline:
        return _unstack(fault, arguments, decline)


def _unstack(fault: Fault, nodes: list[ast.expr], otherwise: Decline) -> Fix:
    """A list of the rows keeps Python's meaning exactly, but needs their number when tracing."""
    event, fix = fault.event, FixBuilder(fault.frame.module)
    caution = None
    for node in nodes:
        tensor = event.frame.value(node)
        if not isinstance(tensor, Tensor):
            raise otherwise
        if not _has_static_length(event, tensor):
            if _may_be_relaxed(event) or any(map(_is_open, tensor.history())):
                raise otherwise
            caution = "`tf.unstack` needs the first axis to have a static size"
        if ((own_shape(event.frame, tensor) or [0])[0] or 0) <= 0 and _may_be_relaxed(event):
            caution = "`tf.unstack` needs the first axis to have a static size"
        fix.replace(node, f"{fix.spell('tensorflow.unstack', node)}({fix.text(node)})")
    return fix.finish("Iterate over the rows that `tf.unstack` gives", caution=caution)


def _has_static_length(event: Iteration, tensor: Tensor) -> bool:
    if tensor.shape and (tensor.shape[0] or 0) > 0:
        return True
    return not _may_be_relaxed(event) and not any(map(_may_be_open, tensor.history()))


def _grows_a_list(loop: ast.For) -> bool:
    nodes = list(ast.walk(loop))
    added = (node.value for node in nodes if isinstance(node, ast.AugAssign))
    appends = any(getattr(node, "attr", "") == "append" for node in nodes)
    return appends or any(isinstance(value, ast.List) for value in added)


def _may_be_open(value: Value) -> bool:
    is_modelled = value.call is None or value.op in OPS or value.op in SPECIAL
    may_go_by_data = value.op == "top_k" or "segment" in value.op
    return _is_open(value) or (isinstance(value, Tensor) and (may_go_by_data or not is_modelled))


def _is_open(value: Value) -> bool:
    if isinstance(value, Slice):
        return isinstance(value.lower, Tensor) or isinstance(value.upper, Tensor)
    is_sized_by_data = value.op in ("range", "unique", "boolean_mask", "where-indices")
    return isinstance(value, Tensor) and (has_open_batch(value) or is_sized_by_data)


def _may_be_relaxed(event: Iteration) -> bool:
    """A plain `tf.function` is traced anew for each shape. Other tracers leave axes open."""
    trace = next((region for region in event.regions() if region.kind == "trace"), None)
    call = trace and trace.call
    return not call or call.name != "tf.function" or bool(call.kwargs.keys() - {"jit_compile"})


def _map(fix: FixBuilder, event: Iteration, node: ast.ListComp | ast.GeneratorExp) -> Fix:
    clause, frame = node.generators[0], event.frame
    consumer = fix.syntax.parent(node)
    name = called(event, consumer)
    op = op_of(name) or name
    if node.generators[1:] or clause.ifs or not isinstance(clause.target, ast.Name):
        raise Decline("the comprehension filters, nests or unpacks")
    if not isinstance(consumer, ast.Call) or consumer.args[:1] != [node]:
        raise Decline("the comprehension's list is needed as a list")
    if isinstance(frame.value(node.elt), Items | Dict):
        raise Decline("the comprehension's elements are not single tensors")
    parameter = clause.target.id
    count = Count(Draft(fix), frame, f"`{parameter}`")
    for mention in (
        occurrences(parameter, node.elt) if called(event, clause.iter) == "range" else ()
    ):
        count.adapt(mention)
    function = f"lambda {parameter}: {count.draft.text(node.elt)}"
    match node.elt:
        case ast.Call(func, [ast.Name(given)], []) if given == parameter:
            function = function if parameter in names_read(func) else fix.text(func)
    statement = fix.syntax.statement_of(node)
    alike = {frame.value(clause.target): event.value}
    dtype, caution = dtype_before(fix, frame, statement, [frame.value(node.elt)], alike)
    arguments = [function, as_tensor(fix, event, clause.iter)]
    if caution and _has_static_length(event, event.value) and not _may_be_relaxed(event):
        raise Decline("the dtype of the comprehension's elements is not evident")
    if dtype != dtype_before(fix, frame, statement, [event.value]).text:
        arguments.append(f"fn_output_signature={dtype}")
    mapped = f"{fix.spell('tensorflow.map_fn', node)}({', '.join(arguments)})"
    rest = [*consumer.args[1:], *(keyword.value for keyword in consumer.keywords)]
    if op in ("sum", "add_n") and not rest:
        fix.replace(consumer, f"{fix.spell('tensorflow.reduce_sum', node)}({mapped}, axis=0)")
    elif op in ("stack", "constant") and not rest:
        fix.replace(consumer, mapped)
    elif op == "stack" and not rest[1:] and isinstance(axis := literal_number(rest[0]), int):
        fix.replace(consumer, first_axis_moved(fix, node, mapped, axis, None))
    elif op.startswith("reduce_"):
        fix.replace(node, mapped)
    else:
        raise Decline("the comprehension's list is needed as a list")
    return fix.finish("Use `tf.map_fn`", caution=caution or next(iter(count.cautions), None))
