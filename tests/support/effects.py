"""Programs for the tests of fixes for effects: the usual imports, and then a snippet."""

from textwrap import dedent

from .fixes import assert_declined, assert_fix_works, fully_fixed, run_fix

_IMPORTS = (
    "import logging, math, random, sys, time\nimport numpy as np\nimport tensorflow as tf\n\n"
)


def program(snippet):
    return _IMPORTS + dedent(snippet).strip("\n").rstrip() + "\n"


def traced(*lines, signature="x", options=""):
    """A `tf.function` called `f`, with these lines as its body."""
    body = "".join(f"    {line}\n" for line in lines)
    return f"@tf.function{options}\ndef f({signature}):\n{body}"


def declined(snippet, reason):
    assert_declined(program(snippet), reason)


def fixed(snippet, *, unsafe=False):
    return fully_fixed(program(snippet), unsafe=unsafe)["program.py"]


def caution(snippet):
    """What the fixes ask a person to look at. Each of them must need `--unsafe-fixes`."""
    findings = run_fix(program(snippet)).findings
    assert findings and not any(finding["fixed"] for finding in findings)
    return "; ".join(finding["fix"]["caution"] for finding in findings)


def works(snippet, check, *, unsafe=False):
    """`check` fails before the fix and passes after it. It may use `close(a, b)`."""
    close = "close = lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-7)\n"
    source, check = program(snippet), close + dedent(check)
    return assert_fix_works(source, check, unsafe=unsafe, fails_before=True)
