"""Finding the first inputs on which both sides run, or the reason why there are none."""

from __future__ import annotations

import itertools
import time
from typing import Any, NamedTuple

import numpy as np

from ...requests import VerifyError
from ..inputs import call_sites
from ..inputs.guesses import resized
from ..inputs.search import Search, reranked
from ..inputs.slots import Slots, Source, assigned, bound
from ..jobs import MODULE
from ..trials import (
    ARGUMENTS,
    CONSTRUCTOR,
    Call,
    Case,
    Description,
    Example,
    Failure,
    Observation,
    Parameter,
    Spec,
    Trial,
    name_of,
)
from ..values import Made, arrays, decode, is_float, leaves, mapped, tensors, trace_key
from .bench import Bench, Mismatch
from .remote import UndecidedError

MOST_SIGNATURES = 6
MOST_EXAMPLES = 8


class NoInputsError(UndecidedError):
    def __init__(self, *failures: Failure | None) -> None:
        self.failures = [failure for failure in failures if failure]
        last = self.failures[-1]
        cause = last.message if last.kind == "died" else f"failed with {last.message}"
        remedy = "--python" if last.kind == "missing" else "--input or --setup"
        super().__init__(f"the original never ran: it {cause}; see {remedy}")


class Start(NamedTuple):
    slots: Slots
    search: Search
    case: Case
    mismatch: Mismatch | None = None
    is_fallback: bool = False
    """The rewrite failed on likelier arguments."""
    others: tuple[Case, ...] = ()
    """From the further examples."""


class _NewPlaceholders(Exception):
    pass


class Starter:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._plan = bench, bench.plan
        described = bench.reference.describe()
        if isinstance(described, Failure):
            raise NoInputsError(described)
        self.description: Description = described
        self.has_call_sites = False
        self._restarts = 0
        self._began = time.monotonic()
        self._placeholders: dict[str, Spec] = {}
        self._given = [*map(_user_example, self._plan.examples), *described.provided]

    def parameters(self, name: str) -> list[Parameter]:
        """The original's, within the rewrite's `input_signature` where it has one."""
        parameters = list(self.description.parameters.get(name, []))
        rewritten = self._bench.candidate.describe()
        if isinstance(rewritten, Description):
            for index, other in enumerate(rewritten.parameters.get(name, [])[: len(parameters)]):
                if other.spec is not None:
                    parameters[index] = parameters[index]._replace(spec=other.spec, optional=False)
        return parameters

    def find(self, trust_call_sites: bool) -> Start:
        found = []
        if self._plan.before.name != MODULE:
            found = call_sites.examples(
                self._plan.before, lambda c: self._bench.reference.ask("evaluate", c)
            )
        self.has_call_sites = bool(found)
        pairs = [(given, found[0] if found else {}) for given in self._given]
        pairs = pairs or [({}, example) for example in found or [{}]]
        failure = None
        for index, pair in enumerate(pairs[:MOST_EXAMPLES]):
            try:
                start = self._settle(*self._search(*pair, trust_call_sites))
            except NoInputsError as error:
                failure = failure or error
                continue
            others = []
            for other in pairs[index + 1 : MOST_EXAMPLES]:
                others += itertools.islice(self._search(*other, True)[1].cases(20), 1)
            return start._replace(others=tuple(others))
        assert failure is not None
        raise failure

    def companion_case(self, name: str, entry: Case) -> Case | None:
        slots = Slots(self._plan, name)
        slots.add_parameters(ARGUMENTS, self.parameters(name), {})
        shared = {CONSTRUCTOR: entry[CONSTRUCTOR]}
        search = Search(slots, lambda case: self._bench.probe(case | shared, name), self._is_late)
        return next((case | shared for case in search.cases(60)), None)

    def _known(self, group: str, given: Example, site: Example) -> dict[str, tuple[Source, Any]]:
        """The values that examples give to the constructor's, or the entry's, parameters."""
        parameters = self.parameters(group)
        loose = {}
        if group == CONSTRUCTOR:
            # `--input units=8` may name a parameter of the constructor.
            taken = {parameter.name for parameter in self.parameters("")}
            loose = {name: v for name, v in given.get("named", {}).items() if name not in taken}
            given, site = given.get(CONSTRUCTOR, {}), site.get(CONSTRUCTOR, {})
        sources: list[tuple[Source, dict[str, Any]]] = [
            ("call site", bound(site, parameters)),
            ("user", loose | bound(given, parameters)),
        ]
        return {name: (source, values[name]) for source, values in sources for name in values}

    def _search(self, given: Example, site: Example, trust: bool) -> tuple[Slots, Search]:
        while True:
            slots = Slots(self._plan, trust_call_sites=trust)
            for group, name in (CONSTRUCTOR, CONSTRUCTOR), (ARGUMENTS, ""):
                slots.add_parameters(group, self.parameters(name), self._known(name, given, site))
            slots.add_placeholders(self._placeholders, self._known("", given, {}))
            search = Search(slots, self._probe, self._is_late)
            if not self.description.one_call:
                return slots, search
            try:
                next(search.cases(100), None)
                return slots, Search(slots, self._bench.probe, self._is_late)
            except _NewPlaceholders:
                continue

    def _is_late(self) -> bool:
        return time.monotonic() - self._began > self._bench.request.options.timeout / 4

    def _probe(self, case: Case) -> Observation:
        observation = self._bench.probe(case)
        # A placeholder's shape may depend on the other arguments.
        if observation.placeholders.items() - self._placeholders.items() and self._restarts < 12:
            self._restarts += 1
            self._placeholders |= observation.placeholders
            raise _NewPlaceholders
        return observation

    def _judge(self, case: Case) -> Mismatch | None:
        trial = Trial((Call(case),))
        return self._bench.rule(trial, self._bench.expect(trial)).mismatch

    def _settle(self, slots: Slots, search: Search) -> Start:
        """A guess can be wrong, so a mismatch on one is not yet the rewrite's fault."""
        cases = search.cases()
        first = next(cases, None)
        if first is None:
            raise NoInputsError(search.first_failure, search.failure)
        mismatch = self._judge(first)
        if (
            mismatch is None
            or mismatch.is_statistical
            or all(s.source != "guess" for s in slots.slots)
        ):
            return Start(slots, search, first, mismatch)
        is_numeric = mismatch.difference.size is not None
        others = [higher_rank(slots, first)] + ([] if is_numeric else _with_scalars(slots, first))
        runnable = (case for case in others if case and not self._bench.probe(case).failure)
        if mismatch.raises:
            runnable = itertools.chain(
                runnable, _python_counts(slots, first), search.cases(search.runs + 60)
            )
        tried = {trace_key(first)}
        for case in runnable:
            if (
                trace_key(case) in tried
                or self._bench.probe(case).failure
                or _is_poorer(case, first)
            ):
                continue
            tried.add(trace_key(case))
            other = self._judge(case)
            if other is None:
                note = f"that is for {_described(case)}; they differ for {_described(first)}"
                self._bench.comparer.notes[note] = None
                return Start(slots, search, case, is_fallback=True)
            if mismatch.raises and not other.raises:
                mismatch = other
            if len(tried) > MOST_SIGNATURES or self._bench.clock.past(1 / 3):
                break
        return Start(slots, search, mismatch.trial.case, mismatch)


def higher_rank(slots: Slots, case: Case) -> Case | None:
    present = dict(leaves(case))
    values = reranked(slots, tuple(present.get(slot.path) for slot in slots.slots), 1)
    changes = {
        s.path: v for s, v in zip(slots.slots, values, strict=True) if s.path in slots.guessed(case)
    }
    higher = assigned(case, changes)
    return higher if trace_key(higher) != trace_key(case) else None


def _with_scalars(slots: Slots, case: Case) -> list[Case | None]:
    """The case with the first guessed tensor of higher rank, or with later ones as scalars."""
    guessed = list(slots.guessed(case).items())
    scalars = {p: resized(a, (), name_of(p)) for p, a in guessed[1:] if a.ndim}
    changes = [{path: value} for path, value in scalars.items()] + [scalars]
    changes += [{p: resized(a, (*a.shape, *a.shape[-1:]), name_of(p))} for p, a in guessed[:1]]
    return [assigned(case, change) for change in changes]


def _python_counts(slots: Slots, case: Case) -> list[Case]:
    """The case with its whole scalars, and then all its scalars, as Python values."""
    scalars = {path: array.item() for path, array in slots.guessed(case).items() if not array.ndim}
    whole = {path: value for path, value in scalars.items() if isinstance(value, int)}
    return [assigned(case, whole), assigned(case, scalars)]


def _described(case: Case) -> str:
    """The kinds of a call's arguments, such as `(float32[4], int)`."""
    kinds = [
        f"{value.dtype}{list(value.shape)}"
        if isinstance(value, np.ndarray)
        else type(value).__name__
        for value in case[ARGUMENTS].values()
    ]
    return f"({', '.join(kinds)})"


def _is_poorer(case: Case, first: Case) -> bool:
    """Whether `case` has lost what made `first` a real test: floats, or many numbers."""

    def richness(tree: Case) -> tuple[bool, bool]:
        own = arrays(tree).values()
        return any(map(is_float, own)), any(array.ndim for array in own)

    # A list of tensors unrolls a loop that one tensor would stage, and so hides its faults.
    kept = tensors(case)
    if any(array.ndim and path not in kept for path, array in tensors(first).items()):
        return True
    return any(had and not has for had, has in zip(richness(first), richness(case), strict=True))


def _user_example(data: Any) -> Example:
    def spec(value: Any) -> Any:
        if isinstance(value, Made) and value.kind == "spec":
            dtype, _, sizes = value.detail.rstrip("]").partition("[")
            shape = tuple(int(n) if n.isdigit() else None for n in sizes.split(",") if n)
            return Spec(dtype, shape)
        return value

    try:
        example = mapped(spec, decode(data))
        for path in example.pop("archives", []):
            with np.load(path, allow_pickle=False) as archive:
                loaded = {name: archive[name] for name in archive.files}
            texts = {
                n: np.char.encode(a).astype(object)
                for n, a in loaded.items()
                if a.dtype.kind == "U"
            }
            example["named"] = loaded | texts | example.get("named", {})
    except (ValueError, TypeError, KeyError, OSError, AttributeError, EOFError) as error:
        raise VerifyError(f"an --input cannot be read: {error}; make it again") from error
    return example
