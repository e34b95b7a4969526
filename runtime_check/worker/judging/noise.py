"""Telling a real difference from one that rounding, or the order of random draws, explains."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..trials import Jitter, Observation, Trial
from ..values import Made
from .alignment import Pair, aligned
from .comparing import FLOAT32, Difference, as_numbers, epsilon_of, largest_gap
from .printed import same_printout

Run = Callable[[Jitter | None], Observation]

COARSE_RUNS, ROUNDING_RUNS = 3, 6
COARSE_TO_ROUNDING = 1 / 128
"""Coarse noise is 8,192 times float32's rounding, so this allows 64 roundings."""

SAMPLES = 400
FALSE_ALARM = 1e-7


def unexplained(differences: list[Difference], runs: list[Run]) -> list[Difference]:
    """The differences that are larger than rounding could make them.

    Coarse noise in every result measures the conditioning. Noise of the size of rounding, put only
    where rounding happened, shows the inputs that sit on a jump, and leaves exact boundaries alone.
    """
    for run in runs:
        plain = run(None)
        if plain.failure or not differences:
            continue
        if any(d.size is not None and d.size < math.inf for d in differences):
            moved = _movement(plain, [run(Jitter("coarse", seed)) for seed in range(COARSE_RUNS)])
            differences = [d for d in differences if not _within_conditioning(d, moved[d.pair.key])]
        if differences:
            noisy = [run(Jitter("rounding", seed)) for seed in range(ROUNDING_RUNS)]
            moved = _movement(plain, noisy)
            failures = sum(observation.failure is not None for observation in noisy)
            if 0 < failures < len(noisy) or moved[None]:
                return []
            differences = [d for d in differences if 4 * moved[d.pair.key] < (d.size or math.inf)]
    return differences


def _within_conditioning(difference: Difference, moved: float) -> bool:
    numbers = as_numbers(difference.pair.after)
    if difference.size is None or numbers is None or math.isinf(moved):
        return False
    precision = min(epsilon_of(numbers) / FLOAT32, 16)
    return difference.size <= moved * COARSE_TO_ROUNDING * precision


def _movement(plain: Observation, noisy: list[Observation]) -> dict[Any, float]:
    """By a pair's key, how far noise moved it. Under None, whether noise changed any form."""
    moved: dict[Any, float] = defaultdict(float)
    for pair in (p for other in noisy if not other.failure for p in aligned(plain, other)):
        before, after = as_numbers(pair.before), as_numbers(pair.after)
        if before is not None and after is not None and before.shape == after.shape:
            moved[pair.key] = max(moved[pair.key], largest_gap(before, after))
        elif pair.section == "printed":
            moved[pair.key] += math.inf if not same_printout(pair.before, pair.after) else 0
        elif before is not None or isinstance(pair.before, list):
            moved[None] = math.inf
    return moved


def distribution_gap(
    trial: Trial, sample: Callable[[Trial], tuple[Observation, Observation] | None]
) -> Difference | None:
    """Run a trial under many seeds, and look for a number whose two distributions differ."""
    columns: dict[tuple[Any, ...], list[tuple[float, float]]] = defaultdict(list)
    for seed in range(SAMPLES):
        both = sample(trial._replace(seed=1000 + 6 * seed, flat_draws=False, shaken=False))
        if both is None:
            break
        for pair in aligned(*both):
            before, after = as_numbers(pair.before), as_numbers(pair.after)
            if pair.section in ("result", "state") and before is not None and after is not None:
                old, new = _features(before), _features(after)
                for feature in old.keys() & new.keys():
                    columns[(*pair.key, feature)].append((old[feature], new[feature]))
    for (call, _, name, feature), rows in sorted(columns.items()):
        before, after = np.nan_to_num(np.array(rows)).T
        centre = np.median([before, after])
        # Equal values may differ in their last bits, which must not count as another value.
        grain = 1e-4 * np.abs([before, after]).max() + 1e-30
        gap = max(_ks(before, after, grain), _ks(abs(before - centre), abs(after - centre), grain))
        if gap > math.sqrt(-math.log(FALSE_ALARM / 2) / len(rows)):
            texts = (f"mean {v.mean():.4g}, deviation {v.std():.4g}" for v in (before, after))
            aspect = f"distribution of the {feature} of {name} over {len(rows)} runs"
            return Difference(
                Pair(call, "result", aspect, *(Made("text", detail=t) for t in texts))
            )
    return None


def _features(array: np.ndarray) -> dict[str, float]:
    flat = np.real(array).astype(np.float64).ravel()
    features = {"size": flat.size, "sum": flat.sum(), "range": np.ptp(flat) if flat.size else 0}
    return features | {f"element {index}": value for index, value in enumerate(flat[:4])}


def _ks(first: np.ndarray, second: np.ndarray, grain: float) -> float:
    """The Kolmogorov-Smirnov distance, with values closer than `grain` taken as equal."""
    first, second = np.sort(first), np.sort(second)
    points = np.concatenate([first, second])

    def lead(a: np.ndarray, b: np.ndarray) -> float:
        ahead = np.searchsorted(a, points, "right") - np.searchsorted(b, points + grain, "right")
        return float(ahead.max()) / len(a)

    return max(lead(first, second), lead(second, first))
