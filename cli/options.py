"""The command-line options that `lint` and `fix` share."""

import functools
import inspect
from collections.abc import Callable
from enum import Enum
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option
from typer.core import TyperCommand


class OutputFormat(str, Enum):
    full = "full"
    concise = "concise"
    json = "json"
    github = "github"
    gitlab = "gitlab"
    sarif = "sarif"
    junit = "junit"


class Color(str, Enum):
    auto = "auto"
    always = "always"
    never = "never"


def _in_panel(panel: str) -> Callable[..., Any]:
    return lambda *names, **details: Option(
        *names, rich_help_panel=panel, show_default=False, **details
    )


_rules, _files = _in_panel("Rules"), _in_panel("Files")
_output, _settings = _in_panel("Output"), _in_panel("Settings and cache")

Words = list[str] | None


class Flags(NamedTuple):
    """A field that shares its name with a setting overrides that setting."""

    paths: Annotated[
        Words,
        Argument(help="Files and folders, or - for stdin. Default: this folder.", metavar="PATH"),
    ] = None

    select: Annotated[
        Words, _rules(metavar="RULES", help="Run only these: codes, prefixes or names.")
    ] = None
    extend_select: Annotated[Words, _rules(metavar="RULES", help="Run these as well.")] = None
    ignore: Annotated[Words, _rules(metavar="RULES", help="Leave these out.")] = None
    per_file_ignores: Annotated[
        Words, _rules(metavar="PATTERN:RULE", help="Leave a rule out in some files.")
    ] = None
    ignore_noqa: Annotated[
        bool, _rules("--ignore-noqa", help="Disregard suppression comments.")
    ] = False
    tensorflow_version: Annotated[
        str | None, _rules(metavar="X.Y", help="The TensorFlow that the code must run on.")
    ] = None
    keras_version: Annotated[
        str | None, _rules(metavar="2|3", help="The Keras that the code must run on.")
    ] = None
    baseline: Annotated[
        str | None, _rules(metavar="FILE", help="Hide the known findings that this file lists.")
    ] = None
    no_baseline: Annotated[bool, _rules("--no-baseline", help="Include known findings.")] = False

    exclude: Annotated[
        Words, _files(metavar="PATTERNS", help="Skip these, in place of the setting's.")
    ] = None
    extend_exclude: Annotated[Words, _files(metavar="PATTERNS", help="Skip these as well.")] = None
    force_exclude: Annotated[
        bool, _files("--force-exclude", help="Skip excluded files even when they are named.")
    ] = False
    no_respect_gitignore: Annotated[
        bool, _files("--no-respect-gitignore", help="Include files that git ignores.")
    ] = False
    stdin_filename: Annotated[
        str | None, _files(metavar="FILE", help="Read stdin as if it were this file.")
    ] = None

    output_format: Annotated[
        OutputFormat,
        _output(metavar="FORMAT", help=f"One of {', '.join(OutputFormat)}. Default: full."),
    ] = OutputFormat.full
    output_file: Annotated[
        str | None, _output("--output-file", "-o", metavar="FILE", help="Write the report here.")
    ] = None
    statistics: Annotated[bool, _output("--statistics", help="Count findings by rule.")] = False
    fail_on: Annotated[
        str | None, _output(metavar="LEVEL", help="Exit 1 from: warning (default) or error.")
    ] = None
    exit_zero: Annotated[bool, _output("--exit-zero", help="Exit 0 despite findings.")] = False
    quiet: Annotated[bool, _output("--quiet", "-q", help="Print no summary.")] = False
    color: Annotated[Color, _output(metavar="WHEN", help="auto, always or never.")] = Color.auto

    config: Annotated[
        str | None, _settings(metavar="FILE", help="Take settings from this TOML file.")
    ] = None
    isolated: Annotated[bool, _settings("--isolated", help="Read no settings file.")] = False
    no_cache: Annotated[bool, _settings("--no-cache", help="Read and write no cache.")] = False
    cache_dir: Annotated[
        str | None,
        _settings(metavar="FOLDER", envvar="CTLFLOW_CACHE_DIR", help="Keep the cache here."),
    ] = None


_CHOICES: dict[str, type[Enum]] = {"output_format": OutputFormat, "color": Color}


class QuickCommand(TyperCommand):
    """Takes the text of the shared options as it is.

    Recent typer validates even plain strings with pydantic, whose import is a third of a short run.
    """

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)
        for parameter in parameters:
            if parameter.name in (*Flags._fields, "help"):
                parameter.process_value = functools.partial(_as_given, parameter)
        return parameters


def _as_given(parameter: Any, ctx: Any, value: Any) -> Any:
    if (parameter.multiple or parameter.nargs == -1) and isinstance(value, list | tuple | None):
        return list(value or ())
    choices = _CHOICES.get(parameter.name)
    if choices and value in list(choices):
        return choices(value).value
    if not choices and isinstance(value, str | None):
        return value
    return type(parameter).process_value(parameter, ctx, value)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a typer command every option in `Flags`, gathered into its first parameter."""
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for (name, kind), default in zip(Flags.__annotations__.items(), Flags(), strict=True)
    ]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own] + shared

    @functools.wraps(command)
    def run(**values: Any) -> None:
        given = {name: values.pop(name) for name in Flags._fields}
        given |= {name: choices(given[name]) for name, choices in _CHOICES.items()}
        command(Flags(**given), **values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
