from __future__ import annotations

from ..model.events import Discard
from ..model.queries import regions_in_graph
from .base import Fault, Rule

RULE = Rule(
    "CTL111",
    "assign-never-runs",
    summary="An assign op is built in a TF1 graph, and nothing depends on it.",
    explanation="""
        A Session runs only the ops that a fetched value needs. An `assign` whose result is dropped
        silently never runs, even if the loop body returns the Variable. `tf.function` runs it.
    """,
    advice="Make a result depend on it, with `tf.control_dependencies([op])`.",
    bad="""
        import tensorflow.compat.v1 as tf

        tf.disable_eager_execution()
        total = tf.Variable(0)

        def body(i):
            total.assign_add(i)
            return i + 1

        loop = tf.while_loop(lambda i: i < 4, body, [0])
        with tf.Session() as session:
            session.run(total.initializer)
            session.run(loop)
            assert session.run(total) == 6
    """,
    good="""
        import tensorflow.compat.v1 as tf

        tf.disable_eager_execution()
        total = tf.Variable(0)

        def body(i):
            with tf.control_dependencies([total.assign_add(i)]):
                return i + 1

        loop = tf.while_loop(lambda i: i < 4, body, [0])
        with tf.Session() as session:
            session.run(total.initializer)
            session.run(loop)
            assert session.run(total) == 6
    """,
)


@RULE.on(Discard)
def _check(discard: Discard) -> Fault | None:
    op = discard.value
    in_body = any(region.is_body for region in regions_in_graph(discard))
    if op.op != "assign" or not discard.mode.session or not in_body or op.call is None:
        return None
    if "name" in op.call.kwargs:
        return None  # It may be fetched by that name.
    message = "Nothing depends on this assign op, so a Session silently never runs it."
    return RULE.fault(discard, message, raises=False, cause=_loop_of(discard))


def _loop_of(discard: Discard) -> object:
    """A body that also returns the wrong values has one fault, and the loop's rule names it."""
    return next(region.call for region in discard.regions() if region.is_body)
