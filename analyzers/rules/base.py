"""What a rule is, and what it reports."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from textwrap import dedent
from typing import TYPE_CHECKING, Any, TypeVar

from ..findings import Severity

if TYPE_CHECKING:
    from ..model.events import Event
    from ..model.modes import Region
    from ..model.state import Frame
    from ..model.values import Premises, Value

_Check = TypeVar("_Check", bound=Callable[..., "Fault | Iterable[Fault] | None"])


class Rule:
    """`bad` and `good` are whole scripts. The tests run both, and only `bad` may fail."""

    def __init__(
        self,
        code: str,
        name: str,
        *,
        summary: str,
        explanation: str,
        advice: str,
        bad: str,
        good: str,
        errors: tuple[str, ...] = (),
        severity: Severity = "error",
        default: bool = True,
    ) -> None:
        self.code = code
        self.name = name
        self.summary = summary
        self.advice = advice
        self.errors = errors
        """Fragments of the messages with which TensorFlow reports this fault."""
        self.severity: Severity = severity
        self.default = default
        self._texts = explanation, bad, good
        self.checks: list[tuple[type[Event] | str, Callable[[Any], Any]]] = []

    @property
    def explanation(self) -> str:
        return dedent(self._texts[0]).strip()

    @property
    def bad(self) -> str:
        return _script(self._texts[1])

    @property
    def good(self) -> str:
        return _script(self._texts[2])

    def on(self, *subjects: type[Event] | str) -> Callable[[_Check], _Check]:
        """Check events of these types, or library calls whose name or op matches these patterns.

        A pattern is a name ("tf.cond", "TensorArray.write"), a prefix ("np.*") or "op:where".
        """

        def register(check: _Check) -> _Check:
            self.checks += [(subject, check) for subject in subjects]
            return check

        return register

    def fault(
        self,
        event: Event,
        message: str,
        *,
        node: ast.AST | None = None,
        frame: Frame | None = None,
        relies_on: Iterable[Value | Region | None] = (),
        unless: Iterable[str] = (),
        warning: bool = False,
        on_autograph: bool = False,
        raises: bool = True,
        advice: str | None = None,
        cause: object = None,
        details: Any = None,
    ) -> Fault:
        """Report `node` in `frame`, by default the event's own.

        - `relies_on`: values and regions that the fault needs to be what they seem. If one is only
          presumed, this is a warning, and it is dropped if a call anywhere shows otherwise.
        - `unless`: further premises whose refutation drops it.
        - `on_autograph`: it is a fault only because AutoGraph is off, which may be an assumption.
        - `raises`: it shows as an exception, so it is no fault where the code expects one.
        - `cause`: faults with one cause are reported once, whichever rules find them.
        - `details`: anything that a fixer needs beyond the event.
        """
        presumed = frozenset[str]().union(*(part.premises for part in relies_on if part))
        assumed = event.mode.assumed if on_autograph else None
        if event.mode.presumed:
            assumed = f"that the code runs in a {'TF1 ' * event.mode.session}graph"
        elif event.mode.guessed:
            assumed = "that traced code calls this" + (f", and {assumed}" if assumed else "")
        if assumed:
            message += f" This assumes {assumed}."
        fault = Fault(self, event, node or event.node, frame or event.frame, message)
        fault.severity = "warning" if warning or presumed or assumed else self.severity
        fault.presumed, fault.assumed = bool(presumed), bool(assumed)
        fault.premises = presumed.union(event.mode.premises, unless)
        if on_autograph and event.mode.session:
            fault.premises |= event.frame.premises("unconverted")
        fault.advice = advice or self.advice
        fault.raises, fault.cause, fault.details = raises, cause, details
        return fault


def _script(example: str) -> str:
    text = dedent(example).strip() + "\n"
    needs_import = "import tensorflow" not in text and "tf." in text
    gap = "" if text.startswith(("import ", "from ")) else "\n"
    return f"import tensorflow as tf\n{gap}{text}" if needs_import else text


class Fault:
    """A finding while its analysis is still in memory. Fixers plan from this."""

    severity: Severity
    advice: str
    presumed: bool
    """It rests on a parameter being a tensor, so a safe fix must also suit a Python value."""
    assumed: bool
    """It rests on Keras 3, so a safe fix must also suit Keras 2, or on there being a graph."""
    premises: Premises
    raises: bool
    cause: object
    details: Any

    def __init__(self, rule: Rule, event: Any, node: ast.AST, frame: Frame, message: str) -> None:
        self.rule = rule
        self.event = event
        self.node = node
        self.frame = frame
        self.message = message
