"""What the model announces to rules."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .modes import Region, enclosing
from .values import UNKNOWN, Array, External, Function, Instance, Missing, Tensor, Value, Wrapped

if TYPE_CHECKING:
    from .state import Frame, Scope


def place_of(owner: Value | Scope, key: Any) -> object:
    """Identifies one name, attribute or item."""
    return id(getattr(owner, "slots", owner)), key


@dataclass(eq=False)
class Event:
    frame: Frame
    node: ast.AST

    def __post_init__(self) -> None:
        self.mode = self.frame.mode
        self.region = self.frame.region

    def regions(self) -> Iterator[Region]:
        return enclosing(self.region)

    def is_symbolic(self, value: Value | None) -> bool:
        """Whether `value` is a tensor whose contents Python cannot see here."""
        if not isinstance(value, Tensor):
            return False
        if self.mode.traced:
            return value.symbolic or value.kind == "variable"
        return value.kind == "keras"


class Call(Event):
    """A call. Rules hear of calls to libraries, by `name`: "tf.where", "TensorArray.write"."""

    name: str = ""
    op: str = ""
    callee: External | None = None
    receiver: Value | None = None
    result: Value = UNKNOWN
    partial: bool = False
    """`*` or `**` passes further arguments that we cannot see."""

    def __init__(
        self, frame: Frame, node: ast.AST, args: Sequence[Value], kwargs: dict[str, Value]
    ) -> None:
        self.frame = frame
        self.node = node
        self.mode = frame.mode
        self.region = frame.region
        self.args = args
        self.kwargs = kwargs

    @property
    def v1(self) -> bool:
        return self.callee is not None and self.callee.v1

    @property
    def receiver_node(self) -> ast.AST:
        return getattr(getattr(self.node, "func", None), "value", self.node)

    def arg(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        for name in names:
            if name in self.kwargs:
                return self.kwargs[name]
        return None

    def arg_node(self, position: int | None, *names: str) -> ast.expr | None:
        """The source of an argument, where it is written out in this very call."""
        value = self.arg(position, *names)
        if value is None or not isinstance(self.node, ast.Call):
            return None
        written = [keyword.value for keyword in self.node.keywords if keyword.arg in names]
        if position is not None:
            written += self.node.args[position : position + 1]
        return next((node for node in written if self.frame.value(node) is value), None)

    def passing(self, args: Sequence[Value], kwargs: dict[str, Value] | None = None) -> Call:
        """A call from the same place with other arguments."""
        return Call(self.frame, self.node, args, kwargs or {})


@dataclass(eq=False)
class Truth(Event):
    """Python asks a tensor whether it is true. `node` is the tensor's expression."""

    value: Tensor
    construct: ast.AST
    """The `if`, `while`, `assert`, conditional expression, operator or call that asks."""
    convertible: bool
    """Whether AutoGraph converts this construct."""


@dataclass(eq=False)
class Identity(Event):
    """A comparison of a tensor that looks at its identity: `is True`, or `==` in TF1."""

    left: Value
    right: Value


@dataclass(eq=False)
class Iteration(Event):
    """Python itself iterates over a tensor. `node` is the iterated expression."""

    value: Tensor
    construct: ast.AST
    """The `for`, comprehension, unpacking target or call that iterates."""


@dataclass(eq=False)
class Unpack(Event):
    """`node` is a tuple or list target."""

    value: Value


@dataclass(eq=False)
class Index(Event):
    base: Value
    index: Value


@dataclass(eq=False)
class Operation(Event):
    """An arithmetic operator or comparison with an operand that is no plain number or tensor."""

    operands: Sequence[Value]


@dataclass(eq=False)
class Format(Event):
    """A tensor is formatted into a string."""

    value: Tensor
    numeric: bool


@dataclass(eq=False)
class Write(Event):
    """A store or a mutation. `node` is the statement, or the call of the mutating method."""

    kind: Literal["name", "attribute", "item", "grow"]
    target: ast.AST
    """The name, attribute or subscript stored to, or the container that grows."""
    owner: Value | Scope
    key: Any
    value: Value
    previous: Value | None
    crossed: list[Region]
    """The regions entered since `owner` was made, innermost first."""

    @property
    def cause(self) -> object:
        return place_of(self.owner, self.key)


@dataclass(eq=False)
class Read(Event):
    """A name or attribute is read that has no value in a graph."""

    missing: Missing


@dataclass(eq=False)
class TracedRead(Event):
    """A trace reads an attribute, item or global for the first time."""

    value: Value
    owner: Value | Scope
    key: Any
    trace: Region

    @property
    def cause(self) -> object:
        return place_of(self.owner, self.key)


@dataclass(eq=False)
class Discard(Event):
    """The value of the expression statement `node` is dropped."""

    value: Value


@dataclass(eq=False)
class Jump(Event):
    """`break`, `raise`, or a `return` from a loop or branch, inside a graph."""


@dataclass(eq=False)
class Try(Event):
    """A traced `try` statement has run."""


@dataclass(eq=False)
class Recursion(Event):
    function: Function
    crossed: list[Region]
    """The regions entered since its previous call."""


class Carried(NamedTuple):
    """One piece of a loop's state."""

    label: str
    initial: Value
    inside: Value
    """What the body receives."""
    final: Value
    """What one pass makes of it."""


@dataclass(eq=False)
class Loop(Event):
    """A `for` or `while` statement in a graph, after one pass."""

    body: Region
    carried: Sequence[Carried]
    next_test: Value | None
    """The condition of a `while` before its second pass."""


@dataclass(eq=False)
class LoopCall(Event):
    """`tf.while_loop` in any of its forms, after one pass."""

    call: Call
    cond: Value
    function: Value
    """What was given as `body`."""
    loop_vars: Value
    initial: Sequence[Value] | None
    """One value for each loop variable, if their number is known."""
    inside: Sequence[Value]
    returned: Value
    body_frame: Frame | None
    body: Region

    @property
    def carried(self) -> Sequence[Carried]:
        """The loop variables, if the body evidently returns one value for each."""
        returned = self.returned
        finals = getattr(returned, "items", None)
        if (
            self.initial is not None
            and len(self.initial) == 1
            and isinstance(returned, (Tensor, Array))
        ):
            finals = [returned]
        if self.initial is None or finals is None or len(finals) != len(self.initial):
            return []
        parts = zip(self.initial, self.inside, finals, strict=True)
        return [Carried(f"loop variable {n}", *values) for n, values in enumerate(parts, 1)]


@dataclass(eq=False)
class MapCall(Event):
    """`tf.map_fn`, `tf.scan` or the like has called its function."""

    call: Call
    elems: Value
    returned: Value


@dataclass(eq=False)
class Branches(Event):
    """The arms of `tf.cond`, `tf.case` or a staged `if` have given their results."""

    results: Sequence[Value]
    functions: Sequence[Value] = ()
    call: Call | None = None


@dataclass(eq=False)
class TracedCall(Event):
    """A `tf.function` is called."""

    function: Wrapped
    call: Call


@dataclass(eq=False)
class Construct(Event):
    """A class of the project is instantiated in a graph."""

    instance: Instance


@dataclass(eq=False)
class Finish(Event):
    """A file's code has all run. `node` is the module."""
