"""Which of a loop's variables a shorter list of parameters, results or targets stands for."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..names import names_read
from ..planning import Decline

_MAX_PAIRINGS = 5000

Clues = Mapping[str, float]
"""The names that an item may stand for, each with a weight up to 1."""


class Alignment(NamedTuple):
    positions: tuple[int, ...]
    """For each item, the variable that it stands for."""
    is_evident: bool
    """The names alone allow no other pairing."""

    def missing(self, count: int) -> list[tuple[int, int]]:
        """The variables without an item, each with the index of the item that it goes before."""
        absent = (n for n in range(count) if n not in self.positions)
        return [(n, sum(position < n for position in self.positions)) for n in absent]


def align(items: Sequence[Clues], variables: Sequence[set[str]], what: str) -> Alignment:
    """Pair items with variables in order. Each variable is given as the names that it goes by."""
    if not 0 < math.comb(len(variables), len(items)) <= _MAX_PAIRINGS:
        raise Decline(f"{what} cannot be matched with the loop's variables")
    weights = [
        [max((w for name, w in clues.items() if name in names), default=0) for names in variables]
        for clues in items
    ]
    scored = sorted(
        (-sum(row[n] for row, n in zip(weights, pairing, strict=True)), pairing)
        for pairing in itertools.combinations(range(len(variables)), len(items))
    )
    best, pairing = scored[0]
    lead = scored[1][0] - best if scored[1:] else 1
    is_misplaced = any(max(row) == 1 > row[n] for row, n in zip(weights, pairing, strict=True))
    if scored[1:] and (lead < 0.01 or is_misplaced):
        raise Decline(f"the names do not show which of the loop's variables {what} stand for")
    return Alignment(pairing, lead >= 0.5)


def name_clues(name: str) -> Clues:
    """`final_total` and `total_` suggest `total`."""
    return {**dict.fromkeys(filter(None, name.split("_")), 0.75), name: 1}


def result_clues(node: ast.expr, variables: set[str], wanted: Collection[str] = ()) -> Clues:
    """`total + step` is more likely the next `total` than the next `step`.

    It surely is if only `total` is `wanted` from the loop's result.
    """
    if isinstance(node, ast.Name):
        return name_clues(node.id)
    indices = (part.slice for part in ast.walk(node) if isinstance(part, ast.Subscript))
    read = [name for name in names_read(node) if name in variables]
    counters = names_read(indices)
    read = [name for name in read if name not in counters]
    read = [name for name in read if name in wanted] or read
    return {name: 1 if len(read) == 1 else 0.3 if name == read[0] else 0.2 for name in read}
