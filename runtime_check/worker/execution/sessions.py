"""Running graph-building code as TF1 does: in a real graph, through a real Session."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..trials import FEEDS, Observation, Order, Outcome, Spec, Trial
from ..values import arrays, leaves, tensors, trace_key, updated
from . import devices
from .building import Builder, Built
from .gradients import cotangents, dense, weighted_sum
from .patching import v1
from .runner import one_line
from .stand_ins import blank
from .state import looks_drawn, matched

# The user's code gets stand-ins for these.
Graph, Session, placeholder = tf.Graph, v1.Session, v1.placeholder


class Compiled(NamedTuple):
    built: Built
    session: Any
    table: Any
    gradients: dict[str, Any] | str


class SessionBuilder(Builder):
    def prepare(self) -> None:
        super().prepare()
        self._compiled: dict[str, Compiled] = {}
        self._latest: Compiled | None = None
        self._optimise = True

    @property
    def mode(self) -> str:
        return "TF1 session"

    def loading(self) -> contextlib.AbstractContextManager[Any]:
        return Graph().as_default()

    def current_graph(self) -> Any:
        return v1.get_default_graph()

    def input(self, array: np.ndarray, spec: Spec | None = None) -> Any:
        dtype = tf.string if array.dtype == object else array.dtype
        return placeholder(*((spec.dtype, spec.shape) if spec else (dtype, array.shape)))

    def _compile(self, trial: Trial) -> Compiled:
        with Graph().as_default() as graph, tf.device(self.role.device):
            built = self.build(trial)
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
        return Compiled(built, Session(graph=graph, config=config), table, gradients)

    def run(self, trial: Trial, order: Order, observation: Observation, **options: Any) -> None:
        self.start_call(trial.seed, 0, trial.flat_draws)
        # NumPy's arrays may be built into the graph as constants.
        fed = tensors(trial.case)
        constants = [a.tobytes() for path, a in arrays(trial.case).items() if path not in fed]
        key = trace_key(
            [constants, {group: v for group, v in trial.case.items() if group != FEEDS}]
        )
        try:
            compiled = self._latest = self._compiled.get(key) or self._compile(trial)
        finally:
            observation.placeholders = self.stand_ins.placeholders
        self._compiled[key] = compiled
        try:
            self._run(compiled, trial, order, observation, options)
        except tf.errors.OpError as error:
            without = compiled._replace(gradients=one_line(error))
            self._run(without, trial, order, observation, options)

    def _run(
        self, compiled: Compiled, trial: Trial, order: Order, observation: Observation, options: Any
    ) -> None:
        built, session, table, gradients = compiled
        given = {(FEEDS, name): blank(spec) for name, spec in built.placeholders.items()}
        given |= arrays(trial.case)
        feed = {tensor: given[path] for path, tensor in built.inputs.items()}
        feed[table] = cotangents(trial.seed)
        weights = order.weights or {}
        names = matched(weights, {n: tuple(v.shape.as_list()) for n, v in built.variables.items()})

        def fetched(tree: Any, kinds: Any, **options: Any) -> Any:
            live = {path: leaf for path, leaf in leaves(tree) if isinstance(leaf, kinds)}
            values = session.run(list(live.values()), feed, **options)
            return updated(tree, dict(zip(live, map(_array, values), strict=True)))

        def renamed(values: Any) -> Any:
            return (
                values if isinstance(values, str) else {names.get(n, n): values[n] for n in values}
            )

        for name, variable in built.variables.items():
            self.start_call(trial.seed, 0, trial.flat_draws)
            value, is_given = weights.get(names.get(name, ""), (None, False))
            start = {variable.initializer.inputs[1]: value} if is_given else {}
            session.run(variable.initializer, feed | start)
        observation.initial = renamed(fetched(built.variables, tf.Variable))
        observation.weights = {n: (v, looks_drawn(v)) for n, v in observation.initial.items()}
        self.start_call(trial.seed, 0, trial.flat_draws)
        tree = built.result, gradients if order.gradients else {}, built.state
        # Variables are read once everything else has run.
        tree = fetched(fetched(tree, (tf.Tensor, tf.Operation), **options), tf.Variable)
        result, gradients, state = tree
        observation.outcomes = [
            Outcome(result, renamed(gradients), renamed(state), self.printed.take())
        ]
        observation.draws = self.draws.count

    def placement(self, trial: Trial, order: Order) -> tuple[int, list[str]] | None:
        metadata, options = v1.RunMetadata(), v1.RunOptions(output_partition_graphs=True)
        self.run(trial, order, Observation(), options=options, run_metadata=metadata)
        nodes = [node for graph in metadata.partition_graphs for node in graph.node]
        return devices.placement(nodes, self.role.device)

    def graph(self) -> Any:
        return self._latest and self._latest.session.graph

    def optimise(self, enabled: bool) -> None:
        self._optimise = enabled
        self._compiled.clear()


def _array(value: Any) -> Any:
    return value if value is None else np.array(value, object if isinstance(value, bytes) else None)
