"""What the benchmark runs on: real packages, and generated code of any size."""

from __future__ import annotations

import ast
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

FAULTY = """
@tf.function(input_signature=[tf.TensorSpec([None], tf.float32)])
def smooth_{n}(values):
    level = tf.constant(0.0)
    levels = []
    for value in values:
        level = 0.{n}1 * level + value
        levels.append(level)
    return tf.stack(levels)

"""
HEADER = "import tensorflow as tf\n\n"


def fetch(requirements: Path, folder: Path) -> Path:
    """The `.py` files of each wheel, in a folder with the requirements that it declares."""
    if folder.exists():
        return folder
    wheels = folder.with_name(f"{folder.name}-wheels")
    download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", str(wheels)]
    subprocess.run([sys.executable, "-m", "pip", *download, "-r", requirements], check=True)
    for path in sorted(wheels.glob("*.whl")):
        target = folder / path.name.partition("-")[0]
        with zipfile.ZipFile(path) as wheel:
            names = wheel.namelist()
            wheel.extractall(target, [name for name in names if name.endswith(".py")])
            metadata = wheel.read(next(n for n in names if n.endswith(".dist-info/METADATA")))
        lines = [line.partition("Requires-Dist: ")[2] for line in metadata.decode().splitlines()]
        (target / "requirements.txt").write_text("\n".join(filter(None, lines)))
    (folder / "pyproject.toml").touch()
    return folder


def project(folder: Path, files: dict[str, str]) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in {"pyproject.toml": "", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def first_lines(package: Path, count: int) -> dict[str, str]:
    """Whole files of a package, in order, until they have `count` lines."""
    files = {}
    for path in sorted(package.rglob("*.py")):
        files[str(path.relative_to(package))] = text = path.read_text(encoding="utf-8")
        count -= text.count("\n")
        if count <= 0:
            break
    return files


def edited(source: bytes) -> bytes:
    """A file with one more statement in its middle function, or else at its end."""
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    if not functions:
        return source + b"\nCHANGED = 1\n"
    last = functions[len(functions) // 2].body[-1]
    lines = source.splitlines(keepends=True)
    lines.insert(last.lineno - 1, b" " * last.col_offset + b"changed = 1\n")
    return b"".join(lines)


def faulty_module(functions: int) -> str:
    return HEADER + "".join(FAULTY.format(n=n) for n in range(functions))


def correct_module(functions: int) -> str:
    return faulty_module(functions).replace("in values:", "in tf.unstack(values, 3):")


def notebook(cells: int) -> str:
    sources = [HEADER, *(FAULTY.format(n=n) for n in range(cells))]
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    content = [{**cell, "source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"cells": content, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
