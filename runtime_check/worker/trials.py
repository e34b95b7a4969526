"""What the judge asks a side to run, and what it hears back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from .values import Path

Case = dict[str, dict[str, Any]]
"""The inputs of one call, by group and then by name."""

CONSTRUCTOR, ARGUMENTS, KEYWORDS, FEEDS = GROUPS = "constructor", "arguments", "keywords", "feeds"


Weights = dict[str, tuple[np.ndarray, bool]]
"""Each variable's starting value, and whether the other side must be given it."""

Example = dict[str, Any]
"""A call as someone wrote it: its `positional` and `named` arguments, and the `constructor`'s."""


class Call(NamedTuple):
    case: Case
    companion: str = ""
    """What to call in place of the entry."""


class Trial(NamedTuple):
    """Calls made one after another, from the state that the program starts in."""

    calls: tuple[Call, ...]
    seed: int = 0
    """Decides the random draws, the clock and the weights of the gradient's sum."""
    flat_draws: bool = False
    """Every draw gives the same quantile, so their order cannot matter."""
    shaken: bool = False
    """Trainable weights are moved from their initial values, which are often zero or one."""

    @property
    def case(self) -> Case:
        return self.calls[0].case


class Jitter(NamedTuple):
    """Noise put into the arithmetic, to learn how much rounding can move a result."""

    size: Literal["coarse", "rounding"]
    seed: int


class Order(NamedTuple):
    """How to run a trial."""

    gradients: bool = True
    weights: Weights | None = None
    """The reference's, for the other side to start from."""
    limit: int = 2000
    """Loop passes allowed to a side that runs as plain Python."""
    jitter: Jitter | None = None


class Role(NamedTuple):
    """How a side's process runs its program."""

    program: Literal["before", "after"]
    style: Literal["plain", "written", "eager", "open batch", "xla"]
    device: str = "CPU:0"


class Site(NamedTuple):
    """A place in the source that has a probe."""

    kind: Literal["statement", "branch", "loop", "comparison", "value"]
    path: str
    line: int
    columns: tuple[int, int]
    required: bool
    """It is on a changed line, so a verdict of `equivalent` needs it to have run."""


READING_USED = -1
"""The site at which the elementwise reading notes that a condition was a vector."""


class Parameter(NamedTuple):
    name: str
    optional: bool
    default: Any
    keyword_only: bool
    annotation: Any
    """Its text, or for a record class a `Made` whose parts are the fields' annotations."""
    spec: Any = None
    """What `input_signature` demands: a `Spec`, or a tree of them."""


@dataclass(frozen=True)
class Spec:
    dtype: str
    shape: tuple[int | None, ...] | None


class Description(NamedTuple):
    parameters: dict[str, list[Parameter]]
    """Of the entry (under ""), its companions, and the constructor."""
    mode: str
    one_call: bool
    """The program builds a graph anew for each trial, so no state lasts from call to call."""
    provided: list[Example]
    """The inputs from `--setup`."""


class Failure(NamedTuple):
    kind: Literal["raised", "refused", "too long", "missing", "died"]
    """`refused` is a `raise` or an `assert` in the user's own code."""
    message: str
    numbers: tuple[int, ...] = ()
    """Sizes that the message names, which may be the ones that were wanted."""


class Outcome(NamedTuple):
    """What one call did."""

    result: Any
    gradients: dict[str, np.ndarray] | str
    """By the name of an input or a weight, or the reason why they could not be had."""
    state: dict[str, Any]
    printed: str
    arguments: dict[str, Any] | None = None
    """What the containers among its arguments held afterwards."""


@dataclass
class Coverage:
    hits: set[tuple[int, Any]] = field(default_factory=set)
    """Pairs of a site's index and what happened there."""
    gaps: dict[int, float] = field(default_factory=dict)
    """For a comparison, the left side less the right, where they came closest."""
    on_host: set[int] = field(default_factory=set)
    """The comparisons that had Python numbers on both sides."""
    constants: set[float] = field(default_factory=set)
    passes: int = 0


@dataclass
class Observation:
    outcomes: list[Outcome] = field(default_factory=list)
    failure: Failure | None = None
    coverage: Coverage = field(default_factory=Coverage)
    initial: dict[str, Any] = field(default_factory=dict)
    """The state before the first call."""
    weights: Weights = field(default_factory=dict)
    draws: int = 0
    """How many random numbers were drawn."""
    assigned_scratch: bool = False
    """A variable that was made during the call was assigned to, which passes no gradient."""
    placeholders: dict[str, Spec] = field(default_factory=dict)


def name_of(path: Path) -> str:
    """The parameter, key or field that a value sits under."""
    return next((key for key in reversed(path) if isinstance(key, str)), "")
