"""The way that a list takes through a graph loop: staged, as a loop variable, or by closure."""

from __future__ import annotations

import ast

from ...analyzers.model.events import Write
from ...analyzers.model.modes import Region
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Value, constant
from ...analyzers.rules.base import Fault
from ...analyzers.source import span_of
from ..builder import FixBuilder
from ..draft import Draft
from ..names import occurrences, own_nodes
from ..planning import Decline
from .holders import Addition, Holder, binding_of, holder_of, longer_copy
from .while_call import Callback, Display, WhileCall


class Route:
    """Finds every holder of the list, and plans the edits that carry it through the loop."""

    loop: WhileCall | None = None
    is_variable = False
    """It is in `loop_vars`, so the code fails in every mode."""
    is_in_sequence = False
    """The loop's result is not unpacked, so the list is one of its items."""
    result: Holder | None = None
    """The holder that takes it from a `tf.while_loop`."""

    def __init__(self, fault: Fault) -> None:
        self.items, self.region = fault.details
        frame, creation = self.items.frame, self.items.node
        if frame is None or not _is_new_list(creation):
            raise Decline("the list is not made by `[...]` or `list()`")
        assert isinstance(creation, ast.expr)
        self.frame, self.creation = frame, creation
        self.draft = Draft(FixBuilder(frame.module))
        self.fix, self.syntax = self.draft.fix, self.draft.fix.syntax
        self.statement = self.syntax.statement_of(creation)
        self.holders: list[Holder] = []
        self.alike: dict[Value, Value] = {}
        self.cautions: list[str] = []
        self.initial: list[ast.expr] = getattr(creation, "elts", [])
        self.position = 0
        crossed = fault.event.crossed if isinstance(fault.event, Write) else [self.region]
        self.loops = [region for region in crossed if region.is_loop]
        bodies = [region for region in crossed if region.is_body]
        if len(bodies) > 1:
            raise Decline("the list grows two callbacks deep")
        if bodies:
            self._through_while(bodies[0])
        else:
            self._own_holder()
        for holder in self.holders:
            self._require_local(holder)

    @property
    def body(self) -> ast.AST:
        """The loop statement, or the function that is the loop's body."""
        return self.loop.body.node if self.loop else self.region.node

    @property
    def loop_statement(self) -> ast.stmt:
        return self.loop.statement if self.loop else self.syntax.statement_of(self.region.node)

    @property
    def own_name(self) -> str | None:
        """The list's name, if one statement does nothing but make it."""
        match self.statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                return name if value is self.creation else None
        return None

    def sites(self) -> list[ast.stmt]:
        """Where the array can be made: at the list, or at its first use, where more is known."""
        name, block = self.own_name, self.syntax.block_of(self.statement)
        if name is None or self.initial:
            return [self.statement]
        for statement in block[block.index(self.statement) + 1 :]:
            nodes = set(own_nodes(statement))
            if self.loop_statement in nodes or not nodes.isdisjoint(occurrences(name, statement)):
                return [self.statement, statement]
        return [self.statement]

    def is_read_in_loop(self) -> bool:
        inside = set(ast.walk(self.body))
        return any(not inside.isdisjoint(holder.mentions) for holder in self.holders)

    def take_out_reversal(self) -> bool:
        """Removes a `found.reverse()` that comes after all growth and before all other uses."""
        holder = self.result or self.holders[0]
        block = self.syntax.block_of(self.loop_statement)
        first = min(holder.mentions, key=span_of, default=None)
        match first and self.syntax.statement_of(first):
            case ast.Expr(ast.Call(ast.Attribute(owner, "reverse"))) as statement if owner is first:
                grown = (span_of(addition.node) for addition in holder.additions)
                last = max(span_of(self.loop_statement), *grown, (0, 0, 0, 0))
                is_once = statement in block and self.statement in block
                if is_once and last < span_of(statement) and not holder.containers:
                    holder.mentions.remove(owner)
                    self.draft.replace(statement, "")
                    return True
        return False

    def commit(self) -> None:
        (self.loop or self.draft).commit()

    def _own_holder(self) -> Holder:
        holder = holder_of(self.draft, self.frame, *binding_of(self.syntax, self.creation))
        self.holders.append(holder)
        return holder

    def _require_local(self, holder: Holder) -> None:
        """A nested function cannot rebind the name, and may run at any time."""
        syntax = holder.draft.fix.syntax
        allowed = [holder.frame.syntax]
        if self.loop and holder is self.result and not self.is_variable:
            allowed += [self.loop.body.node, self.loop.cond.node]
        readers = holder.mentions if holder.frame.function else []
        for node in (*(addition.mention for addition in holder.additions), *readers):
            if syntax.scope_of(node) not in allowed:
                raise Decline(f"`{holder.place}` is also used in a nested function")

    def _through_while(self, region: Region) -> None:
        loop = self.loop = WhileCall(self.draft, region.call)
        if loop.call.frame is not self.frame:
            raise Decline("the list is made in another function than the loop")
        finals = getattr(loop.body.frame and loop.body.frame.result, "items", None) or ()
        self.alike = dict(zip(finals, region.carried, strict=False))
        for position, inside in enumerate(region.carried):
            if inside is self.items or self.items in inside.inputs:
                self.position, self.is_variable = position, True
                return self._as_variable(loop)
        if any(self.items in inside.history() for inside in region.carried):
            raise Decline("the list is nested inside a loop variable")
        self._by_closure(loop)

    def _by_closure(self, loop: WhileCall) -> None:
        holder = self.result = self._own_holder()
        name = holder.place
        if not name.isidentifier():
            raise Decline("the list does not have a variable of its own")
        loop.thread_outer(name)

    def _as_variable(self, loop: WhileCall) -> None:
        given, owner = loop.variables.elts[self.position], None
        if given is not self.creation:
            owner = self._own_holder()
            if given not in owner.mentions:
                raise Decline("the list has another name too")
            owner.mentions.remove(given)
        if loop.invariants:
            self.draft.replace(loop.invariants.elts[self.position], loop.open_shape())
        loop.body.require_sole_use()
        self._inside(loop.cond)
        body = self._inside(loop.body)
        if body is None:
            raise Decline("the loop's body has no parameter of its own for the list")
        for returned in loop.body.results():
            self._handed_on(body, returned, len(loop.variables.elts))
        self._take_result(loop)
        if owner:
            self._keep_alias(loop, owner)

    def _inside(self, callback: Callback) -> Holder | None:
        parameter = callback.parameter(self.position)
        if parameter is None or callback.frame is None:
            return None
        holder = holder_of(callback.draft, callback.frame, parameter)
        if holder.mentions:
            callback.require_sole_use()
        self.holders.append(holder)
        return holder

    def _handed_on(self, body: Holder, returned: ast.expr, count: int) -> None:
        results = returned.elts if isinstance(returned, Display) else [returned]
        if len(results) != count:
            raise Decline("the body does not return one value for each loop variable")
        result = results[self.position]
        addition = longer_copy(result)
        mention = addition.mention if addition else result
        if mention not in body.mentions or (addition and addition.items[1:]):
            raise Decline(f"the body returns `{brief(result)}` in place of `{body.place}`")
        body.mentions.remove(mention)
        body.additions += filter(None, [addition])

    def _take_result(self, loop: WhileCall) -> None:
        count, node, key = len(loop.variables.elts), loop.node, None
        if loop.targets and len(loop.targets.elts) == count:
            target = loop.targets.elts[self.position]
        else:
            item = self.syntax.parent(node)
            if isinstance(item, ast.Subscript) and not (count == 1 and loop.unwraps):
                index = constant(self.frame.value(item.slice))
                if type(index) is not int:
                    raise Decline("the loop's result is sliced")
                if index % count != self.position:
                    return
                node = item
            elif count > 1 or not loop.unwraps:
                key, self.is_in_sequence = self.position, True
            match self.syntax.parent(node):
                case ast.Assign([target]):
                    pass
                case ast.Expr():
                    return
                case _:
                    self.result = Holder(self.draft, self.frame, "the list")
                    (self.result.mentions if key is None else self.result.containers).append(node)
                    self.holders.append(self.result)
                    return
        if isinstance(target, ast.Attribute) and key is None:
            self.result = Holder(self.draft, self.frame, self.fix.text(target), is_stacked=True)
            self.cautions.append(f"`{brief(target)}` now holds a tensor, not a list")
        else:
            self.result = holder_of(self.draft, self.frame, target, key)
        self.holders.append(self.result)

    def _keep_alias(self, loop: WhileCall, owner: Holder) -> None:
        """In plain Python, `append` also fills the list that was passed in."""
        start = span_of(loop.statement)[2:]
        nodes = [*owner.mentions, *(addition.mention for addition in owner.additions)]
        if not any(span_of(node)[:2] >= start for node in nodes):
            return
        result = self.result
        copies = any(not isinstance(a.node, ast.Expr | ast.AugAssign) for a in self.additions())
        if copies or not result or not loop.targets or result.mentions or result.is_stacked:
            raise Decline(f"`{owner.place}` is read after the loop, beside the loop's result")
        self.draft.replace(loop.targets.elts[self.position], owner.place)
        self.holders.remove(result)
        self.result = owner

    def additions(self) -> list[Addition]:
        return [addition for holder in self.holders for addition in holder.additions]


def _is_new_list(node: ast.AST | None) -> bool:
    match node:
        case ast.List(elements):
            return not any(isinstance(element, ast.Starred) for element in elements)
        case ast.Call(ast.Name("list"), [], []):
            return True
    return False
