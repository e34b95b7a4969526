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

Sample = Callable[[Trial], "tuple[Observation, Observation] | None"]

COARSE_RUNS, ROUNDING_RUNS = 3, 6
COARSE_TO_ROUNDING = 1 / 128
"""Coarse noise is 8,192 times float32's rounding, so this allows 64 roundings."""

LARGE_GAP = 2e-3

SAMPLES = 400
MOST_SAMPLES = 1600
FALSE_ALARM = 1e-8


def unexplained(
    differences: list[Difference], reference: Run, scout: Run | None
) -> list[Difference]:
    """The differences that are larger than rounding could make them.

    Coarse noise in every result measures the conditioning. Noise of the size of rounding, put only
    where rounding happened, shows the inputs that sit on a jump, and leaves exact boundaries alone.
    """
    for run in filter(None, [reference, scout]):
        if not differences or (plain := run(None)).failure:
            continue
        coarse = _movement(plain, [run(Jitter("coarse", seed)) for seed in range(COARSE_RUNS)])
        # A rewrite that is far worse conditioned than the original has no excuse in that.
        unstable = [d for d in differences if run is scout and _is_unstable(d, coarse[d.pair.key])]
        others = [d for d in differences if not any(d is each for each in unstable)]
        others = [d for d in others if not _within_conditioning(d, coarse[d.pair.key])]
        if others:
            noisy = [run(Jitter("rounding", seed)) for seed in range(ROUNDING_RUNS)]
            moved = _movement(plain, noisy)
            failures = sum(observation.failure is not None for observation in noisy)
            if 0 < failures < len(noisy) or moved[None]:
                return []
            others = [d for d in others if 4 * moved[d.pair.key] < (d.size or math.inf)]
        differences = unstable + others
    return differences


def _is_unstable(difference: Difference, moved: float) -> bool:
    """Whether a large gap grows with the noise, as cancellation does and a jump does not."""
    before = as_numbers(difference.pair.before)
    if difference.size is None or before is None:
        return False
    scale = np.abs(before[np.isfinite(before)]).max(initial=0)
    large = LARGE_GAP * _precision(difference) * max(float(scale), 1)
    return large < difference.size < moved / 30


def _within_conditioning(difference: Difference, moved: float) -> bool:
    allowed = moved * COARSE_TO_ROUNDING * _precision(difference)
    return difference.size is not None and difference.size <= allowed < math.inf


def _precision(difference: Difference) -> float:
    """How coarse the result's dtype is beside float32. Integers are exact."""
    numbers = as_numbers(difference.pair.after)
    return 0 if numbers is None else min(epsilon_of(numbers) / FLOAT32, 16)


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


def distribution_gap(trial: Trial, sample: Sample) -> Difference | None:
    """Run a trial under many seeds, and look for a number whose two distributions differ."""
    columns: dict[tuple[Any, ...], list[tuple[float, float]]] = defaultdict(list)
    for runs in range(1, MOST_SAMPLES + 1):
        both = sample(trial._replace(seed=1000 + 6 * runs, flat_draws=False, shaken=False))
        for pair in aligned(*both) if both else ():
            before, after = as_numbers(pair.before), as_numbers(pair.after)
            if pair.section in ("result", "state") and before is not None and after is not None:
                left, right = _features(before), _features(after)
                for feature in left.keys() & right.keys():
                    columns[(*pair.key, feature)].append((left[feature], right[feature]))
        if both and runs % (SAMPLES // 4):
            continue
        scores = {key: _score(np.nan_to_num(np.array(rows))) for key, rows in columns.items()}
        worst = max(sorted(scores), key=scores.__getitem__, default=None)
        if worst and scores[worst] > 1:
            call, _, name, feature = worst
            old, new = (Made("text", detail=_spread(c)) for c in np.array(columns[worst]).T)
            aspect = f"distribution of {name} ({feature}, over {runs} runs)"
            return Difference(Pair(call, "result", aspect, old, new))
        if not (both and worst) or (runs >= SAMPLES and scores[worst] < 0.55):
            break
    return None


def _score(rows: np.ndarray) -> float:
    """Above 1, two columns are all but certain to come from different distributions."""
    before, after = rows.T
    centre = np.median(rows)
    # Equal values may differ in their last bits, which must not count as another value.
    grain = 1e-4 * np.abs(rows).max() + 1e-30
    gap = max(_ks(before, after, grain), _ks(abs(before - centre), abs(after - centre), grain))
    # Each pair shares its draws, so a rare shift that always goes one way shows in the pairs.
    shifts = (before - after)[np.abs(before - after) > grain]
    drift = (
        abs(shifts.sum()) / np.linalg.norm(shifts) if shifts.size and len(rows) >= SAMPLES else 0
    )
    return max(gap / math.sqrt(-math.log(FALSE_ALARM / 2) / len(rows)), float(drift) / 6)


def _spread(column: np.ndarray) -> str:
    return f"mean {column.mean():.4g}, standard deviation {column.std():.4g}"


def _features(array: np.ndarray) -> dict[str, float]:
    flat = np.real(array).astype(np.float64).ravel()
    features = {"size": flat.size, "sum": flat.sum(), "range": np.ptp(flat) if flat.size else 0}
    # Elements may each have the right distribution, and wrongly share one draw.
    features["weighted sum"] = flat @ np.cos(np.arange(flat.size) ** 2)
    return features | {f"element {index}": value for index, value in enumerate(flat[:4])}


def _ks(first: np.ndarray, second: np.ndarray, grain: float) -> float:
    """The Kolmogorov-Smirnov distance, with values closer than `grain` taken as equal."""
    first, second = np.sort(first), np.sort(second)
    points = np.concatenate([first, second])

    def lead(a: np.ndarray, b: np.ndarray) -> float:
        ahead = np.searchsorted(a, points, "right") - np.searchsorted(b, points + grain, "right")
        return float(ahead.max()) / len(a)

    return max(lead(first, second), lead(second, first))
