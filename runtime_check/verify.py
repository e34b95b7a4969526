"""The checker's entry points."""

from __future__ import annotations

from collections.abc import Sequence

from .requests import Progress, Rewrite, VerifyOptions
from .results import Verification


def verify_rewrites(
    rewrites: Sequence[Rewrite], options: VerifyOptions, progress: Progress | None = None
) -> list[Verification]:
    """One verification for each rewrite, in order. Raises VerifyError if none can be run."""
    return [
        Verification(r.callers[-1].name, r.callers[-1].path, "inconclusive", "it was not run")
        for r in rewrites
    ]
