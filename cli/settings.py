"""`[tool.ctlflow]` and the flags that override it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import catalog
from .options import Flags
from .patterns import Patterns, setting_patterns
from .terminal import UsageError, shown_path


class Settings(NamedTuple):
    codes: frozenset[str]
    per_file_ignores: tuple[tuple[Patterns, frozenset[str]], ...] = ()
    exclude: tuple[Patterns, ...] = ()
    extend_exclude: tuple[Patterns, ...] = ()
    force_exclude: bool = False
    respect_gitignore: bool = True
    fail_on: str = "warning"
    baseline: str | None = None
    tensorflow_version: tuple[int, ...] | None = None
    keras_version: int | None = None
    tracing_decorators: tuple[str, ...] = ()

    @property
    def excludes(self) -> tuple[Patterns, ...]:
        return self.exclude + self.extend_exclude

    def codes_for(self, path: str) -> frozenset[str]:
        ignored = [codes for patterns, codes in self.per_file_ignores if patterns.covers(path)]
        return self.codes.difference(*ignored)


class SettingsFinder:
    """The settings of any folder: the nearest table above it, under the command line."""

    def __init__(self, flags: Flags) -> None:
        self._overrides = _table_of(flags)
        self._by_folder: dict[str, Settings] = {}
        self._defaults = self._resolve({}, "", "")
        self._everywhere = self._defaults if flags.isolated else None
        if flags.config:
            table = _read_table(flags.config, named=True) or {}
            self._everywhere = self._resolve(table, flags.config, os.getcwd())

    def at(self, folder: str) -> Settings:
        if self._everywhere:
            return self._everywhere
        if folder not in self._by_folder:
            path, parent = os.path.join(folder, "pyproject.toml"), os.path.dirname(folder)
            table = _read_table(path, named=False) if os.path.isfile(path) else None
            if table is not None:
                self._by_folder[folder] = self._resolve(table, path, folder)
            else:
                self._by_folder[folder] = self._defaults if parent == folder else self.at(parent)
        return self._by_folder[folder]

    def _resolve(self, table: Mapping[str, Any], path: str, base: str) -> Settings:
        settings = Settings(catalog.default_codes())
        settings = _apply(settings, table, base, f"{shown_path(path)}: ")
        return _apply(settings, self._overrides, os.getcwd(), "--")


def _apply(settings: Settings, table: Mapping[str, Any], base: str, origin: str) -> Settings:
    values = {}
    for key, value in table.items():
        with _blamed(origin + key):
            if key not in READERS:
                raise UsageError(f"unknown setting; {_remedy_for_key(key)}")
            values[key.replace("-", "_")] = READERS[key](value, base)
    codes = catalog.selected(
        frozenset() if "select" in values else settings.codes,
        [*values.pop("select", ()), *values.pop("extend_select", ())],
        values.pop("ignore", ()),
    )
    values["extend_exclude"] = settings.extend_exclude + values.get("extend_exclude", ())
    return settings._replace(codes=codes, **values)


@contextmanager
def _blamed(origin: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{origin}: {error}") from None


def _remedy_for_key(key: str) -> str:
    if key == "lint":
        return "put its keys directly in [tool.ctlflow]"
    return catalog.suggestion(key, READERS) or f"the settings are {', '.join(READERS)}"


def _read_table(path: str, *, named: bool) -> dict[str, Any] | None:
    """The file's `[tool.ctlflow]`. A file named by `--config` may hold the bare keys."""
    with _blamed(shown_path(path)):
        try:
            with open(path, "rb") as file:
                data = file.read()
            # Other people's broken or templated files are not ours to refuse.
            if not named and b"ctlflow" not in data.replace(b"\0", b"").lower():
                return None
            import tomli

            document = tomli.loads(data.decode("utf-8-sig"))
        except OSError as error:
            raise UsageError(f"{error.strerror}; check the path and its permissions") from None
        except UnicodeDecodeError:
            raise UsageError("not UTF-8, which TOML requires; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{error}; correct the TOML") from None
        tools = document.get("tool")
        if isinstance(tools, dict) and "ctlflow" in tools:
            return _expect(tools["ctlflow"], dict, "a table, [tool.ctlflow]")
        if misplaced := re.search(rb"(?im)^[ \t]*\[(tools?\.)?ctlflow\]", data):
            raise UsageError(f"{misplaced[0].decode().strip()} is not read; write [tool.ctlflow]")
        return document if named and os.path.basename(path) != "pyproject.toml" else None


def _table_of(flags: Flags) -> dict[str, Any]:
    """The flags that were given, as the table that would say the same."""
    table: dict[str, Any] = {}
    for key in READERS:
        value = getattr(flags, key.replace("-", "_"), None)
        if value and isinstance(value, list):
            table[key] = [
                word.strip() for item in value for word in item.split(",") if word.strip()
            ]
        elif value:
            table[key] = value
    if flags.no_respect_gitignore:
        table["respect-gitignore"] = False
    if pairs := table.get("per-file-ignores"):
        table["per-file-ignores"] = by_pattern = {}
        pattern = ""
        for pair in pairs:
            named, _, rule = pair.rpartition(":")
            pattern = named or pattern
            if not pattern:
                raise UsageError(f"--per-file-ignores: `{pair}` is not PATTERN:RULE")
            by_pattern.setdefault(pattern, []).append(rule)
    return table


def _expect(value: Any, kind: type, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"expected {wanted}, not `{value}`")
    return value


def _strings(value: Any, example: str) -> list[str]:
    wanted = f'a list of strings, such as ["{example}"]'
    return [_expect(item, str, wanted) for item in _expect(value, list, wanted)]


def _selectors(value: Any, base: str) -> list[str]:
    selectors = [word.strip() for word in _strings(value, "CTL1")]
    for selector in selectors:
        catalog.codes_of(selector)
    return selectors


def _per_file_ignores(value: Any, base: str) -> tuple[tuple[Patterns, frozenset[str]], ...]:
    table = _expect(value, dict, 'a table, such as {"tests/**" = ["CTL3"]}')
    return tuple(
        (
            # As in ruff, "!pattern" means every file but those.
            setting_patterns(base, ["*.*", *_all_but(key)] if key.startswith("!") else [key]),
            catalog.selected(frozenset(), _selectors(selectors, base), ()),
        )
        for key, selectors in table.items()
    )


def _all_but(negated: str) -> list[str]:
    return [negated, negated.rstrip("/") + "/**"]


def _patterns(value: Any, base: str) -> tuple[Patterns]:
    return (setting_patterns(base, _strings(value, "vendor/")),)


def _switch(value: Any, base: str) -> bool:
    return _expect(value, bool, "true or false")


def _fail_on(value: Any, base: str) -> str:
    if value not in ("warning", "error"):
        raise UsageError(f"expected `warning` or `error`, not `{value}`")
    return value


def _path(value: Any, base: str) -> str:
    return os.path.normpath(os.path.join(base, _expect(value, str, "a path in quotes")))


def _tensorflow_version(value: Any, base: str) -> tuple[int, ...]:
    # Unquoted, TOML reads 2.20 as 2.2.
    if not re.fullmatch(r"[12](\.[0-9]{1,3}){0,2}", _expect(value, str, 'quotes, as in "2.20"')):
        raise UsageError(f"expected one release, such as 2.20, not `{value}`")
    return tuple(int(part) for part in value.split("."))


def _keras_version(value: Any, base: str) -> int:
    if not re.fullmatch(r"[23](\.[0-9]+){0,2}", str(value)):
        raise UsageError(f"expected 2 or 3, not `{value}`")
    return int(str(value)[0])


def _dotted_names(value: Any, base: str) -> tuple[str, ...]:
    names = _strings(value, "mylib.utils.compiled")
    for name in names:
        if not all(part.isidentifier() for part in name.split(".")):
            raise UsageError(f"expected a dotted name, such as mylib.utils.compiled, not `{name}`")
    return tuple(names)


READERS: dict[str, Callable[[Any, str], Any]] = {
    "select": _selectors,
    "extend-select": _selectors,
    "ignore": _selectors,
    "per-file-ignores": _per_file_ignores,
    "exclude": _patterns,
    "extend-exclude": _patterns,
    "force-exclude": _switch,
    "respect-gitignore": _switch,
    "fail-on": _fail_on,
    "baseline": _path,
    "tensorflow-version": _tensorflow_version,
    "keras-version": _keras_version,
    "tracing-decorators": _dotted_names,
}
"""For each setting, what checks its value and converts it. Paths start at the second argument."""
