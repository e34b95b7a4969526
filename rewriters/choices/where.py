"""An `if`, a conditional expression or a `cond` that is meant element by element -> `tf.where`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial

from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Array, Dict, Items, Py, Tensor, Unknown, Value
from ..builder import fill
from ..liveness import is_bound_before
from ..names import names_read, parameters
from ..planning import Decline
from ..selections import is_always_evaluated
from .arms import Arms, Place
from .assignments import assigned_pairs
from .conditions import Test, is_repeatable, predicate, split_test, tested_values
from .dtypes import Like, like_for_choice, meetings, reads_after
from .lines import Lines, name_for
from .lining import Shapes, condition_value
from .movable import has_graph_effect, require_movable
from .pairs import Term, where
from .paths import Block, arms_of, outputs_of, returns_in, take_in, values_before
from .ranks import (
    along_first_axis,
    with_axes,
)
from .site import Site
from .sorts import alternatives, may_be_tensor
from .steps import Path, Step, may_be_shielded, scales_nan
from .trees import Display, Fork, Names, Tree, forks, joined, leaves

_RESULT = "the result"
_UNSET = Term("", [], False)
"""What a name holds after branches of which only some set it."""


def rewrite_as_where(site: Site, node: ast.If | ast.expr) -> None:
    """Make the edits for an `if`, a conditional expression or a call of `cond`."""
    if isinstance(node, ast.If):
        _rewrite_statement(site, node)
        return
    site.statement, site.extent = site.syntax.statement_of(node), [node]
    writer = _Writer(site, has_room=is_always_evaluated(site.syntax, node))
    text = writer.text(writer.tree(node, {}, ()), [node])
    statements, (text,) = writer.lines.resolve([text])
    if statements:
        site.fix.insert_before(site.statement, "\n".join(statements))
    site.fix.replace(node, text)


def _rewrite_statement(site: Site, node: ast.If) -> None:
    run, tail = take_in(site, node)
    writer = _Writer(site, has_room=True)
    writer.require_no_effects([*node.body, *node.orelse, *tail])
    if returns := returns_in(node):
        text = writer.text(writer.run([node, *tail], {}, ())[_RESULT], [returns[0].value or node])
        statements, (text,) = writer.lines.resolve([text])
        site.fix.replace_statements(run, "\n".join([*statements, f"return {_bare(text)}"]))
        return
    outputs = writer.outputs = outputs_of(site, node)
    if not outputs:
        raise Decline("the branches set nothing that is read later")
    test = split_test(site, node.test)
    if test.flags and test.is_and and not node.orelse:
        writer.settled = node.test
    names = writer.run([node], {}, ())
    texts = [writer.text(names[name], reads_after(site.frame, name, node)) for name in outputs]
    statements, texts = writer.lines.resolve(texts)
    text = "\n".join([*statements, *_assignments(outputs, texts)])
    if writer.settled:
        text = fill("if {flags}:\n    {text}", flags=test.flag_text(site), text=text)
    site.fix.replace_statements(run, text)


def _assignments(names: Sequence[str], texts: Sequence[str]) -> list[str]:
    """One statement for each name, in an order in which each text still sees the old values."""
    waiting = dict(zip(names, texts, strict=True))
    statements = []
    while waiting:
        reads = {name: names_read(ast.parse(text)) for name, text in waiting.items()}
        free = (n for n in waiting if all(n not in reads[other] for other in reads if other != n))
        if (name := next(free, None)) is None:
            together = _bare(f"({', '.join(waiting.values())})")
            return [*statements, f"{', '.join(waiting)} = {together}"]
        statements.append(f"{name} = {waiting.pop(name)}")
    return statements


def _bare(text: str) -> str:
    is_short_tuple = isinstance(ast.parse(text, mode="eval").body, ast.Tuple) and len(text) < 70
    return text[1:-1] if is_short_tuple else text


class _Writer:
    """Runs the arms on source text, and gathers the choices for each name in a tree."""

    def __init__(self, site: Site, *, has_room: bool) -> None:
        self.site = site
        self.lines = Lines(site, has_room=has_room)
        self.arms = Arms(site, self.lines)
        self.arms.nested = self._nested
        self.settled: ast.expr | None = None
        """A test whose flags stay in a Python `if` around the result."""
        self.outputs: Sequence[str] = ()
        self._origins: dict[int, tuple[Term, ast.expr | ast.AugAssign, Names, Path]] = {}
        self._kept: dict[int, tuple[Tree, str]] = {}
        self._names: Names = {}

    def require_no_effects(self, code: Sequence[ast.AST]) -> None:
        if has_graph_effect(self.site, code):
            raise Decline(
                "a branch has an effect, which cannot happen for some elements only; "
                "you may mean `tf.reduce_any` or `tf.reduce_all`"
            )
        require_movable(self.site, code)

    def run(self, block: Block, names: Names, path: Path) -> Names:
        for index, statement in enumerate(block):
            if isinstance(statement, ast.Return) and statement.value:
                return {_RESULT: self.tree(statement.value, names, path)}
            if isinstance(statement, ast.If):
                tail = block[index + 1 :] if returns_in(statement) else ()
                arms = [partial(self.run, arm, names) for arm in arms_of(statement, tail)]
                names = self._fork(statement.test, arms, names, path)
                if returns_in(statement):
                    return names
            elif (pairs := assigned_pairs(statement)) is not None:
                names = names | {name: self.tree(value, names, path) for name, value in pairs}
            else:
                raise Decline(f"`{brief(statement)}` has no meaning element by element")
        return names

    def tree(self, node: ast.expr | ast.AugAssign, names: Names, path: Path) -> Tree:
        if choice := self._choice(node):
            test, *bodies = choice
            self.require_no_effects([part for body in bodies for part in body])
            arms = [partial(self.run, body, names) for body in bodies]
            return self._fork(test, arms, names, path)[_RESULT]
        if isinstance(node, ast.Tuple | ast.List) and len(node.elts) > 1:
            parts = [self.tree(part, names, path) for part in node.elts]
            return Display("()" if isinstance(node, ast.Tuple) else "[]", parts)
        if isinstance(node, ast.Name) and isinstance(names.get(node.id), Display):
            return names[node.id]
        text = self.arms.text(node, self._place(names, path))
        term = self._term(text, alternatives(self.site.value(node)), node, names)
        self._origins[id(term)] = term, node, names, path
        return term

    def _needed_on(self, tree: Tree, path: Path) -> Tree:
        """`tree`, computed afresh if a condition that was passed since then calls for a guard."""
        if isinstance(tree, Fork):
            arms = [self._needed_on(arm, path) for arm in (tree.if_true, tree.if_false)]
            is_same = arms[0] is tree.if_true and arms[1] is tree.if_false
            return tree if is_same else Fork(tree.test, tree.step, *arms)
        if id(tree) not in self._origins:
            return tree
        _, node, names, own = self._origins[id(tree)]
        later = tuple(step for step in path if step not in own)
        value = self.site.value(node)
        if not may_be_shielded(value, later) and not scales_nan(value, later):
            return tree
        return self.tree(node, names, (*own, *later))

    def _term(self, text: str, values: Sequence[Value], node: ast.AST, names: Names) -> Term:
        was_chosen = any(isinstance(names.get(name), Fork) for name in names_read(node))
        is_tensor = was_chosen or all(map(may_be_tensor, values))
        return Term(text, values, is_tensor, self.lines.is_name(text))

    def _choice(self, node: ast.AST) -> tuple[ast.expr, Block, Block] | None:
        """The test of a choice that is an expression, and each arm as a block that returns."""
        site = self.site
        if isinstance(node, ast.IfExp) and tested_values(site, node.test):
            return node.test, [ast.Return(node.body)], [ast.Return(node.orelse)]
        if site.callee(node) not in ("tf.cond", "keras.ops.cond") or not isinstance(node, ast.Call):
            return None
        test, *functions = cond_arguments(node)
        return test, *(self._body(node, function) for function in functions)  # type: ignore

    def _body(self, call: ast.Call, function: ast.expr) -> Block:
        site = self.site
        syntax = getattr(site.value(function), "syntax", None)
        is_near = isinstance(syntax, ast.Lambda | ast.FunctionDef) and (
            syntax is function or site.syntax.scope_of(syntax) is site.frame.syntax
        )
        if not is_near or parameters(syntax) or getattr(syntax, "decorator_list", None):  # type: ignore
            raise Decline(f"`{brief(function)}` is no plain function defined beside the call")
        site.frames += [frame for frame in site.frames_below(call) if frame.syntax is syntax]
        if isinstance(syntax, ast.Lambda):
            return [ast.Return(syntax.body)]
        assert isinstance(syntax, ast.FunctionDef)
        site.extent = [*site.extent, syntax]
        if len(reads_after(site.frame, syntax.name, syntax)) == 1:
            site.fix.delete(syntax)
        return syntax.body

    def _place(self, names: Names, path: Path) -> Place:
        self._names = names
        return Place(path, {name: partial(self._kept_as, name, names[name]) for name in names})

    def _nested(self, node: ast.AST, place: Place) -> str | None:
        if isinstance(node, ast.IfExp | ast.Call) and place.path:
            is_choice = isinstance(node, ast.IfExp) and tested_values(self.site, node.test)
            if is_choice or self.site.callee(node) in ("tf.cond", "keras.ops.cond"):
                names = self._names
                text = self.text(self.tree(node, names, place.path), [node])
                self._names = names
                return text
        return None

    def _kept_as(self, name: str, tree: Tree, path: Path) -> str:
        """The name under which later statements of an arm find what it has computed."""
        if tree is _UNSET:
            raise Decline(f"`{name}` is read later, and has no value if one branch is taken")
        outer, tree = self._names, self._needed_on(tree, path)
        self._names = outer
        if id(tree) not in self._kept:
            site = self.site
            text = self.text(tree, reads_after(site.frame, name, site.statement, inside=True))
            is_free = not self.lines.binds(name) and is_unused(site, name)
            token = (
                text if text.isidentifier() else self.lines.keep(text, name, has_own_name=is_free)
            )
            self._kept[id(tree)] = tree, token
        return self._kept[id(tree)][1]

    def _fork(
        self, node: ast.expr, arms: Sequence[partial[Names]], names: Names, path: Path
    ) -> Names:
        site = self.site
        is_python = not tested_values(site, node)
        test = Test([node], [], True) if is_python else split_test(site, node)
        if node is self.settled:
            test = test._replace(flags=[])
        if not names.keys().isdisjoint(names_read(test.flags)):
            raise Decline(f"`{brief(node)}` tests a name that the branch has set")
        has_room = self.lines.has_room
        step = None
        if test.flags:
            # Nothing that the flags keep from running may move above them.
            self.lines.has_room = False
        if not is_python:
            text = predicate(site, test, self.arms.in_condition(node, self._place(names, path)))
            token = self.lines.define(text, name_for(node), is_repeatable=is_repeatable(site, node))
            step = Step(token, condition_value(site, node), True)
        paths = [(*path, step._replace(chosen=way)) if step else path for way in (True, False)]
        if test.flags and step:
            # An arm that the flags can choose by themselves does not depend on the tensor then.
            paths[test.is_and] = path
        first, second = (arm(way) for arm, way in zip(arms, paths, strict=True))
        self.lines.has_room = has_room
        if (_RESULT in first) != (_RESULT in second):
            raise Decline("one branch returns a value and the other none")
        merged: Names = {}
        for name in {**first, **second}:
            ways = zip((first, second), paths, strict=True)
            if first.get(name) is second.get(name):
                merged[name] = first[name]
                continue
            trees = [
                self._needed_on(arm[name], way) if name in arm else self._before(name, way)
                for arm, way in ways
            ]
            these, those = (tree or _UNSET for tree in trees)
            is_set = these is not _UNSET and those is not _UNSET
            merged[name] = joined(test, step, these, those) if is_set else _UNSET
        return merged

    def _before(self, name: str, path: Path) -> Term | None:
        site = self.site
        if not is_bound_before(site.syntax, name, site.statement):
            return None
        values = values_before(site, name, site.statement)
        text = name
        if len(values) == 1 and name in self.outputs:
            text = self.arms.from_before(name, None, values[0], Place(path, {}))
        return Term(text, values, all(map(may_be_tensor, values)), self.lines.is_name(text))

    def text(self, tree: Tree, used_at: Sequence[ast.AST]) -> str:
        if isinstance(tree, Display):
            parts = ", ".join(self.text(part, []) for part in tree.parts)
            return tree.brackets[0] + parts + tree.brackets[1]
        if isinstance(tree, Term):
            return tree.text
        values = [value for leaf in leaves(tree) for value in leaf.values]
        for value in values:
            is_plain = isinstance(value, Py) and value.kind not in ("NoneType", "str", "bytes")
            if not is_plain and not isinstance(value, Tensor | Unknown):
                sort = (
                    "list or dict" if isinstance(value, Items | Dict | Array) else "Python object"
                )
                raise Decline(f"a branch gives a {sort}, which cannot be chosen element by element")
        if all(isinstance(value, Py) and value.kind == "bool" for value in values):
            self.site.caution("this gives an answer for each element; you may mean one for all")
        met = meetings(self.site, used_at)
        like = like_for_choice(self.site, values, met)
        conditions = [fork.step.value for fork in forks(tree) if fork.step]
        return self._chosen(tree, like, Shapes(self.site, values, conditions, met.tensors)).text

    def _chosen(self, tree: Tree, like: Like | None, shapes: Shapes) -> Term:
        site = self.site
        if id(tree) in self._kept:
            values = [value for leaf in leaves(tree) for value in leaf.values]
            is_tensor = not isinstance(tree, Term) or tree.is_tensor
            return Term(self._kept[id(tree)][1], values, is_tensor, True)
        if not isinstance(tree, Fork):
            assert isinstance(tree, Term)
            return tree
        first, second = (self._chosen(arm, like, shapes) for arm in (tree.if_true, tree.if_false))
        text = first.text
        if tree.step:
            condition = with_axes(site, tree.step.text, shapes.missing_axes(tree.step.value))
            names = [arm.text for arm in (first, second) if arm.is_name and arm.is_tensor]
            if names and not self.arms.guards and shapes.is_unrelated_vector(tree.step.value):
                condition = along_first_axis(site, tree.step.text, names[0])
            text = where(site, condition, first, second, like)
        text = tree.test.around(site, text, first.text, second.text)
        always = first.is_tensor and second.is_tensor
        return Term(text, [*first.values, *second.values], always or not tree.test.flags)


def cond_arguments(call: ast.Call) -> list[ast.expr]:
    """The predicate and both functions."""
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    wanted = ("pred", "true_fn", "false_fn")[len(call.args) :]
    found = [*call.args[:3], *(named[name] for name in wanted if name in named)]
    if len(found) != 3 or any(isinstance(argument, ast.Starred) for argument in found):
        raise Decline("the arguments of `cond` are not written out")
    return found


def is_unused(site: Site, name: str) -> bool:
    """Whether `name` means nothing outside the code that is rewritten."""
    inside = {node for part in site.extent for node in ast.walk(part)}
    everywhere = ast.walk(site.frame.syntax)
    return not any(
        getattr(node, "id", None) == name or getattr(node, "arg", None) == name
        for node in everywhere
        if node not in inside and not isinstance(node, ast.keyword)
    )
