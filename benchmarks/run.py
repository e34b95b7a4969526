"""Runs ctlflow and its peers side by side, and prints a Markdown table.

python benchmarks/run.py [SECTION...] [--folder DIR]
"""

from __future__ import annotations

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import Command, megabytes, seconds, tool

HERE = Path(__file__).parent
Row = tuple[str, str, str]
EMPTY_TYPER_PROGRAM = "import typer\n\ntyper.run(lambda: None)\n"


def ctlflow(*arguments: str | Path) -> Command:
    return tool("ctlflow", *arguments)


def against(work: str, ours: float, peer: str, theirs: float) -> Row:
    return work, f"{ours:.2f} s", f"{theirs / ours:.1f}x as fast as {peer} ({theirs:.2f} s)"


def corpus(folder: Path) -> Path:
    return inputs.fetch(HERE / "packages.txt", folder / "corpus")


def cold(folder: Path) -> Iterator[Row]:
    others = inputs.fetch(HERE / "other-packages.txt", folder / "other")
    for name, tree in (("the corpus", corpus(folder)), ("five other packages", others)):
        lint = ctlflow("lint", "--no-cache", tree)
        pyflakes = seconds(tool("pyflakes", tree))
        yield against(f"`lint --no-cache`, {name}", seconds(lint), "pyflakes", pyflakes)
        yield f"Peak memory of all its processes, {name}", f"{megabytes(lint):.0f} MB", ""


def cached(folder: Path) -> Iterator[Row]:
    tree = corpus(folder)
    ruff = seconds(tool("ruff", "check", "--no-cache", "--isolated", tree))
    seconds(ctlflow("lint", tree), runs=1)
    yield against("`lint`, nothing changed", seconds(ctlflow("lint", tree), 5), "ruff", ruff)
    files = random.Random(0).sample(sorted(tree.rglob("*.py")), 9)
    for given, name in ((None, "the tree"), (files, "only that file")):
        times = [_after_change(path, path if given else tree, tree) for path in files]
        work = f"`lint` after one file changed, given {name}"
        yield against(f"{work}: median of 9 files", statistics.median(times), "ruff", ruff)
        yield against("The slowest of those", max(times), "ruff", ruff)
    shared = next(tree.glob("*/*/python/internal/dtype_util.py"))
    work = "`lint` after a change to a file that hundreds import"
    yield against(work, _after_change(shared, tree, tree), "ruff", ruff)


def _after_change(path: Path, given: Path, tree: Path) -> float:
    original = path.read_bytes()
    path.write_bytes(inputs.edited(original))
    try:
        return seconds(ctlflow("lint", given), runs=1)
    finally:
        path.write_bytes(original)
        seconds(ctlflow("lint", tree), runs=1)


def start(folder: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as loose:
        script, empty = Path(loose, "script.py"), Path(loose, "empty.py")
        script.write_text(inputs.faulty_module(1))
        empty.write_text(EMPTY_TYPER_PROGRAM)
        ours, typer = seconds(ctlflow("lint", script), 15), seconds([sys.executable, empty], 15)
    ratio = f"{ours / typer:.2f}x the time of an empty typer program ({typer:.2f} s)"
    yield "`lint`, one small script with a fault", f"{ours:.2f} s", ratio


def fix(folder: Path) -> Iterator[Row]:
    files = inputs.first_lines(corpus(folder) / "tensor2tensor", 100_000)
    tree = inputs.project(folder / "lines", {**files, "faulty.py": inputs.faulty_module(10)})
    out, report = folder / "upgraded", folder / "report.txt"
    upgrade = tool("tf_upgrade_v2", "--intree", tree, "--outtree", out, "--reportfile", report)
    theirs = seconds(upgrade, 1, before=lambda: shutil.rmtree(out, ignore_errors=True))
    ours = seconds(ctlflow("fix", "--diff", "--no-cache", tree))
    yield against("`fix --diff`, 100,000 lines with 10 fixes", ours, "tf_upgrade_v2", theirs)


def verify(folder: Path) -> Iterator[Row]:
    module = inputs.faulty_module(30)
    tree = inputs.project(folder / "verify", {"before.py": module, "after.py": module})
    before, after = tree / "before.py", tree / "after.py"
    subprocess.run(ctlflow("fix", "--no-cache", after), check=True, capture_output=True)
    commands = {
        "fix --verify": ctlflow("fix", "--verify", "--diff", "--no-cache", before),
        "verify": ctlflow("verify", before, after),
    }
    for name, command in commands.items():
        time = seconds(command, runs=1)
        yield f"`{name}`, 30 functions", f"{time:.1f} s", f"{time / 30:.2f} s a function"


def scaling(folder: Path) -> Iterator[Row]:
    sizes = {
        "`lint`, 3,000 files against 300": (
            ["lint"],
            lambda n: {f"m{k}.py": inputs.correct_module(10) for k in range(300 * n)},
        ),
        "`lint`, one file of 100,000 lines against 10,000": (
            ["lint"],
            lambda n: {"long.py": inputs.correct_module(1000 * n)},
        ),
        "`fix --diff`, 1,000 fixes in one file against 100": (
            ["fix", "--diff"],
            lambda n: {"many.py": inputs.faulty_module(100 * n)},
        ),
    }
    for work, (arguments, files) in sizes.items():
        measured = []
        for factor in (1, 10):
            command = ctlflow(
                *arguments, "--no-cache", inputs.project(folder / "scale", files(factor))
            )
            measured.append((seconds(command, runs=1), megabytes(command)))
        (time, memory), (more_time, more_memory) = measured
        growth = f"{more_time / time:.1f}x the time, {more_memory / memory:.1f}x the memory"
        yield work, f"{more_time:.2f} s", growth


def outputs(folder: Path) -> Iterator[Row]:
    tree = inputs.project(folder / "notebook", {"cells.ipynb": inputs.notebook(300)})
    for command in (["lint"], ["fix", "--diff"]):
        time = seconds(ctlflow(*command, "--no-cache", tree), runs=1)
        yield f"`{' '.join(command)}`, a notebook of 300 faulty cells", f"{time:.2f} s", ""
    tree = inputs.project(
        folder / "many", {f"m{k}.py": inputs.faulty_module(50) for k in range(100)}
    )
    seconds(ctlflow("lint", tree), runs=1)
    for form in ("full", "concise", "json", "github", "gitlab", "sarif", "junit"):
        time = seconds(ctlflow("lint", "--output-format", form, tree), runs=1)
        yield f"5,000 cached findings as `{form}`", f"{time:.2f} s", ""


def graphs(folder: Path) -> Iterator[Row]:
    """Needs TensorFlow in this process, so it runs last."""
    import graph_code

    model = graph_code.large_model(folder / "large.pb")
    yield "`graph`, a GraphDef of 100,000 nodes", f"{seconds(ctlflow('graph', model)):.2f} s", ""
    tree = inputs.project(folder / "written", {"written.py": graph_code.FAULTY})
    subprocess.run(ctlflow("fix", "--no-cache", tree), check=True, capture_output=True)
    yield from graph_code.time_written(tree / "written.py")


SECTIONS = {f.__name__: f for f in (cold, cached, start, fix, verify, scaling, outputs, graphs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    default = Path(tempfile.gettempdir(), "ctlflow-benchmark")
    parser.add_argument("--folder", type=Path, default=default, help="for packages and scratch")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Work | Measured | Compared |\n| --- | --- | --- |")
    for name in options.sections or SECTIONS:
        for row in SECTIONS[name](options.folder):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
