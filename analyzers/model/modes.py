"""How a line runs, and inside what."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from .values import CERTAIN, Premises, Value

if TYPE_CHECKING:
    from .events import Call
    from .state import Frame


class Mode(NamedTuple):
    traced: bool = False
    autograph: bool | None = False
    """None where it depends on callers that we cannot see."""
    xla: bool = False
    session: bool = False
    """A TF1 graph is being built, so Python is meant to run only once."""
    v1_behavior: bool = False
    """TF1 itself or `disable_v2_behavior`: old control flow, and `==` compares identity."""
    differentiated: bool | None = None
    assumed: str | None = None
    """The version assumption that `autograph` rests on."""
    presumed: bool = False
    """Nothing that we see traces it, but it is written for graphs. See `graph_code`."""
    guessed: bool = False
    """It is traced if an object whose class we cannot see is of this one. See `leads`."""
    premises: Premises = CERTAIN

    @property
    def in_function(self) -> bool:
        """Whether a `tf.function` or the like has begun a trace."""
        return self.traced and not self.session and not self.presumed

    @property
    def is_supposed(self) -> bool:
        return self.presumed or self.guessed

    @property
    def eager(self) -> Mode:
        return Mode(v1_behavior=self.v1_behavior, differentiated=self.differentiated)


RegionKind = Literal[
    "trace",  # Python runs once, and the graph on every call or element
    "session",  # a TF1 graph
    "loop",  # `for`, `while` or a comprehension
    "loop-body",  # a function given to `tf.while_loop`, `tf.map_fn` or the like
    "branch",  # an arm of `if`, or what follows an arm that returned
    "branch-body",  # a function given to `tf.cond`, `tf.case` or the like
    "once",  # `build`, `tf.init_scope` or a cached function
    "tape",
    "try",  # the code expects that something here may raise
]


class Region:
    """A stretch of execution. Regions nest across calls."""

    reason: str = ""
    """Why it is part of a graph, as a step in a finding's trace."""
    subject: Value | None = None
    """The condition of a branch, or what a loop runs over."""
    test: ast.expr | None = None
    taken: bool | None = None
    """The truth of `test` in this arm."""
    call: Call | None = None
    """The `tf.while_loop`, `tf.cond`, `tf.function` or the like that opens it."""
    carried: Sequence[Value] = ()
    """The initial `loop_vars` of a loop body."""
    outer_stores: Counter[object] | None = None
    """How often a trace or body has written to each place outside it, by `Write.cause`."""
    unrolled: bool = False
    """A loop that is known to be plain Python."""

    def __init__(self, kind: RegionKind, frame: Frame, node: ast.AST, staged: bool = False) -> None:
        self.kind: RegionKind = kind
        self.frame = frame
        self.frame_depth = frame.depth
        self.node = node
        self.staged = staged
        """It becomes part of a graph, so its Python runs once whatever the data."""
        self.parent = parent = frame.region
        self.depth: int = parent.depth + 1 if parent else 0
        self.in_loop: bool = kind == "loop" or (parent is not None and parent.in_loop)
        self.in_graph: bool = staged or (parent is not None and parent.in_graph)

    @property
    def premises(self) -> Premises:
        return self.subject.premises if self.staged and self.subject else CERTAIN

    @property
    def is_loop(self) -> bool:
        return self.kind in ("loop", "loop-body")

    @property
    def is_body(self) -> bool:
        return self.kind in ("loop-body", "branch-body")

    @property
    def is_branch(self) -> bool:
        return self.kind in ("branch", "branch-body")


def enclosing(region: Region | None) -> Iterator[Region]:
    """`region` and those around it, innermost first."""
    while region is not None:
        yield region
        region = region.parent


def entered_since(born: Region | None, region: Region | None) -> list[Region]:
    """The regions around `region` that were not yet open at `born`, innermost first."""
    entered = []
    while region is not None and region is not born:
        if born is not None and born.depth >= region.depth:
            born = born.parent
        else:
            entered.append(region)
            region = region.parent
    return entered
