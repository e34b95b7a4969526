"""`tf.map_fn(f, xs)` -> `tf.map_fn(f, xs, fn_output_signature=...)`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.values import Dict, Items, Py, Tensor, Value
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..dtypes import dtype_before
from ..planning import Decline, fixer


@fixer("CTL106")
def declare_the_output(fault: Fault) -> Fix:
    call, fix, cautions = fault.event.call, FixBuilder(fault.frame.module), []
    if not isinstance(call.node, ast.Call) or not call.arg_node(1, "elems"):
        raise Decline("the arguments of `tf.map_fn` are not written out in its call")
    if call.arg(2, "dtype", "fn_output_signature"):
        raise Decline("the signature is given as None")
    statement = fix.syntax.statement_of(call.node)

    def signature(value: Value) -> str:
        if isinstance(value, Items) and value.items and not value.fields:
            parts = ", ".join(map(signature, value.items))
            return (
                f"[{parts}]" if value.kind == "list" else f"({parts}{',' * (not value.items[1:])})"
            )
        if isinstance(value, Dict) and value.complete:
            return f"{{{', '.join(f'{k!r}: {signature(v)}' for k, v in value.slots.items())}}}"
        if not isinstance(value, Tensor | Py):
            raise Decline("the structure of what the function returns is not evident")
        text, caution = dtype_before(fix, fault.frame, statement, [value])
        cautions.extend(filter(None, [caution]))
        return text

    # TensorFlow 1 knows only the older keyword.
    keyword = "dtype" if fix.module.versions.written_for_tf1 else "fn_output_signature"
    fix.add_argument(call.node, f"{keyword}={signature(fault.event.returned)}")
    return fix.finish(
        "Declare what the function returns",
        caution="; ".join(cautions) or None,
        readings=["inferred-signature"],
    )
