"""Arguments and results as plain trees that can pass between processes.

A tree is made of dicts, lists, tuples, Python scalars and `Made` nodes. A NumPy array in it stands
for a tensor.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Path = tuple[Any, ...]


@dataclass(frozen=True)
class Made:
    """A value that each side makes for itself, from `parts`.

    The kinds are `numpy`, `variable`, `ragged`, `sparse`, `dataset`, `dtype`, `shape`, `namespace`,
    `record` (of the class named by `detail`), `code` (the source text `detail`, from the file
    `origin`), `provided` (by `--setup`), `symbolic`, and `opaque` for what cannot be compared.
    """

    kind: str
    parts: Any = None
    detail: str = ""
    origin: str = ""


def children(tree: Any) -> dict[Any, Any] | None:
    """A container's contents by key or index. None for a leaf."""
    if isinstance(tree, Made):
        return None if tree.parts is None else {...: tree.parts}
    if isinstance(tree, (list, tuple)):
        return dict(enumerate(tree))
    return tree if isinstance(tree, dict) else None


def rebuilt(tree: Any, contents: dict[Any, Any]) -> Any:
    if isinstance(tree, Made):
        return replace(tree, parts=contents[...])
    return contents if isinstance(tree, dict) else type(tree)(contents.values())


def leaves(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    contents = children(tree)
    if contents is None:
        yield path, tree
    else:
        for key, child in contents.items():
            yield from leaves(child, (*path, key))


def arrays(tree: Any) -> dict[Path, np.ndarray]:
    return {path: leaf for path, leaf in leaves(tree) if isinstance(leaf, np.ndarray)}


def tensors(tree: Any) -> dict[Path, np.ndarray]:
    """The arrays that stand for tensors, and not for NumPy's own arrays."""
    if isinstance(tree, Made) and tree.kind == "numpy":
        return {}
    if isinstance(tree, np.ndarray):
        return {(): tree}
    contents = (children(tree) or {}).items()
    return {(key, *path): a for key, child in contents for path, a in tensors(child).items()}


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    contents = children(tree)
    if contents is None:
        return change(tree)
    return rebuilt(tree, {key: mapped(change, child) for key, child in contents.items()})


def updated(tree: Any, changes: dict[Path, Any]) -> Any:
    """A copy of `tree` with new values at some paths."""

    def put(node: Any, path: Path, value: Any) -> Any:
        if not path:
            return value
        contents = children(node) or {}
        return rebuilt(node, {**contents, path[0]: put(contents.get(path[0], {}), path[1:], value)})

    for path, value in changes.items():
        tree = put(tree, path, value)
    return tree


def label(path: Path) -> str:
    """`batch['boxes'][0]` for the path of that value."""
    return str(path[0]) + "".join(f"[{key!r}]" for key in path[1:] if key is not ...)


def trace_key(tree: Any) -> str:
    """Equal for trees that share one trace: the same shapes, dtypes and Python values."""
    return repr(mapped(lambda v: f"{v.dtype}{v.shape}" if isinstance(v, np.ndarray) else v, tree))


def is_float(value: Any) -> bool:
    """Whether `value` is an array of real floats. NumPy does not know bfloat16 as one."""
    return isinstance(value, np.ndarray) and "float" in value.dtype.name


def all_finite(tree: Any) -> bool:
    numbers = (leaf for _, leaf in leaves(tree) if is_float(leaf) or isinstance(leaf, float))
    return all(np.isfinite(number).all() for number in numbers)


def show(tree: Any) -> str:
    """A tree on one line, with long arrays cut short."""
    if isinstance(tree, np.ndarray):
        numbers = np.array2string(tree, separator=", ", threshold=24, formatter={"float_kind": str})
        kind = "string" if tree.dtype == object else tree.dtype.name
        return f"{kind}{list(tree.shape)} {' '.join(numbers.split())}"
    if isinstance(tree, Made):
        if tree.parts is None:
            return tree.detail.rpartition("\n")[2]
        return f"{tree.detail or tree.kind}({show(tree.parts)})"
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{key!r}: {show(value)}" for key, value in tree.items()) + "}"
    if isinstance(tree, (list, tuple)):
        inside = ", ".join([*map(show, tree[:8]), *["..."] * (len(tree) > 8)])
        return f"[{inside}]" if isinstance(tree, list) else f"({inside})"
    return repr(tree)


def encode(tree: Any) -> Any:
    """A tree as JSON data. A dict with the key `$` is a tagged value."""
    if isinstance(tree, np.ndarray):
        kind = "string" if tree.dtype == object else tree.dtype.name
        return {"$": kind, "shape": list(tree.shape), "values": [*map(_plain, tree.ravel())]}
    if isinstance(tree, Made):
        fields = {"parts": encode(tree.parts), "detail": tree.detail, "origin": tree.origin}
        return {"$": tree.kind} | {key: v for key, v in fields.items() if v not in (None, "")}
    if isinstance(tree, dict):
        if all(isinstance(key, str) and key != "$" for key in tree):
            return {key: encode(value) for key, value in tree.items()}
        return {"$": "dict", "parts": [[encode(key), encode(v)] for key, v in tree.items()]}
    if isinstance(tree, tuple):
        return {"$": "tuple", "parts": [*map(encode, tree)]}
    if isinstance(tree, bytes):
        return {"$": "bytes", "parts": tree.decode("latin-1")}
    return [*map(encode, tree)] if isinstance(tree, list) else tree


def _plain(element: Any) -> Any:
    if isinstance(element, bytes):
        return element.decode("latin-1")
    if isinstance(element, np.complexfloating):
        return str(element)
    # The shortest digits that name a float32 are far fewer than those of its exact value.
    return float(str(element)) if "float" in element.dtype.name else element.item()


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [*map(decode, data)]
    if not isinstance(data, dict):
        return data
    if "$" not in data:
        return {key: decode(value) for key, value in data.items()}
    tag, parts = data["$"], decode(data.get("parts"))
    if "values" in data:
        if tag == "string":
            strings = [value.encode("latin-1") for value in data["values"]]
            return np.array(strings, object).reshape(data["shape"])
        return np.array(data["values"], dtype_named(tag)).reshape(data["shape"])
    plain = {"dict": dict, "tuple": tuple, "bytes": lambda text: text.encode("latin-1")}
    if tag in plain:
        return plain[tag](parts)
    return Made(tag, parts, data.get("detail", ""), data.get("origin", ""))


def dtype_named(name: str) -> np.dtype:
    if name == "bfloat16":
        import ml_dtypes  # TensorFlow depends on it.

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(object if name == "string" else name)
