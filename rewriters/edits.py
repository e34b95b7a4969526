"""What an Edit's action means, and which fixes can be applied together.

| Action | The span is that of | The text is |
| --- | --- | --- |
| `expression` | an expression | its replacement |
| `statements` | a run of statements | their replacement, which may be empty |
| `before`, `after` | a statement | statements to insert |
| `wrap` | a run of statements | the header of a block to put them in |
| `decorate` | a def or class | a decorator |
| `insert-item N` | a call, list, tuple, def or lambda | what goes before its item N |
| `replace-item N` | a call, list or tuple | what replaces its item N, or empty |
| `name` | a function, or NOWHERE for the module | a name that the fix brings in; changes nothing |
"""

from __future__ import annotations

from collections import defaultdict

from ..analyzers.findings import Edit, Fix, Span

NOWHERE: Span = (0, 0, 0, 0)
REPLACEMENTS = ("expression", "statements")


class EditError(Exception):
    """Edits cannot be applied, or their result breaks a guarantee. The message says how."""


def contains(outer: Span, inner: Span) -> bool:
    return outer[:2] <= inner[:2] and inner[2:] <= outer[2:]


class Batch:
    """Fixes that do not get in each other's way. An edit that several share is made once."""

    def __init__(self) -> None:
        self._fixes: set[tuple[Edit, ...]] = set()
        self._edits: set[Edit] = set()
        self._by_row: dict[tuple[str, int], list[Edit]] = defaultdict(list)

    def admit(self, fix: Fix) -> bool:
        """Take `fix` in, unless it has to wait for a later round."""
        if fix.edits in self._fixes:
            return True
        if any(edit.action == "name" and edit in self._edits for edit in fix.edits):
            return False
        new = [edit for edit in fix.edits if edit not in self._edits]
        rows = [(edit, (edit.path, row)) for edit in new for row in _rows(edit)]
        if any(_clash(edit, other) for edit, row in rows for other in self._by_row[row]):
            return False
        self._fixes.add(fix.edits)
        self._edits.update(new)
        for edit, row in rows:
            self._by_row[row].append(edit)
        return True


def _owns_its_inside(edit: Edit) -> bool:
    return edit.action.split()[0] in (*REPLACEMENTS, "wrap", "replace-item")


def _rows(edit: Edit) -> range:
    if edit.action == "name":
        return range(0)
    return range(edit.span[0], edit.span[2 if _owns_its_inside(edit) else 0] + 1)


def _clash(one: Edit, other: Edit) -> bool:
    return one.span == other.span or any(
        _owns_its_inside(a) and a.span[:2] <= b.span[:2] < a.span[2:]
        for a, b in ((one, other), (other, one))
    )
