"""Giving a Python number the dtype of the tensors beside it.

Eagerly a number adapts to whatever it meets. Out of a graph's branch it comes as int32 or float32.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...analyzers.model.merging import dtype_of, dtypes_differ, is_float
from ...analyzers.model.state import Frame
from ...analyzers.model.values import DType, Items, Py, Tensor, Value, is_none
from ..dtype_flow import same_dtype_inputs
from ..liveness import is_bound_before
from ..names import body_of, local_names, names_written, own_nodes, parameters, uses
from ..planning import Decline
from .paths import values_before, values_written
from .ranks import ELEMENTWISE
from .site import Site
from .sorts import is_number, may_be_tensor

_SETS_DTYPE = {
    *("cast", "to_float", "constant", "zeros", "ones", "uniform", "normal", "shape", "size"),
    *("placeholder", "variable"),
}


class Like(NamedTuple):
    """A dtype that numbers are to take."""

    sure: str | None = None
    """Its name, if it is the same for every caller."""
    holder: str | None = None
    """A tensor at hand that has it."""
    seen: str | None = None
    """Its name for the caller at hand."""

    def text(self, site: Site) -> str | None:
        if self.holder:
            return f"{self.holder}.dtype"
        return self.sure and site.dtype(self.sure)


def like_of(site: Site, values: Sequence[Value]) -> Like | None:
    """The dtype of the tensors among `values`, or None if there are none."""
    tensors = [value for value in values if may_be_tensor(value)]
    if not tensors:
        return None
    firm = (tensor for tensor in tensors if not _owes_dtype_to_number(tensor))
    dtypes = [dtype for tensor in firm if (dtype := dtype_of(tensor))]
    if clash := next((d for d in dtypes if dtypes_differ(d, dtypes[0])), None):
        raise Decline(f"one value is {dtypes[0]} and the other {clash}")
    family = {kin for tensor in tensors for kin in _kin(tensor)}
    holder = next((name for name, v in _at_hand(site) if not family.isdisjoint(_kin(v))), None)
    sure = next(filter(None, (sure_dtype(site.frame, tensor) for tensor in tensors)), None)
    return Like(sure, holder, next(iter(dtypes), None))


def like_for_choice(site: Site, values: Sequence[Value], met: Meetings) -> Like | None:
    """The dtype for a choice among `values`, given what later code does with it."""
    if not any(map(is_number, values)) and all(map(may_be_tensor, values)):
        return like_of(site, values)
    kinds = {value.kind if isinstance(value, Py) else "" for value in values}
    met_dtypes = {dtype_of(operand) for operand in met.operands}
    if kinds == {"bool"} and met_dtypes - {"bool"}:
        raise Decline("a truth value is computed with, which a boolean tensor does not allow")
    if kinds == {"int"} and met.positions and met_dtypes - {"int32"}:
        raise Decline("a whole number is an index or size, and is computed with too")
    if like := like_of(site, values) or like_of(site, met.tensors[:1]):
        return like
    meets_float = any(is_float(dtype_of(operand)) for operand in met.operands)
    if all(map(is_number, values)) and (kinds != {"int"} or meets_float):
        return Like("float32", None, "float32")
    if kinds == {"int"} and not all(isinstance(operand, Py) for operand in met.operands):
        site.caution("a whole number becomes an int32 tensor; check what it is computed with")
    return None


def as_tensor(site: Site, text: str, values: Sequence[Value], like: Like | None) -> str:
    """`text`, which has one of `values`, so that as a tensor it has the dtype `like`."""
    converted = converted_to(site, text, values, like)
    if converted is not None:
        return converted
    if like and is_float(like.seen) and is_literal(text):
        return as_float_literal(text)
    if like and (like.seen or "float") not in ("float", *map(dtype_of, values)):
        site.caution(f"check that `{text}` is {like.seen}, as the value beside it is")
    elif any(dtype_of(value) == "int32" and isinstance(value, Py) for value in values):
        site.caution(f"`{text}` becomes int32; check that the value beside it is too")
    return text


def converted_to(site: Site, text: str, values: Sequence[Value], like: Like | None) -> str | None:
    """Like `as_tensor`, but None if the dtype cannot be named."""
    loose = [v for v in values if not isinstance(v, Tensor) and not may_be_tensor(v)]
    if like is None or not any(is_number(v) or not isinstance(v, Py | Items) for v in loose):
        return text
    own = {dtype_of(value) for value in loose}
    if like.seen and not is_float(like.seen) and "complex" not in like.seen and "float32" in own:
        raise Decline(f"one value is a float and the other {like.seen}")
    if like.sure and own == {like.sure}:
        return text
    if own != {like.seen} or like.seen != "float32":
        site.changes.add("common-dtype")
    if like.sure == "float32" and is_literal(text):
        return as_float_literal(text)
    dtype = like.text(site)
    if dtype is None:
        return None
    site.changes.add("common-dtype")
    return site.call("constant" if is_literal(text) else "convert_to_tensor", text, dtype)


def is_literal(text: str) -> bool:
    try:
        return type(ast.literal_eval(text)) in (int, float)
    except (ValueError, SyntaxError):
        return False


def as_float_literal(text: str) -> str:
    number = ast.literal_eval(text)
    return text if isinstance(number, float) else repr(float(number))


def _kin(value: Value, stop_at: Sequence[Value] = ()) -> Iterator[Value]:
    """`value`, and the tensors behind it that have its dtype."""
    seen = {value}
    waiting = [value]
    while waiting and len(seen) < 200:
        value = waiting.pop()
        if value in stop_at:
            continue
        yield value
        for part in same_dtype_inputs(value):
            is_tensor = isinstance(part, Items) or (may_be_tensor(part) and not _adapts(part))
            if is_tensor and part not in seen and not _is_promoted(part, value):
                seen.add(part)
                waiting.append(part)


def _adapts(value: Value, steps: int = 6) -> bool:
    """Whether it is a Python number as written, though the model has it as a tensor."""
    if isinstance(value, Py) or (value.op == "constant" and value.call is None):
        return True
    if value.op == "element":
        return getattr(getattr(value.node, "func", None), "id", "") == "range"
    parts = same_dtype_inputs(value) if steps and value.call is None else ()
    return bool(parts) and all(_adapts(part, steps - 1) for part in parts)


def _owes_dtype_to_number(value: Value) -> bool:
    parts = (part for kin in _kin(value) for part in (kin, *same_dtype_inputs(kin)))
    return any(isinstance(part, Tensor) and _adapts(part) for part in parts)


def _is_promoted(part: Value, result: Value) -> bool:
    """Integers divide to a float, and `keras.ops` takes operands of several dtypes."""
    promotes = result.op == "divide" or bool(result.call and "keras" in result.call.name)
    return promotes and dtypes_differ(dtype_of(part), dtype_of(result))


def sure_dtype(frame: Frame, value: Value) -> str | None:
    """The dtype of `value`, if the function itself settles it."""
    given = [v for node, v in frame.values.items() if isinstance(node, ast.arg)]
    if getattr(frame.syntax, "decorator_list", None):
        given = [v for v in given if v.op != "signature" or v.frame is not frame.caller]
    for kin in _kin(value, given):
        if kin.op == "divide" and not kin.call and _divides_integers(frame, kin):
            return "float64"
        if isinstance(kin, Tensor) and kin.dtype not in (None, "float"):
            copies = any(isinstance(part, DType) for part in kin.inputs) or (
                kin.op in ("constant", "variable") and any(map(may_be_tensor, kin.inputs))
            )
            if kin.op == "signature" or (kin.op in _SETS_DTYPE and kin.call and not copies):
                return kin.dtype
    return None


def _divides_integers(frame: Frame, quotient: Value) -> bool:
    tensors = [part for part in quotient.inputs if not isinstance(part, Py)]
    dtypes = (sure_dtype(frame, part) if dtype_of(part) else None for part in tensors)
    return bool(tensors) and all(dtype in ("int32", "int64") for dtype in dtypes)


def _at_hand(site: Site) -> Iterator[tuple[str, Value]]:
    """The names and attributes that hold a tensor, of one dtype, all through the rewritten code."""
    function = site.frame.function
    optional = [n for n, v in function.defaults.items() if is_none(v)] if function else []
    written = names_written(site.extent)
    scope = site.syntax.scope_of(site.extent[0])
    mentioned = {use.name: site.value(use.node) for use in uses(site.extent) if use.kind != "write"}
    earlier = [] if isinstance(scope, ast.Lambda) else names_written(body_of(scope))
    given = parameters(function.syntax) if function and function.syntax is scope else []
    for name in dict.fromkeys([*mentioned, *given, *earlier]):
        if name in local_names(scope) and not isinstance(scope, ast.Lambda):
            if not is_bound_before(site.syntax, name, site.statement):
                continue
            values = values_before(site, name, site.statement)
        else:
            values = [mentioned[name]] if name in mentioned else []
        if not values or name in optional:
            continue
        later = values_written(site, name, site.extent) if name in written else []
        family = set(_kin(values[0]))
        keeps_dtype = all(not family.isdisjoint(_kin(value)) for value in [*values, *later])
        if keeps_dtype and all(isinstance(v, Tensor) and not v.premises for v in values):
            yield name, values[0]
    for node in own_nodes(site.extent):
        match node, site.value(node):
            case ast.Attribute(value=ast.Name(id=owner)), Tensor() as value if owner not in written:
                yield site.text(node), value


class Meetings(NamedTuple):
    """What later code does with a number."""

    operands: list[Value]
    """The values that it is computed with."""
    handed_on: list[ast.Call]
    """The calls that get it, and may need a Python number."""
    positions: list[ast.AST]
    """Where it is an index or one of a list of sizes, and so must stay an integer."""

    @property
    def tensors(self) -> list[Value]:
        return [value for value in self.operands if may_be_tensor(value)]


def meetings(site: Site, nodes: Sequence[ast.AST]) -> Meetings:
    """Follow the value of some expressions through arithmetic, assignments and `return`."""
    found = Meetings([], [], [])
    waiting = [(site.frame, node) for node in nodes]
    seen = set(waiting)
    while waiting:
        frame, node = waiting.pop(0)
        for step in _follow(frame, node, found):
            if step not in seen and len(seen) < 50:
                seen.add(step)
                waiting.append(step)
    return found


def reads_after(frame: Frame, name: str, statement: ast.AST, inside: bool = False) -> list[ast.AST]:
    """With `inside`, also those in the later lines of `statement` itself."""
    row = getattr(statement, "lineno" if inside else "end_lineno", 0)
    reads = (use for use in uses(body_of(frame.syntax)) if use.name == name and use.kind != "write")
    return [use.node for use in reads if getattr(use.node, "lineno", 0) > row]


def _follow(frame: Frame, node: ast.AST, found: Meetings) -> list[tuple[Frame, ast.AST]]:
    parent = frame.module.parents.get(node)
    if isinstance(parent, ast.keyword):
        parent = frame.module.parents[parent]
    operands: list[ast.AST] = []
    match parent:
        case ast.BinOp() | ast.Compare() | ast.AugAssign() | ast.UnaryOp():
            operands = [n for n in ast.iter_child_nodes(parent) if isinstance(n, ast.expr)]
        case ast.Call() if frame.value(parent).op in ELEMENTWISE - {"cast"}:
            operands = [*parent.args[frame.value(parent).op == "where" :]]
        case ast.Call() if frame.value(parent).op not in ("cast", "constant"):
            found.handed_on.append(parent)
        case ast.Subscript() | ast.Slice():
            found.positions.append(parent)
        case ast.List() | ast.Tuple():
            if isinstance(frame.module.parents[parent], ast.Call | ast.keyword | ast.Subscript):
                found.positions.append(parent)
        case ast.IfExp() if node is not parent.test:
            return [(frame, parent)]
        case ast.Assign(targets=[ast.Name(id=name)]):
            return [(frame, read) for read in reads_after(frame, name, parent)]
        case ast.Return() | ast.Lambda() if frame.caller and frame.call_node:
            is_called = isinstance(frame.call_node, ast.Call) and not frame.caller.is_imagined
            return [(frame.caller, frame.call_node)] if is_called else []
    others = [frame.value(operand) for operand in operands if operand is not node]
    found.operands.extend(others)
    goes_on = parent and operands and not isinstance(parent, ast.Compare)
    return [(frame, parent)] if parent and goes_on and not any(map(may_be_tensor, others)) else []
