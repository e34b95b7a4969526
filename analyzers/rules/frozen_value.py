from __future__ import annotations

import ast

from ..model.events import Call
from ..model.modes import entered_since
from ..model.queries import is_guarded, regions_in_graph, repeats
from ..model.state import Frame
from ..model.syntax import brief, targets_of, words_in
from ..model.values import Object, Tensor, integer, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL304",
    "frozen-value",
    summary="A Python random draw, clock or iterator becomes a constant in traced code.",
    explanation="""
        `random`, `np.random`, `time.time()` and `next()` on a Python iterator run once, while the
        function is traced. Every later call silently gets the same value, so an augmentation
        stops varying. Draws that are seeded on the spot, or that serve as a seed or an initial
        value, are meant to be fixed and are not reported.

        `random.randint` includes its upper bound and `tf.random.uniform` does not.
    """,
    advice="Use `tf.random`, `tf.timestamp` or a `tf.data` iterator, or pass the value in.",
    bad="""
        import random

        @tf.function
        def jitter(x):
            return x + random.random()

        assert jitter(tf.constant(0.0)) != jitter(tf.constant(0.0))
    """,
    good="""
        @tf.function
        def jitter(x):
            return x + tf.random.uniform(())

        assert jitter(tf.constant(0.0)) != jitter(tf.constant(0.0))
    """,
)

CLOCKS = (
    "time.time",
    "time.perf_counter",
    "time.monotonic",
    "time.time_ns",
    "datetime.datetime.now",
)
_NOT_DRAWS = ("seed", "default_rng", "get_state", "set_state", "getstate", "setstate")
_FIXED_USES = ("seed", "init", "name", "filename", "variable")
_PYTHON_ITERATORS = ("iter", "itertools.cycle", "itertools.count")


@RULE.on("random.*", "np.random.*")
def _draw(call: Call) -> Fault | None:
    method = call.name.rpartition(".")[2]
    if method in _NOT_DRAWS or method[0].isupper() or is_guarded(call):
        return None
    if not repeats(call) and not _perturbs_v1_graph(call):
        return None
    if _is_seeded_here(call) or _is_meant_to_be_fixed(call):
        return None
    called = brief(getattr(call.node, "func", call.node))
    message = f"`{called}` draws once, while this is traced, and the graph reuses that value."
    return RULE.fault(call, message, raises=False)


def _perturbs_v1_graph(call: Call) -> bool:
    """TF1 code draws fixed patterns on purpose, but noise and dropping are meant for each step."""
    if not call.mode.session or not call.frame.function or call.frame.module.is_test:
        return False
    data = [v for v in call.frame.values.values() if call.is_symbolic(v) and not is_variable(v)]
    if not data and not call.frame.mentions(("training",)):
        return False
    statement, parents = call.node, call.frame.module.parents
    while not isinstance(statement, ast.stmt):
        statement = parents[statement]
    if isinstance(statement, ast.If):
        return "training" in words_in(ast.unparse(statement.test))
    user, others = call.node, []
    while isinstance(user := parents[user], (ast.BinOp, ast.AugAssign)):
        others.append(call.frame.value(user.left if isinstance(user, ast.BinOp) else user.target))
    is_noise = any("noise" in words_in(ast.unparse(target)) for target in targets_of(statement))
    return bool(data) and (is_noise or any(other in data for other in others))


def _is_seeded_here(call: Call) -> bool:
    generator = call.receiver
    if isinstance(generator, Object):
        is_seeded = bool(generator.creation.args or generator.creation.kwargs)
        return is_seeded and not any(r.staged for r in entered_since(generator.born, call.region))
    seeding = call.name.rpartition(".")[0] + ".seed"
    frames = [frame for frame in call.frame.stack() if frame.first_mode.traced]
    # A layer that seeds the generator when it is made wants one fixed pattern.
    owners = {frame.function.owner for frame in frames if frame.function}
    frames += [
        f for f in call.frame.run.entered if f.function and f.function.owner in owners - {None}
    ]
    return any(getattr(v, "name", "") == seeding for f in frames for v in f.values.values())


def _is_meant_to_be_fixed(call: Call) -> bool:
    return _goes_into_fixed_use(call.frame, call.node) or _graph_runs_once(call)


def _graph_runs_once(call: Call) -> bool:
    """Whether a function makes the `tf.function` and calls it once, so that each run is traced."""
    *inside, trace = regions_in_graph(call)
    creation = trace.call
    if not creation or creation.name != "tf.function" or not creation.frame.function:
        return False
    if any(r.staged and r.is_loop for r in inside) or any(
        r.is_loop for r in entered_since(creation.region, trace.parent)
    ):
        return False
    entry = next(f for f in call.frame.stack() if f.depth <= trace.frame_depth + 1)
    called = getattr(entry.call_node, "func", None)
    if entry.caller is not creation.frame or not isinstance(called, ast.Name):
        return called is creation.node
    return [getattr(n, "id", None) for n in ast.walk(creation.frame.syntax)].count(called.id) == 1


def _goes_into_fixed_use(frame: Frame, node: ast.AST) -> bool:
    """Whether the value, here or once it is returned, makes a seed, a name or an initial value."""
    parents = frame.module.parents
    while not isinstance(node, ast.stmt):
        node = parents[node]
        label = getattr(node, "arg", None) or ""
        if isinstance(node, ast.Call):
            label = ast.unparse(node.func)
        elif isinstance(node, ast.Assign):
            label = ast.unparse(node.targets[0])
        words = words_in(label)
        if "seed" in words and frame.mentions(("stateless_",)):
            return False  # A stateless op repeats its draw for as long as the seed stays.
        if any(word.startswith(_FIXED_USES) for word in words):
            return True
    caller, call = frame.caller, frame.call_node
    if not isinstance(node, ast.Return) or not isinstance(call, ast.Call) or caller is None:
        return False
    is_in_trace = caller.mode.traced and not caller.is_imagined and call in caller.module.parents
    return is_in_trace and _goes_into_fixed_use(caller, call)


@RULE.on("keras.random.*")
def _fixed_seed(call: Call) -> Fault | None:
    if integer(call.kwargs.get("seed")) is None or not repeats(call) or is_guarded(call):
        return None
    if _is_meant_to_be_fixed(call) or not isinstance(call.arg_node(None, "seed"), ast.Constant):
        return None
    message = "With an int as its seed, `keras.random` gives the same draw on every call."
    advice = "Pass a `keras.random.SeedGenerator` that is made in `__init__`."
    return RULE.fault(call, message, warning=True, raises=False, advice=advice)


@RULE.on(*CLOCKS)
def _clock(call: Call) -> Fault | None:
    if not repeats(call) or is_guarded(call) or _is_meant_to_be_fixed(call):
        return None
    values = call.frame.values.values()
    has_tensors = any(isinstance(value, Tensor) for value in values)
    if not has_tensors and not call.frame.mentions(("return", "tf.")):
        return None  # A helper that stamps a log line.
    message = "The clock is read once, while this is traced, and the graph reuses that time."
    return RULE.fault(call, message, raises=False)


@RULE.on("uuid.uuid1", "uuid.uuid4", "os.urandom", "secrets.*")
def _token(call: Call) -> Fault | None:
    if not repeats(call) or is_guarded(call) or _is_meant_to_be_fixed(call):
        return None
    return RULE.fault(
        call,
        "This is made once, while it is traced, and the graph reuses it.",
        warning=True,
        raises=False,
    )


@RULE.on("next")
def _next(call: Call) -> Fault | None:
    source = call.arg(0)
    is_python = isinstance(source, Object) and source.name in (*_PYTHON_ITERATORS, "generator")
    if not is_python or not isinstance(source, Object) or not repeats(call):
        return None
    if not any(region.staged for region in entered_since(source.born, call.region)):
        return None
    message = (
        "This Python iterator advances once, while this is traced, and the graph reuses that item."
    )
    return RULE.fault(call, message, raises=False)
