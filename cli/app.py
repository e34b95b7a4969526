"""The `ctlflow` program."""

import importlib
import io
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from .terminal import UsageError, print_error
from .version import version

COMMANDS = ("lint", "fix", "verify", "rule", "graph")
"""Each is a function of that name in `<name>_command.py`."""


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ctlflow {version()}")
        raise typer.Exit


def _program(
    show_version: Annotated[
        bool,
        typer.Option("--version", "-V", callback=_print_version, is_eager=True, help="Show it."),
    ] = False,
) -> None:
    """Find, repair and check faults in TensorFlow control flow."""


def build_app(commands: Iterable[str] = COMMANDS, *, completion: bool = True) -> typer.Typer:
    app = typer.Typer(
        name="ctlflow",
        callback=_program,
        no_args_is_help=True,
        add_completion=completion,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        module = importlib.import_module(f".{name}_command", __package__)
        app.command(name)(getattr(module, name))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        # Start-up is most of a short run, so only the command that was asked for is loaded.
        if arguments and arguments[0] in COMMANDS:
            app = build_app(arguments[:1], completion=False)
        else:
            app = build_app()
        app(arguments, prog_name="ctlflow")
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
