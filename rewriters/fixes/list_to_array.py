"""A list that grows in a graph loop -> `tf.TensorArray`: its making, its writes and its uses."""

from __future__ import annotations

import ast

from ...analyzers.findings import Change, Fix
from ...analyzers.model.loops import runs_over_dataset
from ...analyzers.model.modes import enclosing
from ...analyzers.model.values import UNSURE
from ...analyzers.rules.base import Fault
from ...analyzers.source import span_of
from ..dtypes import dtype_before
from ..loops.array_size import NO_XLA, FixedSize, fixed_size, may_be_compiled
from ..loops.axes import first_axis_swapped
from ..loops.carried import same_dtype_pairs
from ..loops.holders import Addition, Holder
from ..loops.list_elements import Elements
from ..loops.list_routes import Route
from ..loops.list_uses import Uses
from ..loops.returned_lists import require_tensor_will_do
from ..names import names_read
from ..planning import Decline, fixer


@fixer("CTL101")
def use_tensor_array(fault: Fault) -> Fix:
    return _Conversion(fault).plan()


class _Conversion:
    def __init__(self, fault: Fault) -> None:
        self.fault, self.route = fault, Route(fault)
        route = self.route
        self.fix, self.draft, self.cautions = route.fix, route.draft, route.cautions
        if not any(fault.node in ast.walk(addition.node) for addition in route.additions()):
            raise Decline("the list grows somewhere that the fix cannot follow")
        ends = {addition.at_front for addition in route.additions()}
        if len(ends) > 1:
            raise Decline("the list grows at both ends")
        self.at_front = True in ends
        self.elements = Elements(route, fault.frame)
        self.uses = Uses(self.elements.rank, self.at_front != route.take_out_reversal())
        self.may_run_over_list = any(
            getattr(loop.subject, "nest", False) and loop.premises for loop in route.loops
        )
        self.site = route.statement
        """The statement before which the array is made."""

    def plan(self) -> Fix:
        route, uses = self.route, self.uses
        for holder in route.holders:
            self._plan_uses(holder)
        kinds = set(uses.kinds)
        if not kinds and not route.is_variable:
            raise Decline("nothing reads the list, so it can simply be removed")
        if uses.concat_axis and not kinds <= {"concat", "size"}:
            raise Decline("the list is concatenated along a later axis, and also used otherwise")
        self.cautions += self.elements.check(kinds)
        # `tf.concat` refuses an empty list too.
        if self.may_run_over_list and kinds - {"size"} != {"concat"}:
            self.cautions.append("a caller that passes an empty Python list now gets an error")
        self._check_returns()
        size = self._size()
        for holder in route.holders:
            for addition in holder.additions:
                self._write(holder, addition, size)
        self._create(size)
        self._iterate_datasets()
        route.commit()
        changes: list[Change] = ["list-to-tensor"] if "escape" in kinds else []
        caution = "; ".join(dict.fromkeys(self.cautions + uses.cautions)) or None
        return self.fix.finish(
            "Collect the values in a `tf.TensorArray`", caution=caution, changes=changes
        )

    def _plan_uses(self, holder: Holder) -> None:
        """A script's result, or an item of something that is used whole, is stacked just once."""
        route, uses, first = self.route, self.uses, len(self.uses.kinds)
        for mention in holder.mentions:
            uses.plan(holder, mention)
        is_exported = holder is route.result and not holder.frame.function and holder.place != "_"
        if not (is_exported or holder.containers or holder.is_stacked):
            return
        loop, block_of = route.loop_statement, self.fix.syntax.block_of
        start, end = span_of(loop)[:2], span_of(loop)[2:]
        since = start if route.is_variable else end
        if (
            any(span_of(addition.node)[:2] >= end for addition in holder.additions)
            or any(span_of(node)[:2] < since for node in holder.mentions + holder.containers)
            or not {"concat", "size", "read"}.isdisjoint(uses.kinds[first:])
            or (not route.is_variable and block_of(loop) is not block_of(route.statement))
        ):
            if holder.containers:
                raise Decline("the list is an item of something that is also used as a whole")
            return
        for container in holder.containers:
            uses.check_container(holder, container)
        holder.is_stacked = True
        uses.kinds.append("escape")
        if route.loop and holder is route.result and route.is_in_sequence:
            route.loop.unpack(stacked={route.position: uses.stacked("{}")})
        else:
            self.fix.insert_after(loop, f"{holder.place} = {uses.stacked(holder.place)}")

    def _check_returns(self) -> None:
        if "escape" in self.uses.kinds and self.fault.presumed and self.elements.shape is None:
            self.cautions.append("if the loop runs over a Python list, its shapes must all agree")
        for holder, node in self.uses.returns:
            require_tensor_will_do(holder.frame, node)
            function = holder.frame.function
            if not function or function.wrapped or self.route.is_variable:
                continue
            if function.name != "call" and not function.name.startswith("_"):
                self.cautions.append(f"eager callers of `{function.name}` now get a tensor")

    def _size(self) -> FixedSize | None:
        """Under XLA a growing array silently stays empty."""
        event = self.fault.event
        is_switchable = may_be_compiled(event)
        # The row of a table needs a static length, or a table of no rows cannot be stacked.
        is_row = any(
            region.staged and region.is_loop for region in enclosing(self.route.items.born)
        )
        if not event.mode.xla and not is_switchable and not is_row:
            return None
        reason = None
        for site in self.route.sites():
            try:
                size, self.site = fixed_size(self.route, site), site
                return size
            except Decline as decline:
                reason = decline
        if event.mode.xla:
            raise Decline(f"XLA needs the array's size in advance, but {reason}")
        if is_switchable:
            self.cautions.append(NO_XLA)
        return None

    def _iterate_datasets(self) -> None:
        """A loop over a Dataset itself gives the array no gradient and no element shape."""
        for loop in self.route.loops:
            source = getattr(loop.node, "iter", None)
            is_iterator = getattr(loop.subject, "is_iterator", False)
            if source and runs_over_dataset(loop.subject) and not is_iterator:
                self.draft.replace(source, f"iter({self.fix.text(source)})")

    def _stored(self, holder: Holder | Route, item: ast.expr | str) -> str:
        """A TensorArray joins along axis 0 only, so the axis to join along is put there."""
        draft, uses = holder.draft, self.uses
        text = item if isinstance(item, str) else draft.text(item)
        at = self.route.creation if isinstance(item, str) else item
        return first_axis_swapped(draft.fix, at, text, uses.concat_axis, uses.rank)

    def _write(self, holder: Holder, addition: Addition, size: FixedSize | None) -> None:
        draft, items = holder.draft, addition.items
        array = draft.fix.text(addition.mention)
        if array.partition("[")[0] in names_read(items if addition.spreads else items[1:]):
            raise Decline("the list is read while several elements are added at once")
        binding = f"{array} = " if isinstance(addition.node, ast.stmt) else ""
        start = f"{binding}{array}.write({size.position if size else f'{array}.size()'}"
        if addition.spreads:
            item = draft.fix.fresh_name("element", addition.node)
            write = f"{start}, {self._stored(holder, item)})"
            draft.replace(
                addition.node, lambda: f"for {item} in {draft.text(items[0])}:\n    {write}"
            )
        else:
            draft.replace(
                addition.node,
                lambda: "\n".join(f"{start}, {self._stored(holder, item)})" for item in items),
            )

    def _dtype(self, is_placed: bool) -> str:
        route = self.route
        alike = route.alike | same_dtype_pairs(self.fix.syntax, route.loops)
        values, ragged = (
            self.elements.values,
            self.may_run_over_list and "concat" in self.uses.kinds,
        )
        options = {
            site: dtype_before(self.fix, route.frame, site, values, alike, ragged=ragged)
            for site in ([self.site] if is_placed else route.sites())
        }
        self.site = min(options, key=lambda site: options[site].caution is not None)
        dtype, caution = options[self.site]
        self.cautions += filter(None, [caution])
        return dtype

    def _create(self, size: FixedSize | None) -> None:
        route, fix, draft = self.route, self.fix, self.draft
        options = [self._dtype(size is not None)]
        options.append(f"size={size.size}" if size else "size=0, dynamic_size=True")
        if "read" in self.uses.kinds:
            options.append("clear_after_read=False")
        options += self._shape_options()
        array = f"{fix.spell('tensorflow.TensorArray', route.creation)}({', '.join(options)})"
        initial = route.initial[::-1] if self.at_front else route.initial

        def writes() -> list[str]:
            return [f".write({n}, {self._stored(route, item)})" for n, item in enumerate(initial)]

        name = route.own_name
        if self.site is not route.statement:
            fix.delete(route.statement)
            fix.insert_before(self.site, f"{name} = {array}")
        elif name and name not in names_read(initial):
            again = f"\n{name} = {name}"
            draft.replace(route.statement, lambda: again.join([f"{name} = {array}", *writes()]))
        else:
            draft.replace(route.creation, lambda: "".join([array, *writes()]))
            if pairs := _parted(route.statement):
                draft.replace(
                    route.statement, lambda: "\n".join(f"{n} = {draft.text(v)}" for n, v in pairs)
                )

    def _shape_options(self) -> list[str]:
        route, kinds, elements = self.route, set(self.uses.kinds), self.elements
        if "concat" in kinds or (kinds <= {"size", "read"} and elements.may_differ_in_shape()):
            varies = elements.values[1:] or elements.may_differ_in_shape()
            return ["infer_shape=False"] if varies or self.fault.presumed else []
        # A write tells the array its shape, even if the loop makes no pass.
        if route.initial or "read" not in kinds or not route.is_read_in_loop():
            return []
        if elements.shape is not None and {None, UNSURE}.isdisjoint(elements.shape):
            return [f"element_shape={list(elements.shape)}"]
        self.cautions.append("add an `element_shape`, or what the loop reads has no static shape")
        return []


def _parted(statement: ast.stmt) -> list[tuple[str, ast.expr]]:
    """The assignments in `a, b = x, y`, if it means the same as one after the other."""
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            names = [getattr(target, "id", "") for target in targets]
            if all(names) and set(names).isdisjoint(names_read(values)):
                return list(zip(names, values, strict=True))
    return []
