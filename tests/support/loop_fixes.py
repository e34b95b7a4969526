"""Short ways to write the programs that the tests of the loop fixes need."""

from textwrap import dedent, indent

from .fixes import fully_fixed, run_fix
from .tensorflow_runs import check_on_tensorflow

_PRELUDE = """
import numpy as np
import tensorflow as tf

def same(actual, expected):
    actual = np.asarray(actual)
    assert actual.shape == np.shape(expected), (actual, expected)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
"""


def traced(body, parameters="x, n", options=""):
    """A module with one `tf.function`, `f`."""
    header = f"import tensorflow as tf\n\n\n@tf.function{options}\ndef f({parameters}):\n"
    return header + indent(dedent(body).strip("\n"), "    ") + "\n"


def caution_of(source):
    """What the fix asks a person to look at. The default run must leave the code alone."""
    _, findings = run_fix(source)
    assert findings and not any(finding["fixed"] for finding in findings)
    return findings[0]["fix"]["caution"]


def assert_all_work(programs, check, unsafe=None):
    """Fix `{module name: source}` by default, and run `check`, which sees them all and `same`.

    The programs in `unsafe` need `--unsafe-fixes`.
    """
    files = fully_fixed({f"{name}.py": source for name, source in programs.items()})
    if unsafe:
        files |= fully_fixed({f"{name}.py": text for name, text in unsafe.items()}, unsafe=True)
        programs = programs | unsafe
    print(*files.values(), sep="\n")  # pytest shows it if the check fails.
    check_on_tensorflow(f"{_PRELUDE}\nimport {', '.join(programs)}\n{dedent(check)}", files)
