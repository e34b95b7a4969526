"""The `ctlflow` program."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from .options import QuickCommand
from .terminal import UsageError, print_error
from .version import version

COMMANDS = ("lint", "fix", "verify", "rule", "graph")
"""Each is a function of that name in `<name>_command.py`."""

_HELP_FLAGS = {"help_option_names": ["-h", "--help"]}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ctlflow {version()}")
        raise typer.Exit


def _program(
    show_version: Annotated[
        bool,
        typer.Option(
            "--version", "-V", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find, repair and check faults in TensorFlow control flow."""


def _app(commands: Sequence[str], **details: Any) -> typer.Typer:
    app = typer.Typer(pretty_exceptions_enable=False, **details)
    for name in commands:
        module = importlib.import_module(f".{name}_command", __package__)
        register = app.command(
            name,
            cls=QuickCommand if name in ("lint", "fix") else None,
            context_settings=_HELP_FLAGS,
        )
        register(getattr(module, name))
    return app


def _run(arguments: list[str]) -> None:
    if arguments and arguments[0] in COMMANDS:
        # Start-up is most of a short run, so only the command that was asked for is loaded.
        name, *rest = arguments
        _app([name], add_completion=False)(rest, prog_name=f"ctlflow {name}")
    else:
        app = _app(COMMANDS, callback=_program, no_args_is_help=True, context_settings=_HELP_FLAGS)
        app(arguments, prog_name="ctlflow")


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run(list(sys.argv[1:] if arguments is None else arguments))
    except UsageError as error:
        print_error(str(error))
        sys.exit(2)
    except Exception as error:
        if os.environ.get("CTLFLOW_TRACEBACK"):
            raise
        if isinstance(error, OSError):
            print_error(str(error))
        else:
            remedy = "run again with CTLFLOW_TRACEBACK=1, and report what it prints"
            print_error(f"internal error, {type(error).__name__}: {error}; {remedy}")
        sys.exit(2)
