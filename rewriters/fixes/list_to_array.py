"""A list that grows in a graph loop -> `tf.TensorArray`: its making, its writes and its uses."""

from __future__ import annotations

import ast

from ...analyzers.findings import Change, Fix
from ...analyzers.library.shapes import shape_of
from ...analyzers.model.loops import runs_over_dataset
from ...analyzers.model.merging import dtype_of, dtypes_differ
from ...analyzers.model.values import UNSURE, Array, Dict, Items, Py, Shape, Slice, Tensor, Value
from ...analyzers.rules.base import Fault
from ...analyzers.source import span_of
from ..dtypes import dtype_before
from ..loops.axes import first_axis_swapped
from ..loops.carried import same_dtype_pairs
from ..loops.holders import Addition, Holder
from ..loops.list_routes import Route
from ..loops.list_uses import Elements, Uses
from ..loops.passes import for_passes, while_passes
from ..loops.returned_lists import require_tensor_will_do
from ..names import names_read
from ..planning import Decline, fixer
from ..precedence import SUM, bracketed
from ..reaching import given_values, is_full_reduction, own_shape, value_of

_SIZED_BY_DATA = frozenset({"boolean_mask", "where-indices", "unique", "range"})


@fixer("CTL101")
def use_tensor_array(fault: Fault) -> Fix:
    return _Conversion(fault).plan()


class _Conversion:
    def __init__(self, fault: Fault) -> None:
        self.fault, self.route = fault, Route(fault)
        route = self.route
        self.fix, self.draft = route.fix, route.draft
        self.additions = [(h, addition) for h in route.holders for addition in h.additions]
        if not any(fault.node in ast.walk(addition.node) for _, addition in self.additions):
            raise Decline("the list grows by something other than elements that are written out")
        self.initial: list[ast.expr] = getattr(route.creation, "elts", [])
        self.values = [
            value_of(holder.draft.fix.syntax, item, fault.frame)
            for holder, addition in self.additions
            for item in addition.items
        ] + [route.frame.value(item) for item in self.initial]
        ends = {addition.at_front for _, addition in self.additions}
        if len(ends) > 1:
            raise Decline("the list grows at both ends")
        self.shape = self._element_shape()
        self.uses = Uses(Elements(None if self.shape is None else len(self.shape), True in ends))
        self.cautions = route.cautions

    def plan(self) -> Fix:
        route, uses = self.route, self.uses
        for holder in route.holders:
            self._plan_uses(holder)
        if not uses.kinds and not route.is_variable:
            raise Decline("nothing reads the list, so it can simply be removed")
        self._check_elements()
        self._check_returns()
        size, index = self._fixed_size() if self.fault.event.mode.xla else (None, None)
        for holder, addition in self.additions:
            self._write(holder, addition, index)
        self._create(size)
        route.commit()
        changes: list[Change] = ["list-to-tensor"] if "escape" in uses.kinds else []
        caution = "; ".join(dict.fromkeys(self.cautions + uses.cautions)) or None
        return self.fix.finish(
            "Collect the values in a `tf.TensorArray`", caution=caution, changes=changes
        )

    def _element_shape(self) -> Shape | None:
        shapes = [own_shape(self.route.frame, v) for v in self.values if not isinstance(v, Py)]
        known = [shape for shape in shapes if shape is not None]
        return known[0] if known else None if shapes else ()

    def _plan_uses(self, holder: Holder) -> None:
        """A script's result, or an item of something that is used whole, is stacked just once."""
        route, uses, first = self.route, self.uses, len(self.uses.kinds)
        for mention in holder.mentions:
            uses.plan(holder, mention)
        is_exported = holder is route.result and not holder.frame.function and holder.place != "_"
        if not (is_exported or holder.containers or holder.is_stacked):
            return
        loop = (
            route.loop.statement if route.loop else self.fix.syntax.statement_of(route.region.node)
        )
        start, end = span_of(loop)[:2], span_of(loop)[2:]
        since = start if route.is_variable else end
        if (
            any(span_of(addition.node)[:2] >= end for addition in holder.additions)
            or any(span_of(node)[:2] < since for node in holder.mentions + holder.containers)
            or not {"concat", "size", "read"}.isdisjoint(uses.kinds[first:])
        ):
            if holder.containers:
                raise Decline("the list is an item of something that is also used as a whole")
            return
        for container in holder.containers:
            uses.check_container(holder, container)
        holder.is_stacked = True
        uses.kinds.append("escape")
        stacking = f"{holder.place} = {uses.stacked(holder.place)}"
        if route.loop and holder is route.result and route.is_in_sequence:
            route.loop.unpack(stacked={route.position: uses.stacked("{}")})
        elif route.loop:
            route.after_loop.append(stacking)
        elif self.fix.syntax.block_of(loop) is self.fix.syntax.block_of(route.statement):
            self.fix.insert_after(loop, stacking)
        else:
            raise Decline("the list is an item of something that is also used as a whole")

    def _check_elements(self) -> None:
        kinds, values = set(self.uses.kinds), self.values
        for value in values:
            is_record = isinstance(value, Items) and not kinds <= {"stack", "tensor"}
            is_text = isinstance(value, Py) and value.kind in ("str", "NoneType")
            if is_record or is_text or isinstance(value, Dict | Array):
                raise Decline("its elements are not single tensors")
        dtypes = {dtype_of(value) for value in values if isinstance(value, Tensor)}
        if any(dtypes_differ(one, other) for one in dtypes for other in dtypes):
            raise Decline("its elements have several dtypes")
        if self.uses.concat_axis and not kinds <= {"concat", "size"}:
            raise Decline("the list is concatenated along a later axis, and also used otherwise")
        if any(isinstance(value, Py) for value in values) and self.shape != ():
            if self.shape is not None or "sum" in kinds:
                raise Decline("it holds a Python number beside tensors that may have axes")
            if "stack" not in kinds:
                self.cautions.append("check that its elements are all scalars")
        if not kinds <= {"concat", "size", "stack", "tensor"} and self._shapes_may_differ():
            raise Decline("its elements may differ in shape, so they cannot be stacked")
        if "escape" in kinds and self.fault.presumed and self.shape is None:
            self.cautions.append("if the loop runs over a Python list, its shapes must all agree")

    def _shapes_may_differ(self) -> bool:
        """Whether something in the loop gives the elements a size that depends on the pass."""
        outside = given_values(self.route.frame)
        waiting, seen = list(self.values), set(self.values)
        while waiting:
            value = waiting.pop()
            if value in outside or is_full_reduction(value):
                continue
            if value.op in _SIZED_BY_DATA or _is_open_ended(value):
                return True
            if value.op == "carried" and shape_of(value) != shape_of(value.inputs[0]):
                return True
            parts = () if value.op in ("element", "counter", "carried") else value.parts()
            waiting += set(parts) - seen
            seen.update(parts)
        return False

    def _check_returns(self) -> None:
        for holder, node in self.uses.returns:
            frame = holder.frame
            require_tensor_will_do(frame, node)
            function = frame.function
            if not function or function.wrapped or self.route.is_variable:
                continue
            if function.name != "call" and not function.name.startswith("_"):
                self.cautions.append(f"eager callers of `{function.name}` now get a tensor")

    def _fixed_size(self) -> tuple[str, str]:
        """XLA cannot grow an array. Gives its size, and the index for the one write in the loop."""
        route = self.route
        try:
            loop, (holder, addition) = route.region, self.additions[0]
            body = route.loop.body.node if route.loop else loop.node
            parent = holder.draft.fix.syntax.parent(addition.node)
            is_once = parent is body or isinstance(addition.node, ast.expr)
            if route.loops[1:] or self.additions[1:] or addition.items[1:] or not is_once:
                raise Decline("the list does not grow by exactly one element on each pass")
            if any(map(self._is_read_in_loop, route.holders)):
                raise Decline("the list is read while it grows")
            if route.loop:
                passes = while_passes(route.loop, route.statement)
            else:
                passes = for_passes(self.fix, loop, route.statement)
            counter = passes.counter or self._add_counter(addition)
        except Decline as decline:
            raise Decline(f"XLA needs the array's size in advance, but {decline}") from None
        offset = f" + {len(self.initial)}" if self.initial else ""
        return (
            bracketed(passes.number, SUM) if offset else passes.number
        ) + offset, counter + offset

    def _add_counter(self, addition: Addition) -> str:
        loop = self.route.region.node
        if not isinstance(loop, ast.For) or not isinstance(addition.node, ast.stmt):
            raise Decline("the loop's counter is changed before the list grows")
        counter = self.fix.fresh_name("position", loop)
        self.fix.insert_before(loop, f"{counter} = 0")
        self.fix.insert_after(addition.node, f"{counter} += 1")
        return counter

    def _stored(self, holder: Holder | Route, item: ast.expr) -> str:
        """A TensorArray joins along axis 0 only, so the axis to join along is put there."""
        uses, draft = self.uses, holder.draft
        return first_axis_swapped(
            draft.fix, item, draft.text(item), uses.concat_axis, uses.elements.rank
        )

    def _write(self, holder: Holder, addition: Addition, index: str | None) -> None:
        array = holder.draft.fix.text(addition.mention)
        if array.partition("[")[0] in names_read(addition.items[1:]):
            raise Decline("the list is read while several elements are added at once")
        binding = f"{array} = " if isinstance(addition.node, ast.stmt) else ""
        start = f"{binding}{array}.write({index or f'{array}.size()'}"
        holder.draft.replace(
            addition.node,
            lambda: "\n".join(f"{start}, {self._stored(holder, x)})" for x in addition.items),
        )

    def _create(self, size: str | None) -> None:
        route, fix = self.route, self.fix
        alike = route.alike | same_dtype_pairs(fix.syntax, route.loops)
        dtype, caution = dtype_before(fix, route.frame, route.statement, self.values, alike)
        self.cautions += filter(None, [caution])
        options = [dtype, f"size={size}" if size else "size=0, dynamic_size=True"]
        if "read" in self.uses.kinds:
            options.append("clear_after_read=False")
        options += self._shape_options()
        array = f"{fix.spell('tensorflow.TensorArray', route.creation)}({', '.join(options)})"
        initial = self.initial[::-1] if self.uses.elements.are_reversed else self.initial

        def writes() -> list[str]:
            return [f".write({n}, {self._stored(route, item)})" for n, item in enumerate(initial)]

        match route.statement:
            case ast.Assign([ast.Name(name)], route.creation) | ast.AnnAssign(
                ast.Name(name), _, route.creation
            ) if name not in names_read(initial):
                rest = f"\n{name} = {name}"
                self.draft.replace(
                    route.statement, lambda: rest.join([f"{name} = {array}", *writes()])
                )
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _can_part(targets, values):
                pairs = list(zip(targets, values, strict=True))
                self.draft.replace(route.creation, lambda: "".join([array, *writes()]))
                self.draft.replace(
                    route.statement,
                    lambda: "\n".join(f"{fix.text(t)} = {self.draft.text(v)}" for t, v in pairs),
                )
            case _:
                self.draft.replace(route.creation, lambda: "".join([array, *writes()]))

    def _shape_options(self) -> list[str]:
        kinds, shape = set(self.uses.kinds), self.shape
        over_dataset = any(runs_over_dataset(loop.subject) for loop in self.route.loops)
        if "concat" in kinds:
            varies = self.values[1:] or over_dataset or self._shapes_may_differ()
            return ["infer_shape=False"] if varies or self.fault.presumed else []
        # Elsewhere a write tells the array its shape, even if the loop makes no pass.
        reads_first = "read" in kinds and any(map(self._is_read_in_loop, self.route.holders))
        if self.initial or kinds <= {"size"} or not (over_dataset or reads_first):
            return []
        if shape is not None and all(size not in (None, UNSURE) for size in shape):
            return [f"element_shape={list(shape)}"]
        self.cautions.append(
            "without an `element_shape`, the elements have no static shape, and an empty array "
            "cannot be stacked"
        )
        return []

    def _is_read_in_loop(self, holder: Holder) -> bool:
        route = self.route
        body = route.loop.body.node if route.loop else route.region.node
        return any(_is_within(mention, body) for mention in holder.mentions)


def _can_part(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """Whether `a, b = x, y` means the same as one assignment after the other."""
    names = {getattr(target, "id", None) for target in targets}
    return (
        len(targets) == len(values) and None not in names and names.isdisjoint(names_read(values))
    )


def _is_within(node: ast.AST, outer: ast.AST) -> bool:
    return node in ast.walk(outer)


def _is_open_ended(value: Value) -> bool:
    """Whether it is `x[:i]` or `x[i:]` for a tensor `i`."""
    subscript = value.inputs[1] if value.op == "index" else None
    parts = subscript.parts() if isinstance(subscript, Items) else [subscript]
    return any(
        isinstance(part.lower, Tensor) != isinstance(part.upper, Tensor)
        for part in parts
        if isinstance(part, Slice)
    )
