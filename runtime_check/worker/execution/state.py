"""A program's lasting state: finding it, reading it, and putting it back between trials."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Collection, Mapping, MutableMapping
from typing import Any

import numpy as np
import tensorflow as tf

from ..trials import Weights
from .tensors import SCALARS, as_variable, unpacked

LIBRARIES = ("tensorflow.", "keras.", "tf_keras.", "numpy", "logging")
LARGEST_CONTAINER = 512
DEEPEST = 8


class State:
    """The variables and the Python values that can be reached from `roots`, by their paths.

    Of an object's Python attributes, only those in `names`, which the code mentions, are state.
    """

    def __init__(self, roots: dict[str, Any], names: Collection[str]) -> None:
        self.variables: dict[str, Any] = {}
        self.cells: dict[str, tuple[dict[str, Any], str]] = {}
        self._names = names
        self._own_modules = {root.__name__ for root in roots.values() if inspect.ismodule(root)}
        self._seen: set[int] = set()
        self._inside_cells: set[str] = set()
        for path, root in roots.items():
            if inspect.ismodule(root):
                self._attributes(path, vars(root), 0)
            else:
                self._walk(path, root, 0, False)

    def _attributes(self, prefix: str, attributes: dict[str, Any], depth: int) -> None:
        for name, value in list(attributes.items()):
            if name in self._names and not name.startswith("__"):
                is_cell = _is_data(value)
                if is_cell:
                    self.cells[prefix + name] = attributes, name
                self._walk(prefix + name, value, depth + 1, is_cell)

    def _walk(self, path: str, value: Any, depth: int, in_cell: bool) -> None:
        variable = as_variable(value)
        known = value if variable is None else variable
        if isinstance(value, SCALARS) or id(known) in self._seen or depth > DEEPEST:
            return
        self._seen.add(id(known))
        if variable is not None:
            self.variables[path] = variable
            if in_cell:
                self._inside_cells.add(path)
        elif isinstance(value, (Mapping, list, tuple)) and len(value) <= LARGEST_CONTAINER:
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                self._walk(f"{path}[{key!r}]", item, depth + 1, in_cell)
        elif not (inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)):
            self._object(path, value, depth)

    def _object(self, path: str, value: Any, depth: int) -> None:
        kind = type(value)
        if kind.__name__ in ("SeedGenerator", "Generator"):
            return
        if not kind.__module__.startswith(LIBRARIES) or kind.__module__ in self._own_modules:
            self._attributes(f"{path}.", getattr(value, "__dict__", {}), depth)
        if isinstance(value, tf.Module) or hasattr(kind, "variables"):
            for index, variable in enumerate(_variables_of(value)):
                if "seed_generator" not in variable.name:
                    self._walk(f"{path}.variables[{index}]", variable, depth + 1, False)

    def live(self) -> dict[str, Any]:
        """Every part of the state, as `unpacked` gives it."""
        own = {p: v for p, v in self.variables.items() if p not in self._inside_cells}
        cells = {path: owner.get(name) for path, (owner, name) in self.cells.items()}
        return {path: unpacked(value) for path, value in (cells | own).items()}


def _variables_of(owner: Any) -> list[Any]:
    try:
        variables = owner.variables
    except ValueError:  # Keras 2 refuses for a model that is not built yet.
        return []
    return list(variables() if inspect.ismethod(variables) else variables)


def _is_data(value: Any) -> bool:
    if isinstance(value, (Mapping, list, tuple, collections.deque, np.ndarray)):
        return (value.size if isinstance(value, np.ndarray) else len(value)) <= LARGEST_CONTAINER
    is_number = isinstance(value, (*SCALARS, np.generic, tf.Tensor))
    return is_number or as_variable(value) is not None


class Snapshot:
    """A value and, for a container, what it held, so that both can be put back."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._items: Any = None
        if isinstance(value, np.ndarray):
            self._items = value.copy()
        elif isinstance(value, MutableMapping):
            self._items = {key: Snapshot(item) for key, item in value.items()}
        elif isinstance(value, (list, collections.deque)):
            self._items = [*map(Snapshot, value)]

    def restored(self) -> Any:
        value, items = self.value, self._items
        if isinstance(items, np.ndarray):
            if value.flags.writeable:
                value[...] = items
        elif isinstance(items, dict):
            for key in value.keys() - items.keys():
                del value[key]
            for key, item in items.items():
                if value.get(key) is not item.restored():
                    value[key] = item.value
        elif items is not None:
            old = [item.restored() for item in items]
            if [*map(id, old)] != [*map(id, value)]:
                value.clear()
                value.extend(old)
        return value


class Baseline:
    """What each part of the state held when it was first seen."""

    def __init__(self) -> None:
        self._variables: dict[int, tuple[Any, np.ndarray]] = {}
        self._cells: dict[tuple[int, str], tuple[dict[str, Any], Snapshot]] = {}

    def extend(self, state: State) -> bool:
        """Note what is new in `state`. Says whether that includes a variable."""
        new = [v for v in state.variables.values() if id(v) not in self._variables]
        self._variables |= {
            id(variable): (variable, np.array(variable.numpy())) for variable in new
        }
        for owner, name in state.cells.values():
            known = self._cells.get((id(owner), name))
            # What was None, or changed as variables were made, was being set up for good.
            if new or known is None or known[1].value is None:
                self._cells[id(owner), name] = owner, Snapshot(owner[name])
        return bool(new)

    def restore_cells(self) -> None:
        for (_, name), (owner, snapshot) in self._cells.items():
            owner[name] = snapshot.restored()

    def value(self, variable: Any) -> np.ndarray:
        return self._variables[id(variable)][1]


def looks_drawn(value: np.ndarray) -> bool:
    """Whether a starting value came from a random initialiser, and not from the source text."""
    if "float" not in value.dtype.name:
        return False
    thousandths = value[np.isfinite(value)].astype(np.float64) * 1000
    return bool((np.abs(thousandths - np.round(thousandths)) > 1e-3).any())


def shaken(value: np.ndarray, noise: np.random.Generator) -> np.ndarray:
    return np.asarray(value + noise.normal(0, 0.3, value.shape), value.dtype)


def matched(weights: Weights, own: dict[str, tuple[int, ...]]) -> dict[str, str]:
    """For each path of `own`, the reference's: the same path, or the next of the same shape."""
    pairs = {path: path for path in own if path in weights and weights[path][0].shape == own[path]}
    spare = [path for path in weights if path not in pairs]
    for path, shape in own.items():
        other = next((other for other in spare if weights[other][0].shape == shape), None)
        if path not in pairs and other is not None:
            pairs[path] = other
            spare.remove(other)
    return pairs
