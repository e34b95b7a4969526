"""A `for` over a tensor or up to one, where AutoGraph is off -> `tf.while_loop`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.syntax import brief
from ...analyzers.rules.base import Fault
from ..choices.loop import rewrite_for
from ..choices.site import Site
from ..loops.indexed import LAZY
from ..planning import fixer


@fixer("CTL112")
def repeat_in_the_graph(fault: Fault) -> Fix | None:
    site = Site(fault)
    loop = site.statement
    if site.mode.autograph is not False or not isinstance(loop, ast.For):
        return None
    is_paired = site.callee(loop.iter) in LAZY and fault.node in ast.walk(loop.iter)
    if loop.iter is not fault.node and not is_paired:
        return None
    if fault.presumed:
        site.caution(f"check that `{brief(loop.iter)}` is always a tensor, and no Python value")
    return rewrite_for(site, loop)
