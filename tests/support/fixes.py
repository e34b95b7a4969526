"""What the tests of a fixer need. Each helper runs the real `ctlflow fix`, guarantees and all.

    assert_fixed(before, after)                    # by default; also `unsafe=True`
    assert_declined(source, "passed to `log`")     # a finding, no fix, and this in the reason
    assert_fix_works(source, "assert program.f(tf.constant(2.0)) == 4")   # on real TensorFlow

A source is dedented and saved as program.py; give `{name: source}` for several files. `flags` are
further arguments of the command, such as `("--keras-version", "3")`.
"""

import tempfile
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from .command_line import ctlflow, write_files
from .edits import assert_same_text, tidy
from .tensorflow_runs import check_on_tensorflow, run_on_tensorflow

_PRELUDE = "import numpy as np\nimport tensorflow as tf\nimport program\n"


class Fixed(NamedTuple):
    files: dict[str, str]
    findings: list[dict]
    """As `--output-format json` gives them."""


def run_fix(source, *, unsafe=False, flags=()):
    files = _files(source)
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, files)
        arguments = ["--no-cache", "--output-format", "json", *["--unsafe-fixes"] * unsafe, *flags]
        result = ctlflow("fix", ".", *arguments, cwd=folder)
        assert result.status in (0, 1), result.stderr
        return Fixed({name: Path(folder, name).read_text("utf-8") for name in files}, result.json())


def fully_fixed(source, *, unsafe=False, flags=()):
    """The files after every finding was fixed. With `unsafe`, a fix must need that flag."""
    files, findings = run_fix(source, unsafe=unsafe, flags=flags)
    assert findings, "nothing was found"
    left = [(f["code"], f["declined"] or f["fix"]) for f in findings if not f["fixed"]]
    assert not left, f"not fixed: {left}"
    cautions = [finding["fix"]["caution"] for finding in findings if finding["fix"]]
    assert not unsafe or any(cautions), "the fix is a safe one"
    return files


def assert_fixed(before, after, *, unsafe=False, flags=()):
    expected = _files(before) | _files(after)
    for name, text in fully_fixed(before, unsafe=unsafe, flags=flags).items():
        assert_same_text(text, expected[name])


def assert_declined(source, reason, *, flags=()):
    files, findings = run_fix(source, unsafe=True, flags=flags)
    assert files == _files(source), "it was rewritten:\n" + "\n".join(files.values())
    reasons = [finding["declined"] for finding in findings]
    assert any(reason in (given or "") for given in reasons), f"the reasons are {reasons}"


def assert_fix_works(source, check, *, unsafe=False, flags=(), fails_before=False):
    """`check` passes after the fix. It sees `program`, `tf` and `np`. Returns the fixed program."""
    files = fully_fixed(source, unsafe=unsafe, flags=flags)
    script = _PRELUDE + dedent(check)
    print(*files.values(), sep="\n")  # pytest shows it if the check fails.
    check_on_tensorflow(script, files)
    if fails_before:
        assert not run_on_tensorflow(script, _files(source)).passed, "it passes unfixed too"
    return files["program.py"]


def _files(source):
    files = {"program.py": source} if isinstance(source, str) else source
    return {name: tidy(text) for name, text in files.items()}
