"""What a parameter might be, most plausible first, going by its name and its use."""

from __future__ import annotations

import re
import zlib
from typing import Any, NamedTuple

import numpy as np

from ..values import Made, dtype_named
from .usage import Use

SIZE = 4
"""Every axis starts with this size, since square inputs are the likeliest to run."""


class Option(NamedTuple):
    cost: float
    value: Any


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(.*_)?({pattern})\d*", re.IGNORECASE)


COUNT = _words(
    r"n|k|num_.*|n_.*|max_(len|iter|step).*|count|steps|rounds|hops|sweeps|halvings|iter(ation)?s"
    r"|epochs|repeats|times|depth|horizon|period|patience|every|window|order|degree|warmup|lag"
    r"|stride|length|len|size|width|height|dims?|units|channels|filters|heads|classes|axes|rank"
)
WIDTH = _words(r"size|width|dims?|units|channels|filters|features|classes|axes|actions|d_model")
LENGTHS = _words(r"lengths?|lens?|counts")
_INDEX = _words(r"index|idx|i|t|step|epoch|position|offset|axis|shift|action|label|token|id|time")
_INDICES = _words(r"indices|ids|labels|tokens|actions|lengths|lens|counts|segments|positions")
_FLAG = _words(r"training|flag|causal|reverse|normali[sz]e|(is|use|has|return|with|as)_.*")
_MASK = _words(r"masks?|valid|dones?|finished|keep|active|flags|alive|present|terminals?|padding")
_NUMBER = _words(
    r"rate|lr|alpha|beta|gamma|delta|tau|sigma|lam(bda_?)?|eps(ilon)?|tol(erance)?|threshold|decay"
    r"|momentum|temperature|scale|factor|limit|margin|dt|discount|clip|gain|p|prob|radius|low|high"
    r"|max_.*|min_.*|smoothing|slope|cap|floor|ceiling|coef(ficient)?|strength|damping|peak"
)
_CALLABLE = _words(r"fn|func|function|f|model|net(work)?|layer|activation|denoiser|cell")
_TEXT = _words(r"texts?|lines?|sentences?|words?|strings?|documents?")
_RANKS = {
    _words(
        r"matrix|kernel|table|embeddings|features|logits|batch|rows|y_true|y_pred|points|boxes"
    ): 2,
    _words(r"image|img|tile|sequences"): 3,
    _words(r"images|imgs|tiles"): 4,
}


def template(dtype: str, shape: tuple[int, ...], name: str = "") -> np.ndarray:
    """Ordinary values, which nearly any code accepts. `name` keeps two arguments apart."""
    generator = np.random.default_rng(zlib.crc32(name.encode()))
    kind = dtype_named(dtype)
    if dtype == "string":
        words = np.array([b"one two", b"3", b"a b c", b"Four"], object)
        return np.array(words[generator.integers(0, 4, shape)], object)
    if dtype == "bool":
        return np.array(np.arange(np.prod(shape, dtype=int)).reshape(shape) % 3 != 1)
    if kind.kind in "iu":
        return np.array(generator.integers(1, 3, shape) if shape else 2 + len(name) % 2, kind)
    return np.array(np.round(generator.uniform(0.1, 0.9, shape), 3), kind)


def guesses(
    name: str, use: Use, annotation: str = "", main: bool = False, prefer_python: bool = False
) -> list[Option]:
    """`main` is the first argument; `prefer_python` marks a setting, such as a constructor's."""
    dtypes = _dtype_costs(name, use, annotation, main)
    plain_number = not main and (_NUMBER.fullmatch(name) or _FLAG.fullmatch(name))
    counts = _is_whole(name, main) or "scalar" in use.kinds
    named_rank = next((rank for pattern, rank in _RANKS.items() if pattern.fullmatch(name)), 0)
    is_data = use.rank or named_rank or "data" in use.kinds or "Tensor" in annotation
    usual = max(use.rank, named_rank) or int(not (plain_number or counts))
    if prefer_python and not is_data:
        usual = 0
    options = []
    for dtype, dtype_cost in dtypes.items():
        for rank in range(5):
            cost = dtype_cost + abs(rank - usual) + 3 * (rank < use.rank) + 0.1 * (rank > usual)
            options.append(Option(cost, template(dtype, (SIZE,) * rank, name)))
    declared = re.match(r"(?:typing\.Optional\[)?(int|float|bool|str)\b", annotation)
    python = -3 if declared else -0.5 if prefer_python and not is_data else 1.5 + usual
    numbers = {"float32": 0.5, "int32": SIZE if WIDTH.fullmatch(name) else 3, "bool": True}
    if declared:
        wanted = {"float": "float32", "int": "int32"}.get(declared[1], declared[1])
        dtypes = {dtype: 6 * (dtype != wanted) for dtype in numbers}
    options += [Option(python + dtypes[dtype], value) for dtype, value in numbers.items()]
    options += [Option(-4, text) for text in use.compared_with if isinstance(text, str)]
    options += _objects(name, use, annotation, prefer_python, min(options, key=_cost).value)
    lowest = min(map(_cost, options))
    return sorted((Option(cost - lowest, value) for cost, value in options), key=_cost)


def _is_whole(name: str, main: bool) -> bool:
    """A first argument is most often data, even if it is called `depth` or `position`."""
    if main:
        return name in ("n", "k", "step", "epoch", "steps", "count") or name.endswith("_step")
    return bool(COUNT.fullmatch(name) or _INDEX.fullmatch(name))


def _cost(option: Option) -> float:
    return option.cost


def _dtype_costs(name: str, use: Use, annotation: str, main: bool) -> dict[str, float]:
    costs = {"float32": 1.0, "int32": 2.5, "bool": 4.0, "int64": 4.5}
    whole = "whole" in use.kinds or any(type(v) is int and v > 1 for v in use.compared_with)
    if _is_whole(name, main) or _INDICES.fullmatch(name):
        costs["int32"] = 0.5
    elif whole:
        costs["int32"] = 1.2
    if "int" in use.kinds:
        costs["int32"] = -1
    if "bool" in use.kinds or _MASK.fullmatch(name) or _FLAG.fullmatch(name):
        costs["bool"] = -1.5 if "bool" in use.kinds else 0
    if "string" in use.kinds or _TEXT.fullmatch(name):
        costs["string"] = -2 if "string" in use.kinds else 0.8
    return costs


def _objects(name: str, use: Use, annotation: str, prefer_python: bool, best: Any) -> list[Option]:
    """What is neither a tensor nor a number."""
    is_called = "callable" in use.kinds
    dense = f"tf.keras.layers.Dense({SIZE}, 'tanh', bias_initializer='ones')"
    options = [
        Option(-4 if is_called else 2 if _CALLABLE.fullmatch(name) else 7, _code("tf.tanh")),
        Option(-5 if "model" in use.kinds else 7, _code(dense)),
        Option(6, None),
    ]
    if is_called:
        options.append(Option(-3, _code("lambda x, *rest, **more: tf.tanh(x)")))
    if name == "optimizer":
        options.append(Option(-6, _code("tf.keras.optimizers.SGD(0.25)")))
    if name in ("dtype", "shape") or name.endswith("_shape"):
        value = Made("dtype", detail="float32") if name == "dtype" else [SIZE, SIZE]
        options.append(Option(-2, value))
    if isinstance(best, np.ndarray):
        options.append(Option(-4 if "variable" in use.kinds else 7, Made("variable", best)))
        options.append(Option(-4 if "ndarray" in annotation else 7, Made("numpy", best)))
        pieces = [template(_name(best), best.shape, f"{name}{index}") for index in range(3)]
        is_list = re.search(r"\b(list|Sequence|tuple)\b", annotation, re.IGNORECASE)
        options += [Option(-3 if is_list else 4, pieces), Option(4.5, pieces[:2])]
        options.append(Option(-4 if "dataset" in use.kinds else 8, Made("dataset", pieces)))
    listed = -2 if prefer_python and "iterated" in use.kinds else 5
    lists = [0.25, 0.5, 1.5], [SIZE, SIZE], [1.0, 0.5, -0.25, 2.0]
    return options + [Option(listed + index / 4, value) for index, value in enumerate(lists)]


def _code(text: str) -> Made:
    return Made("code", detail=text)


def _name(array: np.ndarray) -> str:
    return "string" if array.dtype == object else array.dtype.name


def resized(array: np.ndarray, shape: tuple[int, ...], name: str) -> np.ndarray:
    return array if array.shape == shape else template(_name(array), shape, name)
