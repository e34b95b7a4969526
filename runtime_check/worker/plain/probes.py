"""What instrumented code calls: it records coverage, bounds loops, and can add noise."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from ..execution.tensors import is_concrete
from ..trials import Coverage, Jitter

NAME = "_ctlflow_"
"""The global under which instrumented code finds its `Probes`."""

COARSE = 2.0**-10
MANY = 2
COMPARISONS = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
}


class TooLong(BaseException):
    """The loops went past their limit. Not an Exception, so the user's code cannot catch it."""


class Probes:
    def __init__(self) -> None:
        self.readings: Any = None
        self.start(limit=100_000)

    def start(self, limit: int, jitter: Jitter | None = None, exact: Iterable[float] = ()) -> None:
        """`exact` are numbers that no arithmetic made, and that rounding therefore cannot move."""
        self.coverage = Coverage()
        self._limit = limit
        self._jitter = jitter
        self._passes: dict[int, int] = {}
        if jitter:
            self._noise = np.random.default_rng(jitter.seed)
            self._exact = np.abs(np.fromiter(exact, np.float64))

    def at(self, site: int, outcome: Any = None) -> None:
        self.coverage.hits.add((site, outcome))

    def branch(self, site: int, test: Any) -> bool:
        self.at(site, taken := bool(test))
        return taken

    def choice(self, site: int, condition: Any) -> Any:
        """The condition of a `tf.cond` or a `tf.where`."""
        truth = _numbers(condition)
        if truth is None:
            # Only a graph could tell, so no more can be asked of this site.
            self.coverage.hits |= {(site, True), (site, False)}
        else:
            self.coverage.hits |= {(site, bool(value)) for value in np.unique(truth != 0)}
        return condition

    def count_pass(self) -> None:
        self.coverage.passes += 1
        if self.coverage.passes > self._limit:
            raise TooLong

    def loop(self, site: int, items: Iterable[Any]) -> Iterator[Any]:
        passes = 0
        try:
            for item in items:
                self.count_pass()
                passes += 1
                yield item
        finally:
            self.at(site, min(passes, MANY))

    def again(self, site: int, test: Any) -> bool:
        """The test of a `while` statement."""
        if self._record_pass(site, going := bool(test)):
            self.count_pass()
        return going

    def loop_test(self, site: int, test: Callable[..., Any]) -> Any:
        """The first argument of a `while_loop`."""

        @functools.wraps(test)
        def probed(*arguments: Any) -> Any:
            going = test(*arguments)
            if (truth := _numbers(going)) is not None:
                self._record_pass(site, bool(truth.all()))
            return going

        return probed

    def _record_pass(self, site: int, going: bool) -> bool:
        passes = self._passes.pop(site, 0) + going
        if going:
            self._passes[site] = passes
        if passes >= MANY or not going:
            self.at(site, min(passes, MANY))
        return going

    def compare(self, site: int, kind: str, left: Any, right: Any) -> Any:
        return COMPARISONS[kind](*self.pair(site, left, right))

    def pair(self, site: int, left: Any, right: Any) -> tuple[Any, Any]:
        """Two values that are about to be compared."""
        first, second = _numbers(left), _numbers(right)
        if first is None or second is None or first.dtype == bool:
            return left, right
        on_host = [isinstance(side, (int, float)) for side in (left, right)]
        if all(on_host):
            self.coverage.on_host.add(site)
        elif any(on_host):
            number, tensor = (first, second) if on_host[0] else (second, first)
            if len(self.coverage.constants) < 16:
                self.coverage.constants.add(float(number))
            if tensor.dtype.kind == "f":
                first, second = first.astype(tensor.dtype), second.astype(tensor.dtype)
        try:
            gaps = np.ravel(first.astype(np.float64) - second.astype(np.float64))
        except ValueError:
            return left, right
        gaps = gaps[np.isfinite(gaps)]
        if gaps.size:
            self.coverage.hits.update((site, int(sign)) for sign in set(np.sign(gaps).tolist()))
            nearest = float(gaps[np.abs(gaps).argmin()])
            if abs(nearest) < abs(self.coverage.gaps.get(site, np.inf)):
                self.coverage.gaps[site] = nearest
        return left, right

    def value(self, site: int, value: Any) -> Any:
        """The result of a call or of arithmetic."""
        self.coverage.hits.add((site, None))
        return self.jittered(value) if self._jitter else value

    def jittered(self, value: Any) -> Any:
        # A variable, or a slice of one, must stay assignable.
        if not (
            self._jitter
            and is_concrete(value)
            and not hasattr(value, "assign")
            and value.dtype.is_floating
        ):
            return value
        noise = self._noise.uniform(-1, 1, value.shape.as_list())
        narrow = value.dtype.size < 4
        if self._jitter.size == "coarse":
            noise *= 2.0**-6 if narrow else COARSE
        else:
            numbers = np.abs(value.numpy())
            epsilon = 2.0**-7 if narrow else float(np.finfo(numbers.dtype).eps)
            # A result whose last bits are all zero was almost surely not rounded.
            rounded = np.frexp(numbers.astype(np.float64))[0] % (epsilon * 2**7) != 0
            noise *= 3 * epsilon * (rounded & ~np.isin(numbers, self._exact.astype(numbers.dtype)))
        return value * tf.constant(1 + noise, value.dtype)


def _numbers(value: Any) -> np.ndarray | None:
    """The value as a real array, if it has one now."""
    if is_concrete(value):
        value = np.asarray(value.numpy())
    elif isinstance(value, (int, float, np.generic)):
        value = np.asarray(value)
    return value if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" else None
