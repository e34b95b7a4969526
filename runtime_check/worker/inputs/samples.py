"""Values for the tensors of a call: ordinary ones, and those at which code tends to go wrong."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ..trials import CONSTRUCTOR, FEEDS, Case, name_of
from ..values import Made, Path, arrays, children, is_float, tensors, updated
from .guesses import COUNT, LENGTHS

PATTERNS = (
    *("normal", "grid", "zeros", "ones", "negative", "ties", "wide", "hundreds", "tiny", "sparse"),
    *("positive", "equal", "small", "rising", "falling", "large", "marks"),
    *("above", "below", "offset", "mixed"),
)
NON_FINITE = ("nan", "inf")

HUGE = {"beyond float32": 2**25, "beyond int32": 2**33}
"""Integers that a cast to those dtypes changes."""

_SCALES = {"normal": 1.5, "wide": 12, "hundreds": 120, "large": 5e3, "small": 2e-2, "tiny": 1e-4}
_WORDS = [b"", b"a", b"one two", b"Three  more words ", b"12", b"-0.5", b"a,b", b"one"]
LARGEST_COUNT = 9


class Sampler:
    def __init__(self, seed: int, literals: Iterable[Any]) -> None:
        self.random = np.random.default_rng(seed)
        self.marks: list[float] = []
        """The numbers that the code holds or compares with."""
        self.counts: set[Path] = set()
        """The inputs that say how often a loop runs."""
        self._words = _WORDS + [text.encode() for text in literals if isinstance(text, str)][:8]
        self.learn(value for value in literals if not isinstance(value, str))

    def learn(self, numbers: Iterable[float]) -> None:
        for number in numbers:
            if number not in self.marks and abs(number) <= 1e8 and len(self.marks) < 32:
                self.marks.append(number)

    def pick(self, choices: Collection[Any]) -> Any:
        return list(choices)[self.random.integers(len(choices))]

    def varied(self, case: Case, pattern: str | None = None, only: Path | None = None) -> Case:
        """New values in one pattern for all tensors, or with none named in a pattern for each."""
        changes = {
            path: self.allowed(case, path, self._values(array, pattern or self.pick(PATTERNS)))
            for path, array in open_arrays(case).items()
            if only in (None, path)
        }
        if pattern is None and only is None and len(changes) > 1 and self.random.random() < 0.25:
            # Arguments that agree, in whole or in part, make differences of zero.
            source, target = self.pick(changes), self.pick(changes)
            if (changes[source].shape, changes[source].dtype) == (
                changes[target].shape,
                changes[target].dtype,
            ):
                same = self.random.random(changes[source].shape) < self.pick([0.5, 1])
                changes[target] = self.allowed(
                    case, target, np.where(same, changes[source], changes[target])
                )
        return updated(case, changes)

    def around(self, case: Case, mark: float, offset: int) -> Case:
        """The first float and integer tensors at `mark` or just beside it, and the others plain."""
        changes = {}
        for index, (path, array) in enumerate(open_arrays(case).items()):
            if is_float(array) or array.dtype.kind in "iu":
                offsets = (offset + np.arange(array.size) * (offset != 0) + 1) % 3 - 1
                values = _beside(np.full(array.shape, mark), offsets.reshape(array.shape), array)
                if array.size > 2 and offset:
                    values.flat[-1] *= -1
                plain = self._values(array, self.pick(["zeros", "normal", "ones"]))
                keep = index == 0 or self.random.random() < 0.4
                changes[path] = self.allowed(case, path, values if keep else plain)
        return updated(case, changes)

    def within(self, case: Case, spread: float) -> Case:
        """New values, with the floats spread evenly this far to either side of zero."""
        changes = {
            path: self.allowed(case, path, self.random.uniform(-spread, spread, array.shape))
            for path, array in open_arrays(case).items()
            if is_float(array)
        }
        return updated(self.varied(case, "normal"), changes)

    def allowed(self, case: Case, path: Path, values: Any, small: bool = True) -> np.ndarray:
        """`values` in the dtype of the tensor at `path`, and within what its role allows."""
        dtype, name = arrays(case)[path].dtype, name_of(path)
        values = np.asarray(values)
        if dtype.kind in "iu":
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            values = np.clip(np.round(values.astype(np.float64)), max(low, -1e15), min(high, 1e15))
            if LENGTHS.fullmatch(name) and (longest := _time_axis(case, path)) is not None:
                values = np.abs(values) % (longest + 1)
            elif path in self.counts or COUNT.fullmatch(name) or LENGTHS.fullmatch(name):
                marked = np.isin(
                    values, [mark + step for mark in self.marks for step in (-1, 0, 1)]
                )
                values = np.abs(values)
                values = np.where(marked | (not small), values, values % (LARGEST_COUNT + 1))
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(values, dtype)

    def _values(self, array: np.ndarray, pattern: str) -> np.ndarray:
        shape, random = array.shape, self.random
        if array.dtype == object:
            return np.array(
                np.array(self._words, object)[random.integers(len(self._words), size=shape)], object
            )
        if array.dtype == bool:
            share = {"zeros": 0, "negative": 0, "ones": 1, "positive": 1, "sparse": 0.2}
            return np.array(random.random(shape) < share.get(pattern, 0.5))
        if pattern in ("zeros", "ones"):
            return np.full(shape, pattern == "ones", float)
        if pattern == "marks" and self.marks:
            marks = random.choice(self.marks, shape) * random.choice([1, 1, 1, -1], shape)
            return _beside(marks, random.integers(-1, 2, shape), array)
        if pattern in ("above", "below"):
            beyond = max(map(abs, [1, *self.marks])) * random.uniform(1.1, 2, shape)
            return np.array(beyond if pattern == "above" else -beyond)
        if pattern == "mixed":
            layers = np.stack([self._values(array, self.pick(PATTERNS[:-1])) for _ in range(3)])
            return np.take_along_axis(layers, random.integers(3, size=(1, *shape)), 0)[0]
        values = (
            self._integers(shape, pattern)
            if array.dtype.kind in "iu"
            else self._floats(shape, pattern)
        )
        if array.dtype.kind == "c":
            return values + 1j * self._floats(shape, pattern)
        if pattern in ("rising", "falling") and shape:
            values = np.sort(values, axis=None).reshape(shape)
            return values if pattern == "rising" else np.flip(values)
        if pattern == "sparse":
            return values * (random.random(shape[:1] + (1,) * len(shape[1:])) < 0.5)
        return np.asarray(values)

    def _floats(self, shape: tuple[int, ...], pattern: str) -> np.ndarray:
        random = self.random
        if pattern in ("grid", "ties", "equal"):
            choices = np.arange(-6, 7) / 2
            count = {"grid": len(choices), "ties": 2, "equal": 1}[pattern]
            return random.choice(random.permutation(choices)[:count], shape)
        if pattern in ("positive", "negative"):
            return random.uniform(0.02, 1, shape) * (1 if pattern == "positive" else -3)
        if pattern == "offset":
            return random.normal(self.pick([1e3, 3e3]), 1, shape)
        values = np.array(random.normal(0, _SCALES.get(pattern, 1.5), shape))
        if pattern == "tiny":
            values = values * self.pick([1, 1, 1e-4])
        if pattern in NON_FINITE and values.size:
            odd = np.nan if pattern == "nan" else self.pick([np.inf, -np.inf])
            values.flat[random.integers(values.size)] = odd
        return values

    def _integers(self, shape: tuple[int, ...], pattern: str) -> np.ndarray:
        if pattern in ("ties", "equal"):
            return self.random.choice(self.random.integers(0, 3, 1 + (pattern == "ties")), shape)
        if pattern in HUGE:
            return HUGE[pattern] + self.random.integers(1, 1000, shape)
        ranges = {"negative": (-3, 1), "grid": (-2, 5), "wide": (0, 9), "hundreds": (-40, 260)}
        ranges |= {"large": (0, 60_000 if shape else 1200), "small": (0, 2), "positive": (1, 4)}
        return self.random.integers(*ranges.get(pattern, (0, 4 if shape else 7)), shape)


def open_arrays(case: Case) -> dict[Path, np.ndarray]:
    """The tensors whose values may change from trial to trial."""
    # Beside placeholders, NumPy arguments are what the code would feed them.
    return {
        path: array
        for path, array in (tensors if case.get(FEEDS) else arrays)(case).items()
        if path[0] != CONSTRUCTOR and not _is_structural(case, path)
    }


def holder(case: Case, path: Path) -> tuple[str, int]:
    """Whether the array at `path` is a part of a `ragged` or a `sparse` tensor, and which part."""
    node: Any = case
    for depth, key in enumerate(path):
        if isinstance(node, Made) and node.kind in ("ragged", "sparse"):
            return node.kind, path[depth + 1]
        node = (children(node) or {})[key]
    return "", 0


def _is_structural(case: Case, path: Path) -> bool:
    """Whether this is a ragged tensor's row splits, or a sparse tensor's indices or shape."""
    kind, part = holder(case, path)
    return part != int(kind == "sparse")


def _beside(marks: np.ndarray, offsets: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Each mark, or the number next below or above it."""
    if like.dtype.kind != "f":
        return np.array(marks + offsets, float)
    exact = np.array(marks, like.dtype)
    # Next to zero lie subnormal numbers, which TensorFlow flushes.
    step = np.where(exact == 0, 1e-6, np.spacing(np.abs(exact)).astype(float))
    return np.array(exact + offsets * step, float)


def _time_axis(case: Case, path: Path) -> int | None:
    """The size of the axis that the lengths at `path` most likely count along."""
    rank = arrays(case)[path].ndim
    return min((a.shape[rank] for a in open_arrays(case).values() if a.ndim > rank), default=None)
