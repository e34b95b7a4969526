"""Gives a loop variable a first value of the dtype and shape that the body makes of it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...analyzers.library.ops import OPS
from ...analyzers.model.events import Carried, Loop, LoopCall
from ...analyzers.model.state import Frame
from ...analyzers.model.values import UNSURE, Py, Slice, Tensor, Value, constant
from ...analyzers.source import span_of
from ..builder import FixBuilder
from ..choices.ranks import index_parts, is_whole
from ..draft import Draft
from ..dtypes import dtype_before, values_at_hand
from ..planning import Decline
from ..reaching import binding_before, mentions_of, own_shape
from ..syntax import Syntax
from .numbers import literal_number
from .while_call import WhileCall


def start_of(fix: FixBuilder, loop: Loop | LoopCall, carried: Carried) -> ast.expr:
    """The expression that gives a loop variable its first value, and nothing else its value."""
    statement = fix.syntax.statement_of(loop.node)
    if isinstance(loop, Loop):
        return named_start(fix, carried.label.strip("`"), statement)
    position = [each.inside for each in loop.carried].index(carried.inside)
    node = WhileCall(Draft(fix), loop.call).variables.elts[position]
    if not isinstance(node, ast.Name):
        return node
    return named_start(fix, node.id, fix.syntax.statement_of(node), sole=node)


def named_start(
    fix: FixBuilder, name: str, statement: ast.stmt, sole: ast.expr | None = None
) -> ast.expr:
    syntax = fix.syntax
    target = binding_before(syntax, name, statement)
    match syntax.parent(target) if target else None:
        case ast.Assign([_], value) | ast.AnnAssign(value=ast.expr() as value):
            pass
        case ast.Tuple(targets) as pair:
            values = getattr(getattr(syntax.parent(pair), "value", None), "elts", ())
            if len(values) != len(targets):
                raise Decline(f"`{name}` does not get its first value in an assignment of its own")
            value = values[[each is target for each in targets].index(True)]
        case _:
            raise Decline(f"`{name}` does not get its first value in an assignment of its own")
    assert target is not None
    inside = set(ast.walk(statement))
    for mention in (
        mentions_of(syntax, name, target) if sole else carried_mentions(syntax, name, statement)
    ):
        is_before = span_of(mention) < span_of(statement) and mention not in inside
        if mention is not sole and (is_before or sole):
            raise Decline(f"line {mention.lineno} uses the first value of `{name}` too")
    return value


def carried_mentions(syntax: Syntax, name: str, loop: ast.stmt) -> list[ast.Name]:
    """The reads that see what `name` holds on its way into, through and out of `loop`."""
    target = binding_before(syntax, name, loop)
    updates = {node for node in ast.walk(loop) if isinstance(node, ast.stmt)}
    return mentions_of(syntax, name, target, updates) if target else []


def restart(
    fix: FixBuilder, frame: Frame, node: ast.expr, final: Value, as_tensor: bool = False
) -> list[str]:
    """Make the number `node` like `final`. Gives the cautions."""
    statement = fix.syntax.statement_of(node)
    number = _number_in(frame, node)
    dtype, caution = dtype_before(fix, frame, statement, [final])
    shape, doubt = shape_before(fix, frame, statement, final)
    text, literal = fix.text(number), literal_number(number)
    is_integer = isinstance(final, Tensor) and "int" in (final.dtype or "")
    if is_integer and isinstance(constant(frame.value(number)), float):
        if literal is None or literal % 1:
            raise Decline("it starts as a fraction, and the body makes it an integer")
        text = str(int(literal))

    def spelled(name: str) -> str:
        return fix.spell(f"tensorflow.{name}", node)

    if literal in (0, 1) and shape:
        start = f"{spelled('ones' if literal else 'zeros')}({shape}, {dtype})"
    elif shape:
        start = f"{spelled('fill')}({shape}, {spelled('constant')}({text}, {dtype}))"
    elif dtype.endswith("float32") and literal is not None:
        is_bare = number is node and not as_tensor
        start = str(float(literal)) if is_bare else f"{spelled('constant')}({float(literal)})"
    else:
        start = f"{spelled('constant')}({text}, {dtype})"
    if start != fix.text(node):
        fix.replace(node, start)
    return [*filter(None, [caution, doubt])]


def _number_in(frame: Frame, node: ast.expr) -> ast.expr:
    value = frame.value(node)
    match node:
        case ast.Call(_, [number], []) if value.op == "constant":
            pass
        case _:
            number = node
    if not isinstance(frame.value(number), Py) and not _is_infinity(number):
        raise Decline("its first value is not a plain number, so its dtype may be intended")
    return number


def _is_infinity(node: ast.expr) -> bool:
    return ast.unparse(node).endswith((".inf", ".Inf"))


def shape_before(
    fix: FixBuilder, frame: Frame, statement: ast.stmt, final: Value
) -> tuple[str | None, str | None]:
    """Source for the shape of `final`, or None for a scalar's; and a caution if that is a guess."""
    at_hand = values_at_hand(fix, frame, statement)
    shapes = list(dict.fromkeys(_broadcast_shapes(frame, final, at_hand, 0)))
    shape = next(filter(None, shapes), None)
    shape = shape and shape.format(
        *(fix.spell(f"tensorflow.{n}", statement) for n in ("shape", "reduce_sum"))
    )
    if len(shapes) > 1 or None in shapes:
        return shape, f"check that its shape is `{shape or '[]'}`"
    return shape, None


def _broadcast_shapes(
    frame: Frame, value: Value, at_hand: dict[Value, str], drop: int
) -> Iterator[str | None]:
    """The shapes, less `drop` leading axes, from which `value` has its own. None if unknown.

    `{0}` stands for `tf.shape`, and `{1}` for `tf.reduce_sum`.
    """
    if isinstance(value, Py):
        return
    shape = own_shape(frame, value)
    if shape is not None and not {None, UNSURE} & set(shape[drop:]):
        yield from [str(list(shape[drop:]))] if shape[drop:] else ()
        return
    rule = OPS[value.op].shape if value.op in OPS else None
    if value in at_hand:
        whole = f"{{0}}({at_hand[value]})"
        yield f"{whole}[{drop}:]" if drop else whole
    elif rule in ("first", "broadcast") or value.op in ("cast", "carried", "cond", "either"):
        count = 2 if rule == "broadcast" or value.op in ("cond", "either") else 1
        for operand in value.inputs[:count]:
            yield from _broadcast_shapes(frame, operand, at_hand, drop)
    elif value.op == "index" and drop and isinstance(value.inputs[1], Slice):
        yield from _broadcast_shapes(frame, value.inputs[0], at_hand, drop)
    elif value.op == "element" or (value.op in ("index", "gather") and _picks_row(value)):
        yield from _broadcast_shapes(frame, value.inputs[0], at_hand, drop + 1)
    elif value.op == "index" and not drop and value.inputs[0] in at_hand and _picks_step(value):
        # Unlike `x[:, 0]`, this also holds for no steps at all.
        yield f"{{0}}({{1}}({at_hand[value.inputs[0]]}, axis=1))"
    else:
        yield None


def _picks_step(value: Value) -> bool:
    """As `x[:, t]` and `x[:, t, :]` do."""
    parts = index_parts(value)
    is_rest_whole = all(isinstance(p, Slice) and is_whole(p) for p in (*parts[:1], *parts[2:]))
    return len(parts) > 1 and is_rest_whole and _is_one_index(parts[1])


def _picks_row(value: Value) -> bool:
    return len(value.inputs) == 2 and _is_one_index(value.inputs[1])


def _is_one_index(index: Value) -> bool:
    is_number = isinstance(index, Py) and index.kind == "int"
    return is_number or getattr(index, "shape", None) == ()
