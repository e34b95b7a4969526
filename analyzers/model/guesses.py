"""Runs methods as traced on a guess: a lead, or the `__call__` of a library's `tf.Module`."""

from __future__ import annotations

from ..library import tracing
from ..results import Lead
from . import calls, classes, graph_code, names
from .blind import blind_call, starting_frame
from .events import Call
from .modes import Mode
from .state import Frame, Run
from .values import Class, Instance, underlying_function


def run_lead(run: Run, lead: Lead) -> None:
    module = run.module
    frame = starting_frame(Frame(run, names.global_scope(run, module)))
    callee = names.lookup_global(run, frame.scope, lead.cls or lead.method)
    reason = f"traces a call that may be dispatched to `{lead.method}`"
    instance = None
    if isinstance(callee, Class):
        instance = classes.imagine(callee, frame)
        callee = classes.bound_member(frame, callee.syntax, instance, callee, lead.method)
        reason = f"traces a call of `{lead.method}` on what may be a `{lead.cls}`"
    function = underlying_function(callee)
    if callee is None or function is None or module.versions.written_for_tf1:
        return
    function.is_veiled |= lead.is_guarded
    place = Call(Frame(run, function.closure), function.syntax, [], {})
    frame.mode = Mode(True, lead.autograph, assumed=lead.assumed, guessed=True)
    frame.region = tracing.trace_region(frame, place, reason)
    if instance and not _derives_from(run, instance.cls, ("tf.Module", "keras.")):
        instance.born = frame.region  # A plain object may as well be made by the trace.
    calls.invoke(callee, blind_call(frame, callee, module.tree))


def is_library_module(run: Run, cls: Class) -> bool:
    if not cls.module.is_library or "__call__" not in cls.module.bindings(cls.syntax):
        return False
    return _derives_from(run, cls, ("tf.Module",))


def _derives_from(run: Run, cls: Class, prefixes: tuple[str, ...]) -> bool:
    return any(getattr(base, "name", "").startswith(prefixes) for base in classes.lineage(run, cls))


def trace_module(script: Frame, instance: Instance) -> None:
    frame, cls = starting_frame(script), instance.cls
    method = classes.bound_member(frame, cls.syntax, instance, cls, "__call__")
    node = cls.module.bindings(cls.syntax)["__call__"][-1]
    if method and underlying_function(method):
        graph_code.presume_module_call(frame, node)
        calls.invoke(method, blind_call(frame, method, node))
