"""Shape invariants that leave open the axes along which a loop's variables grow or shrink."""

from __future__ import annotations

import ast
import json

from ...analyzers.model.events import Carried, Loop, LoopCall
from ...analyzers.model.loops import sets_loop_options
from ...analyzers.model.values import UNSURE, Array, Dict, Items, Py, Tensor, Value
from ...analyzers.rules.loop_shape_change import allowed_shape, last_reshaping, resized_axis
from ..builder import FixBuilder
from ..draft import Draft
from ..planning import Decline
from ..reaching import own_shape
from .while_call import WhileCall


def changing_axes(loop: Loop | LoopCall) -> dict[int, int]:
    """By the position of each variable that changes size, or follows one that does."""
    axes = {}
    for position, carried in enumerate(loop.carried):
        inside, final = carried.inside, carried.final
        if isinstance(inside, Tensor) and isinstance(final, Tensor) and final is not inside:
            allowed = allowed_shape(loop, position, carried)
            axis = resized_axis(inside, final, allowed)
            is_open = axis is not None and allowed and allowed[axis:][:1] == (None,)
            axes |= {} if axis is None or (is_open and not loop.mode.xla) else {position: axis}
    sources = {last_reshaping(loop.carried[n].final): axis for n, axis in axes.items()}
    sources |= {loop.carried[n].inside: axis for n, axis in axes.items()}
    for position, carried in enumerate(loop.carried):
        if last_reshaping(carried.final) in sources:
            axes.setdefault(position, sources[last_reshaping(carried.final)])
    return axes


def grows_inside(carried: Carried) -> bool:
    """Whether the variable is a dict, list or tuple of which some tensor changes size."""
    pairs = _items(carried.inside, carried.final) or {}
    return any(_axis(*pair) is not None for pair in pairs.values())


def _items(*nests: Value) -> dict[object, tuple[Value, ...]] | None:
    """The like items of flat nests of tensors that all have one form, by key or index."""
    tables: list[dict] = []
    for nest in nests:
        if isinstance(nest, Dict) and nest.complete:
            tables.append(nest.slots)
        elif isinstance(nest, Items) and nest.items and not nest.fields:
            tables.append(dict(enumerate(nest.items)))
    is_alike = len(tables) == len(nests) and all(t.keys() == tables[0].keys() for t in tables)
    if not is_alike or not all(_is_tensor(item) for table in tables for item in table.values()):
        return None
    return {key: tuple(table[key] for table in tables) for key in tables[0]}


def _axis(inside: Value, final: Value) -> int | None:
    assert isinstance(inside, Tensor) and isinstance(final, Tensor)
    return None if final is inside else resized_axis(inside, final, inside.shape)


def _nested_invariant(fix: FixBuilder, loop: LoopCall, carried: Carried, node: ast.expr) -> str:
    items = _items(carried.initial, carried.inside, carried.final)
    if items is None or not isinstance(node, ast.Name):
        raise Decline("the tensor is nested inside a loop variable that has no name")
    shapes = {}
    for key, (initial, inside, final) in items.items():
        name = f"{node.id}[{json.dumps(key)}]"
        part = carried._replace(initial=initial, inside=inside, final=final)
        shapes[key] = _invariant(fix, loop, part, name, _axis(inside, final))
    if isinstance(carried.initial, Dict):
        return f"{{{', '.join(f'{json.dumps(key)}: {shape}' for key, shape in shapes.items())}}}"
    listed = ", ".join(shapes.values())
    return (
        f"[{listed}]"
        if getattr(carried.initial, "kind", "") == "list"
        else f"({listed}{',' * (len(shapes) == 1)})"
    )


def declare_invariants(fix: FixBuilder, loop: Loop | LoopCall, axes: dict[int, int]) -> None:
    if isinstance(loop, Loop):
        _declare_in_body(fix, loop, axes)
    else:
        _declare_in_call(fix, loop, axes)


def _declare_in_body(fix: FixBuilder, loop: Loop, axes: dict[int, int]) -> None:
    node = loop.node
    assert isinstance(node, ast.For | ast.While)
    first = node.body[0]
    options = getattr(first, "value", None)
    listed = None
    if sets_loop_options(node, "shape_invariants"):
        keywords = getattr(options, "keywords", ())
        listed = next((k.value for k in keywords if k.arg == "shape_invariants"), None)
        if not isinstance(listed, ast.List):
            raise Decline("its `shape_invariants` are not a list that is written out")
    pairs = []
    for position, axis in axes.items():
        carried = loop.carried[position]
        name = carried.label.strip("`")
        given = [getattr(pair, "elts", [pair]) for pair in (listed.elts if listed else ())]
        if known := [pair[-1] for pair in given if ast.unparse(pair[0]) == name]:
            _open_written(fix, known[0], axis)
        else:
            pairs.append(f"({name}, {_invariant(fix, loop, carried, name, axis)})")
    argument = f"shape_invariants=[{', '.join(pairs)}]"
    if listed:
        for pair in pairs:
            fix.add_element(listed, pair)
    elif isinstance(options, ast.Call) and ast.unparse(options.func).endswith("set_loop_options"):
        fix.add_argument(options, argument)
    else:
        directive = fix.spell("tensorflow.autograph.experimental.set_loop_options", first)
        fix.insert_before(first, f"{directive}({argument})")


def _declare_in_call(fix: FixBuilder, event: LoopCall, axes: dict[int, int]) -> None:
    loop = WhileCall(Draft(fix), event.call)
    if event.call.name != "tf.while_loop":
        raise Decline(f"`{event.call.name}` takes no shape invariants")
    if loop.invariants:
        if any(map(grows_inside, event.carried)):
            raise Decline("the tensor is nested inside a loop variable")
        for position, axis in axes.items():
            _open_written(fix, loop.invariants.elts[position], axis)
        return
    if event.call.arg(3, "shape_invariants"):
        raise Decline("`shape_invariants` is given as None")
    invariants = []
    for position, (node, carried) in enumerate(
        zip(loop.variables.elts, event.carried, strict=True)
    ):
        if grows_inside(carried):
            invariants.append(_nested_invariant(fix, event, carried, node))
            continue
        is_plain = not any(isinstance(part, ast.Call) for part in ast.walk(node))
        is_visible = fix.syntax.statement_of(node) is loop.statement or is_plain
        name = fix.operand(node) if is_visible and (is_plain or _is_pure(carried)) else None
        invariants.append(_invariant(fix, event, carried, name, axes.get(position)))
    fix.add_argument(loop.node, f"shape_invariants={loop.packed(invariants)}")


def _is_pure(carried: Carried) -> bool:
    """Whether making the first value once more, for its shape, does no harm."""
    return carried.initial.op in ("zeros", "ones", "fill", "constant", "reshape", "expand_dims")


def _invariant(
    fix: FixBuilder, loop: Loop | LoopCall, carried: Carried, name: str | None, axis: int | None
) -> str:
    """The static shape of `name`, with `axis` left open."""
    tensor_shape = fix.spell("tensorflow.TensorShape", loop.node)
    initial = carried.initial
    if isinstance(initial, Array):
        return f"{tensor_shape}(None)"
    shape = own_shape(loop.frame, initial)
    if shape is not None and isinstance(initial, Tensor | Py):
        sizes = list(shape)
        if axis is not None and -len(sizes) <= axis < len(sizes):
            sizes[axis] = None
        if UNSURE not in sizes and (axis is not None or not sizes or name is None):
            return f"{tensor_shape}({sizes})"
    if name and isinstance(initial, Items | Dict) and all(map(_is_tensor, initial.parts())):
        each = fix.spell("tensorflow.nest.map_structure", loop.node)
        return f"{each}(lambda tensor: tensor.shape, {name})"
    if name is None or not isinstance(carried.inside, Tensor):
        raise Decline("the shape of one of the loop's variables cannot be named")
    return f"{name}.shape" if axis is None else opened_shape(name, axis, tensor_shape)


def _is_tensor(value: Value) -> bool:
    return isinstance(value, Tensor)


def opened_shape(name: str, axis: int, tensor_shape: str) -> str:
    before = f"{name}.shape[:{axis}] + [None]" if axis else f"{tensor_shape}([None])"
    return before if axis == -1 else f"{before} + {name}.shape[{axis + 1}:]"


def _open_written(fix: FixBuilder, invariant: ast.expr, axis: int) -> None:
    match invariant:
        case ast.Call(_, [ast.List(sizes) | ast.Tuple(sizes)]) if -len(sizes) <= axis < len(sizes):
            if ast.unparse(sizes[axis]) != "None":
                fix.replace(sizes[axis], "None")
        case ast.Attribute(owner, "shape") | ast.Call(ast.Attribute(owner, "get_shape")):
            name, tensor_shape = fix.operand(owner), fix.spell("tensorflow.TensorShape", invariant)
            fix.replace(invariant, opened_shape(name, axis, tensor_shape))
        case _:
            raise Decline("its shape invariant is not written out")
