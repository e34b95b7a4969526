"""The flags that `verify` and `fix --verify` share."""

from __future__ import annotations

from typing import Annotated

import typer

from ..runtime_check.requests import VerifyOptions

PANEL = "Runtime check"
DEFAULT_TIMEOUT = VerifyOptions().timeout

Device = Annotated[
    list[str] | None,
    typer.Option(
        "--device",
        metavar="DEVICE",
        help="Run on this device, such as GPU:0. Default: the CPU and every visible GPU.",
        rich_help_panel=PANEL,
    ),
]
Python = Annotated[
    str | None,
    typer.Option(
        "--python",
        metavar="PATH",
        help="The interpreter or virtual environment that has TensorFlow.",
        rich_help_panel=PANEL,
    ),
]
Input = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        metavar="SPEC",
        help="An argument, such as 'x=float32[4,3]' or 'axis=1', an .npz file or a recording.",
        rich_help_panel=PANEL,
    ),
]
Setup = Annotated[
    str | None,
    typer.Option(
        "--setup",
        metavar="MODULE:FACTORY",
        help="A function that returns the instance and its inputs.",
        rich_help_panel=PANEL,
    ),
]
Rtol = Annotated[
    float | None,
    typer.Option(
        "--rtol", min=0, help="Relative tolerance. Default: by dtype.", rich_help_panel=PANEL
    ),
]
Atol = Annotated[
    float | None,
    typer.Option(
        "--atol",
        min=0,
        help="Absolute tolerance. Default: by dtype and conditioning.",
        rich_help_panel=PANEL,
    ),
]
Xla = Annotated[
    bool, typer.Option("--xla", help="Also run the rewrite under XLA.", rich_help_panel=PANEL)
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, help="Seed for generated inputs.", rich_help_panel=PANEL)
]
Timeout = Annotated[
    float,
    typer.Option(
        "--timeout", min=1, help="Seconds allowed for each function.", rich_help_panel=PANEL
    ),
]


def verify_options(
    device: list[str] | None,
    python: str | None,
    inputs: list[str] | None,
    setup: str | None,
    rtol: float | None,
    atol: float | None,
    xla: bool,
    seed: int,
    timeout: float,
) -> VerifyOptions:
    return VerifyOptions(
        tuple(device or ()), python, tuple(inputs or ()), setup, rtol, atol, xla, seed, timeout
    )
