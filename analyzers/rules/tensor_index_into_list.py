from __future__ import annotations

from ..model.events import Index
from ..model.queries import origin, regions_in_graph
from ..model.syntax import brief
from ..model.values import Dict, Items, is_numpy_array
from .base import Fault, Rule

RULE = Rule(
    "CTL113",
    "tensor-index-into-list",
    summary="A Python list, dict or NumPy array is indexed with a symbolic tensor.",
    explanation="""
        Python needs the index while the function is traced, and a symbolic tensor has no value
        then. The counter of a staged loop is such a tensor, even for `tf.range(3)`, and so is a
        Python `k += 1` inside one.
    """,
    advice="Use `tf.gather` for numbers, or the builtin `range` to step through layers.",
    errors=(
        "list indices must be integers or slices, not",
        "tuple indices must be integers or slices, not",
        "object cannot be interpreted as an integer",
        "Tensor is unhashable",
    ),
    bad="""
        RATES = [0.5, 0.25]

        @tf.function
        def decay(x):
            for i in tf.range(2):
                x *= RATES[i]
            return x

        assert decay(tf.constant(8.0)) == 1
    """,
    good="""
        RATES = [0.5, 0.25]

        @tf.function
        def decay(x):
            for i in tf.range(2):
                x *= tf.gather(RATES, i)
            return x

        assert decay(tf.constant(8.0)) == 1
    """,
)


@RULE.on(Index)
def _check(event: Index) -> Fault | None:
    base, index = event.base, event.index
    if not event.is_symbolic(index) or index.premises:
        return None
    if isinstance(base, Items) and base.op != "while_loop":
        what = f"a Python {base.kind}"
    elif isinstance(base, Dict) and not (event.mode.session or event.mode.v1_behavior):
        what = "a Python dict"
    elif is_numpy_array(base):
        what = "a NumPy array"
    else:
        return None
    loop = next(
        (r for r in regions_in_graph(event) if r.kind == "loop" and r.subject in index.inputs), None
    )
    if loop is not None and not loop.staged:
        return None  # The loop itself is the fault.
    # A graph's constant may stand in for an int.
    if origin(index).op == "" or (index.op == "constant" and not isinstance(base, Dict)):
        return None
    name = brief(getattr(event.node, "value", event.node))
    message = f"`{name}` is {what}, which cannot take a symbolic tensor as its index."
    return RULE.fault(event, message, relies_on=regions_in_graph(event))
