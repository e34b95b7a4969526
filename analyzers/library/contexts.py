"""What entering a `with` block does to the mode."""

from __future__ import annotations

import ast

from ..model.modes import Region
from ..model.state import Frame
from ..model.values import Object, Value
from . import tracing

_GRAPHS = ("tf.Graph.as_default", "tf.get_default_graph.as_default", "tf.Session")
_EXPECT_ERRORS = ("assertRaises", "raises", "suppress")


def enter(frame: Frame, node: ast.expr, manager: Value) -> None:
    name = manager.name if isinstance(manager, Object) else ""
    if name == "tf.GradientTape":
        frame.region = Region("tape", frame, node)
        frame.region.subject = manager
        frame.mode = frame.mode._replace(differentiated=True)
    elif name == "tf.init_scope":
        frame.region = Region("once", frame, node)
        frame.mode = frame.mode if frame.mode.session else frame.mode.eager
    elif name in _GRAPHS and (not frame.mode.session or frame.mode.presumed):
        tracing.enter_session(frame, node, "a TF1 graph is built here")
    elif manager.call is not None or name:
        called = name or (manager.call.name if manager.call else "")
        if called.rpartition(".")[2].startswith(_EXPECT_ERRORS):
            frame.region = Region("try", frame, node)
