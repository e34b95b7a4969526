"""Each place in a call that needs a value, with what is known of it and what might fill it."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .. import scripts, syntax
from ..jobs import Plan
from ..outline import outline_of
from ..trials import (
    ARGUMENTS,
    CONSTRUCTOR,
    FEEDS,
    KEYWORDS,
    Case,
    Example,
    Parameter,
    Spec,
    name_of,
)
from ..values import Made, Path, arrays, children, mapped, updated
from .call_sites import UNKNOWN
from .guesses import SIZE, WIDTH, Option, guesses, resized, template
from .usage import Usage, Use, literals

OMITTED = Made("omitted")
LARGEST_AXIS = 8
_SETTINGS = re.compile(r"config|cfg|params|options|args|settings")

Source = Literal["user", "call site", "signature", "default", "guess"]


@dataclass
class Slot:
    path: Path
    source: Source
    options: list[Option]
    use: Use = field(default_factory=Use)
    spec: Spec | None = None
    default: Any = None
    optional: bool = False
    annotation: str = ""

    def is_free(self, axis: int) -> bool:
        """Whether the search and the later variations may change the size of an axis."""
        if self.spec and self.spec.shape is not None:
            return self.spec.shape[axis] is None
        return self.source != "user" or self.spec is not None


class Slots:
    def __init__(self, plan: Plan, companion: str = "", trust_call_sites: bool = True) -> None:
        self.slots: list[Slot] = []
        self.literals = literals(plan)
        self._skeleton: Case = {CONSTRUCTOR: {}, ARGUMENTS: {}, KEYWORDS: {}, FEEDS: {}}
        self._usage, self._trust = Usage(plan, companion), trust_call_sites
        name = companion or plan.before.name
        self._is_layer = name.endswith(".call")
        entry = outline_of(plan.before.texts[plan.before.path]).functions.get(name)
        self._makes_inputs = bool(entry and {"placeholder", "Input"} & syntax.identifiers(entry))
        # A function with a Session of its own is called with plain data.
        self._takes_numpy = bool(entry and scripts.fetches(entry))

    def add_parameters(
        self, group: str, parameters: list[Parameter], known: dict[str, tuple[Source, Any]]
    ) -> None:
        for index, parameter in enumerate(parameters):
            by_name = group == ARGUMENTS and (parameter.optional or parameter.keyword_only)
            path = (KEYWORDS if by_name else group, parameter.name)
            source, value = known.get(parameter.name, ("guess", UNKNOWN))
            if parameter.optional and value is UNKNOWN:
                self._add(Slot(path, "default", [Option(0, OMITTED)]))
            elif value is not UNKNOWN and (source == "user" or _fits(value, parameter.spec)):
                self._add_known(path, source, value, parameter.spec)
            else:
                self._add_guessed(path, parameter.annotation, parameter.spec, main=index == 0)
            if self.slots[-1].path == path:
                slot = self.slots[-1]
                slot.default, slot.optional = parameter.default, parameter.optional
                slot.annotation = str(parameter.annotation)

    def add_placeholders(
        self, specs: dict[str, Spec], known: dict[str, tuple[Source, Any]]
    ) -> None:
        for name, spec in specs.items():
            if name in known:
                self._add_known((FEEDS, name), *known[name], spec)
            else:
                self._add_guessed((FEEDS, name), "", spec, main=False)

    def _add(self, slot: Slot) -> None:
        slot.use = self._usage.of(_usage_key(slot.path))
        self.slots.append(slot)
        self._skeleton = updated(self._skeleton, {slot.path: None})

    def _add_known(self, path: Path, source: Source, value: Any, spec: Any) -> None:
        if isinstance(value, Spec):
            return self._add(Slot(path, source, _meeting(value, path, Use()), spec=value))
        if isinstance(spec, Spec) and not isinstance(value, np.ndarray):
            value = np.array(value.parts if isinstance(value, Made) else value, spec.dtype)
        options = [Option(0, value)]
        if source == "call site":
            options = [Option(0, _smaller(value, path)), Option(0.5, value)]
            if type(value) is int and value > LARGEST_AXIS:
                options += [Option(1, SIZE)]
            if not self._trust:
                use = self._usage.of(_usage_key(path))
                options += [Option(2 + cost, v) for cost, v in guesses(name_of(path), use)]
        is_fixed = source == "user" or not isinstance(spec, Spec)
        self._add(Slot(path, source, options, spec=None if is_fixed else spec))

    def _add_guessed(self, path: Path, annotation: Any, spec: Any, main: bool) -> None:
        use = self._usage.of(_usage_key(path))
        if isinstance(spec, Spec):
            return self._add(Slot(path, "signature", _meeting(spec, path, use), spec=spec))
        if _is_ragged(spec):
            return self._add(Slot(path, "signature", [Option(0, spec)]))
        structure = spec if children(spec) is not None else _structure(annotation, use)
        contents = children(structure)
        if contents is None:
            is_setting = path[0] == CONSTRUCTOR or _SETTINGS.search(path[1]) is not None
            is_setting |= self._makes_inputs and WIDTH.fullmatch(name_of(path)) is not None
            if self._is_layer and main and not is_setting:
                use.rank = max(use.rank, 2)
            options = guesses(name_of(path), use, annotation, main and not is_setting, is_setting)
            if self._takes_numpy:
                options = [Option(cost, mapped(_as_numpy, value)) for cost, value in options]
            return self._add(Slot(path, "guess", options))
        self._skeleton = updated(self._skeleton, {path: structure})
        if isinstance(structure, Made):
            path, contents = (*path, ...), structure.parts
        for key, part in contents.items():
            from_spec = structure is spec
            self._add_guessed(
                (*path, key), "" if from_spec else part, part if from_spec else None, main
            )

    def case(self, values: tuple[Any, ...]) -> Case:
        return assigned(
            self._skeleton, {s.path: v for s, v in zip(self.slots, values, strict=True)}
        )

    def guessed(self, case: Case) -> dict[Path, np.ndarray]:
        """The arguments whose dtype and rank are only a guess."""
        paths = {s.path for s in self.slots if s.source == "guess" and s.path[0] != CONSTRUCTOR}
        return {path: array for path, array in arrays(case).items() if path in paths}

    def holding(self, path: Path) -> Slot:
        """The slot whose value includes the leaf at `path`."""
        return next(slot for slot in self.slots if path[: len(slot.path)] == slot.path)


def assigned(case: Case, changes: dict[Path, Any]) -> Case:
    groups = {
        group: {name: value for name, value in values.items() if value is not OMITTED}
        for group, values in updated(case, changes).items()
    }
    # The order of keywords means nothing, and must not make a trace of its own.
    return groups | {
        group: dict(sorted(groups[group].items())) for group in (KEYWORDS, CONSTRUCTOR)
    }


def bound(example: Example, parameters: list[Parameter]) -> dict[str, Any]:
    """An example's arguments by name."""
    names = [parameter.name for parameter in parameters]
    return dict(zip(names, example.get("positional", ()), strict=False)) | example.get("named", {})


def _as_numpy(value: Any) -> Any:
    return Made("numpy", value) if isinstance(value, np.ndarray) else value


def _usage_key(path: Path) -> Path:
    return tuple(key for key in path[path[0] != CONSTRUCTOR :] if key is not ...)


def _structure(annotation: Any, use: Use) -> Any:
    if isinstance(annotation, Made):
        return annotation
    if use.keys:
        return dict.fromkeys(use.keys, "")
    if use.length:
        return ("",) * use.length
    is_method = "apply_gradients" in use.attributes or use.kinds & {
        "callable",
        "model",
        "dataset",
        "tensor",
    }
    if (
        use.attributes
        and not is_method
        and not use.attributes.keys() & {"items", "values", "append"}
    ):
        return Made("namespace", dict.fromkeys(use.attributes, ""))
    return None


def _meeting(spec: Spec, path: Path, use: Use) -> list[Option]:
    name = name_of(path)
    if spec.shape is not None:
        shape = tuple(SIZE if size is None else size for size in spec.shape)
        return [Option(0, template(spec.dtype, shape, name))]
    usual = next(o.value.ndim for o in guesses(name, use) if isinstance(o.value, np.ndarray))
    ranks = sorted(range(5), key=lambda rank: abs(rank - usual))
    return [Option(abs(rank - usual), template(spec.dtype, (SIZE,) * rank, name)) for rank in ranks]


def _is_ragged(value: Any) -> bool:
    return isinstance(value, Made) and value.kind == "ragged"


def _fits(value: Any, spec: Any) -> bool:
    """Whether a call site's value lies within `input_signature`."""
    if not isinstance(spec, Spec) or not isinstance(value, np.ndarray):
        return spec is None or (_is_ragged(spec) and _is_ragged(value))
    sizes = itertools.zip_longest(spec.shape or (), value.shape, fillvalue=-1)
    fits = spec.shape is None or all(a == b or (a is None and b >= 0) for a, b in sizes)
    return fits and value.dtype.name == spec.dtype


def _smaller(value: Any, path: Path) -> Any:
    """A call site's value with its long axes cut down. Equal sizes stay equal."""
    return updated(
        value,
        {
            inner: resized(
                array,
                tuple(n if n <= LARGEST_AXIS else 5 + n % 3 for n in array.shape),
                name_of(path),
            )
            for inner, array in arrays(value).items()
        },
    )
