"""`x.shape[0]` -> `tf.shape(x)[0]`, where the static size is None."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.state import Frame
from ...analyzers.model.values import StaticShape, Tensor, Value, integer
from ...analyzers.rules.base import Fault
from ..effects.draft import Draft, quoted
from ..effects.host_ops import spell_op
from ..effects.promotion import SIZES, Promotion
from ..names import body_of, names_read, occurrences
from ..planning import Decline, fixer


@fixer("CTL311")
def ask_for_the_size_at_run_time(fault: Fault) -> Fix:
    size: Value = fault.details
    frame, node = fault.frame, fault.node
    promotion = Promotion(fault)
    draft = promotion.draft
    if not isinstance(node, ast.expr):
        raise Decline("the size is not read by an expression of its own")
    parent = draft.syntax.parent(node)
    if size.op == "open-dimension" and frame.value(node) is not size:
        _unpacked(promotion, frame, node, size)
    elif isinstance(node, ast.Subscript):
        shape = _dynamic_shape(draft, frame, node.value)
        # A TF1 Dimension keeps its number in `value`.
        whole = parent if isinstance(parent, ast.Attribute) and parent.attr == "value" else node
        draft.put(whole, f"{shape}[{draft.text(node.slice)}]")
        promotion.follow(frame, whole, SIZES if isinstance(size, StaticShape) else "int32")
    else:
        while isinstance(outer := _same_shape(draft, frame, node), ast.expr):
            node = outer
        draft.put(node, _dynamic_shape(draft, frame, node))
        promotion.follow(frame, node, SIZES)
    if "keras" in frame.module.source.text:
        for sizes in [n for n in promotion.dtypes if isinstance(n, ast.List | ast.Tuple)]:
            _keep_the_width(draft, frame, sizes, size)
    return draft.finish("Take the size from `tf.shape`")


def _keep_the_width(draft: Draft, frame: Frame, sizes: ast.List | ast.Tuple, size: Value) -> None:
    """After `reshape(x, [batch, -1])` the last size is unknown, and most layers need it."""
    reshape = frame.value(frame.module.parents.get(sizes)).call
    if reshape is None or reshape.op != "reshape" or integer(frame.value(sizes.elts[-1])) != -1:
        return
    tensor = reshape.arg_node(0)
    is_own_batch = size.op == "open-dimension" and frame.value(tensor) in size.inputs[0].inputs
    flattens = len(sizes.elts) == 2 and frame.value(sizes.elts[0]) is size
    if is_own_batch and flattens and isinstance(tensor, ast.Name) and integer(size.inputs[1]) == 0:
        draft.put(sizes.elts[-1], f"{tensor.id}.shape[1:].num_elements() or -1")
    else:
        draft.doubt(f"the last size of {quoted(reshape.node)} is unknown, and a layer may need it")


def _unpacked(promotion: Promotion, frame: Frame, shape: ast.expr, size: Value) -> None:
    """In `batch, width = x.shape`, the sizes that are known stay Python ints."""
    draft, axis = promotion.draft, integer(size.inputs[1])
    match statement := draft.syntax.parent(shape):
        case ast.Assign(targets=[ast.Tuple(elts=names) | ast.List(elts=names)]) if axis is not None:
            name = names[axis]
            if isinstance(name, ast.Name) and not _is_read(frame, "_"):
                dynamic = _dynamic_shape(draft, frame, shape)
                line = f"{name.id} = {dynamic}[{axis}]"
                if all(other is name or ast.unparse(other) == "_" for other in names):
                    draft.put(statement, line)
                else:
                    draft.fix.insert_before(statement, line)
                    draft.put(name, "_")
                return promotion.follow_name(frame, name.id, statement, "int32")
    raise Decline("the size is not bound to a name of its own")


def _is_read(frame: Frame, name: str) -> bool:
    return name in names_read(body_of(frame.syntax))


def _same_shape(draft: Draft, frame: Frame, node: ast.expr) -> ast.AST | None:
    """The `.as_list()` or `list(...)` around a shape."""
    parent = draft.syntax.parent(node)
    call = draft.syntax.parent(parent) if isinstance(parent, ast.Attribute) else parent
    return call if isinstance(call, ast.Call) and frame.value(call) is frame.value(node) else None


def _dynamic_shape(draft: Draft, frame: Frame, shape: ast.expr) -> str:
    """`tf.shape(x)` for the static shape of `x`, read on the spot or through a name."""
    static = frame.value(shape)
    match static.node if static.op == "static-shape" and static.frame is frame else None:
        case ast.Attribute(value=tensor) | ast.Call(args=[tensor]):
            pass
        case ast.Call(func=ast.Attribute(value=tensor)):
            pass
        case _:
            raise Decline(f"{quoted(shape)} is not read straight from a tensor in this function")
    value = frame.value(tensor)
    if isinstance(value, Tensor) and value.kind == "keras":
        raise Decline("a KerasTensor has no run-time shape; the code belongs in a layer")
    if shape not in draft.syntax.ancestors(tensor):
        mentions = occurrences(getattr(tensor, "id", ""), body_of(frame.syntax))
        stores = [n.lineno for n in mentions if isinstance(n.ctx, ast.Store)]
        row = draft.syntax.statement_of(shape).lineno
        if not mentions or any(tensor.lineno <= store < row for store in stores):
            raise Decline(f"{quoted(tensor)} may have changed since its shape was read")
    return f"{spell_op(draft, 'shape', shape)}({draft.text(tensor)})"
