"""A search for arguments on which the original runs."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..trials import CONSTRUCTOR, Case, Failure, Observation, name_of
from ..values import trace_key
from .guesses import SIZE, resized
from .slots import Slots

Values = tuple[Any, ...]
"""One for each slot."""

MOST_RUNS = 500


class Search:
    """Takes in turn the likeliest untried arguments, and a change to those that got furthest."""

    def __init__(
        self, slots: Slots, run: Callable[[Case], Observation], is_late: Callable[[], bool]
    ) -> None:
        self.failure: Failure | None = None
        """How the arguments that got furthest failed."""
        self.first_failure: Failure | None = None
        self._slots, self._run, self.is_late = slots, run, is_late
        self._furthest = -1
        self._order = itertools.count()
        self._by_cost: list[Any] = []
        self._by_progress: list[Any] = []
        self._seen: set[str] = set()
        self.runs = 0
        self._push(
            0, 0, tuple(slot.options[0].value for slot in slots.slots), (0,) * len(slots.slots)
        )

    def cases(self, most_runs: int = MOST_RUNS) -> Iterator[Case]:
        while self._by_cost and self.runs < most_runs and not (self.runs and self.is_late()):
            heap = self._by_progress if self.runs % 3 and self._by_progress else self._by_cost
            *_, cost, values, costs = heapq.heappop(heap)
            key = trace_key(values)
            if key in self._seen:
                continue
            self._seen.add(key)
            self.runs += 1
            case = self._slots.case(values)
            observation = self._run(case)
            failure = observation.failure
            progress = len(observation.coverage.hits)
            for extra, changed, new_costs in self._moves(values, costs, failure):
                self._push(cost + extra, progress, changed, new_costs)
            if failure is None:
                yield case
            else:
                self.first_failure = self.first_failure or failure
                if progress > self._furthest:
                    self._furthest, self.failure = progress, failure
                if failure.kind in ("missing", "died") or failure.message.startswith("NameError"):
                    self.runs += most_runs // 8

    def _push(self, cost: float, progress: int, values: Values, costs: tuple[float, ...]) -> None:
        order = next(self._order)
        heapq.heappush(self._by_cost, (cost, order, cost, values, costs))
        heapq.heappush(self._by_progress, (-progress, cost, order, cost, values, costs))

    def _moves(
        self, values: Values, costs: tuple[float, ...], failure: Failure | None
    ) -> Iterator[tuple[float, Values, tuple[float, ...]]]:
        slots = self._slots.slots

        def put(items: tuple[Any, ...], index: int, item: Any) -> tuple[Any, ...]:
            return (*items[:index], item, *items[index + 1 :])

        for index, slot in enumerate(slots):
            for cost, value in slot.options:
                if cost >= costs[index]:
                    yield cost - costs[index], put(values, index, value), put(costs, index, cost)
        for step in 1, -1:
            yield 1.2, reranked(self._slots, values, step), costs
        named = [n for n in (failure.numbers if failure else ()) if n != SIZE and 0 < n <= 2048]
        for rank, size in enumerate(named[:4] + [n + 1 for n in named[:2]]):
            cost = 0.6 + 0.3 * rank + (size == 1)
            everywhere = range(len(slots))
            yield cost, self._sized(values, everywhere, slice(-1, None), size), costs
            yield cost + 0.1, self._sized(values, everywhere, slice(None), size), costs
            for index, axes in itertools.product(
                everywhere, (slice(-1, None), slice(1), slice(1, 2))
            ):
                yield cost + 0.3, self._sized(values, [index], axes, size), costs

    def _sized(self, values: Values, indices: Any, axes: slice, size: int) -> Values:
        changed = list(values)
        for index in indices:
            slot, value = self._slots.slots[index], values[index]
            if isinstance(value, np.ndarray):
                shape = list(value.shape)
                for axis in range(value.ndim)[axes]:
                    shape[axis] = size if slot.is_free(axis) else shape[axis]
                if np.prod(shape) <= 1 << 20:
                    changed[index] = resized(value, tuple(shape), name_of(slot.path))
            elif slot.source == "guess" and type(value) is int and value == SIZE:
                changed[index] = size
        return tuple(changed)


def reranked(slots: Slots, values: Values, step: int) -> Values:
    """The values with one axis more, or one less, for each guessed tensor that is no scalar."""
    changed = []
    for slot, value in zip(slots.slots, values, strict=True):
        is_open = slot.source == "guess" and slot.path[0] != CONSTRUCTOR
        if is_open and isinstance(value, np.ndarray) and 0 < value.ndim < 5 - step:
            shape = (SIZE, *value.shape) if step > 0 else value.shape[1:]
            value = resized(value, shape, name_of(slot.path))
        changed.append(value)
    return tuple(changed)
