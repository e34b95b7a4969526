"""The methods of lists and dicts."""

from __future__ import annotations

from ..model import stores
from ..model.events import Call
from ..model.merging import forget_length, join_all
from ..model.values import NONE, UNKNOWN, Dict, Items, Py, Unknown, Value, constant
from .dispatch import models


@models("list.append", "list.add", "list.insert", "list.appendleft", "list.extend", "list.update")
def _grow(call: Call) -> Value:
    items = call.receiver
    if isinstance(items, Items) and items.kind != "tuple" and call.args:
        if call.name not in ("list.append", "list.extend"):
            forget_length(items)
        grow = stores.extend if call.name in ("list.extend", "list.update") else stores.append
        grow(call.frame, call.node, call.receiver_node, items, call.args[-1])
    return NONE


@models("list.pop", "list.popleft", "list.remove", "list.clear", "list.reverse", "list.sort")
def _rearrange(call: Call) -> Value:
    if not isinstance(call.receiver, Items):
        return Unknown()
    forget_length(call.receiver)
    return join_all(call.receiver.parts()) if "pop" in call.name else NONE


@models("list._replace")
def _replace(call: Call) -> Value:
    record = call.receiver
    if not isinstance(record, Items) or not record.fields or record.items is None or call.partial:
        return Unknown()
    items = [call.kwargs.get(n, old) for n, old in zip(record.fields, record.items, strict=False)]
    return Items("tuple", items, call.region, fields=record.fields)


@models("dict.items", "dict.values", "dict.keys")
def _view(call: Call) -> Value:
    entries = call.receiver
    known = isinstance(entries, Dict) and entries.complete
    value = join_all(entries.parts()) if entries and known else Unknown()
    views = {"dict.keys": Py(""), "dict.values": value}
    element = views.get(call.name) or Items("tuple", [Py(""), value], call.region)
    return Items("view", None, call.region, element)


@models("dict.get", "dict.pop")
def _get(call: Call) -> Value:
    entries, key = call.receiver, constant(call.arg(0))
    if not isinstance(entries, Dict) or not entries.complete:
        return Unknown()
    if call.name == "dict.pop":
        entries.complete = False
    default = call.arg(1) or NONE
    return join_all(entries.parts()) if key is None else entries.slots.get(key, default)


@models("dict.update", "dict.setdefault")
def _update(call: Call) -> Value:
    entries = call.receiver
    if not isinstance(entries, Dict):
        return Unknown()
    entries.complete = False
    if call.name == "dict.setdefault":
        default = call.arg(1)
        if isinstance(default, Items) and default.kind == "list":
            return Items("list", None, entries.born)  # It lives as long as the dict does.
        return Unknown()
    given = call.arg(0)
    added = (given.slots if isinstance(given, Dict) else {}) | call.kwargs
    for key in entries.slots if given and not getattr(given, "complete", False) else ():
        call.frame.run.store(entries.slots, key, UNKNOWN)
    for key, value in added.items():
        stores.store_item(call.frame, call.receiver_node, entries, Py("", key), value, call.node)
    return NONE
