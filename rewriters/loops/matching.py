"""Which variables a `tf.while_loop` is meant to have, where its lists of them disagree."""

from __future__ import annotations

import ast

from ...analyzers.model.events import LoopCall
from ...analyzers.model.values import Array, Items, Py, Tensor, Value
from ..liveness import is_bound_before
from ..names import local_names
from ..planning import Decline
from ..reaching import value_before
from .alignment import Alignment, align, name_clues
from .while_call import Callback, Display, WhileCall, drop_declaration, has_star, spare_name


class Matching:
    """The longest of the lists says what the variables are, and the others are filled up."""

    def __init__(self, loop: WhileCall, event: LoopCall) -> None:
        self.loop, self.event, self.body = loop, event, loop.body
        self.cautions: list[str] = []
        self.count = len(event.initial or ())
        node = event.loop_vars.node
        elements = node.elts if isinstance(node, Display) and not has_star(node) else []
        self.given = [getattr(element, "id", "") for element in elements] or [""] * self.count

    def complete(self) -> None:
        """Fill up the parameters of `cond` and `body`, and `loop_vars`."""
        loop, body = self.loop, self.body
        if body.node.args.vararg:
            raise Decline("the loop's `body` takes `*args`")
        longest = max(body.names, loop.cond.names, self.given, key=len)
        self.variables = [{name} - {""} for name in longest]
        lists = {"`loop_vars`": self.given, "`body`": body.names, "`cond`": loop.cond.names}
        for names in lists.values():
            for known, name in zip(self.variables, names, strict=False):
                known.update([name] if name and len(names) == len(longest) else ())
        self.names = [name or f"state_{n}" for n, name in enumerate(longest)]
        self.names = self._complete(body)
        if not loop.cond.node.args.vararg:
            self._complete(loop.cond)
        if self.count < len(longest):
            self._complete_initial()

    def align_with(self, clues: list, what: str) -> Alignment:
        alignment = align(clues, self.variables, what)
        if not alignment.is_evident:
            self.cautions.append(f"check which of the loop's variables {what} stand for")
        return alignment

    def _complete(self, callback: Callback) -> list[str]:
        """Gives its parameters as they will be."""
        names, count = list(callback.names), len(self.variables)
        if len(names) == count:
            return names
        callback.require_sole_use()
        what = f"the parameters of `{callback.role}`"
        if names and not set(names) & set().union(*self.variables):
            # Lambdas often name their parameters afresh. A lone one is then the counter.
            self.cautions.append(f"check that {what} stand for the first loop variables")
            alignment = Alignment(tuple(range(len(names))), False)
        else:
            alignment = self.align_with([name_clues(name) for name in names], what)
        for position, index in alignment.missing(count):
            name = self.names[position]
            if name in names:
                name = callback.fix.fresh_name(name, callback.node)
            elif callback.role == "cond" and name in local_names(callback.node):
                raise Decline(f"`{name}` means something else inside `cond`")
            drop_declaration(callback, name)
            callback.add_parameter(name, index)
            names.insert(position, name)
        return names

    def _complete_initial(self) -> None:
        loop = self.loop
        # An unnamed first value, such as `0`, is the counter's.
        clues = [name_clues(name) for name in self.given]
        if self.given[:1] == [""]:
            clues[0] = {self.names[0]: 0.6}
        # What is left out must have a value to start from.
        spare = [
            position
            for position, names in enumerate(self.variables)
            if names.isdisjoint(self.given) and any(map(self.outer_value, names))
        ]
        rest = tuple(position for position in range(len(self.names)) if position not in spare)
        is_settled = len(rest) == len(clues) and all(
            name in self.variables[position] or all(name not in known for known in self.variables)
            for name, position in zip(self.given, rest, strict=True)
        )
        what = "the values in `loop_vars`"
        alignment = Alignment(rest, True) if is_settled else self.align_with(clues, what)
        added = [(position, index) for position, index in alignment.missing(len(self.names))]
        for position, index in added:
            names = (name for name in sorted(self.variables[position]) if self.outer_value(name))
            if (name := next(names, None)) is None:
                raise Decline(f"`{self.names[position]}` has no value before the loop")
            loop.fix.add_element(loop.variables, name, index)
        self.take_results([index for _, index in added], len(self.names))

    def outer_value(self, name: str) -> Value | None:
        loop = self.loop
        if not is_bound_before(loop.syntax, name, loop.statement):
            return None
        value = value_before(loop.syntax, loop.call.frame, name, loop.statement)
        is_number = isinstance(value, Py) and (value.is_number or value.kind == "bool")
        return value if is_number or isinstance(value, Tensor | Array | Items) else None

    def take_results(self, added: list[int], count: int) -> None:
        """`added` has the old indices before which new variables go."""
        loop = self.loop
        if loop.invariants:
            raise Decline("`shape_invariants` would need an entry that only you can give")
        if loop.targets and len(loop.targets.elts) == self.count:
            for index in added:
                loop.fix.add_element(loop.targets, spare_name(loop.fix, loop.statement), index)
        elif loop.targets and len(loop.targets.elts) != count:
            raise Decline("the result is unpacked into yet another number of names")
        elif not loop.targets and not isinstance(loop.statement, ast.Expr):
            self.cautions.append(f"check the uses of the loop's result, which has {count} values")
