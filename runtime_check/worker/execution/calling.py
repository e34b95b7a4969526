"""Running trials on a TF2 function or method, eagerly or traced."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from ..trials import ARGUMENTS, CONSTRUCTOR, Call, Observation, Order, Outcome, Trial, Weights
from ..values import arrays, leaves, mapped, trace_key
from . import devices, effects
from .gradients import cotangents, dense, float_inputs, is_weight, weighted_sum
from .runner import Runner, one_line
from .state import Baseline, State, looks_drawn, matched, shaken
from .tensors import to_array, to_tensor, unpacked, with_tensors

CALLS_WITH_GRADIENT = 3

TracedFunction = tf.types.experimental.GenericFunction


@dataclass
class Held:
    """An instance, or none for a function, with what has been learnt and traced for it."""

    instance: Any
    state: State
    has_drawn: bool
    has_run: bool = False
    hits: set[tuple[int, Any]] = field(default_factory=set)
    """What ran only once, as it was constructed and built."""
    functions: dict[str, Any] = field(default_factory=dict)
    without_gradient: dict[str, str] = field(default_factory=dict)


class Caller(Runner):
    def prepare(self) -> None:
        self._baseline = Baseline()
        self._objects: dict[str, Held] = {}
        self._variables_made = 0
        self._module_drew: bool | None = None
        self._latest: Any = None
        effects.print_summaries(self.plan, self.folder)

    @property
    def mode(self) -> str:
        function = self.subject.function(None)
        if self.role.style == "xla" or self._asks_for_xla(function):
            return "XLA"
        if self.role.style == "open batch":
            return "graph, open batch size"
        return "graph" if self._traces or isinstance(function, TracedFunction) else "eager"

    @property
    def _traces(self) -> bool:
        return self.role.style not in ("plain", "eager") and self.program.tracing != "none"

    def _asks_for_xla(self, function: Any) -> bool:
        asked = "jit_compile=True" in self.program.trace_options and self._traces
        return asked or bool(getattr(function, "_jit_compile", False))

    def run(self, trial: Trial, order: Order, observation: Observation) -> None:
        self._baseline.restore_cells()
        key = self._instance_key(trial)
        with tf.device(self.role.device), tf.variable_creator_scope(self._count_variable):
            held = self._objects.pop(key, None) or self._construct(trial)
            try:
                made = self._variables_made
                self._attempt(held, trial, order, observation)
                if not held.has_run or self._variables_made > made:
                    held.has_run = True
                    held.state = self.survey(held.instance)
                    if self._baseline.extend(held.state):
                        held.hits |= self.probes.coverage.hits
                        # Weights made by the first call could not be shared before it.
                        held.has_drawn |= observation.draws > 0
                        self._attempt(held, trial, order, observation)
            finally:
                self.probes.coverage.hits |= held.hits
                # A layer whose first call failed may be built for the wrong shapes.
                if held.has_run:
                    self._objects[key] = held

    def _count_variable(self, create: Callable[..., Any], **keywords: Any) -> Any:
        self._variables_made += 1
        return create(**keywords)

    def _instance_key(self, trial: Trial) -> str:
        widths = [a.shape[1:][-1:] for a in arrays(trial.case.get(ARGUMENTS, {})).values()]
        return trace_key([trial.case.get(CONSTRUCTOR), widths if self.subject.is_layer else None])

    def _construct(self, trial: Trial) -> Held:
        if self._module_drew is None:
            self._module_drew = self.draws.count > 0
        self.start_call(0, 0, flat=False)
        self.probes.start(limit=100_000)
        instance = self.subject.construct(trial.case)
        self.subject.function(instance)
        held = Held(instance, self.survey(instance), self._module_drew or self.draws.count > 0)
        self._baseline.extend(held.state)
        held.hits = self.probes.coverage.hits
        return held

    def _attempt(self, held: Held, trial: Trial, order: Order, observation: Observation) -> None:
        key = trace_key(trial.case)
        if not order.gradients or key in held.without_gradient:
            return self._calls(held, trial, order, observation, held.without_gradient.get(key, "-"))
        try:
            self._calls(held, trial, order, observation, "")
        except Exception as error:
            # A tape changes how a function is built, so the fault may lie with the gradient alone.
            self._calls(held, trial, order, observation, one_line(error))
            # An op's error may come from this trial's values, so the next trial tries again.
            if self.role.style != "plain" and not isinstance(error, tf.errors.OpError):
                held.without_gradient[key] = one_line(error)

    def _calls(
        self, held: Held, trial: Trial, order: Order, observation: Observation, no_gradient: str
    ) -> None:
        self._baseline.restore_cells()
        names = self._set_weights(held, trial, order.weights, observation)
        self.start_trial(trial, order)

        def state() -> dict[str, Any]:
            live = held.state.live().items()
            return {names.get(path, path): mapped(to_array, value) for path, value in live}

        observation.initial, observation.outcomes, observation.draws = state(), [], 0
        weights = {names.get(p, p): v for p, v in held.state.variables.items() if is_weight(v)}
        for index, call in enumerate(trial.calls):
            self.start_call(trial.seed, index, trial.flat_draws)
            # A Keras RNN cell keeps its masks until the layer around it starts a new sequence.
            for reset in "reset_dropout_mask", "reset_recurrent_dropout_mask":
                getattr(held.instance, reset, lambda: None)()
            no_gradient = no_gradient or "-" * (index >= CALLS_WITH_GRADIENT)
            outcome = self._call(held, call, trial.seed, weights, no_gradient)
            observation.outcomes.append(outcome._replace(state=state() | outcome.state))
            observation.draws += self.draws.count
        observation.assigned_scratch = self.assigned_outside(held.state)

    def _set_weights(
        self, held: Held, trial: Trial, given: Weights | None, observation: Observation
    ) -> dict[str, str]:
        """Give the variables their starting values. Returns the reference's name for each."""
        variables = held.state.variables
        start = {path: self._baseline.value(variable) for path, variable in variables.items()}
        names = matched(given or {}, {path: value.shape for path, value in start.items()})
        generator = np.random.default_rng(trial.seed)
        observation.weights = {}
        for path, variable in variables.items():
            value = start[path]
            by_library = ".variables[" in path or hasattr(held.instance, "add_weight")
            share = path.startswith("made") or (
                (held.has_drawn or by_library) and looks_drawn(value)
            )
            if given is None and trial.shaken and is_weight(variable):
                value, share = shaken(value, generator), True
            elif given and path in names and given[names[path]][1]:
                value = given[names[path]][0]
            value = np.asarray(value, start[path].dtype)
            variable.assign(self.probes.jittered(to_tensor(value)))
            observation.weights[names.get(path, path)] = value, share
        return names

    def _call(
        self, held: Held, call: Call, seed: int, weights: dict[str, Any], no_gradient: str
    ) -> Outcome:
        """Its state is only that of the variables among the arguments."""
        inputs = {group: values for group, values in call.case.items() if group != CONSTRUCTOR}
        case = with_tensors(inputs, lambda array: self.probes.jittered(to_tensor(array)))
        positional, keywords = self.subject.arguments(case)
        function = self._function(held, call.companion)
        if self.role.style == "open batch" and not call.companion:
            open_positional, open_keywords = tf.nest.map_structure(_opened, (positional, keywords))
            function = function.get_concrete_function(*open_positional, **open_keywords)
        given = [v for _, v in leaves([positional, keywords]) if isinstance(v, tf.Variable)]
        passed = {f"variable argument {index}": v for index, v in enumerate(given)}
        watched = weights | {name: v for name, v in passed.items() if is_weight(v)}

        def differentiated(inputs: Any, positional: Any, keywords: Any, table: Any) -> Any:
            sources = inputs | watched
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(list(sources.values()))
                returned = function(*positional, **keywords)
                total = weighted_sum(unpacked(returned), table) if sources else None
            found = dict.fromkeys(sources) if total is None else tape.gradient(total, sources)
            return returned, dense(found, sources)

        if no_gradient or call.companion:
            returned, gradients = function(*positional, **keywords), {}
        elif self.role.style != "plain" and self._asks_for_xla(function):
            # A TensorArray's gradient cannot cross XLA's boundary, so the tape goes inside.
            def inside(case: Any, table: Any) -> Any:
                return differentiated(float_inputs(case), *self.subject.arguments(case), table)

            compiled = tf.function(inside, jit_compile=True, autograph=False)
            compiled = held.functions.setdefault(f"gradient {trace_key(call.case)}", compiled)
            returned, gradients = compiled(case, tf.constant(cotangents(seed)))
        else:
            table = tf.constant(cotangents(seed))
            returned, gradients = differentiated(float_inputs(case), positional, keywords, table)
        if not call.companion:
            self._latest = function, positional, keywords
        result, gradients, passed = mapped(to_array, (unpacked(returned), gradients, passed))
        outcome = Outcome(result, no_gradient or gradients, passed, self.printed.take())
        if not self._shows_arguments(function):
            return outcome
        named = dict(zip(case.get(ARGUMENTS, {}), positional, strict=False)) | keywords
        return outcome._replace(arguments=effects.containers(named))

    def _shows_arguments(self, function: Any) -> bool:
        """A traced function is given copies, so no caller can rely on what it does to them."""
        if self.plan.purpose != "pair" or self.plan.readings:
            return False
        is_traced = self.program.tracing != "none" or isinstance(function, TracedFunction)
        return self.role.program == "after" or not is_traced

    def _function(self, held: Held, companion: str) -> Any:
        if companion not in held.functions:
            function = self.subject.function(held.instance, companion)
            if not companion and self.subject.is_layer:
                function = effects.with_losses(self.plan, function)
            if not companion and (self._traces or self.role.style == "xla"):
                options = self.subject.trace_options(held.instance)
                if self.program.tracing == "keras":
                    options["autograph"] = _uses_keras_2(self.program.texts.values())
                if self.role.style == "xla":
                    options["jit_compile"] = True
                function = tf.function(function, **options)
            held.functions[companion] = function
        return held.functions[companion]

    def placement(self, trial: Trial, order: Order) -> tuple[int, list[str]] | None:
        if self.mode in ("eager", "XLA"):
            return None
        self.run(trial, order._replace(gradients=False), Observation())
        function, positional, keywords = self._latest
        with tf.device(self.role.device):
            nodes = devices.placed_nodes(lambda: function(*positional, **keywords))
        return devices.placement(nodes, self.role.device)

    def graph(self) -> Any:
        function, positional, keywords = self._latest
        if not isinstance(function, TracedFunction):
            return None
        concrete: Any = function.get_concrete_function(*positional, **keywords)
        return concrete.graph


def _opened(value: Any) -> Any:
    """Keras traces with an unknown batch size, once it has seen two."""
    if isinstance(value, tf.Tensor) and value.shape.rank:
        return tf.TensorSpec([None, *value.shape[1:]], value.dtype)
    return value


def _uses_keras_2(texts: Any) -> bool:
    """Keras 2 runs AutoGraph on what it calls, and Keras 3 does not."""
    if "tf_keras" in sys.modules and any("tf_keras" in text for text in texts):
        return True
    return not hasattr(tf.keras, "ops")  # type: ignore
