"""The names that a staged loop carries from pass to pass."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ...analyzers.model.modes import Region
from ...analyzers.model.values import Value
from ..names import names_written
from ..reaching import stores_of, value_before
from ..syntax import Syntax


def same_dtype_pairs(syntax: Syntax, loops: Iterable[Region]) -> dict[Value, Value]:
    """Each carried name's value after a pass, with its value before the loop."""
    pairs = {}
    for loop in loops:
        node, frame = loop.node, loop.frame
        if (
            loop.staged
            and isinstance(node, ast.For | ast.While)
            and frame.module.tree is syntax.tree
        ):
            for name in names_written(node.body):
                initial = value_before(syntax, frame, name, node)
                final = frame.values.get(stores_of(name, node.body)[-1])
                if initial and final and final.op:
                    pairs[final] = initial
    return pairs
