"""Nested edits that may reach several files, with the doubts that come up on the way."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ...analyzers.findings import Change, Fix, Reading
from ...analyzers.library.tensors import dtype_named_by
from ...analyzers.model.modules import Module
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Py
from ..builder import FixBuilder
from ..draft import Draft as NestedEdits
from ..planning import Decline
from ..precedence import bracketed
from ..spelling import requires_tensorflow


@dataclass
class _Shared:
    drafts: dict[Module, Draft] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    guesses: dict[str, tuple[str, str]] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)


class Draft(NestedEdits):
    """A node may be given new text, and be wrapped any number of times, as in casts."""

    def __init__(self, fix: FixBuilder, sibling: Draft | None = None) -> None:
        super().__init__(fix)
        self.syntax = self.fix.syntax
        self.takeovers: dict[ast.AST, Callable[[], None]] = {}
        """Nodes that a function edits by itself, taking what lies inside them from `swaps`."""
        self._shared: _Shared = sibling._shared if sibling else _Shared()
        self._shared.drafts[fix.module] = self
        self._wrappers: dict[ast.AST, list[Callable[[str], str]]] = {}

    def in_module(self, module: Module) -> Draft:
        return self._shared.drafts.get(module) or Draft(self.fix.in_module(module), self)

    def put(self, node: ast.AST, text: str | Callable[[], str]) -> None:
        """A function is called at the end, so the `text` that it quotes has every inner change."""
        self._replaced[node] = (lambda: text) if isinstance(text, str) else text

    def wrap(self, node: ast.AST, wrapper: Callable[[str], str]) -> None:
        self._replaced.setdefault(node, lambda: self.inside(node))
        self._wrappers.setdefault(node, []).append(wrapper)

    def call_method(self, node: ast.expr, method: str) -> None:
        self.wrap(node, lambda text: f"{bracketed(text)}.{method}()")

    def doubt(self, text: str) -> None:
        """Make the fix unsafe."""
        self._shared.doubts.append(text)

    def offer_guess(self, dtype: str, shorter: str, doubt: str) -> None:
        """A fix that needs a look anyway reads better with the `shorter` source for `dtype`."""
        self._shared.guesses[dtype] = shorter, doubt

    def declare(self, change: Change) -> None:
        self._shared.changes.append(change)

    def tf(self, name: str, at: ast.AST) -> str:
        return self.fix.spell(f"tensorflow.{name}", at)

    def is_keras_only(self, at: ast.AST) -> bool:
        """Whether the file is written on `keras.ops`, and should stay free of TensorFlow."""
        return not requires_tensorflow(self.syntax, at) and self.fix.module.versions.keras == 3

    def dtype(self, dtype: str, at: ast.AST) -> str:
        """Source for a dtype's name. Anything else is source already."""
        if self._shared.doubts and dtype in self._shared.guesses:
            dtype, doubt = self._shared.guesses[dtype]
            self.doubt(doubt)
        if not dtype_named_by(Py("str", dtype)):
            return dtype
        return f'"{dtype}"' if self.is_keras_only(at) else self.tf(dtype, at)

    def cast(self, text: str, dtype: str, at: ast.AST) -> str:
        cast = "keras.ops.cast" if self.is_keras_only(at) else "tensorflow.cast"
        return f"{self.fix.spell(cast, at)}({text}, {dtype})"

    def text(self, node: ast.AST, swaps: dict[ast.AST, str] | None = None) -> str:
        self._require_true_position(node)
        text = super().text(node, swaps)
        for wrapper in self._wrappers.get(node, ()):
            text = wrapper(text)
        return text

    def swaps(self, node: ast.AST) -> dict[ast.AST, str]:
        """The new text of the outermost changed nodes below `node`."""
        return {inner: self.text(inner) for inner in self._outermost(self._replaced, within=node)}

    def finish(self, message: str, *, readings: Iterable[Reading] = ()) -> Fix:
        for draft in list(self._shared.drafts.values()):
            draft.commit()
        doubts = list(dict.fromkeys(self._shared.doubts))
        caution = "; ".join(doubts[:3]) or None
        changes = dict.fromkeys(self._shared.changes)
        return self.fix.finish(message, caution=caution, readings=readings, changes=changes)

    def commit(self) -> None:
        for node in list(self._replaced):
            for part in self._fields_around(node):
                # An f-string is one token, so it is replaced as a whole.
                self.wrap(self.syntax.parent(part), _parsed)
        if self.takeovers.keys() - set(self._outermost([*self.takeovers, *self._replaced])):
            raise Decline("it would take one graph conditional inside another")
        for node, take_over in self.takeovers.items():
            take_over()
            for inner in ast.walk(node):
                self._replaced.pop(inner, None)
        super().commit()

    def _fields_around(self, node: ast.AST) -> list[ast.AST]:
        return [n for n in self.syntax.ancestors(node) if isinstance(n, ast.FormattedValue)]

    def _require_true_position(self, node: ast.AST) -> None:
        """Before Python 3.12, `ast` may misplace what stands in an f-string of several lines."""
        if self._fields_around(node):
            found = ast.parse(f"({_parsed(self.fix.text(node))})", mode="eval").body
            if ast.unparse(found) != ast.unparse(node):
                raise Decline("it is inside an f-string")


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
