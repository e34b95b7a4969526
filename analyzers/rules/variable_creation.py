from __future__ import annotations

from ..library.keras import ASSUMES_KERAS_3, LAYERS_WITH_SEEDS, LAYERS_WITH_VARIABLES
from ..model.events import Call, Construct, Event
from ..model.queries import is_guarded, regions_in_graph, repeats
from ..model.values import Instance, Items, Object, Value, is_variable
from .base import Fault, Rule

RULE = Rule(
    "CTL307",
    "variable-creation",
    summary="A Variable, or something that owns one, is made on every call of traced code.",
    explanation="""
        `tf.function` allows new Variables on its first trace only, and traces again to check.
        Layers with weights, metrics and optimizers own Variables, and in Keras 3 so does
        `Dropout`. Creation behind a guard such as `if self.v is None`, or in `build`, is fine.
    """,
    advice="Create it once, in `__init__` or `build`. Use a plain tensor for a scratch value.",
    errors=(
        "only supports singleton tf.Variables created on the first call",
        "tried to create variables on non-first call",
        "You cannot add new elements of state",
    ),
    bad="""
        @tf.function
        def shift(x):
            offset = tf.Variable(1.0)
            return x + offset

        assert shift(tf.constant(1.0)) == 2
    """,
    good="""
        offset = tf.Variable(1.0)

        @tf.function
        def shift(x):
            return x + offset

        assert shift(tf.constant(1.0)) == 2
    """,
)


def _owns_variables(value: Value, keras_version: int | None, depth: int = 3) -> bool:
    if isinstance(value, Object):
        package, _, name = value.name.rpartition(".")
        if package == "keras.layers":
            return name in LAYERS_WITH_VARIABLES or (
                name in LAYERS_WITH_SEEDS and keras_version != 2
            )
        return package in ("keras.metrics", "keras.optimizers", "keras.optimizers.legacy")
    parts = (
        value.slots.values()
        if isinstance(value, Instance)
        else value.parts()
        if isinstance(value, Items)
        else ()
    )
    return is_variable(value) or (
        depth > 0 and any(_owns_variables(p, keras_version, depth - 1) for p in parts)
    )


def _is_made_each_call(event: Event) -> bool:
    in_function = any(region.kind == "trace" for region in regions_in_graph(event))
    if not in_function or event.mode.v1_behavior or not repeats(event) or is_guarded(event):
        return False
    # What a constructor makes is reported where the constructor is called.
    return not any(
        f.function and f.function.name == "__init__" and f.first_mode.traced
        for f in event.frame.stack()
    )


@RULE.on(
    "tf.Variable",
    "keras.Variable",
    "Instance.add_weight",
    "keras.layers.*",
    "keras.metrics.*",
    "keras.optimizers.*",
)
def _library(call: Call) -> Fault | None:
    if not call.mode.traced or not _owns_variables(call.result, call.frame.module.versions.keras):
        return None
    return _report(call, call.name.rpartition(".")[2]) if _is_made_each_call(call) else None


@RULE.on(Construct)
def _own_class(event: Construct) -> Fault | None:
    instance = event.instance
    given = [*instance.creation.args, *instance.creation.kwargs.values()]
    made = [
        v for v in instance.slots.values() if v.call or isinstance(v, (Object, Instance, Items))
    ]
    version = event.frame.module.versions.keras or 2
    if not any(_owns_variables(v, version) and _is_new(v, event) for v in made if v not in given):
        return None
    return _report(event, instance.cls.syntax.name) if _is_made_each_call(event) else None


def _is_new(value: Value, event: Construct) -> bool:
    return value.frame is not None and any(
        frame.call_node is event.node for frame in value.frame.stack()
    )


def _report(event: Event, name: str) -> Fault:
    is_assumed = name in LAYERS_WITH_SEEDS and event.frame.module.versions.keras is None
    owner = "" if name in ("Variable", "add_weight") else ", with its Variables,"
    message = f"This `{name}`{owner} is made anew on every call, which a trace forbids."
    if is_assumed:
        message += f" This assumes {ASSUMES_KERAS_3}."
    return RULE.fault(event, message, warning=is_assumed)
