"""Python's and NumPy's draws and clock, taken from `Draws` when the user's own code asks."""

from __future__ import annotations

import functools
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .draws import Draws

_normal_quantile = np.vectorize(statistics.NormalDist().inv_cdf, otypes=[float])
_AUTOGRAPH = "tensorflow.python.autograph"


class PooledNumPy:
    """NumPy's common samplers. Each takes one quantile for each number, as TensorFlow's do."""

    def __init__(self, draws: Draws) -> None:
        self._draws = draws

    def _take(self, size: Any, *parameters: Any) -> Any:
        shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
        quantiles = self._draws.take(np.asarray(shape, int)).astype(np.float64)
        return quantiles if quantiles.ndim else float(quantiles)

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return self._take(size) if dtype is None else np.asarray(self._take(size), dtype)[()]

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + (high - low) * self._take(size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        deviates = _normal_quantile(self._take(size, loc, scale))
        return loc + scale * (deviates if deviates.ndim else float(deviates))

    def standard_normal(self, size: Any = None, dtype: Any = None) -> Any:
        return self.normal(size=size) if dtype is None else self.normal(size=size).astype(dtype)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        low, high = np.asarray(low), np.asarray(high) + endpoint
        if (high <= low).any():
            raise ValueError("low >= high")
        drawn = np.asarray(low + np.floor(self._take(size, low, high) * (high - low)), dtype)
        return drawn if drawn.ndim else int(drawn)

    def permutation(self, x: Any) -> Any:
        items = np.arange(x) if np.ndim(x) == 0 else np.asarray(x)
        return items[np.argsort(self._take(len(items)), kind="stable")]


def install(draws: Draws) -> None:
    pooled = PooledNumPy(draws)
    shared = {
        name: getattr(pooled, name)
        for name in ("random", "uniform", "normal", "standard_normal", "permutation")
    }

    def choice(items: Any) -> Any:
        return items[pooled.integers(len(items))]

    def numpy_choice(a: Any, *arguments: Any, **keywords: Any) -> Any:
        if arguments or keywords:
            return original_choice(a, *arguments, **keywords)
        return choice(np.arange(a) if np.ndim(a) == 0 else np.asarray(a))

    def gauss(mu: float = 0.0, sigma: float = 1.0) -> float:
        return pooled.normal(mu, sigma)

    original_choice = np.random.choice
    replacements: dict[Any, dict[str, Any]] = {
        np.random: shared
        | {
            "rand": lambda *shape: pooled.random(shape),
            "randn": lambda *shape: pooled.normal(size=shape),
            "random_sample": pooled.random,
            "randint": pooled.integers,
            "choice": numpy_choice,
        },
        random: {
            "random": pooled.random,
            "uniform": lambda a, b: pooled.uniform(a, b),
            "randint": lambda a, b: pooled.integers(a, b + 1),
            "randrange": lambda *bounds: choice(range(*bounds)),
            "choice": choice,
            "gauss": gauss,
            "normalvariate": gauss,
        },
        time: dict.fromkeys(("time", "perf_counter", "monotonic"), draws.now),
    }
    for module, functions in replacements.items():
        for name, replacement in functions.items():
            setattr(module, name, _for_users(getattr(module, name), replacement))

    methods = {
        name: staticmethod(f) for name, f in (shared | {"integers": pooled.integers}).items()
    }
    generator = type("Generator", (np.random.Generator,), methods)
    np.random.default_rng = _for_users(  # type: ignore
        np.random.default_rng,
        # A seeded generator is a fixed table, not a source of fresh numbers.
        lambda seed=None: (generator if seed is None else np.random.Generator)(
            np.random.PCG64(0 if seed is None else seed)
        ),
    )


def reseed(seed: int) -> None:
    """For the samplers that the pool does not cover."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


USER_MARK = "_ctlflow_user_"
"""A global that the user's own modules have."""


def _for_users(original: Any, replacement: Any) -> Callable[..., Any]:
    @tf.autograph.experimental.do_not_convert
    @functools.wraps(original)
    def chosen(*arguments: Any, **keywords: Any) -> Any:
        caller: Any = sys._getframe(1)
        while caller.f_globals.get("__name__", "").startswith(_AUTOGRAPH):
            caller = caller.f_back
        is_user = USER_MARK in caller.f_globals
        return (replacement if is_user else original)(*arguments, **keywords)

    return chosen
