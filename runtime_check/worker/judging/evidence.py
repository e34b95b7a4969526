"""What the compared trials have exercised, and what a verdict of `equivalent` still lacks."""

from __future__ import annotations

import os
from typing import Any

from .. import syntax
from ..inputs.usage import focused_functions
from ..jobs import Plan
from ..trials import Coverage, Trial
from .remote import Remote

SIGNS = (-1, 0, 1)
WAYS = {"statement": [None], "branch": [True, False]}
"""What must be seen at a site on a changed line."""

UNSEEN = {
    "add_loss": "losses",
    "add_metric": "metrics",
    "add_to_collection": "get_collection",
    "write_file": "read_file",
    "write_raw_pb": "",
}
"""Calls whose effect is in nothing that is compared, unless the code reads it back by this name."""


class Evidence:
    """For one side that runs as plain Python."""

    def __init__(self, side: Remote, name: str) -> None:
        self.side, self.name = side, name
        self.hits: set[tuple[int, Any]] = set()
        self.closest: dict[int, tuple[float, Trial]] = {}
        """For each comparison, its smallest gap so far and the trial that had it."""
        self.on_host: set[int] = set()

    def is_new(self, coverage: Coverage) -> bool:
        return not coverage.hits <= self.hits

    def credit(self, trial: Trial, coverage: Coverage) -> None:
        self.hits |= coverage.hits
        self.on_host |= coverage.on_host
        for site, gap in coverage.gaps.items():
            if site not in self.closest or abs(gap) < abs(self.closest[site][0]):
                self.closest[site] = gap, trial

    def is_settled(self, site: int) -> bool:
        return all((site, sign) in self.hits for sign in SIGNS)

    def has_one_sided_comparison(self) -> bool:
        """Whether a comparison on a changed line has always come out the same way."""
        return any(
            self.side.sites()[site].required and sum((site, s) in self.hits for s in SIGNS) == 1
            for site in self.open_comparisons()
        )

    def open_comparisons(self) -> list[int]:
        """Those not yet seen below, at and above. The ones on changed lines come first."""
        sites = self.side.sites()
        unsettled = [
            site for site in self.closest if site < len(sites) and not self.is_settled(site)
        ]
        return sorted(unsettled, key=lambda site: (not sites[site].required, site))

    @property
    def is_open(self) -> bool:
        return bool(self._lacking() or self.open_comparisons())

    def fills_gap(self, coverage: Coverage) -> bool:
        return not coverage.hits.isdisjoint(self._lacking())

    def _lacking(self) -> list[tuple[int, Any]]:
        sites = enumerate(self.side.sites())
        wanted = ((i, way) for i, site in sites if site.required for way in WAYS.get(site.kind, ()))
        return [hit for hit in wanted if hit not in self.hits]

    def missing(self) -> list[str]:
        lacks = []
        for index, way in self._lacking():
            site = self.side.sites()[index]
            place = f"line {site.line} of {self.name} {os.path.basename(site.path)}"
            never = f"the condition on {place} was never {str(way).lower()}"
            lacks.append(f"{place} never ran" if way is None else never)
        return lacks

    def summary(self) -> tuple[int, int, set[int]]:
        """How many branches went both ways, how many were reached, and the loops' pass counts."""
        kinds = [site.kind for site in self.side.sites()]
        ways = [
            ((index, True) in self.hits) + ((index, False) in self.hits)
            for index, kind in enumerate(kinds)
            if kind == "branch"
        ]
        passes = {n for index, n in self.hits if 0 <= index < len(kinds) and kinds[index] == "loop"}
        return ways.count(2), len(ways) - ways.count(0), passes


def unseen_effect(plan: Plan) -> str | None:
    """Such a call in a function that was rewritten. For a fix, only one that the fix touched."""
    read = set().union(*(syntax.identifiers(f) for _, f in focused_functions(plan.before)))
    if plan.before.name.endswith(".call"):
        read.add("losses")  # The checker reads a layer's losses itself.
    unseen = {name for name, reader in UNSEEN.items() if reader not in read}
    for program in plan.before, plan.after:
        changed = set().union(*program.changed.values())
        for _, function in focused_functions(program):
            for call in syntax.calls(function):
                lines = [call.lineno] if plan.purpose == "fix" else syntax.all_lines(function)
                if (name := syntax.last_name(call.func)) in unseen and changed.intersection(lines):
                    return name
    return None
