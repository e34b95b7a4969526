"""Whether two printouts say the same, though Python and `tf.print` format tensors differently."""

from __future__ import annotations

import math
import re

_DECORATION = re.compile(
    r"<tf\.(Variable '[^']*'|Tensor:)|tf\.Tensor|shape=\([\d, ]*\)|dtype=\w+|numpy=|array(?=\()"
    r"|np\.\w+(?=\()|\bb(?=['\"])"
)
_TOKEN = re.compile(r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|\.\d+|\binf\b|\bnan\b)|[^\W\d]+")
_TRUTH = {"True": "1", "False": "0", "true": "1", "false": "0"}


def same_printout(first: str, second: str) -> bool:
    if first == second:
        return True
    left, right = _tokens(first), _tokens(second)
    if "..." in first or "..." in second:
        # A long tensor's middle is left out, so only the words can be held to.
        left, right = ([t for t in tokens if _number(t) is None] for tokens in (left, right))
    return len(left) == len(right) and all(map(_same_token, left, right))


def _tokens(text: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(_DECORATION.sub(" ", text))
    return [_TRUTH.get(token, token) for token in tokens]


def _number(token: str) -> float | None:
    try:
        return float(token)
    except ValueError:
        return None


def _same_token(first: str, second: str) -> bool:
    left, right = _number(first), _number(second)
    if left is None or right is None:
        return first == second
    if math.isnan(left) or math.isnan(right):
        return math.isnan(left) and math.isnan(right)
    slack = max(map(_last_place, (first, second)))
    return math.isclose(left, right, rel_tol=1e-4, abs_tol=max(slack, 1e-5))


def _last_place(token: str) -> float:
    """How far rounding to the printed digits can have moved a number."""
    match = re.fullmatch(r"-?\d*\.(\d+)(?:e([-+]?\d+))?", token)
    if match is None or (set(match[1]) == {"0"} and len(match[1]) == 1):
        return 0
    return 10.0 ** (int(match[2] or 0) - len(match[1]))
