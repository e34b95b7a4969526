"""Which field of a format string takes which value, and whether it needs a number."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator, Sequence

from .values import Value

_PERCENT_FIELD = re.compile(r"%(?:\([^)]*\))?[-#0 +]*[\d*]*(?:\.[\d*]+)?([a-zA-Z%])")


def percent_fields(template: str, values: Sequence[Value]) -> Iterator[tuple[Value, bool]]:
    conversions = [letter for letter in _PERCENT_FIELD.findall(template) if letter != "%"]
    for position, value in enumerate(values):
        yield value, len(conversions) == len(values) and conversions[position] not in "sra"


def brace_fields(
    template: str, args: Sequence[Value], kwargs: dict[str, Value]
) -> Iterator[tuple[Value, bool]]:
    try:
        fields = [field[1:] for field in string.Formatter().parse(template) if field[1] is not None]
    except ValueError:
        return
    by_name = {str(position): value for position, value in enumerate(args)} | kwargs
    for position, (name, spec, conversion) in enumerate(fields):
        value = by_name.get(name or str(position))
        if value is not None:
            yield value, bool(spec) and conversion is None
