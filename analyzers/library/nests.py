"""`tf.nest` and its kin, which work on the leaves of a structure whatever its form."""

from __future__ import annotations

from ..model import calls
from ..model.events import Call
from ..model.merging import MAX_NESTING, join_all
from ..model.values import Dict, Items, Tensor, Unknown, Value, underlying_function
from . import python
from .dispatch import models

_NAMESPACES = ("tf.nest", "keras.tree", "tree")


def _leaf(call: Call, structure: Value, depth: int = MAX_NESTING) -> Value:
    """What is true of every leaf."""
    if structure.op == "map_structure":
        return structure.inputs[0]
    if isinstance(structure, (Items, Dict)):
        is_known = depth and getattr(structure, "complete", True)
        parts = structure.parts() if is_known else ()
        return join_all(_leaf(call, part, depth - 1) for part in parts)
    if isinstance(structure, Tensor) and structure.nest:
        # Keras and `tf.function` let None and Python values through among the tensors.
        return Unknown().made_by("part", (structure,), call.frame, call.node)
    return structure


@models(*(f"{namespace}.map_structure" for namespace in _NAMESPACES))
def _map_structure(call: Call) -> Value:
    function, *structures = call.args or [Unknown()]
    if call.partial or not structures or underlying_function(function) is None:
        return python.unknown(call)
    leaf = calls.invoke(function, call.passing([_leaf(call, part) for part in structures]))
    return Unknown().made_by("map_structure", (leaf,), call.frame, call.node)


@models(*(f"{namespace}.flatten" for namespace in _NAMESPACES))
def _flatten(call: Call) -> Value:
    structure = call.arg(0, "structure")
    if structure is None or structure.op != "map_structure":
        return python.unknown(call)
    return Items("list", None, call.region, _leaf(call, structure))
