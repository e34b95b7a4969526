"""A tensor index into a list -> a tensor of its numbers, or a Python loop over its objects."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Index
from ...analyzers.model.merging import dtype_of, is_float
from ...analyzers.model.values import Items, Object, Py, Tensor, Value
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..loops.numbers import dtype_beside, lowest
from ..names import occurrences
from ..planning import Decline, fixer
from ..reaching import mentions_of
from ..scatter import may_have_axes


@fixer("CTL113")
def index_a_tensor(fault: Fault) -> Fix:
    event: Index = fault.event
    fix, node, base = FixBuilder(fault.frame.module), fault.node, event.base
    if not isinstance(node, ast.Subscript) or not isinstance(node.ctx, ast.Load):
        raise Decline("the item is assigned to")
    if isinstance(base, Object) or (isinstance(base, Items) and _holds_numbers(base)):
        return _convert(fix, fault, node)
    try:
        return _unroll(fix, event)
    except Decline:
        if isinstance(base, Items) and _holds_text(base):
            return _convert_text(fix, fault, node)
        if not (isinstance(base, Items) and _holds_tensors(base)):
            raise
    fix.replace(node.value, f"{fix.spell('tensorflow.stack', node)}({fix.text(node.value)})")
    shapes = {getattr(part, "shape", None) for part in base.parts()}
    is_uniform = base.items is None or (len(shapes) == 1 and None not in shapes)
    caution = None if is_uniform else "the list's tensors must all have one shape and dtype"
    return fix.finish("Stack the list, and index the tensor", caution=caution)


def _holds_numbers(value: Value) -> bool:
    if isinstance(value, Items):
        return bool(value.parts()) and all(map(_holds_numbers, value.parts()))
    return isinstance(value, Py) and (value.is_number or value.kind == "bool")


def _holds_text(items: Items) -> bool:
    return bool(items.parts()) and all(getattr(v, "kind", "") == "str" for v in items.parts())


def _convert_text(fix: FixBuilder, fault: Fault, node: ast.Subscript) -> Fix:
    """Only where TensorFlow would have made a tensor of the string anyway."""
    frame, user = fault.frame, fix.syntax.parent(node)
    uses: list[ast.expr] = [node]
    match user:
        case ast.Assign([ast.Name() as target]):
            uses = [*mentions_of(fix.syntax, target.id, target)]
    for use in uses:
        user = fix.syntax.parent(use)
        while isinstance(user, ast.Tuple | ast.List | ast.Dict):
            user = fix.syntax.parent(user)
        callee = getattr(frame.value(getattr(user, "func", None)), "name", "")
        leaves_graph = isinstance(user, ast.Return) and frame.function and frame.function.wrapped
        if not leaves_graph and not callee.startswith(("tf.print", "tf.strings.", "tf.equal")):
            raise Decline(f"line {use.lineno} may need the item as a Python string")
    _index_table(fix, fault, node, fix.text(node.value))
    return fix.finish("Index a tensor of the strings")


def _holds_tensors(items: Items) -> bool:
    return bool(items.parts()) and all(isinstance(v, Tensor) and not v.nest for v in items.parts())


def _convert(fix: FixBuilder, fault: Fault, node: ast.Subscript) -> Fix:
    """Python's numbers adapt to the tensor that they meet, so the new tensor gets that dtype."""
    base, parent = fault.event.base, fix.syntax.parent(node)
    if isinstance(parent, ast.Attribute) or getattr(fix.syntax.parent(parent), "iter", 0) is parent:
        raise Decline("the item is used as a Python object")
    rows = base.parts() if isinstance(base, Items) else ()
    if len({len(row.parts()) if isinstance(row, Items) else None for row in rows}) > 1:
        raise Decline("its rows differ in length, so they make no tensor")
    dtype, caution = dtype_beside(Draft(fix), fault.frame, node) or (None, None)
    if dtype is None and not (isinstance(base, Items) and dtype_of(base) in ("int32", "bool")):
        is_default = isinstance(base, Items) and not is_float(dtype_of(base))
        caution = None if is_default else "check that the numbers get the dtype that is needed"
    arguments = ", ".join(filter(None, [fix.text(node.value), dtype]))
    _index_table(fix, fault, node, arguments)
    return fix.finish("Index a tensor of the numbers", caution=caution, changes=["common-dtype"])


def _index_table(fix: FixBuilder, fault: Fault, node: ast.Subscript, arguments: str) -> None:
    table = f"{fix.spell('tensorflow.constant', node)}({arguments})"
    if not _may_pick_several(fault.event):
        return fix.replace(node.value, table)
    if isinstance(node.slice, ast.Tuple | ast.Slice):
        raise Decline("a part of its index may have several elements")
    gather = fix.spell("tensorflow.gather", node)
    fix.replace(node, f"{gather}({table}, {fix.text(node.slice)})")


def _may_pick_several(event: Index) -> bool:
    """A NumPy array takes a vector of indices, and a tensor's `[]` does not."""
    index = event.index
    if not isinstance(index, Tensor) or index.shape == ():
        return False
    is_counter = lowest(index) is not None and index.op not in ("cast", "floormod")
    is_open = isinstance(event.base, Object) and not is_counter
    return index.has_many_elements or may_have_axes(index) or is_open


def _unroll(fix: FixBuilder, event: Index) -> Fix:
    """Layers and other objects can only be picked while tracing, by a Python int."""
    sources = set(event.index.history())
    loops = [r for r in event.regions() if r.staged and r.kind == "loop" and r.subject in sources]
    region = loops[0] if len(loops) == 1 else None
    match region and region.node:
        case ast.For(ast.Name(counter), ast.Call(func, bounds, [])) as loop if region:
            pass
        case _:
            raise Decline(
                "the index is not the counter of a `for` loop, and the items are no numbers"
            )
    is_range = region.subject is not None and region.subject.op == "range"
    if not is_range or not all(isinstance(region.frame.value(b), Py) for b in bounds):
        raise Decline("the number of passes is a tensor, and the items are no numbers")
    fix = FixBuilder(region.frame.module)
    for mention in occurrences(counter, loop.body):
        if isinstance(fix.syntax.parent(mention), ast.Attribute):
            raise Decline(f"the counter `{counter}` is used as a tensor")
    fix.replace(func, "range")
    return fix.finish("Count with the builtin `range`")
