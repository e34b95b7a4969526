"""Running trials on code that builds a graph, and on a script's own statements.

Placeholders are inputs. The code runs afresh for each trial, up to its first use of a Session, and
what it would fetch is its result. The reference does this eagerly, with values for placeholders.
"""

from __future__ import annotations

import ast
import contextlib
import linecache
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .. import scripts, syntax
from ..jobs import MODULE
from ..outline import outline_of
from ..trials import CONSTRUCTOR, FEEDS, Observation, Order, Outcome, Spec, Trial
from ..values import Path, arrays, dtype_named, leaves, mapped, tensors, trace_key, updated
from . import devices
from .gradients import cotangents, dense, float_inputs, is_weight, weighted_sum
from .patching import substitute, v1, wrap
from .runner import Runner, one_line
from .state import looks_drawn, matched
from .subject import spec_of
from .tensors import EagerTensor, to_array, to_tensor, unpacked

Graph, Session, placeholder = tf.Graph, v1.Session, v1.placeholder


class Fetched(BaseException):
    """Ends the building of a graph. Its argument is what the code was about to run."""


class Inert(contextlib.nullcontext):
    """Stands for an initialiser or a training op, and in eager code for a Graph."""

    def __enter__(self) -> Inert:
        return self

    def run(self, *arguments: Any, **keywords: Any) -> Inert:
        return self

    as_default = finalize = close = run


class Built(NamedTuple):
    result: Any
    state: dict[str, Any]
    variables: dict[str, Any]
    sources: dict[str, Any]
    inputs: dict[Path, Any]


class Compiled(NamedTuple):
    built: Built
    session: Any
    table: Any
    gradients: dict[str, Any] | str
    placeholders: dict[str, Spec]


class Builder(Runner):
    def prepare(self) -> None:
        self._compiled: dict[str, Compiled] = {}
        self._optimise = True
        self._tape: Any = None
        self._begin({})
        builder = self

        class Watcher(Inert):
            def __init__(self, *arguments: Any, **keywords: Any) -> None:
                self.graph = builder._graph()

            def run(self, fetches: Any, *arguments: Any, **keywords: Any) -> Any:
                return builder._fetch(fetches)

            def as_default(self) -> Inert:
                return self

        for name in "Session", "InteractiveSession":
            substitute(v1, name, Watcher)
        for name in "global_variables_initializer", "local_variables_initializer":
            substitute(v1, name, Inert)
        substitute(v1, "initialize_all_variables", Inert)
        substitute(v1, "reset_default_graph", lambda: None)
        substitute(v1, "placeholder", self._placeholder)
        substitute(tf, "Graph", self._graph)
        substitute(tf.Tensor, "eval", lambda tensor, *_, **__: self._fetch(tensor))
        substitute(v1.train.Optimizer, "minimize", self._minimize)
        if not self.in_session:
            # Placeholders are the keys of `feed_dict`.
            EagerTensor.__hash__ = tf.Variable.__hash__ = lambda tensor: id(tensor)  # type: ignore
            substitute(EagerTensor, "eval", lambda tensor, *_, **__: self._fetch(tensor))
            for api in tf, v1:
                wrap(api, "gradients", self._eager_gradients)

    @property
    def mode(self) -> str:
        return "TF1 session" if self.in_session else "eager"

    def loading(self) -> contextlib.AbstractContextManager[Any]:
        return Graph().as_default() if self.in_session else super().loading()

    def _begin(self, feeds: dict[str, np.ndarray]) -> None:
        self._feeds = feeds
        self._placeholders: dict[str, Spec] = {}
        self._inputs: dict[Path, Any] = {}
        self._created: list[tuple[Any, Any]] = []
        self._losses: list[Any] = []

    def _graph(self) -> Any:
        return v1.get_default_graph() if self.in_session else Inert()

    def _placeholder(self, dtype: Any, shape: Any = None, name: Any = None) -> Any:
        label = _label_at(_user_frame(self.compiler.copies.values())) or name or "placeholder"
        label += "'" * sum(known.rstrip("'") == label for known in self._placeholders)
        spec = self._placeholders[label] = spec_of(dtype, shape)
        if self.in_session:
            tensor = placeholder(dtype, shape, name)
        else:
            tensor = self._watched(to_tensor(self._feeds.get(label, _blank(spec))))
        self._inputs[FEEDS, label] = tensor
        return tensor

    def _watched(self, tensor: Any) -> Any:
        tensor = self.jittered(tensor)
        if self._tape and tensor.dtype.is_floating:
            self._tape.watch(tensor)
        return tensor

    def _minimize(self, _: Any, loss: Any, *arguments: Any, **keywords: Any) -> Inert:
        self._losses.append(loss)
        return Inert()

    def _eager_gradients(self, _: Any, ys: Any, xs: Any, grad_ys: Any = None, **__: Any) -> Any:
        sources = list(xs) if isinstance(xs, (list, tuple)) else [xs]
        found = self._tape.gradient(ys, sources, output_gradients=grad_ys)
        if any(gradient is None for gradient in found):
            raise LookupError("tf.gradients has no eager meaning for a tensor that is no input")
        return found

    def _fetch(self, fetches: Any) -> None:
        """Stop at the first real fetch, and gather what the same function would fetch later."""
        starts = [getattr(variable, "initializer", None) for variable, _ in self._created]
        parts = tf.nest.flatten(fetches)
        if not self._losses and all(
            isinstance(p, Inert) or any(p is s for s in starts) for p in parts
        ):
            return
        frame = _user_frame(self.compiler.copies.values())
        later = []
        for expression in _fetches_below(frame) if frame else []:
            with contextlib.suppress(NameError, AttributeError):
                later.append(eval(ast.unparse(expression), frame.f_globals, frame.f_locals))
        raise Fetched([fetches, *later] if later else fetches)

    def _record_variable(self, create: Callable[..., Any], **keywords: Any) -> Any:
        variable = create(**keywords)
        self._created.append((variable, None if self.in_session else np.array(variable.numpy())))
        return variable

    def _build(self, trial: Trial, convert: Callable[[np.ndarray], Any]) -> Built:
        self.loader.forget()
        self._begin(trial.case.get(FEEDS, {}))
        inputs = {g: values for g, values in trial.case.items() if g not in (CONSTRUCTOR, FEEDS)}
        self._inputs = {path: convert(array) for path, array in tensors(inputs).items()}
        case = updated(inputs, self._inputs)
        instance, sources = None, {}
        with tf.variable_creator_scope(self._record_variable):
            try:
                if self.program.name == MODULE:
                    result = self._run_script(sources)
                else:
                    instance = self.subject.construct(trial.case)
                    positional, keywords = self.subject.arguments(case)
                    result = self.subject.function(instance)(*positional, **keywords)
            except Fetched as stop:
                result = stop.args[0]
        if self._losses:
            result = {"fetched": result, "minimised": self._losses}
        result = mapped(lambda value: None if isinstance(value, Inert) else value, result)

        survey = self._survey(instance)
        names = {id(variable): path for path, variable in survey.variables.items()}
        variables = {
            names.get(id(variable), f"variable {index}"): variable
            for index, (variable, _) in enumerate(self._created)
        }
        own = {path: value for path, value in survey.live().items() if path.startswith("self.")}
        sources |= float_inputs(updated({}, self._inputs))
        sources |= {name: variable for name, variable in variables.items() if is_weight(variable)}
        state = own | {name: unpacked(variable) for name, variable in variables.items()}
        return Built(unpacked(result), state, variables, sources, self._inputs)

    def _run_script(self, sources: dict[str, Any]) -> Any:
        path = self.program.path
        outline = outline_of(self.program.texts[path])
        changed = self.program.changed.get(path, frozenset())
        scope = vars(self.loader.module(path))
        statements = scripts.statements_for(outline, self.program.outputs, changed)
        in_blocks = any(statement not in outline.tree.body for statement in statements)
        for batch in [statements] if in_blocks else [[statement] for statement in statements]:
            self.loader.run(path, batch, strict=True)
            name = None if in_blocks else scripts.source_name(batch[0], changed)
            if name and isinstance(scope[name], tf.Tensor) and scope[name].dtype.is_floating:
                sources[name] = scope[name] = self._watched(scope[name])
        return {label: eval(expression, scope) for label, expression in self.program.outputs}

    def run(self, trial: Trial, order: Order, observation: Observation) -> None:
        self.start_trial(trial, order)
        self.start_call(trial.seed, 0, trial.flat_draws)
        try:
            run = self._run_in_session if self.in_session else self._run_eagerly
            run(trial, order, observation)
        finally:
            observation.placeholders = self._placeholders
        observation.draws = self.draws.count
        observation.assigned_scratch = self.assigned_outside(None)

    def _run_eagerly(self, trial: Trial, order: Order, observation: Observation) -> None:
        self._tape = tf.GradientTape(persistent=True)
        with tf.device(self.role.device), v1.variable_scope(""), self._tape, _variable_store():
            built = self._build(trial, lambda array: self._watched(to_tensor(array)))
            total = weighted_sum(built.result, tf.constant(cotangents(trial.seed)))
        gradients: Any = {}
        if order.gradients and total is not None and built.sources:
            try:
                gradients = dense(self._tape.gradient(total, built.sources), built.sources)
            except Exception as error:
                gradients = one_line(error)
        starts = {id(variable): value for variable, value in self._created}
        observation.initial = {name: starts[id(v)] for name, v in built.variables.items()}
        observation.weights = {n: (v, looks_drawn(v)) for n, v in observation.initial.items()}
        outcome = mapped(to_array, (built.result, gradients, built.state))
        observation.outcomes = [Outcome(*outcome, self.printed.take())]

    def _compile(self, trial: Trial) -> Compiled:
        def convert(array: np.ndarray) -> Any:
            return placeholder(tf.string if array.dtype == object else array.dtype, array.shape)

        with Graph().as_default() as graph, tf.device(self.role.device):
            built = self._build(trial, convert)
            table = placeholder(tf.float64, [None])
            gradients: Any = {}
            try:
                if (total := weighted_sum(built.result, table)) is not None and built.sources:
                    found = v1.gradients(total, list(built.sources.values()))
                    gradients = dense(dict(zip(built.sources, found, strict=True)), built.sources)
            except Exception as error:
                gradients = one_line(error)
        config = v1.ConfigProto(allow_soft_placement=True, intra_op_parallelism_threads=1)
        config.device_count["CPU"] = 2 if self.role.device == "CPU:1" else 1
        config.gpu_options.allow_growth = True
        config.graph_options.rewrite_options.disable_meta_optimizer = not self._optimise
        return Compiled(
            built, Session(graph=graph, config=config), table, gradients, self._placeholders
        )

    def _run_in_session(
        self, trial: Trial, order: Order, observation: Observation, **run_options: Any
    ) -> None:
        key = trace_key({group: v for group, v in trial.case.items() if group != FEEDS})
        # NumPy's arrays may be built into the graph as constants.
        fed = tensors(trial.case)
        key += repr([a.tobytes() for path, a in arrays(trial.case).items() if path not in fed])
        if key not in self._compiled:
            self._compiled[key] = self._compile(trial)
        self._latest = self._compiled[key]
        built, session, table, gradients, self._placeholders = self._latest
        given = {(FEEDS, name): _blank(spec) for name, spec in self._placeholders.items()}
        given |= arrays(trial.case)
        feed = {tensor: given[path] for path, tensor in built.inputs.items()}
        feed[table] = cotangents(trial.seed)
        weights = order.weights or {}
        names = matched(weights, {n: tuple(v.shape.as_list()) for n, v in built.variables.items()})

        def fetch(tree: Any, kinds: Any, **options: Any) -> Any:
            live = {path: leaf for path, leaf in leaves(tree) if isinstance(leaf, kinds)}
            values = session.run(list(live.values()), feed, **options)
            return updated(tree, dict(zip(live, map(_array, values), strict=True)))

        def attempt(gradients: Any) -> Any:
            self.start_call(trial.seed, 0, trial.flat_draws)
            for name, variable in built.variables.items():
                self.draws.reset(trial.seed, 0, trial.flat_draws)
                value, share = weights.get(names.get(name, ""), (None, False))
                start = {variable.initializer.inputs[1]: value} if share else {}
                session.run(variable.initializer, feed | start)
            starts = fetch(built.variables, tf.Variable)
            observation.initial = {names.get(name, name): value for name, value in starts.items()}
            self.draws.reset(trial.seed, 0, trial.flat_draws)
            tree = (built.result, gradients, built.state)
            return fetch(fetch(tree, (tf.Tensor, tf.Operation), **run_options), tf.Variable)

        try:
            result, gradients, state = attempt(gradients if order.gradients else {})
        except tf.errors.OpError as error:
            result, gradients, state = attempt(one_line(error))
        if isinstance(gradients, dict):
            gradients = {names.get(name, name): value for name, value in gradients.items()}
        state = {names.get(name, name): value for name, value in state.items()}
        observation.weights = {n: (v, looks_drawn(v)) for n, v in observation.initial.items()}
        observation.outcomes = [Outcome(result, gradients, state, self.printed.take())]

    def placement(self, trial: Trial, order: Order) -> tuple[int, list[str]] | None:
        if not self.in_session:
            # Placeholders are the keys of `feed_dict`.
            EagerTensor.__hash__ = tf.Variable.__hash__ = lambda tensor: id(tensor)  # type: ignore
            return None
        metadata, options = v1.RunMetadata(), v1.RunOptions(output_partition_graphs=True)
        self._run_in_session(trial, order, Observation(), options=options, run_metadata=metadata)
        nodes = [node for graph in metadata.partition_graphs for node in graph.node]
        return devices.placement(nodes, self.role.device)

    def graph(self) -> Any:
        return self._latest.session.graph if self.in_session else None

    def optimise(self, enabled: bool) -> None:
        self._optimise = enabled
        self._compiled.clear()


def _variable_store() -> Any:
    """Without one, an eager `get_variable` ignores `reuse`."""
    from tensorflow.python.ops.variable_scope import EagerVariableStore

    return EagerVariableStore().as_default()


def _array(value: Any) -> Any:
    return value if value is None else np.array(value, object if isinstance(value, bytes) else None)


def _blank(spec: Spec) -> np.ndarray:
    """A value for a placeholder that the trial does not know of yet."""
    shape = [2 if size is None else size for size in spec.shape or ()]
    return np.full(shape, b"" if spec.dtype == "string" else 1, dtype_named(spec.dtype))


def _user_frame(sources: Any) -> Any:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename not in sources:
        frame = frame.f_back
    return frame


def _label_at(frame: Any) -> str | None:
    """The name to which the frame's current line assigns."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno) if frame else ""
    match = re.match(r"\s*(?:self\.)?(\w+)\s*=[^=]", line)
    return match and match[1]


def _fetches_below(frame: Any) -> list[ast.expr]:
    outline = outline_of("".join(linecache.getlines(frame.f_code.co_filename)))
    around = [f for f in outline.functions.values() if frame.f_lineno in syntax.all_lines(f)]
    return [e for f in around for e in scripts.fetches(f) if e.lineno > frame.f_lineno]
