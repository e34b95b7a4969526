"""Makes the body of a `tf.while_loop` return one value for each loop variable."""

from __future__ import annotations

import ast
from functools import cached_property

from ...analyzers.model.queries import origin
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Array, Items, Py, Tensor, Value, integer, is_variable
from ..liveness import always_binds, names_needed
from ..names import body_of, declared_outer, local_names, names_read, names_written, occurrences
from ..planning import Decline
from .alignment import Alignment, align, name_clues, result_clues
from .matching import Matching
from .ordering import depend_on, dropped_assignments
from .while_call import Display, drop_declaration, has_star, spare_name


class BodyResults:
    def __init__(self, matching: Matching) -> None:
        """`matching` has settled the names of the variables."""
        self.matching, self.loop, self.event = matching, matching.loop, matching.event
        self.body, self.names, self.count = matching.body, matching.names, matching.count
        self.cautions = matching.cautions

    def complete(self) -> None:
        body, results = self.body, self.body.results()
        if not results and isinstance(body.node, ast.FunctionDef):
            if not set(self.names) & set(names_written(body.node.body)):
                raise Decline("the body changes none of its variables, and returns nothing")
            body.require_sole_use()
            last, returned = body.node.body[-1], ", ".join(self.names)
            if isinstance(last, ast.Return):
                body.fix.replace_statements(last, f"return {returned}")
            else:
                body.fix.insert_after(last, f"return {returned}")
        for returned in results:
            items = returned.elts if isinstance(returned, Display) else [returned]
            value = body.frame.value(returned) if body.frame else None
            is_hidden = has_star(returned) if isinstance(returned, Display) else _is_nest(value)
            if is_hidden:
                if len(getattr(value, "items", None) or self.names) != len(self.names):
                    raise Decline("the body's result is not written out where it returns")
            elif len(items) < len(self.names):
                self._return_missing(returned, items)
            elif len(items) > len(self.names) and self._regroup(returned, items):
                pass
            elif len(items) > len(self.names):
                if results[1:] or len(items) > len(self.names) + 1 or self.count < len(self.names):
                    raise Decline("the body returns several values that are no loop variables")
                self._adopt_surplus(items)

    def _return_missing(self, returned: ast.expr, items: list[ast.expr]) -> None:
        body = self.body
        body.require_sole_use()
        positions = self.loop.wanted_positions() if self.count == len(self.names) else ()
        wanted = [name for n, name in enumerate(self.names) if n in positions]
        clues = [result_clues(item, set(self.names), wanted) for item in items]
        if not isinstance(returned, Display) and not clues[0] and body.frame is None:
            raise Decline("the body's result is not written out where it returns")
        missing = self.matching.align_with(clues, "the results of `body`").missing(len(self.names))
        self._require_progress([self.names[position] for position, _ in missing])
        if isinstance(returned, Display):
            for position, index in missing:
                body.fix.add_element(returned, self._next_value(position), index)
        else:
            texts = [body.fix.text(returned)]
            for position, _ in missing:
                texts.insert(position, self._next_value(position))
            body.fix.replace(returned, ", ".join(texts))

    def _next_value(self, position: int) -> str:
        """What the body has computed for a variable that it does not return."""
        name, code = self.names[position], body_of(self.body.node)
        if name in names_written(code):
            return name
        if name == self._idle_counter:
            parents = (self.body.syntax.parent(mention) for mention in occurrences(name, code))
            if any(isinstance(parent, ast.Slice | ast.BinOp) for parent in parents):
                self.cautions.append(f"check that `{name}` is meant to go up by 1")
            return f"{name} + 1"
        unread = [n for n in names_written(code) if n not in (*names_read(code), *self.names, "_")]
        named = [n for n in unread if name in name_clues(n) and always_binds(n, self._statements)]
        if len(named) == 1:
            return named[0]
        if unread:
            self.cautions.append(f"check that `{name}` is meant to stay the same on every pass")
        return name

    @cached_property
    def _idle_counter(self) -> str | None:
        """The variable that starts as a Python int and that `cond` only compares with a limit."""
        cond, starts = self.loop.cond, self.event.initial or ()
        if len(cond.names) != len(self.names) or len(starts) != len(self.names):
            return None
        match cond.results():
            case [ast.Compare(ast.Name(tested), [ast.Lt() | ast.LtE()], [limit])] | [
                ast.Call(ast.Attribute(attr="less"), [ast.Name(tested), limit])
            ]:
                pass
            case _:
                return None
        if tested not in cond.names or set(names_read(limit)) & set(cond.names):
            return None
        name, start = self.names[cond.names.index(tested)], starts[cond.names.index(tested)]
        changed = {clue for n in names_written(body_of(self.body.node)) for clue in name_clues(n)}
        return name if integer(origin(start)) is not None and name not in changed else None

    @property
    def _statements(self) -> list[ast.stmt]:
        node = self.body.node
        return [] if isinstance(node, ast.Lambda) else node.body[:-1]

    def _require_progress(self, missing: list[str]) -> None:
        """If all that `cond` tests were handed on as it came, the loop would never end."""
        cond, written = self.loop.cond, names_written(body_of(self.body.node))
        if len(cond.names) != len(self.names):
            return
        read = names_read(body_of(cond.node))
        tested = [own for own, name in zip(self.names, cond.names, strict=True) if name in read]
        changed = {clue for name in written for clue in name_clues(name)}
        if (
            tested
            and not self._idle_counter
            and all(name in missing and name not in changed for name in tested)
        ):
            raise Decline(f"the body never changes `{tested[0]}`, so the loop would not end")

    def _regroup(self, returned: ast.expr, items: list[ast.expr]) -> bool:
        """`return i + 1, h, c` -> `return i + 1, (h, c)`, where a loop variable is such a pair."""
        inside = self.event.inside
        groups = [v.items if isinstance(v, Items) and not v.fields else None for v in inside]
        if sum(len(group or [0]) for group in groups) != len(items) or [] in groups:
            return False
        self.body.require_sole_use()
        texts, parts = iter(map(self.body.fix.text, items)), []
        for value, group in zip(inside, groups, strict=True):
            joined = ", ".join(next(texts) for _ in group or [0])
            is_list = getattr(value, "kind", "") == "list"
            parts.append(joined if not group else f"[{joined}]" if is_list else f"({joined})")
        self.body.fix.replace(returned, ", ".join(parts))
        return True

    def _adopt_surplus(self, items: list[ast.expr]) -> None:
        """Makes a loop variable of the outer value that the body returns beside its own."""
        loop, body = self.loop, self.body
        known = set(self.names)
        mentions = [set(result_clues(item, known)) for item in items]
        alignment = align([{name: 0.9} for name in self.names], mentions, "the results of `body`")
        ((position, index),) = alignment.missing(len(items))
        surplus = items[position]
        if self._is_temporary(surplus):
            return self._drop_surplus(surplus, alignment)
        name, value = self._surplus_source(surplus, position)
        initial, parameter = name, name
        if is_variable(value):
            # As a loop variable it would arrive as a tensor, which cannot be assigned to.
            initial, parameter = f"{name}.read_value()", spare_name(body.fix, surplus)
            self._read_after_assigning(surplus, name)
        elif name in local_names(loop.cond.node) or name in body.names:
            raise Decline(f"`{name}` means something else inside the loop")
        drop_declaration(body, parameter)
        for callback in loop.cond, body:
            callback.require_sole_use()
            if not (callback is loop.cond and callback.node.args.vararg):
                unused = parameter + "_" * (parameter in callback.names)
                callback.add_parameter(unused, index)
        loop.fix.add_element(loop.variables, initial, index)
        self.matching.take_results([index], len(items))

    def _is_temporary(self, surplus: ast.expr) -> bool:
        """Whether it is a name of the body's own, for which the loop's result has no place."""
        name, targets = getattr(surplus, "id", ""), self.loop.targets
        is_own = name in names_written(self._statements) and name not in self.names
        is_own &= name not in (*names_needed(self._statements), *declared_outer(self.body.node))
        return is_own and not (targets and len(targets.elts) > self.count)

    def _drop_surplus(self, surplus: ast.expr, alignment: Alignment) -> None:
        self.body.require_sole_use()
        if not alignment.is_evident or not self.loop.targets:
            self.cautions.append(f"check that `{brief(surplus)}` is not needed after the loop")
        self.body.fix.replace_item(surplus, "")

    def _surplus_source(self, surplus: ast.expr, position: int) -> tuple[str, Value]:
        loop, body = self.loop, self.body
        if body.fix.module is not loop.fix.module:
            raise Decline("the loop's body is in another file")
        read = names_read(surplus)
        if isinstance(surplus, ast.Name) and surplus.id in local_names(body.node):
            is_own = surplus.id not in names_read(body_of(body.node)[:-1])
            read = [] if is_own and surplus.id not in declared_outer(body.node) else read
        outer = {n: v for n in read if n not in self.names and (v := self.matching.outer_value(n))}
        targets = loop.targets.elts if loop.targets else []
        target = getattr(targets[position], "id", "") if position < len(targets) else ""
        named = [name for name in outer if name in name_clues(target)]
        if not outer:
            raise Decline(
                f"the body returns `{brief(surplus)}`, which has no value before the loop"
            )
        name = (named or list(outer))[0]
        if not named and not isinstance(surplus, ast.Name):
            self.cautions.append(f"check that `{brief(surplus)}` is meant as the next `{name}`")
        return name, outer[name]

    def _read_after_assigning(self, surplus: ast.expr, name: str) -> None:
        body = self.body
        if (
            not isinstance(surplus, ast.Name)
            or body.frame is None
            or name in local_names(body.node)
        ):
            raise Decline(f"`{name}` is a Variable, which the body cannot carry and assign to")
        body.fix.replace(surplus, f"{name}.read_value()")
        dropped = dropped_assignments(body.frame) if self.event.mode.session else []
        if dropped[1:]:
            raise Decline("the body drops several assignments, whose order only you know")
        for statement in dropped:
            depend_on(body.fix, body.frame, statement, keep=surplus)


def _is_nest(value: Value | None) -> bool:
    """Whether a result that is not written as a tuple may be one all the same."""
    if isinstance(value, Tensor):
        return value.nest and value.op in ("call", "parameter", "part")
    return value is not None and not isinstance(value, Array | Py) and value.op not in _ARITHMETIC


_ARITHMETIC = ("add", "subtract", "multiply", "divide")
