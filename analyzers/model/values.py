"""What a name can hold. Values compare by identity: one object is one run-time value."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:
    from .events import Call
    from .modes import Region
    from .modules import Module
    from .state import Frame, Scope

UNSURE = -1
Shape = tuple[int | None, ...]
"""Each axis has a size, or is None (TensorFlow does not know it) or UNSURE (we do not)."""

Premises = frozenset[str]
"""Things taken for granted that another part of the project may refute."""
CERTAIN: Premises = frozenset()
ON_ONE_PATH: Premises = frozenset({"a tensor on one path"})
"""Another path gives an unknown value. Nothing refutes this, but no fix may rely on it."""

NOT_CONSTANT: Any = object()
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_V = TypeVar("_V", bound="Value")


class Value:
    """`op`, `inputs`, `node` and `frame` say how a value was computed, where that is known.

    `op` is TensorFlow's name for the operation however it was spelled, so `a / b`, `tf.divide`
    and `keras.ops.divide` all give "divide".
    """

    op: str = ""
    inputs: Sequence[Value] = ()
    node: ast.AST | None = None
    frame: Frame | None = None
    call: Call | None = None
    premises: Premises = CERTAIN

    def made_by(self: _V, op: str, inputs: Sequence[Value], frame: Frame, node: ast.AST) -> _V:
        self.op = op
        self.inputs = inputs
        self.frame = frame
        self.node = node
        return self

    def history(self) -> Iterator[Value]:
        """This value and all that it was computed from, each once."""
        seen: set[Value] = {self}
        waiting: list[Value] = [self]
        while waiting:
            value = waiting.pop()
            yield value
            for part in value.parts():
                if part not in seen:
                    seen.add(part)
                    waiting.append(part)

    def parts(self) -> Sequence[Value]:
        return self.inputs


class Unknown(Value):
    """Anything at all. It never yields a finding."""


UNKNOWN = Unknown()


class Py(Value):
    """A Python scalar. `kind` is its type's name, "number", or "" for any of them."""

    def __init__(self, kind: str, const: Any = NOT_CONSTANT) -> None:
        self.kind = kind
        self.const = const

    @property
    def is_number(self) -> bool:
        return self.kind in ("int", "float", "number")


PLAIN_TYPES = ("int", "bool", "str")
"""Annotations that are taken at their word. A `float` is often a tensor."""
NONE = Py("NoneType", None)


class Tensor(Value):
    """A tensor, a Variable, or the KerasTensor of a functional model."""

    kind: Literal["tensor", "variable", "keras"] = "tensor"
    nest: bool = False
    """It may as well be a list or dict of tensors."""
    batched: bool = False
    """It has a batch axis, though its rank may be unknown."""
    is_layer_input: bool = False
    wide: bool = False
    """It has a second axis too."""
    open_batch: bool = False
    """TensorFlow does not know the size of axis 0, though the rank may be unknown to us."""
    assigned: Call | None = None
    """A Variable's latest assignment."""

    def __init__(self, dtype: str | None, shape: Shape | None, symbolic: bool) -> None:
        self.dtype = dtype
        """A dtype's name, or "float" for any floating-point one."""
        self.shape = shape
        self.symbolic = symbolic

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def has_many_elements(self) -> bool:
        return self.batched if self.shape is None else any(size != 1 for size in self.shape)


@dataclass(eq=False)
class Array(Value):
    """A TensorArray. Each write gives a new value with the same `creation`."""

    creation: Call
    uses: list[Call]
    """Every method call so far on any value of this array."""


@dataclass(eq=False)
class Dataset(Value):
    element: Value
    is_iterator: bool = False


@dataclass(eq=False)
class Items(Value):
    """A list, tuple or set. `items` is None if its length is unknown."""

    kind: str
    items: list[Value] | None
    born: Region | None
    element: Value | None = None
    """What any item is like, when `items` is None. None if nothing was put in yet."""
    fields: tuple[str, ...] = ()

    def parts(self) -> Sequence[Value]:
        return self.items or (() if self.element is None else (self.element,))


@dataclass(eq=False)
class Dict(Value):
    slots: dict[Any, Value]
    """The entries with constant keys."""
    born: Region | None
    complete: bool = True
    default: Value | None = None
    """What the entries under other keys are like."""

    def parts(self) -> Sequence[Value]:
        return [*self.slots.values(), *filter(None, [self.default])]


@dataclass(eq=False)
class Lazy(Value):
    """The result of `range`, `zip`, `enumerate` or `reversed`."""

    kind: str
    sources: Sequence[Value]


@dataclass(eq=False)
class Slice(Value):
    lower: Value
    upper: Value
    step: Value


@dataclass(eq=False)
class StaticShape(Value):
    """A TensorShape, or the list made of it."""

    shape: Shape | None
    open_batch: bool = False


@dataclass(eq=False)
class DType(Value):
    name: str | None


@dataclass(eq=False)
class External(Value):
    """A name from outside the project.

    `name` is the same for all spellings: "tf.cond" also stands for `tf.compat.v1.cond`, and
    "keras.Model" for `tf.keras.Model`. `path` is the full dotted name as imported.
    """

    name: str
    path: str
    v1: bool
    members: dict[str, External] = field(default_factory=dict)


@dataclass(eq=False)
class Object(Value):
    """An instance of a class from outside the project, such as "keras.layers.Dense"."""

    name: str
    creation: Call
    born: Region | None


@dataclass(eq=False)
class Package(Value):
    """A module or package of the project."""

    stem: str
    """Its path without `.py` or `/__init__.py`."""


@dataclass(eq=False)
class Function(Value):
    syntax: FunctionNode
    module: Module
    closure: Scope
    defaults: dict[str, Value]
    definition: str
    """The top-level function or method that holds it."""
    born: Region | None
    converted: bool | None
    """Whether AutoGraph converted the code that defined it."""
    owner: Class | None = None
    called: bool = False
    """A call was followed: in a trace, unless this is an inner function."""
    is_veiled: bool = False
    """A decorator that we could not see through may keep it from running on every call."""
    wrapped: bool = False
    """It was given to something that decides how it runs, such as `tf.function`."""

    @property
    def name(self) -> str:
        return getattr(self.syntax, "name", "lambda")


@dataclass(eq=False)
class Partial(Value):
    """A callable with some arguments bound: `functools.partial`, or a bound method."""

    target: Value
    args: Sequence[Value]
    kwargs: dict[str, Value]
    partial: bool = False
    """`*` or `**` bound further arguments that we cannot see."""


@dataclass(eq=False)
class Wrapped(Value):
    """A callable under `tf.function`, `property`, `tf.custom_gradient` or the like."""

    wrapper: str
    target: Value
    creation: Call
    called: bool = False


@dataclass(eq=False)
class Choice(Value):
    """One of several callables or instances."""

    options: Sequence[Value]


@dataclass(eq=False)
class Class(Value):
    syntax: ast.ClassDef
    module: Module
    closure: Scope
    definition: str
    members: dict[str, Value] = field(default_factory=dict)
    lineage: list[Value] | None = None
    own_lineage: list[Class] = field(default_factory=list)
    """The part of `lineage` that lies in the project."""


@dataclass(eq=False)
class Instance(Value):
    cls: Class
    creation: Call
    born: Region | None
    slots: dict[str, Value] = field(default_factory=dict)
    is_imagined: bool = False
    """Callers that we cannot see have made it."""
    constructed: bool = False
    initial: dict[str, Value] = field(default_factory=dict)
    """The attributes as construction left them."""


@dataclass(eq=False)
class Super(Value):
    instance: Value
    after: Class


@dataclass(eq=False)
class Missing(Value):
    """What a name holds when a graph cannot give it a value. Only reading it is a fault."""

    reason: Literal["one-branch", "branches-differ", "dataset-loop", "later-in-loop", "left-behind"]
    region: Region
    cause: object
    arms: Sequence[Value] = ()


def constant(value: Value | None, default: Any = None) -> Any:
    """The Python constant that `value` is known to be, or `default`."""
    return value.const if type(value) is Py and value.const is not NOT_CONSTANT else default


def integer(value: Value | None) -> int | None:
    number = constant(value)
    return number if type(number) is int else None


def is_none(value: Value | None) -> bool:
    return type(value) is Py and value.const is None


def is_numpy_array(value: Value | None) -> bool:
    return type(value) is Object and value.name == "np.ndarray"


def is_variable(value: Value | None) -> bool:
    return type(value) is Tensor and value.kind == "variable"


def underlying_function(value: Value | None) -> Function | None:
    """The project's function under any partials, bound methods and wrappers."""
    while isinstance(value, (Partial, Wrapped)):
        value = value.target
    return value if isinstance(value, Function) else None
