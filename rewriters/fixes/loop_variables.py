"""Makes `loop_vars`, `cond`, `body` and the result of a `tf.while_loop` agree."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import LoopCall
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Array, Dict, Items, Py, Tensor, Value, is_variable
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import always_binds, is_bound_before
from ..loops.alignment import Alignment, align, name_clues, result_clues
from ..loops.ordering import depend_on, dropped_assignments
from ..loops.while_call import Callback, Display, WhileCall, drop_declaration, has_star, spare_name
from ..names import body_of, declared_outer, local_names, names_read, names_written
from ..planning import Decline, fixer
from ..reaching import value_before


@fixer("CTL102")
def match_loop_variables(fault: Fault) -> Fix:
    event = fault.event
    if not isinstance(event, LoopCall):
        raise Decline("only you know which structure the accumulator is meant to have")
    loop = WhileCall(Draft(FixBuilder(event.frame.module)), event.call)
    if fault.details == "nesting":
        raise Decline("a loop variable changes its structure, and only you know which is meant")
    if fault.details == "loop_vars":
        return _put_in_sequence(loop, event)
    return _Matching(loop, event).plan()


def _put_in_sequence(loop: WhileCall, event: LoopCall) -> Fix:
    fix, given = loop.fix, event.call.arg_node(2, "loop_vars")
    if given is None or len(loop.body.names) != 1 or len(loop.cond.names) != 1:
        raise Decline("`cond` and `body` do not take one variable each")
    holder = fix.syntax.parent(given)
    if isinstance(holder, ast.keyword):
        fix.replace_item(holder, f"loop_vars=({fix.text(given)},)")
    else:
        fix.replace_item(given, f"({fix.text(given)},)")
    if isinstance(event.loop_vars, Dict):
        loop.body.require_sole_use()
        for returned in loop.body.results():
            if not isinstance(returned, Display):
                loop.body.fix.replace(returned, f"({loop.body.fix.text(returned)},)")
    caution = None
    match fix.syntax.parent(loop.node):
        case _ if loop.targets or loop.unwraps:
            if loop.unwraps == bool(loop.targets):
                raise Decline("TF1 returns a single loop variable bare, so it cannot be unpacked")
        case ast.Assign([target]):
            fix.replace(target, f"({fix.text(target)},)")
        case ast.Subscript(_, ast.Constant(0)):
            caution = "check that `[0]` is meant to pick the loop variable, not its first row"
        case _:
            sequence = f"({fix.text(given)},)"
            fix = FixBuilder(fix.module)
            if isinstance(event.loop_vars, Dict):
                raise Decline("the loop is part of a larger expression")
            fix.replace(loop.node, f"{_with_argument(fix, loop.node, given, sequence)}[0]")
    return fix.finish(
        "Put the loop variable in a tuple", caution=caution, readings=["single-result"]
    )


def _with_argument(fix: FixBuilder, call: ast.Call, old: ast.expr, new: str) -> str:
    def text(node: ast.expr) -> str:
        return new if node is old else fix.text(node)

    arguments = [*map(text, call.args), *(f"{k.arg}={text(k.value)}" for k in call.keywords)]
    return f"{fix.operand(call.func)}({', '.join(arguments)})"


class _Matching:
    """The longest of the lists says what the variables are, and the others are filled up."""

    def __init__(self, loop: WhileCall, event: LoopCall) -> None:
        self.loop, self.event, self.body = loop, event, loop.body
        self.cautions: list[str] = []
        self.count = len(event.initial or ())
        node = event.loop_vars.node
        elements = node.elts if isinstance(node, Display) and not has_star(node) else []
        self.given = [getattr(element, "id", "") for element in elements] or [""] * self.count

    def plan(self) -> Fix:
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
        self._complete_results()
        loop.commit()
        caution = "; ".join(self.cautions) or None
        return loop.fix.finish(
            "Pass the same variables through `cond`, `body` and `loop_vars`",
            caution=caution,
            readings=["loose-loop-vars"],
        )

    def _align(self, clues: list, what: str) -> Alignment:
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
            alignment = self._align([name_clues(name) for name in names], what)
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
            if names.isdisjoint(self.given) and any(map(self._outer_value, names))
        ]
        rest = tuple(position for position in range(len(self.names)) if position not in spare)
        is_settled = len(rest) == len(clues) and all(
            name in self.variables[position] or all(name not in known for known in self.variables)
            for name, position in zip(self.given, rest, strict=True)
        )
        what = "the values in `loop_vars`"
        alignment = Alignment(rest, True) if is_settled else self._align(clues, what)
        added = [(position, index) for position, index in alignment.missing(len(self.names))]
        for position, index in added:
            names = (name for name in sorted(self.variables[position]) if self._outer_value(name))
            if (name := next(names, None)) is None:
                raise Decline(f"`{self.names[position]}` has no value before the loop")
            loop.fix.add_element(loop.variables, name, index)
        self._take_results([index for _, index in added], len(self.names))

    def _outer_value(self, name: str) -> Value | None:
        loop = self.loop
        if not is_bound_before(loop.syntax, name, loop.statement):
            return None
        value = value_before(loop.syntax, loop.call.frame, name, loop.statement)
        is_number = isinstance(value, Py) and (value.is_number or value.kind == "bool")
        return value if is_number or isinstance(value, Tensor | Array | Items) else None

    def _take_results(self, added: list[int], count: int) -> None:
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

    def _complete_results(self) -> None:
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
        missing = self._align(clues, "the results of `body`").missing(len(self.names))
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
        unread = [n for n in names_written(code) if n not in (*names_read(code), *self.names, "_")]
        named = [n for n in unread if name in name_clues(n) and always_binds(n, self._statements)]
        if len(named) == 1:
            return named[0]
        if unread:
            self.cautions.append(f"check that `{name}` is meant to stay the same on every pass")
        return name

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
        if tested and all(name in missing and name not in changed for name in tested):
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
        self._take_results([index], len(items))

    def _surplus_source(self, surplus: ast.expr, position: int) -> tuple[str, Value]:
        loop, body = self.loop, self.body
        if body.fix.module is not loop.fix.module:
            raise Decline("the loop's body is in another file")
        read = names_read(surplus)
        if isinstance(surplus, ast.Name) and surplus.id in local_names(body.node):
            is_own = surplus.id not in names_read(body_of(body.node)[:-1])
            read = [] if is_own and surplus.id not in declared_outer(body.node) else read
        outer = {n: v for n in read if n not in self.names and (v := self._outer_value(n))}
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
