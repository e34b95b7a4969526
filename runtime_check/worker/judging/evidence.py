"""What the compared trials have exercised, and what a verdict of `equivalent` still lacks."""

from __future__ import annotations

import os
from typing import Any

from ..trials import Coverage, Trial
from .remote import Remote

SIGNS = (-1, 0, 1)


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

    def open_comparisons(self) -> list[int]:
        """Those not yet seen below, at and above. The ones on changed lines come first."""
        sites = self.side.sites()
        unsettled = [
            site for site in self.closest if site < len(sites) and not self.is_settled(site)
        ]
        return sorted(unsettled, key=lambda site: (not sites[site].required, site))

    def missing(self) -> list[str]:
        lacks = []
        for index, site in enumerate(self.side.sites()):
            place = f"line {site.line} of {self.name} {os.path.basename(site.path)}"
            if site.required and site.kind == "statement" and (index, None) not in self.hits:
                lacks.append(f"{place} never ran")
            elif site.required and site.kind == "branch":
                seen = [way for way in (True, False) if (index, way) in self.hits]
                if len(seen) < 2:
                    how = f"was always {str(seen[0]).lower()}" if seen else "was never reached"
                    lacks.append(f"the condition on {place} {how}")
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
