"""The checker for users' own tests. Nothing here runs TensorFlow in the calling process."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..analyzers.source import read_source
from .planning import Version, pair_job, program
from .requests import VerifyOptions
from .results import Verification
from .tracing import Traced, how_traced
from .verify import run_planned
from .worker.jobs import Job, Plan, Program
from .worker.outline import outline_of


def assert_equivalent(
    before: Callable[..., Any],
    after: Callable[..., Any],
    *examples: Any,
    constructor: Mapping[str, Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    xla: bool = False,
    devices: Sequence[str] = (),
    seed: int = 0,
    timeout: float = VerifyOptions().timeout,
) -> Verification:
    """Raise AssertionError unless `after` is confirmed to do what `before` does as plain Python.

    Each is a top-level function or a `Class.method`, and is loaded afresh from its file. An example
    is a tuple of arguments, a dict of them by name, or a single argument. `constructor` has the
    arguments of a method's class. What is not given is found.
    """
    __tracebackhide__ = True
    sides = [_located(function) for function in (before, after)]
    job = pair_job(os.getcwd(), sides[0], sides[1], "pair")
    (plan,) = job.plans
    if hasattr(after, "python_function") and not how_traced(*sides[1]).by_decorator:
        plan = plan._replace(
            after=plan.after._replace(tracing="function", trace_options=_options(after))
        )
    given = [*map(_example, examples)] or [{}] * bool(constructor)
    shared = {"constructor": _example(dict(constructor or {}))}
    plan = plan._replace(examples=tuple(example | shared for example in given))
    options = VerifyOptions(
        tuple(devices), rtol=rtol, atol=atol, xla=xla, seed=seed, timeout=timeout
    )
    return _confirmed(job._replace(plans=(plan,)), options)


def reproduce(
    root: str,
    before: dict[str, Any],
    after: dict[str, Any],
    trial: dict[str, Any],
    readings: Any = (),
    changes: Any = (),
    is_fix: bool = False,
    style: str = "written",
    device: str = "CPU:0",
    **options: Any,
) -> Verification:
    """Run one counterexample again. The report of a `different` verdict writes this call."""

    def side(described: dict[str, Any]) -> Program:
        path = _path(root, described["file"])
        version = Version(_texts(root, described), path, described["function"])
        changed = {_path(root, n): frozenset(v) for n, v in described.get("changed", {}).items()}
        traced = Traced(described.get("tracing", "none"), described.get("trace_options", ""))
        return program(version, traced, changed)._replace(outputs=described.get("outputs", ()))

    replay = {"trial": trial, "style": style}
    purpose = "fix" if is_fix else "pair"
    plan = Plan(purpose, root, side(before), side(after), readings, changes, replay=replay)
    job = Job(plan.before.name, plan.after.path, (plan,))
    return _confirmed(job, VerifyOptions((device,), **options))


def _confirmed(job: Job, options: VerifyOptions) -> Verification:
    __tracebackhide__ = True
    (verification,) = run_planned([job], options)
    if verification.verdict != "equivalent":
        lines = [f"{verification.function}: {verification.verdict}: {verification.reason}"]
        lines += verification.counterexample.lines() if verification.counterexample else []
        raise AssertionError("\n  ".join(lines))
    return verification


def _located(function: Any) -> Version:
    plain = inspect.unwrap(getattr(function, "python_function", function))
    if inspect.ismethod(plain) and not inspect.isclass(plain.__self__):
        raise TypeError("give the method as Class.method, and its arguments as constructor={...}")
    name = getattr(plain, "__qualname__", "")
    path = os.path.abspath(inspect.getfile(plain)) if name else ""
    text = read_source(path).text if os.path.isfile(path) else ""
    if name not in outline_of(text).functions:
        raise TypeError(f"{name or function} must be a top-level function or a method, in a file")
    return Version({path: text}, path, name)


def _options(function: Any) -> str:
    """The keywords of a `tf.function` that was made on the spot, as source text."""
    options = {
        name: getattr(function, f"_{name}", None)
        for name in ("autograph", "jit_compile", "reduce_retracing")
    }
    texts = [f"{name}={value}" for name, value in options.items() if value is not None]
    if function.input_signature:
        import tensorflow as tf

        def written(spec: Any) -> Any:
            shape = None if spec.shape.rank is None else spec.shape.as_list()
            return f"<tf.TensorSpec({shape}, tf.{spec.dtype.name})>"

        signature = repr(list(tf.nest.map_structure(written, function.input_signature)))
        texts.append("input_signature=" + signature.replace("'<", "").replace(">'", ""))
    return ", ".join(texts)


def _example(call: Any) -> dict[str, Any]:
    from .recorder import encoded_argument

    def encoded(value: Any) -> Any:
        data = encoded_argument(value, arrays_are_tensors=True)
        if data is NotImplemented:
            raise TypeError(f"a {type(value).__name__} cannot be passed to the checker's process")
        return data

    if isinstance(call, dict):
        return {"named": {name: encoded(value) for name, value in call.items()}}
    return {"positional": [*map(encoded, call if type(call) is tuple else [call])]}


def _path(root: str, name: str) -> str:
    return os.path.abspath(os.path.join(root, name))


def _texts(root: str, version: dict[str, Any]) -> dict[str, str]:
    """The files of one side: as they are on disk, with that side's edits."""
    texts = {}
    for name, edits in ({version["file"]: []} | version.get("edits", {})).items():
        path = _path(root, name)
        is_saved = path.endswith(".py") and os.path.exists(path)
        lines = read_source(path).text.split("\n") if is_saved else []
        for start, end, new in reversed(edits):
            lines[start:end] = new
        texts[path] = "\n".join(lines)
    return texts
