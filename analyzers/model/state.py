"""The state of one file's analysis: scopes, frames and the journal of stores."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..results import Clue
from .events import Event, TracedRead
from .modes import Mode, Region
from .values import UNKNOWN, Class, Function, Instance, Value, Wrapped
from .words import Words

if TYPE_CHECKING:
    from .modules import Module

Slots = dict[Any, Value]
_EAGER = Mode()


class Scope:
    absent: frozenset[str] = frozenset()
    """The names that were looked for in vain among the globals."""

    def __init__(self, parent: Scope | None, born: Region | None, module: Module) -> None:
        self.slots: Slots = {}
        self.parent = parent
        self.born = born
        self.module = module
        self.outer_names: dict[str, Scope] = {}
        """Where the names declared `global` or `nonlocal` live."""


class Return(NamedTuple):
    value: Value
    node: ast.AST
    region: Region | None


class Frame:
    """One run of a function's body, or of a module's."""

    result: Value = UNKNOWN
    is_imagined: bool = False
    """It stands for callers that we have not seen."""
    is_skimmed: bool = False
    """It works out a global of another file, and follows no calls to do so."""
    suspends: bool = False
    """It is a generator."""

    def __init__(
        self,
        run: Run,
        scope: Scope,
        function: Function | None = None,
        caller: Frame | None = None,
        call_node: ast.AST | None = None,
    ) -> None:
        self.run = run
        self.scope = scope
        self.module = scope.module
        self.function = function
        self.caller = caller
        self.call_node = call_node
        self.mode: Mode = caller.mode if caller else _EAGER
        self.first_mode = self.mode
        self.region: Region | None = caller.region if caller else None
        self.entered = self.region
        """The region from which it was called."""
        self.depth: int = caller.depth + 1 if caller else 0
        self.values: dict[ast.AST, Value] = {}
        """The value of each expression that ran, each assigned name and each parameter."""
        self.returns: list[Return] = []

    @property
    def definition(self) -> str:
        return self.function.definition if self.function else "<module>"

    @property
    def syntax(self) -> ast.AST:
        return self.function.syntax if self.function else self.module.tree

    def value(self, node: ast.AST | None) -> Value:
        return UNKNOWN if node is None else self.values.get(node, UNKNOWN)

    @property
    def start(self) -> Frame:
        """The outermost of its callers."""
        frame = self
        while frame.caller is not None:
            frame = frame.caller
        return frame

    def stack(self) -> Iterator[Frame]:
        """This frame and its callers, innermost first."""
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.caller

    @property
    def receiver(self) -> Value | None:
        """The first argument, if this is a method."""
        function = self.function
        parameters = function.syntax.args.args if function and function.owner else ()
        return self.value(parameters[0]) if parameters else None

    def premises(self, claim: str) -> set[str]:
        """That `claim` holds of this function and of each caller."""
        return {f.module.premise(f.syntax, claim) for f in self.stack() if f.function}

    def mentions(self, words: Words) -> bool:
        return self.module.mentions(self.function.syntax if self.function else None, words)

    def within(self, region: Region | None, mode: Mode | None = None) -> _Within:
        return _Within(self, region, mode or self.mode)


@dataclass(slots=True)
class _Within:
    """A class, as a generator would cost three times as much on this busy path."""

    frame: Frame
    region: Region | None
    mode: Mode

    def __enter__(self, *_: object) -> None:
        frame = self.frame
        frame.region, self.region = self.region, frame.region
        frame.mode, self.mode = self.mode, frame.mode

    __exit__ = __enter__


@dataclass(slots=True)
class Change:
    slots: Slots
    key: Any
    before: Value | None
    after: Value


class Run:
    """The analysis of the code that starts in one file. It shares only syntax with other runs."""

    def __init__(self, module: Module, listener: Callable[[Event], None]) -> None:
        self.module = module
        self.workspace = module.workspace
        self.tracing_decorators = module.workspace.project.options.tracing_decorators
        self.listener = listener
        self.muted = False
        self.functions_run_eagerly = False
        self.may_presume = self.has_presumed = False
        """Of the present starting point. See `graph_code`."""
        self.globals: dict[str, Scope] = {}
        """The scope of each module that was looked into."""
        self.refuted: set[str] = set()
        self.clues: set[Clue] = set()
        self.homes: dict[Module, list[str]] = {}
        """The packages in which the objects of each module are looked for. See `leads`."""
        self.keras_callbacks: set[str] = set()
        """The premises that Keras traces the functions given to it so far."""
        self.callback_modules: list[Module] = []
        """The files of the Callbacks that were given to `fit`."""
        self.journal: list[tuple[Slots, Any, Value | None]] = []
        self.unvisited: list[Function | Class | Wrapped] = []
        """Functions and classes that the file has defined, to be run on their own."""
        self.instances: list[Instance] = []
        self.visits: dict[tuple[object, ...], list[Frame]] = {}
        self.visit_counts: Counter[ast.AST] = Counter()
        self.traced_reads: dict[object, TracedRead] = {}
        self.notes: dict[str, Any] = {}
        """What each rule, by its code, keeps from one event to the next."""
        self.entered: list[Frame] = []
        """Every call that was followed, in order."""

    def defined(self, value: Function | Class | Wrapped, module: Module) -> None:
        if module is self.module and not self.muted:
            self.unvisited.append(value)

    def emit(self, event: Event) -> None:
        if not self.muted:
            self.listener(event)

    def store(self, slots: Slots, key: Any, value: Value) -> None:
        self.journal.append((slots, key, slots.get(key)))
        slots[key] = value

    def keep(self, slots: Slots, mark: int) -> None:
        """A finished call's locals are no concern of the branches around it."""
        if len(self.journal) > mark:
            self.journal[mark:] = [entry for entry in self.journal[mark:] if entry[0] is not slots]

    def undo(self, mark: int) -> dict[tuple[int, Any], Change]:
        """Take back the stores after the journal's first `mark`, and return their net effect."""
        changes: dict[tuple[int, Any], Change] = {}
        journal = self.journal
        while len(journal) > mark:
            slots, key, before = journal.pop()
            place = id(slots), key
            if place in changes:
                changes[place].before = before
            else:
                changes[place] = Change(slots, key, before, slots.get(key, UNKNOWN))
            if before is None:
                slots.pop(key, None)
            else:
                slots[key] = before
        return changes

    def out_of_order(self) -> _OutOfOrder:
        """Run code that really ran earlier, so that it is neither reported nor undone."""
        return _OutOfOrder(self, True, [])


@dataclass(slots=True)
class _OutOfOrder:
    run: Run
    muted: bool
    journal: list[tuple[Slots, Any, Value | None]]

    def __enter__(self, *_: object) -> None:
        run = self.run
        run.muted, self.muted = self.muted, run.muted
        run.journal, self.journal = self.journal, run.journal

    __exit__ = __enter__
