"""A list that grows by one element on each pass of a new `tf.while_loop` -> `tf.TensorArray`."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...analyzers.model.values import Items, Tensor, Unknown
from ..draft import Draft
from ..dtypes import dtype_before
from ..loops.axes import first_axis_swapped
from ..loops.holders import holder_of
from ..loops.list_uses import Uses
from ..names import names_written, occurrences
from ..planning import Decline
from ..reaching import binding_before, own_shape
from .loop_state import Carried
from .movable import jumps_out
from .site import Site


class Append(NamedTuple):
    name: str
    item: ast.expr


def appends_in(site: Site, loop: ast.For | ast.While) -> dict[ast.stmt, Append]:
    """The statements of the loop's own block that append to a list from before the loop."""
    found = {}
    for statement in loop.body:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name) as owner, "append"), [item], [])):
                if isinstance(site.value(owner), Items) and name not in names_written(loop):
                    found[statement] = Append(name, item)
    return found


def arrays_for_lists(site: Site, loop: ast.For | ast.While, index: str, size: str) -> list[Carried]:
    """Make the edits outside the loop, and the swaps inside. XLA needs the size to be fixed."""
    if site.on_keras:
        raise Decline("a list grows in the loop, and `keras.ops` has no TensorArray")
    if jumps_out(loop.body):
        raise Decline("a list grows in the loop, but perhaps not on every pass")
    draft = Draft(site.fix)
    arrays = [
        _array(site, draft, loop, statement, append, index, size)
        for statement, append in appends_in(site, loop).items()
    ]
    draft.commit()
    return arrays


def _array(
    site: Site,
    draft: Draft,
    loop: ast.stmt,
    statement: ast.stmt,
    append: Append,
    index: str,
    size: str,
) -> Carried:
    name, value = append.name, site.value(append.item)
    binding = binding_before(site.syntax, name, loop)
    creation = site.syntax.parent(binding) if binding else None
    match creation:
        case ast.Assign([_], ast.List([])) if binding and creation in site.syntax.block_of(loop):
            holder = holder_of(draft, site.frame, binding)
        case _:
            raise Decline(f"`{name}` does not start as an empty list beside the loop")
    is_later = all(mention.lineno > (loop.end_lineno or 0) for mention in holder.mentions)
    if not is_later or len(holder.additions) > 1 or len(occurrences(name, loop)) > 1:
        raise Decline(f"`{name}` is used in another way too before the loop has ended")
    if not isinstance(value, Tensor | Unknown):
        raise Decline(f"the elements of `{name}` are not single tensors")
    shape = own_shape(site.frame, value)
    uses = Uses(None if shape is None else len(shape), False)
    for mention in holder.mentions:
        uses.plan(holder, mention)
    if not {"stack", "tensor", "sum", "concat", "read"}.issuperset(uses.kinds):
        raise Decline(f"`{name}` is not just stacked, summed, indexed or concatenated afterwards")
    if uses.concat_axis and set(uses.kinds) != {"concat"}:
        raise Decline(f"`{name}` is concatenated along a later axis, and also used otherwise")
    dtype, caution = dtype_before(site.fix, site.frame, loop, [value])
    for text in filter(None, [caution, *uses.cautions]):
        site.caution(text)
    stored = site.text(append.item)
    stored = first_axis_swapped(site.fix, loop, stored, uses.concat_axis, uses.rank)
    site.swaps[statement] = f"{name} = {name}.write({index}, {stored})"
    site.fix.delete(creation)
    options = [f"size={size}", *["clear_after_read=False"] * ("read" in uses.kinds)]
    return Carried(name, site.call("TensorArray", dtype, *options), name)
