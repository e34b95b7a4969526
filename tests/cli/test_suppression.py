import pytest
from support.command_line import ctlflow, notebook, write_files
from support.faults import LOOP, LOOP_CODE, LOOP_LINE, LOOP_NAME, LOOP_ROW

IGNORE = f"# ctlflow: ignore[{LOOP_CODE}]"
UNUSED = ("--extend-select", "unused-suppression")


def findings(folder, program, *arguments, name="a.py"):
    write_files(folder, {name: program})
    return ctlflow("lint", name, "--output-format", "json", *arguments, cwd=folder).json()


def codes(*arguments, **options):
    return [finding["code"] for finding in findings(*arguments, **options)]


def commented(comment):
    return LOOP.replace(LOOP_LINE, f"{LOOP_LINE}  {comment}")


@pytest.mark.parametrize(
    "program",
    [
        commented(IGNORE),
        commented(f"#ctlflow:ignore[{LOOP_NAME}] it is never called"),
        commented("# type: ignore  # ctlflow: ignore[CTL1]"),
        commented("# ctlflow: ignore"),
        commented(f"# noqa: E501, {LOOP_CODE}"),
        commented(f"# NOQA:{LOOP_CODE} F401 a reason"),
        LOOP.replace(LOOP_LINE, f"{IGNORE}\n        # a reason\n        {LOOP_LINE}"),
        LOOP.replace(LOOP_LINE, f"out.append(\n            i * i\n        )  {IGNORE}"),
        f"# ctlflow: file-ignore[{LOOP_CODE}]\n{LOOP}",
        f"{LOOP}# ctlflow: file-ignore",
        commented(IGNORE).replace("\n", "\r\n"),
    ],
)
def test_comments_that_suppress(tmp_path, program):
    assert codes(tmp_path, program, *UNUSED) == []
    assert codes(tmp_path, program, "--ignore-noqa") == [LOOP_CODE]


@pytest.mark.parametrize(
    "program",
    [
        commented("# noqa"),
        commented("# noqa: E501"),
        commented("# ctlflow: ignore[CTL2]"),
        commented("# ctlflow: ignore[]"),
        commented("# ctlflow: ignore[CTL2"),
        commented("# ctlflow: ignored"),
        commented(f"; s = '{IGNORE}'"),
        LOOP.replace("tf.range(n):", f"tf.range(n):  {IGNORE}"),
        LOOP.replace("    return", f"    {IGNORE}\n    return"),
        f'"""\n# ctlflow: file-ignore\n"""\n{LOOP}',
    ],
)
def test_comments_that_do_not(tmp_path, program):
    assert codes(tmp_path, program) == [LOOP_CODE]


def test_unused_suppressions_are_reported_on_request(tmp_path):
    program = f"é = 1  {IGNORE}\nb = 2  # noqa: {LOOP_CODE}\nc = 3  # ctlflow: ignore\n"
    assert codes(tmp_path, program) == []
    first, blanket = findings(tmp_path, program, *UNUSED)
    assert (first["code"], first["location"]) == ("CTL901", {"row": 1, "column": 8})
    assert blanket["location"]["row"] == 3
    assert codes(tmp_path, program, *UNUSED, "--ignore", LOOP_CODE) == []
    assert codes(tmp_path, f"a = 1  # ctlflow: ignore[{LOOP_CODE}, CTL901]", *UNUSED) == []


def test_a_misspelt_rule_in_a_suppression_is_named(tmp_path):
    program = commented(f"# ctlflow: ignore[{LOOP_CODE}, {LOOP_NAME}x]")
    (finding,) = findings(tmp_path, program, *UNUSED)
    assert finding["location"]["row"] == LOOP_ROW
    assert f"did you mean `{LOOP_NAME}`?" in finding["message"]


def test_a_suppression_in_a_notebook_covers_its_own_cell(tmp_path):
    cells = notebook("%%time\n" + commented(IGNORE), "%%time\n" + LOOP.replace("squares", "other"))
    assert [finding["cell"] for finding in findings(tmp_path, cells, *UNUSED, name="n.ipynb")] == [
        2
    ]
