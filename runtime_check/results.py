"""What the checker answers."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

Verdict = Literal["equivalent", "different", "inconclusive"]


class Check(NamedTuple):
    """How the rewrite fared on one device in one mode."""

    device: str
    mode: str
    status: Literal["passed", "failed", "not run"]
    reason: str


class Counterexample(NamedTuple):
    inputs: dict[str, str]
    aspect: str
    """What differs, such as `result[0]` or `gradient with respect to x`."""
    before: str
    after: str
    script: str
    """A Python program that shows the difference."""

    def lines(self) -> list[str]:
        inputs = [f"{name} = {value}" for name, value in self.inputs.items()]
        return [*inputs, f"{self.aspect}:", f"  before: {self.before}", f"  after:  {self.after}"]


class Verification(NamedTuple):
    function: str
    path: str
    verdict: Verdict
    reason: str
    reference: str | None = None
    """How the original was read. None if it never ran."""
    counterexample: Counterexample | None = None
    checks: tuple[Check, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "function": self.function,
            "filename": self.path,
            "verdict": self.verdict,
            "reason": self.reason,
            "reference": self.reference,
            "counterexample": self.counterexample and self.counterexample._asdict(),
            "checks": [check._asdict() for check in self.checks],
        }
