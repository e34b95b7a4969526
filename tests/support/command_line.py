"""Running `ctlflow` as its users do."""

import contextlib
import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from ctlflow.cli.app import main


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


def ctlflow(*arguments, cwd, stdin=b""):
    """Run the program in this process, which is quick. It must run no TensorFlow op here."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
    before, real_stdin = os.getcwd(), sys.stdin
    os.chdir(cwd)
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin), "utf-8")
    status = 0
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            main([str(argument) for argument in arguments])
    except SystemExit as stop:
        status = stop.code
    finally:
        os.chdir(before)
        sys.stdin = real_stdin
    return Result(status, *(stream.detach().getvalue().decode() for stream in (out, err)))


def write_files(folder, files):
    """Write `{relative path: text or bytes}` below `folder`, and return it."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def notebook(*cells, indent=1):
    """A notebook's JSON as Jupyter saves it. A cell is Python source, or a cell's own dict."""
    listed = [
        cell
        if isinstance(cell, dict)
        else {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "outputs": [],
            "source": cell.splitlines(keepends=True),
        }
        for cell in cells
    ]
    document = {"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, indent=indent, ensure_ascii=False) + "\n"
