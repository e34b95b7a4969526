"""What the two ways of running a trial share: a loaded program and its surroundings."""

from __future__ import annotations

import abc
import ast
import contextlib
import os
import re
from typing import Any

import numpy as np
import tensorflow as tf

from .. import syntax
from ..jobs import Plan, Program
from ..outline import outline_of
from ..plain import control_flow
from ..plain.probes import NAME, Probes
from ..plain.readings import Readings
from ..trials import Observation, Order, Role, Trial
from ..values import arrays, is_float
from . import dialect, host_draws
from .compiling import Compiler
from .draws import Draws
from .loading import Loader
from .patching import v1
from .printing import Printed
from .state import State
from .subject import Subject


class Runner(abc.ABC):
    def __init__(self, plan: Plan, role: Role, folder: str, in_session: bool) -> None:
        self.plan, self.role, self.folder = plan, role, folder
        self.program: Program = getattr(plan, role.program)
        is_plain = role.style == "plain"
        # A rewrite that slips a TF1 name into TF2 code must fail, as it would for its author.
        tf1 = dialect.imports_tf1(self.program) and dialect.imports_tf1(plan.before)
        self.compiler = Compiler(plan, self.program, is_plain, tf1, folder)
        self.printed = Printed(folder, self.compiler.copies.values())
        self.draws = Draws("session" if in_session else "python" if is_plain else "variable")
        host_draws.install(self.draws)
        host_draws.reseed(0)
        self.probes = Probes()
        if is_plain:
            readings = plan.readings if role.program == "before" else ()
            self.probes.readings = Readings(self.probes, readings)
            control_flow.install(self.probes, self.probes.readings.loops, readings)
        if tf1 and (in_session or is_plain):
            v1.disable_v2_behavior()
        self.extras = {NAME: self.probes, host_draws.USER_MARK: True}
        self.loader = Loader(plan, self.program, self.compiler, self.extras)
        self.subject = Subject(plan, self.program, self.loader)
        trees = [outline_of(text).tree for text in self.program.texts.values()]
        self._names = set().union(*map(syntax.identifiers, trees))
        self._literals = [
            node.value
            for tree in trees
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and isinstance(node.value, float)
        ]
        self.prepare()

    @abc.abstractmethod
    def prepare(self) -> None: ...

    @property
    @abc.abstractmethod
    def mode(self) -> str:
        """How the program runs, in the report's words."""

    @abc.abstractmethod
    def run(self, trial: Trial, order: Order, observation: Observation) -> None:
        """Fill in `observation`, or raise what the user's code raised."""

    def placement(self, trial: Trial, order: Order) -> tuple[int, list[str]] | None:
        """As `devices.placement`, if there is a graph to tell."""
        return None

    def graph(self) -> Any:
        """The graph of the latest trial, if it had one."""
        return None

    def optimise(self, enabled: bool) -> None:
        """Turn Grappler on or off."""
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": not enabled})

    def loading(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which the program's modules can run."""
        return tf.device(self.role.device)

    def start_trial(self, trial: Trial, order: Order) -> None:
        exact = list(self._literals)
        if order.jitter:
            given = arrays([call.case for call in trial.calls]).values()
            exact += [number for array in given if is_float(array) for number in np.ravel(array)]
        self.probes.start(order.limit, order.jitter, exact)
        if self.probes.readings:
            self.probes.readings.start()

    def start_call(self, seed: int, index: int, flat: bool) -> None:
        self.draws.reset(seed, index, flat)
        host_draws.reseed(seed * 1000 + index)
        self.printed.take()

    def survey(self, instance: Any) -> State:
        roots = {
            "" if path == self.program.path else f"{_stem(path)}.": module
            for path, module in self.loader.modules.items()
            if path in self.program.texts
        }
        made = self.probes.readings.made if self.probes.readings else {}
        return State({"self": instance, **roots, **made}, self._names)

    def assigned_outside(self, state: State | None) -> bool:
        """Whether the reference assigned to a variable that is no part of its lasting state."""
        lasting = {id(variable) for variable in state.variables.values()} if state else ()
        assignments = self.probes.readings.assignments if self.probes.readings else []
        return any(id(assignment.variable) not in lasting for assignment in assignments)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def one_line(error: BaseException) -> str:
    """An error's type and the gist of its message, without TensorFlow's tracebacks and tags."""
    text = str(getattr(error, "message", error))
    text = re.sub(r"\x1b\[\d+m|\{\{.*?\}\}|\[\[.*?\]\]|\[Op:.*|/job:\S+", "", text)
    text = re.split(r"(?:Call a|A)rguments received by", text)[0]
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if "in user code:" in text:
        start = max((i for i, line in enumerate(lines) if re.match(r"\w+Error: ", line)), default=0)
        lines = [re.sub(r"^\w+Error: ", "", lines[start]), *lines[start + 1 :]]
    elif "Graph execution error" in text:
        start = max((i for i, line in enumerate(lines) if line.startswith("File ")), default=0)
        lines = lines[start + 1 :]
    gist = " ".join(" ".join(lines).split())
    return f"{type(error).__name__}: {gist[:240]}{'...' * (len(gist) > 240)}".removesuffix(": ")
