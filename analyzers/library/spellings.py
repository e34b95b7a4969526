"""One name for each library callable, however it is imported."""

from __future__ import annotations

import builtins
import math
import re
from functools import cache

from ..model.values import External, Py, Value

LIBRARIES = frozenset({"tensorflow", "keras", "tf_keras", "numpy"})

_NUMBERS = {
    f"{m}.{name}": getattr(math, name) for m in ("math", "np") for name in ("inf", "pi", "e")
}
_PRIVATE_OPS = (
    "array_ops|math_ops|control_flow_ops|functional_ops|tensor_array_ops|map_fn|cond|while_loop"
    "|clip_ops|state_ops|variables|variable_scope|script_ops"
)
_RENAMES = [
    (r"tensorflow(\.compat\.v[12]\b)+", "tensorflow"),
    (r"tensorflow(\.python)?\.keras\b|tf_keras\b", "keras"),
    (r"keras\.(src|api(\._v[12]\.keras)?)\b", "keras"),
    (r"keras\.models\.(?=Model|Sequential)", "keras."),
    (r"keras\.layers\.(?=Input$)", "keras."),
    (r"keras\.(?=Layer$)|keras\.engine\.base_layer\.", "keras.layers."),
    (r"keras\.(?=Loss$)", "keras.losses."),
    (r"keras\.(?=Metric$)", "keras.metrics."),
    (r"tensorflow\.(?=(optimizers|metrics|losses)\.[A-Zs])", "keras."),
    (rf"tensorflow\.python\.ops\.({_PRIVATE_OPS})\.", "tensorflow."),
    (r"tensorflow\.python\.util\.nest\b", "tensorflow.nest"),
    (
        r"tensorflow\.(dtypes\.(?=cast$)|debugging\.(?=is_(nan|inf|finite)$))",
        "tensorflow.",
    ),
    (r"six\.moves\.x?(?=range$|zip$)", ""),
    (r"tensorflow\.python\.eager\.def_function\.", "tensorflow."),
    (r"tensorflow\b", "tf"),
    (r"numpy\b", "np"),
]
_PATTERNS = [(re.compile(pattern), replacement) for pattern, replacement in _RENAMES]


@cache
def external(path: str, tf1: bool = False) -> External:
    """The value of the dotted name `path`. With `tf1`, plain `tensorflow` is TF1."""
    name = path
    if path.startswith(("tensorflow", "keras", "tf_keras", "numpy", "six")):
        for pattern, replacement in _PATTERNS:
            if match := pattern.match(name):
                name = replacement + name[match.end() :]
    versions = re.findall(r"\.compat\.v([12])", path)
    v1 = versions[-1] == "1" if versions else tf1 or path.startswith("tensorflow.python.ops.")
    return External(name, path, v1)


def member(owner: External, name: str) -> Value:
    """A library's numbers are plain numbers."""
    if name not in owner.members:
        found = external(f"{owner.path}.{name}", owner.v1)
        if found.name in _NUMBERS:
            return Py("float", _NUMBERS[found.name])
        owner.members[name] = found
    return owner.members[name]


def builtin(name: str) -> External | None:
    return external(name) if name in _BUILTINS else None


_BUILTINS = frozenset(name for name in vars(builtins) if not name.startswith("_"))
