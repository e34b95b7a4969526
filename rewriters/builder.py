"""What a fixer works with: `FixBuilder` turns ast nodes and source text into a Fix.

    @fixer("CTL201")
    def use_cond(fault: Fault) -> Fix:
        fix, branch = FixBuilder(fault.frame.module), fault.node
        name = fix.fresh_name("if_true", branch)
        fix.replace_statements(branch, fill(
            '''
            def {name}():
                {body}
                return y
            y = {cond}({test}, {name}, lambda: y)
            ''',
            name=name,
            body=fix.text(branch.body),
            cond=fix.spell("tensorflow.cond", branch),
            test=fix.text(branch.test),
        ))
        return fix.finish("Use `tf.cond`")

Write each expression on one line, and blocks with four spaces. When the fix is applied:

- blocks take the file's indentation, long lines are wrapped and new defs get their blank lines;
- comments in replaced code move to the most similar new line;
- `if a: b`, `a; b` and `elif` are opened up where a statement has to go in;
- a fix that does not compile, leaves its finding or brings a new one is dropped.

Prefer several small edits to one large one: what is not edited keeps its layout. An edit must not
lie inside something that the same fix replaces; nest with `fix.text(node, {inner: "new"})` instead.

See also `fix.syntax` (parents, statements, blocks, scopes), `rewriters.names` (reads and writes),
`rewriters.liveness`, `rewriters.precedence.bracketed` and `rewriters.text.fill`.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import keyword
from collections.abc import Iterable
from functools import lru_cache

from ..analyzers.findings import Change, Edit, Fix, Reading, Span
from ..analyzers.model.modules import Module
from ..analyzers.source import span_of
from .edits import NOWHERE, REPLACEMENTS, contains
from .names import local_names
from .planning import Decline
from .precedence import ARGUMENT, bracketed
from .spelling import IN_V1, USUAL_ALIASES, import_place, spelling
from .syntax import Function, Statements, borrows_brackets, run_span, syntax_of
from .text import fill

__all__ = ["FixBuilder", "fill"]


class FixBuilder:
    def __init__(self, module: Module) -> None:
        """`module` is the file to edit, such as `fault.frame.module`."""
        self.module = module
        self.syntax = syntax_of(module)
        self.text = self.syntax.text
        """`text(node_or_statements, {inner_node: "new"})`: see `Syntax.text`."""
        self.operand = self.syntax.operand
        self._edits: list[Edit] = []

    def in_module(self, module: Module) -> FixBuilder:
        """A builder for another file, whose edits become part of this fix."""
        other = FixBuilder(module)
        other._edits = self._edits
        return other

    def finish(
        self,
        message: str,
        *,
        caution: str | None = None,
        readings: Iterable[Reading] = (),
        changes: Iterable[Change] = (),
    ) -> Fix:
        """`message` is imperative. `caution` says what to look at, and makes the fix unsafe."""
        edits = tuple(dict.fromkeys(self._edits))
        for outer, inner in itertools.permutations(edits, 2):
            if outer.action in REPLACEMENTS and _is_lost(inner, outer):
                raise ValueError(f"{inner} lies inside {outer}")
        return Fix(message, edits, caution, tuple(readings), tuple(changes))

    # Expressions

    def replace(self, node: ast.expr, expression: str) -> None:
        """Put `expression` in place of `node`, in brackets if it needs them there."""
        if any(isinstance(outer, ast.JoinedStr) for outer in self.syntax.ancestors(node)):
            raise Decline("it is inside an f-string")
        parent = self.syntax.parent(node)
        if isinstance(parent, ast.expr) and _has_no_node_in_libcst(node, parent):
            self.replace(parent, self.text(parent, {node: expression}))
        else:
            self._add("expression", span_of(node), self.syntax.fitted(expression, node))

    def add_argument(self, call: ast.Call, argument: str, index: int | None = None) -> None:
        """Add `"value"` after the positional arguments, or `"name=value"` after the keywords."""
        if index is None:
            is_keyword = bool(ast.parse(f"f({argument})").body[0].value.keywords)  # type: ignore
            named = sum(item.arg is not None for item in call.keywords)
            index = len(call.args) + named * is_keyword
        self._add(f"insert-item {index}", span_of(call), argument)

    def add_element(self, node: ast.expr, element: str, index: int | None = None) -> None:
        """Add to a list, a tuple or an unpacking target. Anything else becomes a tuple of two.

        To give a lone value several companions, use `replace`.
        """
        element = bracketed(element, ARGUMENT)
        if isinstance(node, ast.Tuple) and _has_no_node_in_libcst(node, self.syntax.parent(node)):
            parts = [self.text(part) for part in node.elts]
            parts.insert(len(parts) if index is None else index, element)
            self.replace(node, ", ".join(parts))
        elif isinstance(node, ast.List | ast.Tuple):
            index = len(node.elts) if index is None else index
            self._add(f"insert-item {index}", span_of(node), element)
        else:
            pair = [element, self.text(node)] if index == 0 else [self.text(node), element]
            self.replace(node, ", ".join(pair))

    def add_parameter(self, function: Function, parameter: str, index: int | None = None) -> None:
        """Add `"name"` after the parameters without defaults, or `"name=value"` after them all."""
        arguments = function.args
        if arguments.posonlyargs:
            raise Decline("the function has positional-only parameters")
        if index is None:
            index = len(arguments.args) - (0 if "=" in parameter else len(arguments.defaults))
        self._add(f"insert-item {index}", span_of(function), parameter)

    def replace_item(self, item: ast.expr | ast.keyword, text: str) -> None:
        """Replace an argument (`name=value` as a whole) or an element. Empty `text` removes it."""
        parent = self.syntax.parent(item)
        if isinstance(parent, ast.Call):
            items = sorted([*parent.args, *parent.keywords], key=span_of)
        else:
            assert isinstance(parent, ast.List | ast.Tuple)
            items = parent.elts
        self._add(f"replace-item {items.index(item)}", span_of(parent), text)  # type: ignore

    # Statements

    def replace_statements(self, statements: Statements, text: str) -> None:
        """Replace one statement, or a run of neighbours."""
        self._add("statements", run_span(statements), text)

    def delete(self, statements: Statements) -> None:
        self.replace_statements(statements, "")

    def insert_before(self, statement: ast.stmt, text: str) -> None:
        self._add("before", span_of(statement), text)

    def insert_after(self, statement: ast.stmt, text: str) -> None:
        self._add("after", span_of(statement), text)

    def wrap(self, statements: Statements, header: str) -> None:
        """Put statements under `header`, such as `"with tf.init_scope():"`. Edits inside hold."""
        self._add("wrap", run_span(statements), header)

    def decorate(self, definition: ast.FunctionDef | ast.ClassDef, decorator: str) -> None:
        """Add `@decorator` as the innermost one."""
        self._add("decorate", span_of(definition), decorator)

    # Names

    def spell(self, dotted: str, at: ast.AST) -> str:
        """The file's own way to write, say, `"tensorflow.where"` or `"keras.ops.cond"` at `at`.

        An import is added if none serves. `tensorflow.NAME` has its TF2 meaning, so in TF1 code
        `where` comes out as `tf.where_v2`. But there `cond`, `case` and `while_loop` come out as
        the v1 functions, which unwrap a sequence of one result. Where that matters, ask for
        `tensorflow.compat.v1.NAME` or `tensorflow.compat.v2.NAME`.
        """
        tf1 = self.module.versions.written_for_tf1
        if self.module.versions.moves_to_tf2:
            # `tensorflow` is TF1 until the move and TF2 after it, so name the version.
            tf1 = False
            if (name := dotted.removeprefix("tensorflow.")) in IN_V1:
                dotted = f"tensorflow.compat.v2.{name}"
        if spelled := spelling(self.syntax, dotted, at, tf1=tf1):
            return spelled
        package, dot, rest = dotted.partition(".")
        taken = _identifiers(self.syntax.tree)
        for name in (USUAL_ALIASES.get(package, package), package):
            if name not in taken:
                self.add_import(f"import {package}" + f" as {name}" * (name != package))
                return name + dot + rest
        raise Decline(f"it needs `{package}`, and that name means something else here")

    def add_import(self, line: str) -> None:
        """Add an import statement among those at the top of the file. Prefer `spell`."""
        action, anchor, text = import_place(self.syntax.tree, line)
        self._add(action, span_of(anchor), text)

    def fresh_name(self, wish: str, at: ast.AST) -> str:
        """`wish`, or else `wish_2` and so on: a name to bind at `at` that hides nothing."""
        functions = [n for n in self.syntax.ancestors(at) if isinstance(n, Function)]
        owner = functions[-1] if functions else self.syntax.tree
        span = span_of(owner) if functions else NOWHERE
        for number in itertools.count(1):
            name = f"{wish}_{number}" if number > 1 else wish
            claim = Edit(self.module.path, "name", span, name)
            used = name in _identifiers(owner) or name in local_names(self.syntax.tree)
            reserved = hasattr(builtins, name) or keyword.iskeyword(name)
            if not used and not reserved and claim not in self._edits:
                self._edits.append(claim)
                return name
        raise AssertionError

    def _add(self, action: str, span: Span, text: str) -> None:
        self._edits.append(Edit(self.module.path, action, span, text))


def _is_lost(inner: Edit, replacement: Edit) -> bool:
    if inner.path != replacement.path or not contains(replacement.span, inner.span):
        return False
    if replacement.action == "statements":
        at_start = inner.action == "before" and inner.span[:2] == replacement.span[:2]
        at_end = inner.action == "after" and inner.span[2:] == replacement.span[2:]
        return not (at_start or at_end or inner.action == "name")
    # `f(x)` is both an expression and, with the same span, a statement.
    return inner.action.split()[0] in ("expression", "insert-item", "replace-item")


def _has_no_node_in_libcst(node: ast.expr, parent: ast.AST) -> bool:
    if isinstance(node, ast.Tuple):
        return isinstance(parent, ast.Subscript) and node is parent.slice
    return isinstance(node, ast.Starred | ast.Slice) or borrows_brackets(node, parent)


@lru_cache(maxsize=16)
def _identifiers(tree: ast.AST) -> frozenset[str]:
    """Every variable that is mentioned anywhere below `tree`."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, ast.keyword):
            found.update(getattr(node, field, None) for field in ("id", "arg", "name"))
    return frozenset(found)
