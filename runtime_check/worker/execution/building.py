"""Running trials on code that builds a graph, and on a script's own statements.

The code runs afresh for each trial. Here it runs eagerly, with values for its placeholders.
"""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import ResourceVariable
from tensorflow.python.ops.variable_scope import EagerVariableStore

from .. import scripts
from ..jobs import MODULE
from ..outline import outline_of
from ..trials import CONSTRUCTOR, FEEDS, Observation, Order, Outcome, Spec, Trial
from ..values import Path, mapped, tensors, updated
from . import dialect
from .gradients import cotangents, dense, float_inputs, is_weight, weighted_sum
from .patching import substitute, v1, wrap
from .runner import Runner, one_line
from .stand_ins import Fetched, Inert, StandIns, blank
from .state import looks_drawn, shaken
from .tensors import EagerTensor, to_array, to_tensor, unpacked

assign = ResourceVariable.assign
"""As TensorFlow has it, before the reference starts to note assignments."""


class Built(NamedTuple):
    result: Any
    state: dict[str, Any]
    variables: dict[str, Any]
    sources: dict[str, Any]
    """What to differentiate by."""
    inputs: dict[Path, Any]
    placeholders: dict[str, Spec]


class Builder(Runner):
    def prepare(self) -> None:
        self.stand_ins = StandIns(self.compiler.copies.values(), self._input, self.current_graph)
        self._feeds: dict[str, np.ndarray] = {}
        self._inputs: dict[Path, Any] = {}

    @abc.abstractmethod
    def current_graph(self) -> Any: ...

    @abc.abstractmethod
    def input(self, array: np.ndarray, spec: Spec | None = None) -> Any:
        """The tensor for an argument, or with `spec` for a placeholder."""

    def watched(self, tensor: Any) -> Any:
        return tensor

    def created(self, variable: Any) -> None:
        self.stand_ins.variables.append(variable)

    def _input(self, label: str, spec: Spec) -> Any:
        self._inputs[FEEDS, label] = self.input(self._feeds.get(label, blank(spec)), spec)
        return self._inputs[FEEDS, label]

    def _create(self, create: Callable[..., Any], **keywords: Any) -> Any:
        self.created(variable := create(**keywords))
        return variable

    def build(self, trial: Trial) -> Built:
        self.loader.forget()
        self.stand_ins.reset()
        self._feeds = trial.case.get(FEEDS, {})
        given = {group: v for group, v in trial.case.items() if group not in (CONSTRUCTOR, FEEDS)}
        self._inputs = {path: self.input(array) for path, array in tensors(given).items()}
        case = updated(given, self._inputs)
        instance, sources = None, {}
        with tf.variable_creator_scope(self._create):
            try:
                if self.program.name == MODULE:
                    result = self._run_script(sources)
                else:
                    instance = self.subject.construct(trial.case)
                    positional, keywords = self.subject.arguments(case)
                    result = self.subject.function(instance)(*positional, **keywords)
            except Fetched as stop:
                result = stop.args[0]
        if self.stand_ins.losses:
            result = {"fetched": result, "minimised": self.stand_ins.losses}
        result = unpacked(mapped(lambda value: None if isinstance(value, Inert) else value, result))

        survey = self.survey(instance)
        paths = {id(variable): path for path, variable in survey.variables.items()}
        variables = {
            paths.get(id(variable), f"variable {index}"): variable
            for index, variable in enumerate(self.stand_ins.variables)
            if "seed_generator" not in variable.name
        }
        state = {path: value for path, value in survey.live().items() if path.startswith("self.")}
        state |= {name: unpacked(variable) for name, variable in variables.items()}
        sources |= float_inputs(updated({}, self._inputs))
        sources |= {name: variable for name, variable in variables.items() if is_weight(variable)}
        return Built(result, state, variables, sources, self._inputs, self.stand_ins.placeholders)

    def _run_script(self, sources: dict[str, Any]) -> Any:
        path = self.program.path
        outline = outline_of(self.program.texts[path])
        changed = self.program.changed.get(path, frozenset())
        scope = vars(self.loader.module(path))
        statements = scripts.statements_for(outline, self.program.outputs, changed)
        # A scope block must be entered just once, so then the statements cannot run one by one.
        in_blocks = any(statement not in outline.tree.body for statement in statements)
        for batch in [statements] if in_blocks else [[statement] for statement in statements]:
            self.loader.run(path, batch, strict=True)
            name = None if in_blocks else scripts.source_name(batch[0], changed)
            if name and isinstance(scope[name], tf.Tensor) and scope[name].dtype.is_floating:
                sources[name] = scope[name] = self.watched(scope[name])
        return {label: eval(expression, scope) for label, expression in self.program.outputs}


class EagerBuilder(Builder):
    def prepare(self) -> None:
        super().prepare()
        self._tape: Any = None
        self._starts: dict[int, tuple[np.ndarray, bool]] = {}
        self._next_start: Callable[[Any, np.ndarray], np.ndarray | None] = lambda *_: None
        # Placeholders are the keys of `feed_dict`.
        EagerTensor.__hash__ = tf.Variable.__hash__ = lambda tensor: id(tensor)  # type: ignore
        substitute(EagerTensor, "eval", lambda tensor, *_, **__: self.stand_ins.fetch(tensor))
        for api in tf, v1:
            wrap(api, "gradients", self._gradients)
        if dialect.builds_model(self.program):
            self.stand_ins.stand_in_for_keras(self.role.style == "plain")

    @property
    def mode(self) -> str:
        return "Keras model" if dialect.builds_model(self.program) else "eager"

    def current_graph(self) -> Any:
        return Inert()

    def input(self, array: np.ndarray, spec: Spec | None = None) -> Any:
        if spec:
            shape: Any = spec.shape
            tf.TensorShape(shape).assert_is_compatible_with(array.shape)
        return self.watched(to_tensor(array))

    def watched(self, tensor: Any) -> Any:
        tensor = self.probes.jittered(tensor)
        if self._tape and tensor.dtype.is_floating:
            self._tape.watch(tensor)
        return tensor

    def created(self, variable: Any) -> None:
        super().created(variable)
        with tf.init_scope():
            value = np.array(variable.numpy())
            moved = self._next_start(variable, value)
            if moved is not None:
                assign(variable, moved)
        self._starts[id(variable)] = (value, looks_drawn(value)) if moved is None else (moved, True)

    def _gradients(self, _: Any, ys: Any, xs: Any, grad_ys: Any = None, **__: Any) -> Any:
        sources = list(xs) if isinstance(xs, (list, tuple)) else [xs]
        found = self._tape.gradient(ys, sources, output_gradients=grad_ys)
        if any(gradient is None for gradient in found):
            raise LookupError("tf.gradients has no eager meaning for a tensor that is no input")
        return found

    def run(self, trial: Trial, order: Order, observation: Observation) -> None:
        self.start_trial(trial, order)
        self.start_call(trial.seed, 0, trial.flat_draws)
        noise = np.random.default_rng(trial.seed)
        self._next_start = lambda v, value: (
            shaken(value, noise) if trial.shaken and is_weight(v) else None
        )
        self._tape = tf.GradientTape(persistent=True)
        try:
            # Without a store, an eager `get_variable` ignores `reuse`.
            with tf.device(self.role.device), self._tape, EagerVariableStore().as_default():
                built = self.build(trial)
                total = weighted_sum(built.result, tf.constant(cotangents(trial.seed)))
        finally:
            observation.placeholders = self.stand_ins.placeholders
        gradients: Any = {}
        if order.gradients and total is not None and built.sources:
            try:
                gradients = dense(self._tape.gradient(total, built.sources), built.sources)
            except Exception as error:
                gradients = one_line(error)
        observation.weights = {name: self._starts[id(v)] for name, v in built.variables.items()}
        observation.initial = {name: value for name, (value, _) in observation.weights.items()}
        result, gradients, state = mapped(to_array, (built.result, gradients, built.state))
        observation.outcomes = [Outcome(result, gradients, state, self.printed.take())]
        # Draws that went into a variable's start are shared with its value, in any order.
        in_variables = sum(
            value.size for value, is_drawn in observation.weights.values() if is_drawn
        )
        observation.draws = max(0, self.draws.count - in_variables)
        observation.assigned_scratch = self.assigned_outside(None)
