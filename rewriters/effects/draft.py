"""A fix whose edits may nest, as when a draw is cast inside a `print` that is rewritten too."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ...analyzers.findings import Change, Fix, Reading
from ...analyzers.library.tensors import dtype_named_by
from ...analyzers.model.modules import Module
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Py
from ..builder import FixBuilder
from ..planning import Decline
from ..precedence import ATOM, bracketed
from ..spelling import spelling


@dataclass
class _Shared:
    drafts: dict[Module, Draft] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


class Draft:
    """Collects new text by node. `finish` makes one edit for each outermost node."""

    def __init__(self, fix: FixBuilder, sibling: Draft | None = None) -> None:
        self.fix = fix
        self.syntax = self.fix.syntax
        self.takeovers: dict[ast.AST, Callable[[], None]] = {}
        """Nodes that a function edits by itself, taking what lies inside them from `swaps`."""
        self._shared: _Shared = sibling._shared if sibling else _Shared()
        self._shared.drafts[fix.module] = self
        self._makers: dict[ast.AST, Callable[[], str]] = {}
        self._wrappers: dict[ast.AST, list[Callable[[str], str]]] = {}

    def in_module(self, module: Module) -> Draft:
        return self._shared.drafts.get(module) or Draft(self.fix.in_module(module), self)

    def put(self, node: ast.AST, text: str | Callable[[], str]) -> None:
        """A function is called at the end, so the `text` that it quotes has every inner change."""
        self._makers[node] = (lambda: text) if isinstance(text, str) else text

    def wrap(self, node: ast.expr, wrapper: Callable[[str], str]) -> None:
        self._wrappers.setdefault(node, []).append(wrapper)

    def call_method(self, node: ast.expr, method: str) -> None:
        self.wrap(node, lambda text: f"{bracketed(text)}.{method}()")

    def doubt(self, caution: str) -> None:
        """Make the fix unsafe."""
        self._shared.doubts.append(caution)

    def declare(self, change: Change) -> None:
        self._shared.changes.append(change)

    def tf(self, name: str, at: ast.AST) -> str:
        return self.fix.spell(f"tensorflow.{name}", at)

    def is_keras_only(self, at: ast.AST) -> bool:
        """Whether the file is written on `keras.ops`, and should stay free of TensorFlow."""
        tensorflow = spelling(self.syntax, "tensorflow.cast", at, tf1=False)
        return not tensorflow and self.fix.module.versions.keras == 3

    def dtype(self, dtype: str, at: ast.AST) -> str:
        """Source for a dtype's name. Anything else is source already."""
        if not dtype_named_by(Py("str", dtype)):
            return dtype
        return f'"{dtype}"' if self.is_keras_only(at) else self.tf(dtype, at)

    def cast(self, text: str, dtype: str, at: ast.AST) -> str:
        cast = "keras.ops.cast" if self.is_keras_only(at) else "tensorflow.cast"
        return f"{self.fix.spell(cast, at)}({text}, {dtype})"

    def text(self, node: ast.AST) -> str:
        maker = self._makers.get(node)
        text = maker() if maker else self.fix.text(node, self.swaps(node))
        for wrapper in self._wrappers.get(node, ()):
            text = wrapper(text)
        return text

    def operand(self, node: ast.expr, level: int = ATOM) -> str:
        return bracketed(self.text(node), level)

    def swaps(self, node: ast.AST) -> dict[ast.AST, str]:
        """The new text of the outermost changed nodes below `node`."""
        return {inner: self.text(inner) for inner in self._outermost(node)}

    def finish(self, message: str, *, readings: Iterable[Reading] = ()) -> Fix:
        for draft in list(self._shared.drafts.values()):
            draft._make_edits()
        doubts = list(dict.fromkeys(self._shared.doubts))
        caution = "; ".join(doubts[:3]) or None
        changes = dict.fromkeys(self._shared.changes)
        return self.fix.finish(message, caution=caution, readings=readings, changes=changes)

    def _make_edits(self) -> None:
        for node in [*self._makers, *self._wrappers]:
            for outer in self.syntax.ancestors(node):
                if isinstance(outer, ast.FormattedValue):
                    # An f-string is one token, so it is replaced as a whole.
                    self._wrappers.setdefault(self.syntax.parent(outer), []).append(_parsed)
        for node in self._outermost(self.syntax.tree):
            if node in self.takeovers:
                self.takeovers[node]()
            elif isinstance(node, ast.stmt):
                self.fix.replace_statements(node, self.text(node))
            elif isinstance(node, ast.expr):
                self.fix.replace(node, self.text(node))

    def _outermost(self, top: ast.AST) -> Iterator[ast.AST]:
        changed = dict.fromkeys([*self._makers, *self._wrappers, *self.takeovers])
        for node in changed:
            for outer in self.syntax.ancestors(node):
                if outer is top:
                    if node in self.takeovers and top is not self.syntax.tree:
                        raise Decline("it would take one graph conditional inside another")
                    yield node
                if outer is top or outer in changed:
                    break


def _parsed(text: str) -> str:
    try:
        ast.parse(f"({text})")
    except SyntaxError:
        raise Decline("it is inside an f-string") from None
    return text


def last_name(node: ast.AST) -> str:
    """The `b` of `a.b` and of `b`."""
    return getattr(node, "attr", None) or getattr(node, "id", "")


def quoted(node: ast.AST) -> str:
    """A node as messages show it."""
    return f"`{brief(node)}`"
