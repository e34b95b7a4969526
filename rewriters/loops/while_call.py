"""The source of one `tf.while_loop`: its `cond`, `body`, `loop_vars` and result."""

from __future__ import annotations

import ast
from functools import cached_property

from ...analyzers.model.events import Call
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Function as FunctionValue
from ...analyzers.model.values import Items, Partial, Value, constant, integer, is_none
from ..builder import FixBuilder
from ..draft import Draft
from ..liveness import is_live_after
from ..names import body_of, local_names, occurrences, own_nodes
from ..planning import Decline
from ..syntax import Syntax

Display = ast.List | ast.Tuple


class Callback:
    """The function that is given as `cond` or `body`."""

    def __init__(self, loop: WhileCall, role: str, callee: Value | None) -> None:
        self.role, self._loop = role, loop
        bound, named = 0, set[str]()
        while isinstance(callee, Partial):
            bound, named = bound + len(callee.args), named | callee.kwargs.keys()
            callee = callee.target
        if not isinstance(callee, FunctionValue) or getattr(callee.syntax, "decorator_list", None):
            raise Decline(f"the loop's `{role}` is not a plain function of this project")
        self.function, self.node, self._bound = callee, callee.syntax, bound
        self.draft = loop.draft_for(callee)
        self.fix, self.syntax = self.draft.fix, self.draft.fix.syntax
        arguments = self.node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        required = len(positional) - len(arguments.defaults)
        self._all = [p for p in positional[bound:] if p.arg not in named]
        self.parameters = [p for p in positional[bound:required] if p.arg not in named]
        """Those that the loop must fill."""
        self.names = [parameter.arg for parameter in self.parameters]

    @cached_property
    def frame(self) -> Frame | None:
        call = self._loop.call
        frames = (f for f in reversed(call.frame.run.entered) if f.caller is call.frame)
        return next((f for f in frames if f.function is self.function), None)

    def parameter(self, position: int) -> ast.arg | None:
        return self._all[position] if position < len(self._all) else None

    def results(self) -> list[ast.expr]:
        if isinstance(self.node, ast.Lambda):
            return [self.node.body]
        returns = (n for n in own_nodes(self.node.body) if isinstance(n, ast.Return))
        return [statement.value for statement in returns if statement.value]

    def add_parameter(self, name: str, position: int | None = None) -> None:
        """By default it goes last, where `*args` takes it anyway if nothing reads that."""
        rest = self.node.args.vararg
        is_unread = rest and not occurrences(rest.arg, body_of(self.node))
        if is_unread and position is None and self.role == "cond":
            return
        if rest or len(self.node.args.args) - len(self.node.args.defaults) != self._end:
            raise Decline(f"the parameters of the loop's `{self.role}` cannot take one more")
        if position is None:
            self.draft.add(self.node, name)
        else:
            self.fix.add_parameter(self.node, name, self._bound + position)

    def require_sole_use(self) -> None:
        """An edit to it must not reach any other caller."""
        holder = self.syntax.parent(self.node)
        if isinstance(self.node, ast.Lambda):
            if not isinstance(holder, ast.Assign):
                return
            name = ast.unparse(holder.targets[0])
        else:
            name = self.node.name
        scope = self.syntax.scope_of(self.node)
        if isinstance(scope, ast.ClassDef) or self.fix.module is not self._loop.fix.module:
            trees = {self.syntax.tree, self._loop.fix.syntax.tree}
            nodes = (node for tree in trees for node in ast.walk(tree))
            used = [n for n in nodes if name in (getattr(n, "attr", 0), getattr(n, "id", 0))]
        else:
            used = occurrences(name, body_of(scope))
        reads = [node for node in used if isinstance(getattr(node, "ctx", None), ast.Load)]
        if len(reads) > 1 and not _is_redefined(self.syntax, name, self.node, reads):
            raise Decline(f"`{name}` is also used outside this loop")

    @property
    def _end(self) -> int:
        return self._bound + len(self.parameters)


def _is_redefined(syntax: Syntax, name: str, node: ast.AST, reads: list) -> bool:
    """Whether a script defines `name` anew for each loop, so that one read sees this one."""
    siblings = syntax.block_of(syntax.statement_of(node))
    rows = [s.lineno for s in siblings if getattr(s, "name", None) == name]
    start = getattr(node, "lineno", 0)
    end = min((row for row in rows if row > start), default=1 << 30)
    same_scope = all(syntax.scope_of(read) is syntax.scope_of(node) for read in reads)
    return same_scope and sum(start <= read.lineno < end for read in reads) == 1


class WhileCall:
    def __init__(self, draft: Draft, call: Call | None) -> None:
        if call is None or not call.name.endswith(".while_loop"):
            raise Decline(f"`{call.name if call else 'the loop'}` has no loop variables to hold it")
        if call.partial or not isinstance(call.node, ast.Call) or not call.arg_node(2, "loop_vars"):
            raise Decline("the loop's arguments are not written out in its call")
        self.call, self.node = call, call.node
        self._drafts = {draft.fix.module: draft}
        self.draft = self.draft_for(call.frame)
        self.fix, self.syntax = self.draft.fix, self.draft.fix.syntax
        self.statement = self.syntax.statement_of(self.node)

    def draft_for(self, owner: Frame | FunctionValue) -> Draft:
        if owner.module not in self._drafts:
            builder: FixBuilder = next(iter(self._drafts.values())).fix
            self._drafts[owner.module] = Draft(builder.in_module(owner.module))
        return self._drafts[owner.module]

    def commit(self) -> None:
        for draft in self._drafts.values():
            draft.commit()

    @cached_property
    def cond(self) -> Callback:
        return Callback(self, "cond", self.call.arg(0, "cond"))

    @cached_property
    def body(self) -> Callback:
        return Callback(self, "body", self.call.arg(1, "body"))

    @cached_property
    def variables(self) -> Display:
        return self._display(2, "loop_vars")

    @property
    def invariants(self) -> Display | None:
        given = self.call.arg(3, "shape_invariants")
        if given is None or is_none(given) or self.call.name != "tf.while_loop":
            return None
        return self._display(3, "shape_invariants")

    @property
    def unwraps(self) -> bool:
        """Whether one loop variable comes back bare."""
        return self.call.v1 and not constant(self.call.kwargs.get("return_same_structure"))

    @property
    def targets(self) -> Display | None:
        """The names into which the result is unpacked."""
        match self.statement:
            case ast.Assign(targets=[ast.Tuple() | ast.List() as target], value=self.node):
                return None if has_star(target) else target
        return None

    def wanted_positions(self) -> set[int]:
        """The loop variables that the code evidently takes from the result."""
        if self.targets:
            names = [getattr(target, "id", "") for target in self.targets.elts]
            live = (is_live_after(self.syntax, name, self.statement) for name in names)
            return {n for n, is_live in enumerate(live) if is_live and names[n] != "_"}
        uses: list[ast.expr] = [self.node]
        match self.syntax.parent(self.node):
            case ast.Assign([ast.Name() as target]):
                uses += occurrences(target.id, body_of(self.syntax.scope_of(target)))
        indices = (getattr(self.syntax.parent(use), "slice", None) for use in uses)
        found = (integer(self.call.frame.value(index)) for index in indices)
        return {position for position in found if position is not None}

    def open_shape(self) -> str:
        return f"{self.fix.spell('tensorflow.TensorShape', self.node)}(None)"

    def thread_outer(self, name: str, invariant: str | None = None) -> None:
        """Make `name`, which the body takes from around the call, the last loop variable."""
        count = len(self.variables.elts)
        if name in local_names(self.cond.node) or name in local_names(self.body.node):
            raise Decline(f"`{name}` means something else inside the loop")
        if name not in local_names(self.call.frame.syntax) or self.body.draft is not self.draft:
            raise Decline(f"`{name}` does not belong to the function that runs the loop")
        if len(self.body.names) != count:
            raise Decline("the body does not take one value for each loop variable")
        drop_declaration(self.body, name)
        for callback in self.cond, self.body:
            callback.require_sole_use()
            callback.add_parameter(name)
        for returned in self.body.results():
            self._add_result(returned, name, count)
        self.draft.add(self.variables, name)
        if self.invariants:
            self.draft.add(self.invariants, invariant or self.open_shape())
        if self.targets and len(self.targets.elts) == count:
            self.draft.add(self.targets, name)
        else:
            self.unpack(extra=name)

    def _add_result(self, returned: ast.expr, item: str, count: int) -> None:
        draft = self.body.draft
        if isinstance(returned, Display) and not has_star(returned):
            if len(returned.elts) != count:
                raise Decline("the body does not return one value for each loop variable")
            draft.add(returned, item)
        elif count == 1 and self.body.frame:
            if isinstance(self.body.frame.value(returned), Items):
                raise Decline("the body's result is not written out where it returns")
            draft.replace(returned, lambda: f"{draft.inside(returned)}, {item}")
        else:
            raise Decline("the body's result is not written out where it returns")

    def unpack(self, *, extra: str | None = None, stacked: dict[int, str] | None = None) -> None:
        """Unpack a result that is used whole, and put it together again from the old variables.

        `extra` takes a new last variable. `stacked` has a template for some of the old ones.
        """
        draft, statement, count = self.draft, self.statement, len(self.variables.elts)
        whole, picked = self.node, 0 if count == 1 and self.unwraps else None
        match self.syntax.parent(self.node):
            case ast.Subscript(slice=index) as item if picked is None:
                position = constant(self.call.frame.value(index))
                if type(position) is int and -count <= position < count:
                    whole, picked = item, position % count
        self._require_run_once(whole)
        names, rest = ["_"] * count, None
        is_value = getattr(statement, "value", None) is whole
        match statement:
            case ast.Expr() if is_value:
                pass
            case ast.Assign(targets=[target]) if is_value and picked is not None and not stacked:
                names[picked] = self.fix.text(target)
            case _:
                kept = range(count) if picked is None else [picked]
                for position in kept:
                    names[position] = self.fix.fresh_name(self._wish(position), statement)
                parts = [(stacked or {}).get(n, "{}").format(names[n]) for n in kept]
                rest = parts[0] if picked is not None else self.packed(parts)
        if "_" in names:
            names = [spare_name(self.fix, statement) if n == "_" else n for n in names]
        targets = ", ".join([*names, *filter(None, [extra])]) + "," * (count == 1 and not extra)

        def unpacked() -> str:
            after = "" if rest is None else "\n" + draft.inside(statement, {whole: rest})
            return f"{targets} = {draft.text(self.node)}{after}"

        draft.replace(statement, unpacked)

    def _wish(self, position: int) -> str:
        parameter = self.body.parameter(position)
        return f"final_{parameter.arg.strip('_') or position}" if parameter else f"final_{position}"

    def packed(self, parts: list[str]) -> str:
        if isinstance(self.variables, ast.List):
            return f"[{', '.join(parts)}]"
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"

    def _require_run_once(self, node: ast.AST) -> None:
        if not isinstance(self.statement, ast.Assign | ast.Expr | ast.Return):
            raise Decline("the loop is part of a larger statement")
        for outer in self.syntax.ancestors(node):
            if outer is self.statement:
                return
            if not isinstance(outer, ast.Call | ast.BinOp | ast.Subscript | Display):
                raise Decline("the loop is part of a larger expression")

    def _display(self, position: int, keyword: str) -> Display:
        written, value = self.call.arg_node(position, keyword), self.call.arg(position, keyword)
        node = value.node if value and value.frame is self.call.frame else None
        if isinstance(written, ast.Name):
            scope = body_of(self.syntax.scope_of(written))
            if len(occurrences(written.id, scope)) > 2:
                node = None
        elif node is not written:
            node = None
        if not isinstance(node, Display) or has_star(node):
            raise Decline(f"`{keyword}` is not a list or tuple that is written out for this loop")
        return node


def has_star(display: Display) -> bool:
    return any(isinstance(element, ast.Starred) for element in display.elts)


def spare_name(fix: FixBuilder, at: ast.AST) -> str:
    """`_`, unless the code reads that, as it does where `_` is gettext."""
    mentions = occurrences("_", body_of(fix.syntax.scope_of(at)))
    is_read = any(isinstance(mention.ctx, ast.Load) for mention in mentions)
    return fix.fresh_name("unused", at) if is_read else "_"


def drop_declaration(callback: Callback, name: str) -> None:
    """Take `name` out of `nonlocal` and `global` statements, as it becomes a parameter."""
    for node in own_nodes(body_of(callback.node)):
        if isinstance(node, ast.Nonlocal | ast.Global) and name in node.names:
            others = ", ".join(other for other in node.names if other != name)
            callback.draft.replace(node, others and f"{type(node).__name__.lower()} {others}")
