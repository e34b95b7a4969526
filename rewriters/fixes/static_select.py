"""A masked sum or mean, or a gather, compute and scatter -> three-argument `tf.where`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.merging import is_float
from ...analyzers.model.queries import COMPARISONS, origin, same_value
from ...analyzers.model.ranks import Ranks
from ...analyzers.model.values import Value, constant, integer
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..planning import Decline, fixer
from ..selections import NO_SELECT, Selection, is_always_evaluated, sink_of
from ..tf1_calls import with_trailing_axes, written_call

_GIVE_BOOL = {*COMPARISONS, "is_nan", "is_inf", "is_finite", "reduce_any", "reduce_all"}


@fixer("CTL405")
def keep_the_shape(fault: Fault) -> Fix:
    fix = FixBuilder(fault.frame.module)
    sink = sink_of(fix.syntax, fault.frame, fault.node)
    rewrite = _Rewrite(fix, sink)
    if sink.op.startswith("reduce"):
        rewrite.reduction()
    else:
        rewrite.scatter()
    reached = [pick.node for pick in rewrite.selection.picks]
    if fault.node not in [*reached, *map(fix.syntax.parent, rewrite.selection.masks)]:
        raise Decline(NO_SELECT)
    for statement in rewrite.selection.index_statements:
        fix.delete(statement)
    caution = "; ".join(dict.fromkeys(rewrite.doubts)) or None
    return fix.finish(
        "Keep the shape with three-argument `tf.where`",
        caution=caution,
    )


class _Rewrite:
    def __init__(self, fix: FixBuilder, sink: Call) -> None:
        self.fix, self.sink, self.frame = fix, sink, sink.frame
        self.node = written_call(sink)
        self.selection = Selection(fix.syntax, sink)
        self.ranks = Ranks(sink.frame)
        self.doubts: list[str] = []
        self.missing = 0
        self.mask = self.condition = ""
        """The mask, and the same with the trailing axes that line it up with the values."""

    def reduction(self) -> None:
        selection, sink = self.selection, self.sink
        values = self._argument(0, "input_tensor", "x")
        selection.add_values(values)
        selection.check()
        options = [*self.node.args, *self.node.keywords][1:]
        by_rows = len(options) == 1 and integer(sink.arg(1, "axis")) == 0
        if options and not (by_rows and self.ranks.exact(self._mask_value) == 1):
            raise Decline("only a whole sum or mean, or one over the masked rows, is rewritten")
        is_mean = sink.op == "reduce_mean"
        self._name_the_mask(is_repeated=is_mean or selection.computes)
        if by_rows and self.doubts:
            raise Decline("ctlflow cannot tell how many axes the rows have")
        kept = self._with_picks_kept(values, "1" if selection.computes else "0")
        if selection.computes:
            kept = self._call("where", self.condition, kept, "0")
        if not is_mean:
            if kept != self.fix.text(values):
                self.fix.replace(values, kept)
            return
        if not kept.isidentifier():
            kept = self._bind("kept", kept, selection.last)
        if not self._is_float(self.frame.value(values)):
            self.doubts.append("the values must be floats, since the mean of integers was rounded")
        counted = self.mask
        if self.missing and not by_rows:
            counted = self._call("broadcast_to", self.condition, self._call("shape", kept))
        count = self._call("math.count_nonzero", counted, f"dtype={kept}.dtype")
        total = self._call("reduce_sum", kept, *["axis=0"] * by_rows)
        self.fix.replace(self.node, f"{total} / {count}")

    def scatter(self) -> None:
        selection = self.selection
        updates_base = self.sink.op == "tensor_scatter_nd_update"
        if len(self.node.args) + len(self.node.keywords) != 3:
            raise Decline(f"`{self.sink.name}` has further arguments")
        selection.add_indices(self._argument(int(updates_base), "indices"))
        updates = self._argument(1 + updates_base, "updates")
        selection.add_values(updates)
        selection.check()
        self._name_the_mask(is_repeated=True)
        whole = self._argument(0, "tensor") if updates_base else self._argument(2, "shape")
        if not self._has_shape_of_source(self.frame.value(whole)):
            self.doubts.append(f"`{self.fix.text(whole)}` must match the shape that is masked")
        # Values that were only moved need no stand-in.
        new = self._with_picks_kept(updates, "1" if selection.computes else None)
        rest = self.fix.text(whole) if updates_base else "0"
        self.fix.replace(self.node, self._call("where", self.condition, new, rest))

    @property
    def _mask_value(self) -> Value:
        return self.frame.value(self.selection.masks[0])

    def _argument(self, position: int, *names: str) -> ast.expr:
        if (node := self.sink.arg_node(position, *names)) is None:
            raise Decline(NO_SELECT)
        return node

    def _call(self, name: str, *arguments: str) -> str:
        return f"{self.fix.spell(f'tensorflow.{name}', self.node)}({', '.join(arguments)})"

    def _bind(self, wish: str, expression: str, before: ast.stmt) -> str:
        users = [self.node, *self.selection.masks]
        if not all(is_always_evaluated(self.fix.syntax, node) for node in users):
            raise Decline(f"there is no place here for a statement that names the {wish} part")
        name = self.fix.fresh_name(wish, self.node)
        self.fix.insert_before(before, f"{name} = {expression}")
        return name

    def _name_the_mask(self, is_repeated: bool) -> None:
        selection, value = self.selection, self._mask_value
        node = selection.masks[0]
        self.mask = self.fix.text(node)
        counts = {self._missing_axes(pick.source) for pick in selection.picks}
        if len(counts) > 1:
            raise Decline("the masked tensors have different ranks")
        self.missing = counts.pop()
        is_plain = isinstance(node, ast.Name) and selection.is_unchanged(node)
        # `tf.boolean_mask` and one-argument `tf.where` also take numbers as a mask.
        if not _is_bool(value, self.ranks):
            self.mask, is_plain = (
                self._call("cast", self.mask, self.fix.spell("tensorflow.bool", node)),
                False,
            )
        is_moved = bool(selection.index_statements) or len(selection.masks) > 1
        operand = self.fix.operand(node) if self.mask == self.fix.text(node) else self.mask
        if not is_plain and (is_repeated or is_moved):
            self.mask = operand = self._bind("selected", self.mask, selection.first)
        self.condition = self.mask
        if self.missing:
            newaxis = self.fix.spell("tensorflow.newaxis", node)
            rank = self.ranks.exact(value)
            self.condition = with_trailing_axes(operand, self.missing, rank, newaxis)

    def _missing_axes(self, source: ast.expr) -> int:
        value = self.frame.value(source)
        count = (
            0
            if self.ranks.exact(value) == 1
            else self.ranks.missing_axes(self._mask_value, [value])
        )
        if count is None:
            mask = self.fix.text(self.selection.masks[0])
            self.doubts.append(f"`{mask}` must have as many axes as `{self.fix.text(source)}`")
        return count or 0

    def _with_picks_kept(self, values: ast.expr, stand_in: str | None) -> str:
        """Put `stand_in` where each pick dropped an element. Returns the new text of `values`.

        The inner `where` also keeps a NaN that the mask hid out of the gradient.
        """
        swaps = {}
        for node, source in self.selection.picks:
            text = self.fix.text(source)
            text = self._call("where", self.condition, text, stand_in) if stand_in else text
            if self.node in self.fix.syntax.ancestors(node):
                swaps[node] = text
            else:
                self.fix.replace(node, text)
        return self.fix.text(values, swaps)

    def _has_shape_of_source(self, value: Value) -> bool:
        while origin(value).op in ("shape", "static-shape", "zeros_like", "ones_like"):
            value = origin(value).inputs[0]
        sources = (self.frame.value(pick.source) for pick in self.selection.picks)
        return any(same_value(value, source) for source in sources)

    def _is_float(self, value: Value) -> bool:
        """Its own ops show it, or the mask compares it with a float, which an integer refuses."""
        if is_float(getattr(value, "dtype", None)) and self.ranks.exact(value) is not None:
            return True
        sources = [self.frame.value(pick.source) for pick in self.selection.picks]
        return getattr(value, "dtype", None) == "float" or any(
            any(operand in sources for operand in part.inputs)
            and (part.op.startswith("is_") or any(type(constant(v)) is float for v in part.inputs))
            for part in self._mask_value.history()
        )


def _is_bool(value: Value, ranks: Ranks) -> bool:
    if value.op in _GIVE_BOOL or value.op.startswith("logical_") or value.op == "cast":
        return getattr(value, "dtype", "bool") == "bool" or value.op != "cast"
    return getattr(value, "dtype", None) == "bool" and ranks.exact(value) is not None
