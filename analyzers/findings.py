"""What analysis hands to the other packages. All of it is plain data, so it can be cached."""

from __future__ import annotations

from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]

Span = tuple[int, int, int, int]
"""Line, column, end line and end column in `Source.text`, as `ast` counts them."""

Reading = Literal[
    "elementwise-if",  # `if`, `and`, `tf.cond` and their kin on a vector, element by element
    "numpy-assignment",  # `x[i] = v` and `x[mask] = v` on a tensor or Variable, as in NumPy
    "tf1-select",  # `tf.select` and `keras.backend.switch`: a rank-1 condition picks rows
    "broadcast-where",  # `compat.v1.where` with a scalar arm, which fills the other arm's shape
    "tf1-arguments",  # TF1's keywords and private names call `compat.v1`'s control flow
    "tf1-names",  # `import tensorflow` is TF1, in which `==` asks whether Variables are one
    "lazy-arms",  # an assignment that is an arm of a choice runs only when that arm is chosen
    "loose-loop-vars",  # values that a loop's body or caller leaves out, or adds, go by name
    "single-result",  # a loop over one variable takes and gives the bare value
    "lenient-array",  # a TensorArray writes in place, grows, and keeps what was read
    "inferred-signature",  # `tf.map_fn` gives whatever its function returns
    "value-comparison",  # `==` and `is True` on a tensor compare its value
    "presence-test",  # `if tensor:` on an optional argument asks whether it was given
    "early-binding",  # a branch function sees the values from the pass that made it
    "indices-as-mask",  # one-argument `tf.where`, used as a mask, is its condition
    "variable-update",  # `v -= x` and `self.v = x` on a Variable assign to it
]
"""A meaning for an original that fails even as plain Python."""

Change = Literal[
    "finite-gradient",  # a NaN gradient becomes finite
    "fresh-draw",  # a Python or NumPy draw becomes a TensorFlow draw of the same distribution
    "live-clock",  # the Python clock becomes `tf.timestamp`
    "graph-print",  # the same numbers are printed, in TensorFlow's format
    "graph-assert",  # the same inputs raise, but InvalidArgumentError
    "state-in-variable",  # Python state becomes a Variable that holds the same value
    "created-once",  # something that was made on each call is made once
    "list-to-tensor",  # a list of tensors becomes the tensor that stacks them
    "restored-gradient",  # a gradient that `float`, `math`, NumPy or `assign` cut now flows
    "common-dtype",  # a value whose dtype depended on the path taken now has one dtype
    "nan-propagates",  # a NaN input that `max` or `min` dropped now reaches the result
]
"""Something that a fix changes on purpose."""


class Place(NamedTuple):
    """A stretch of a file as people count it: from 1, in characters, the end exclusive."""

    path: str
    row: int
    column: int
    end_row: int
    end_column: int
    cell: int | None = None


class Step(NamedTuple):
    """One hop on the way from a tracing entry point to a finding."""

    place: Place
    message: str


class Definition(NamedTuple):
    """A top-level `function`, a `Class.method`, or `<module>` for the statements of a script."""

    path: str
    name: str


class Edit(NamedTuple):
    """One change to the syntax node at `span`. `rewriters` defines the actions."""

    path: str
    action: str
    span: Span
    text: str


class Fix(NamedTuple):
    """A group of edits, applied whole or not at all."""

    message: str
    edits: tuple[Edit, ...]
    caution: str | None = None
    """What a person should look at. A fix with a caution is unsafe."""
    readings: tuple[Reading, ...] = ()
    changes: tuple[Change, ...] = ()

    @property
    def applicability(self) -> Literal["safe", "unsafe"]:
        return "unsafe" if self.caution else "safe"


class Finding(NamedTuple):
    place: Place
    code: str
    name: str
    severity: Severity
    message: str
    """What will go wrong."""
    advice: str
    """The way out."""
    callers: tuple[Definition, ...]
    """The definitions through which the line was reached: outermost first, its own last."""
    trace: tuple[Step, ...] = ()
    """Why the line is traced. Empty for a fault that needs no tracing."""
    fix: Fix | None = None
    declined: str | None = None
    """Why a rule that has fixes offers none here."""


class Problem(NamedTuple):
    """A file that could not be handled, with the cause and the remedy on one line."""

    path: str
    message: str
