"""Trials that make loops run for long: past the code's own numbers, and until powers underflow."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator

import numpy as np

from .. import syntax
from ..inputs import options, shapes
from ..inputs.samples import open_arrays
from ..inputs.slots import assigned
from ..inputs.usage import focused_nodes, literals
from ..jobs import Plan
from ..trials import Call, Case, Trial
from ..values import Path, is_float, updated
from .bench import LONGEST, PASSES
from .ledger import Ledger
from .noise import LARGE_GAP
from .start import Start

SHORT = 8
"""Lengths up to this are met by the ordinary trials."""

UNDERFLOW = 92
"""A float32 ends before the power of e with this exponent, or with its negative."""

DECAYING_LENGTH = 200
MOST_STRETCHED = 3

_POWERS = re.compile(r"cumprod|pow\(|\*\* *-?[a-zA-Z_(]|exp\(.*cumsum")
_SCALES = (1e3, 1e6, 1e12, 1e24, 1e36), (1e-3, 1e-6, 1e-12, 1e-24)
_NEAR_ONE = 0.9, 0.99, 0.999


class LongRuns:
    def __init__(self, ledger: Ledger, start: Start, groups: list[shapes.Group]) -> None:
        self._ledger, self._base, self._slots, self._groups = (
            ledger,
            start.case,
            start.slots,
            groups,
        )
        self._bench, self._sampler, self._plan = ledger.bench, ledger.sampler, ledger.bench.plan
        marks = self._sampler.marks
        self._whole = [int(mark) for mark in marks if mark == int(mark) and 1 < mark < LONGEST]
        plan = self._plan
        self._new = set(literals(plan)) - set(literals(plan._replace(after=plan.before)))

    def run(self) -> None:
        self._lengths()
        self._underflow()
        if cap := max((n for n in self._whole if n > SHORT and n in self._new), default=0):
            self._count_past_cap(cap)
            self._past_cap(cap)

    def _once(self, case: Case) -> None:
        self._ledger.run(self._ledger.trial(case, calls=1))

    def _lengths(self) -> None:
        """Sizes near the code's own numbers: a cap of 128 passes shows only on longer inputs."""
        ledger, base, whole = self._ledger, self._base, self._whole
        suspects = self._new | numbers_in_change(self._plan)
        has_period = re.search(r"%|//", self._plan.after.changed_text())
        for number in sorted(n for n in whole if n > SHORT and n in suspects)[-2:]:
            # A period may go wrong only the second time round.
            length = number * (2 if has_period and number < 50 else 1) + 3
            for case in shapes.with_length(base, self._groups, length)[: 1 + (length < 100)]:
                self._once(self._sampler.varied(case, "positive"))
            for path in self._sampler.counts:
                longer = np.full_like(open_arrays(base)[path], number + 1)
                self._once(updated(base, {path: self._sampler.allowed(base, path, longer)}))
        for length in sorted({2, *(n + step for n in whole[:4] if n < 300 for step in (0, 1))}):
            for case in shapes.with_length(base, self._groups, length):
                ledger.run(ledger.trial(case, calls=1), "if new")

    def _underflow(self) -> None:
        """A recurrence in closed form holds powers, which a long series takes to 0 or infinity."""
        texts = self._plan.before.changed_text(), self._plan.after.changed_text()
        if len(_POWERS.findall(texts[1])) <= len(_POWERS.findall(texts[0])):
            return
        rates = [abs(math.log(mark)) for mark in self._sampler.marks if 0.1 <= mark < 1]
        needed = [int(UNDERFLOW / rate) for rate in rates if rate * LONGEST > UNDERFLOW]
        looped = [group for group in self._groups if group.looped]
        for case in shapes.with_length(self._base, looped, max([DECAYING_LENGTH, *needed]))[:1]:
            if self._is_far_apart(trial := Trial((Call(case),))):
                self._ledger.run(trial)

    def _is_far_apart(self, trial: Trial) -> bool:
        """A quick look at values alone: a long loop's gradient and its rounding cost far more."""
        bench = self._bench
        if self._ledger.is_late or (expected := bench.expect(trial, gradients=False)).failure:
            return False
        actual = bench.candidate.run(trial, bench.order(trial, expected, gradients=False))
        return bool(actual.failure) or any(
            (difference.size or math.inf) > LARGE_GAP
            for difference in bench.comparer.differences(trial, expected, actual)
        )

    def _count_past_cap(self, cap: int) -> None:
        """A Python number may say how often a loop runs, as a tensor may."""
        bench, base = self._bench, self._base
        usual = bench.probe(base).coverage.passes
        for _, path, value in options.settings(base, self._slots) if usual else ():
            if type(value) is int and 0 < value <= cap and not self._ledger.is_late:
                more = bench.probe(assigned(base, {path: value + 1}))
                if not more.failure and more.coverage.passes > usual:
                    with self._ledger.patience(PASSES + 4 * cap):
                        self._once(assigned(base, {path: cap + 1}))

    def _past_cap(self, cap: int) -> None:
        """Where values decide when a loop ends, a new cap is met only by values far from usual."""
        bench, base = self._bench, self._base
        if not _has_open_loop(self._plan):
            return
        inputs = [(p, a) for p, a in open_arrays(base).items() if p not in self._sampler.counts]
        with self._ledger.patience(PASSES + 4 * cap):
            for path, array in inputs[:MOST_STRETCHED]:
                for series in self._stretched(path, array):
                    self._follow(series, cap, min(array.size, 3) * cap)
        if all(expected.coverage.passes <= cap for _, expected in self._ledger.agreed):
            bench.comparer.notes[f"no input made more than {cap} passes"] = None

    def _stretched(self, path: Path, array: np.ndarray) -> Iterator[list[Case]]:
        """Series of cases in which one input gets ever larger, ever smaller or ever nearer to 1."""
        if not (is_float(array) or array.dtype.kind in "iu"):
            return
        ordinary = array.astype(np.float64)
        all_series = [[ordinary * scale for scale in scales] for scales in _SCALES]
        all_series.append([np.full(array.shape, value) for value in _NEAR_ONE])
        for series in all_series if is_float(array) else [all_series[0][:2]]:
            values = [self._sampler.allowed(self._base, path, each, small=False) for each in series]
            yield [updated(self._base, {path: v}) for v in values if np.isfinite(v).all()]

    def _follow(self, series: list[Case], cap: int, enough: int) -> None:
        """Compare the cases of a series that loop for longer than `cap`, until one is `enough`."""
        for case in series:
            seen = self._bench.expect(Trial((Call(case),)), gradients=False)
            if seen.failure or self._ledger.is_late:
                return
            if seen.coverage.passes > cap:
                self._ledger.run(Trial((Call(case),)))
            if seen.coverage.passes > enough:
                return


def _has_open_loop(plan: Plan) -> bool:
    return any(
        isinstance(node, (ast.While, ast.Break)) or syntax.last_name(node) == "while_loop"
        for node in focused_nodes(plan.before)
    )


def numbers_in_change(plan: Plan) -> set[int]:
    """The whole numbers on changed lines, whether written out or given a name elsewhere."""
    text = plan.before.changed_text() + "\n" + plan.after.changed_text()
    numbers = {*map(int, re.findall(r"(?<![\w.])\d+(?:_\d+)*\b(?![.e])", text))}
    words = set(re.findall(r"\w+", text))
    for node in (node for side in (plan.before, plan.after) for node in focused_nodes(side)):
        for name, value in _bindings(node):
            if name in words and isinstance(value, ast.Constant) and type(value.value) is int:
                numbers.add(value.value)
    return numbers


def _bindings(node: ast.AST) -> list[tuple[str, ast.expr | None]]:
    if isinstance(node, ast.Assign):
        return [(syntax.last_name(target), node.value) for target in node.targets]
    if isinstance(node, ast.AnnAssign):
        return [(syntax.last_name(node.target), node.value)]
    if isinstance(node, ast.arguments):
        by_position = zip((node.posonlyargs + node.args)[::-1], node.defaults[::-1], strict=False)
        by_name = zip(node.kwonlyargs, node.kw_defaults, strict=True)
        return [(parameter.arg, default) for parameter, default in (*by_position, *by_name)]
    return []
