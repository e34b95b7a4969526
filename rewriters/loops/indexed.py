"""`for` over `zip`, `enumerate` or `reversed` of tensors, as a loop that AutoGraph stages."""

from __future__ import annotations

import ast

from ...analyzers.model.events import Iteration
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Tensor
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import is_live_after
from ..names import names_read, names_written, occurrences
from ..planning import Decline
from ..precedence import bracketed
from .bounds import tensor_range
from .numbers import Count
from .staging import prepare

LAZY = ("zip", "enumerate", "reversed")


def called(event: Iteration, node: ast.AST) -> str:
    return getattr(event.frame.value(getattr(node, "func", None)), "name", "")


def as_tensor(fix: FixBuilder, event: Iteration, node: ast.expr) -> str:
    """The builtin `range` of a tensor is a tensor only under AutoGraph."""
    if isinstance(node, ast.Call) and called(event, node) == "range":
        return tensor_range(fix, event.frame, node)
    return fix.text(node)


def targets_and_sources(
    frame: Frame, target: ast.expr, source: ast.expr
) -> tuple[list[tuple[ast.expr, ast.expr]], ast.expr | None]:
    """The targets of a `for` with what each runs over, and the target of `enumerate`'s count."""
    name = getattr(frame.value(getattr(source, "func", None)), "name", "")
    targets = getattr(target, "elts", [])
    match name, source:
        case "enumerate", ast.Call(_, [inner, *_]) if len(targets) == 2:
            pairs, second_count = targets_and_sources(frame, targets[1], inner)
            if second_count:
                raise Decline("the loop counts twice")
            return pairs, targets[0]
        case "zip", ast.Call(_, sources, []) if len(targets) == len(sources):
            return list(zip(targets, sources, strict=True)), None
    if name in LAZY:
        raise Decline(f"the loop does not unpack a plain `{name}` into names")
    return [(target, source)], None


class IndexedLoop:
    """`for x, y in zip(xs, ys)` -> a `for` over `tf.range` that indexes the tensors."""

    def __init__(self, fix: FixBuilder, event: Iteration, call: ast.Call) -> None:
        self.fix, self.draft, self.event, self.frame = fix, Draft(fix), event, event.frame
        outer = fix.syntax.parent(call)
        loop = fix.syntax.parent(outer) if called(event, outer) in LAZY else outer
        if not isinstance(loop, ast.For) or call not in ast.walk(loop.iter):
            raise Decline("it is not what a `for` statement runs over")
        if not event.mode.autograph:
            raise Decline("AutoGraph is off here, so a `for` statement cannot be staged")
        self.loop = loop

    def plan(self) -> list[str]:
        """Gives the cautions."""
        fix, loop, draft = self.fix, self.loop, self.draft
        cautions = prepare(draft, self.frame, loop)
        match loop.iter:
            case ast.Call(_, [source], []) if called(self.event, loop.iter) == "reversed":
                self._require_tensor(source)
                tensor = as_tensor(fix, self.event, source)
                draft.replace(loop.iter, f"{bracketed(tensor)}[::-1]")
            case _:
                cautions += self._index()
        draft.commit()
        return cautions

    def _require_tensor(self, source: ast.expr) -> None:
        value = self.frame.value(source)
        if not isinstance(value, Tensor) or (value.nest and value is not self.event.value):
            raise Decline(f"`{self.fix.text(source)}` may not be a tensor")

    def _index(self) -> list[str]:
        fix, loop = self.fix, self.loop
        pairs, counter = targets_and_sources(self.frame, loop.target, loop.iter)
        written = set(names_written(loop.body))
        targets = names_written(loop.target)
        if any(name != "_" and is_live_after(fix.syntax, name, loop) for name in targets):
            raise Decline("one of the loop's targets is read after it")
        count = Count(self.draft, self.frame, "the count", loop)
        index = getattr(counter, "id", "_")
        for mention in occurrences(index, loop.body):
            if index in written:
                raise Decline(f"the loop changes `{index}`")
            count.adapt(mention)
        lines, lengths, name = [], [], index
        assert isinstance(loop.iter, ast.Call)
        options = [*loop.iter.args[1:], *(keyword.value for keyword in loop.iter.keywords)]
        start = options[0] if counter and options else None
        index = fix.fresh_name("i", loop) if index == "_" or start else index
        if start and name != "_":
            if not isinstance(start, ast.Constant):
                raise Decline("the count does not start from a literal number")
            lines.append(f"{name} = {index} + {start.value}")
        for target, source in pairs:
            self._require_tensor(source)
            if not isinstance(target, ast.Name):
                raise Decline("the loop unpacks the rows of a tensor")
            name = fix.text(source)
            is_rebound = not written.union(targets).isdisjoint(names_read(source))
            if is_rebound or not isinstance(source, ast.Name | ast.Attribute):
                name = fix.fresh_name(f"{target.id.strip('_') or 'item'}_rows", loop)
                fix.insert_before(loop, f"{name} = {as_tensor(fix, self.event, source)}")
            lengths.append(f"{fix.spell('tensorflow.shape', loop)}({name})[0]")
            lines += [f"{target.id} = {name}[{index}]"] * (target.id != "_")
        # `zip` stops with the shortest.
        if len(lengths) == 2:
            lengths = [f"{fix.spell('tensorflow.minimum', loop)}({', '.join(lengths)})"]
        elif lengths[1:]:
            lengths = [f"{fix.spell('tensorflow.reduce_min', loop)}([{', '.join(lengths)}])"]
        self.draft.replace(loop.target, index)
        self.draft.replace(loop.iter, f"{fix.spell('tensorflow.range', loop)}({lengths[0]})")
        first = loop.body[0]
        if "set_loop_options" in ast.unparse(first).partition("(")[0]:
            fix.insert_after(first, "\n".join(lines))
        elif lines:
            fix.insert_before(first, "\n".join(lines))
        return count.cautions
