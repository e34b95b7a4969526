"""Whether a value is a tensor or a number, where the model has only its history to go by."""

from __future__ import annotations

from collections.abc import Iterator

from ...analyzers.model.values import Py, Tensor, Unknown, Value


def _sources(value: Value) -> Iterator[Value]:
    """`value`, and what went into it as far as it is Unknown."""
    seen = {value}
    waiting = [value]
    while waiting:
        value = waiting.pop()
        yield value
        if isinstance(value, Unknown):
            waiting += [part for part in value.inputs if part not in seen]
            seen.update(value.inputs)


def may_be_tensor(value: Value) -> bool:
    """Whether it is a tensor, or came out of something that was given one."""
    for source in _sources(value):
        from_library = source.call is not None and source.call.name.startswith(("tf.", "keras."))
        if isinstance(source, Tensor) or (from_library and isinstance(source, Unknown)):
            return True
    return False


def is_number(value: Value) -> bool:
    """Whether it is a Python number, or is computed from the settings of a constructor."""
    if isinstance(value, Py):
        return value.is_number or value.kind == ""
    return all(isinstance(s, Py) or _is_setting_or_step(s) for s in _sources(value))


def _is_setting_or_step(value: Value) -> bool:
    if not isinstance(value, Unknown) or value.op in ("", "call", "attribute", "index"):
        return False
    function = value.frame.function if value.frame else None
    return bool(value.inputs) or (function is not None and function.name == "__init__")


def is_opaque(value: Value) -> bool:
    """Whether it comes from a call or an attribute that the model could not see into."""
    return any(isinstance(s, Unknown) and s.op in ("call", "attribute") for s in _sources(value))


def alternatives(value: Value) -> list[Value]:
    """The values of which `value` is one."""
    if value.op != "either" or isinstance(value, Tensor):
        return [value]
    return [option for part in value.inputs for option in alternatives(part)]
