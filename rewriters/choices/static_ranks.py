"""`tf.rank(x) == 2` as a Python test, since a branch that it guards may not even trace."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.library.shapes import shape_of
from ...analyzers.model.values import Py
from ..names import own_nodes
from .conditions import tested_values
from .site import Site


def ask_static_ranks(site: Site, test: ast.expr) -> Fix | None:
    """The whole fix, if no tensor is left in `test`. Otherwise `site` keeps the swaps."""
    for node in own_nodes(test):
        match node:
            case ast.Compare(ast.Call(args=[tensor]) as rank, _, bounds) if site.op(rank) == "rank":
                value = site.value(tensor)
                if value.op in ("signature", "placeholder") and shape_of(value) is None:
                    continue  # TensorFlow does not know the rank either.
                if all(isinstance(site.value(bound), Py) for bound in bounds):
                    static = f"len({site.fix.operand(tensor)}.shape)"
                    site.swaps[node], site.assumed[node] = (
                        site.text(node, {rank: static}),
                        Py("bool"),
                    )
    if not site.assumed or tested_values(site, test):
        return None
    site.fix.replace(test, site.text(test))
    return site.finish("Test the static rank")
