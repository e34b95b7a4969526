"""Other values for a call's Python arguments: its flags, modes, counts and optional tensors."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import syntax
from ..jobs import Plan
from ..trials import CONSTRUCTOR, Case, name_of
from ..values import Made, Path, arrays, leaves, trace_key
from .guesses import WIDTH, guesses, resized
from .slots import Slot, Slots
from .usage import focused_nodes

UNNAMED_MODE = "any other"
"""For the last way out of a chain of modes, which no string in the code names."""

SMALL = 0.1
"""A step size or a weight below this can shrink a wrong term to the size of rounding."""

_KERAS_PARTS = re.compile("initializer|regularizer|constraint|activation")


def settings(case: Case, slots: Slots) -> Iterator[tuple[Slot, Path, Any]]:
    """Each Python value in a case that the user did not fix, defaults included."""
    present = dict(leaves(case))
    for slot in slots.slots:
        own = {p: v for p, v in present.items() if p[: len(slot.path)] == slot.path}
        if slot.source != "user" and len(own) <= 4:
            for path, value in (own or {slot.path: slot.default}).items():
                if not isinstance(value, (np.ndarray, Made, list, tuple, dict)):
                    yield slot, path, value


def choices(case: Case, slots: Slots, plan: Plan) -> list[tuple[Path, Any, list[Any]]]:
    """Each setting's path, value and other values. Those named on changed lines come first."""
    changed = plan.before.changed_text() + plan.after.changed_text()
    texts = [value for value in slots.literals if isinstance(value, str)]
    found = [
        (path, value, others)
        for slot, path, value in settings(case, slots)
        if not _KERAS_PARTS.search(name_of(path))
        and (others := _alternatives(slot, path, value, case, texts))
    ]
    return sorted(found, key=lambda choice: name_of(choice[0]) not in changed)


def slice_bounds(plan: Plan) -> set[str]:
    """The names in the bounds of slices that only one of the sides takes."""
    before, after = (
        {ast.unparse(node): node for node in focused_nodes(side) if isinstance(node, ast.Slice)}
        for side in (plan.before, plan.after)
    )
    slices = before | after
    return set().union(*(syntax.identifiers(slices[text]) for text in before.keys() ^ after.keys()))


def _alternatives(slot: Slot, path: Path, value: Any, case: Case, texts: list[str]) -> list[Any]:
    """Most useful first. For None they are guesses, of which few will run."""
    name = name_of(path)
    compared = [other for other in slot.use.compared_with if type(other) is type(value)]
    found: list[Any]
    if isinstance(value, bool):
        found = [not value]
    elif isinstance(value, str):
        found = [*compared, *(text for text in texts if text.isidentifier() and not compared)]
        found += [UNNAMED_MODE] * (value in compared)
    elif isinstance(value, int) and "axis" in name:
        found = [0, 1, -1, (-2, -1)]
    elif isinstance(value, int):
        is_width = path[0] == CONSTRUCTOR and WIDTH.fullmatch(name)
        found = [] if is_width else [1, 0, min(value, 6) + 1, 2, *compared]
    elif isinstance(value, float):
        found = [value / 2 if abs(value) >= SMALL else 0.25, 0.0, 1.0, *slot.use.compared_with]
    else:
        found = _for_none(slot, name, case) if value is None else []
    if slot.optional and slot.default is None:
        found.append(None)
    return list({trace_key(v): v for v in found if trace_key(v) != trace_key(value)}.values())


def _for_none(slot: Slot, name: str, case: Case) -> list[Any]:
    is_setting = slot.path[0] == CONSTRUCTOR or name == "training"
    options = guesses(name, slot.use, slot.annotation, prefer_python=is_setting)[:12]
    if "axis" in name or "axes" in name:
        return [-1, 0, 1, (1, 1)]
    if texts := [other for other in slot.use.compared_with if isinstance(other, str)]:
        return list(dict.fromkeys(texts))
    data = [array for path, array in arrays(case).items() if path[0] != CONSTRUCTOR]
    main = data[0].shape if data else ()
    found = []
    for _, value in options:
        if isinstance(value, np.ndarray) and 0 < value.ndim <= len(main):
            shapes = dict.fromkeys([main[: value.ndim], main[-value.ndim :]])
            found += [resized(value, shape, name) for shape in shapes]
        elif value is not None:
            found += [value, False] if value is True else [value]
    return [*found, *slot.use.compared_with]
