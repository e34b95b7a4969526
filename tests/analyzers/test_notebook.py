import ast
import codecs
import json
import random

import pytest
from ctlflow.analyzers.source import SourceError, read_source, span_of
from support.command_line import notebook

MARKDOWN = {"cell_type": "markdown", "metadata": {}, "source": ["# Título\n", "x = 1"]}


def read(text):
    return read_source("/n.ipynb", text if isinstance(text, bytes) else text.encode())


def sources(data):
    return ["".join(cell["source"]) for cell in json.loads(data)["cells"]]


def place_of(source, name):
    (node,) = (n for n in ast.walk(source.parse()) if isinstance(n, ast.Name) and n.id == name)
    return source.place(span_of(node))


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("!pip install tensorflow", "pass"),
        ("%matplotlib inline\nx = 1", "pass\nx = 1"),
        ("if a:\n    !ls 'it\n    %cd ..\nb", "if a:\n    pass\n    pass\nb"),
        ("!wget a \\\n  --b (\nx = 1", "pass\nx = 1"),
        ("files = !ls", "files = get_ipython()"),
        ("a, b = %env X", "a, b = get_ipython()"),
        ("tf.where?\n??tf.cond", "pass\npass"),
        ("pip install -q tensorflow", "pass"),
        ("cd /content/My Drive/", "pass"),
        ("cd ..", "pass"),
        ("ls = 1\ncat = ls - 1\nrun (cat)\nenv .x", "ls = 1\ncat = ls - 1\nrun(cat)\nenv.x"),
        ("%time y = f(x)", "pass\ny = f(x)"),
        ("%timeit -n 10 -r 3 f(x)", "pass\nf(x)"),
        ("%time for a in b: c", "pass"),
        ("%%time\nx = 1", "x = 1"),
        ("\n%%capture out\n%%time\n!ls\nx = 1", "pass\nx = 1"),
        ("%%bash\necho $HOME (", ""),
        ("#@title Set up\n%%bash\nls -l a", ""),
        ("#@title Set up\n%%capture\nx = 1", "pass\nx = 1"),
        (">>> x = 1\n1", ""),
        ("a['k'] = !ls", "a['k'] = get_ipython()"),
        ("print('a = %d' % n,\n      b)", "print('a = %d' % n, b)"),
        ("%%writefile a.py\nx = 1", ""),
        ("x = ('%s'\n% y\n!= z)", "x = '%s' % y != z"),
        ("x = a \\\n  % b", "x = a % b"),
        ("s = '''\n!keep\n%this'''\n!ls", "s = '\\n!keep\\n%this'\npass"),
        ("s = '(' # (\n!ls", "s = '('\npass"),
        ("x = 1  # why?\ny = 'a = !b'", "x = 1\ny = 'a = !b'"),
        ("  x = 1\n  if x:\n    y = 2", "x = 1\nif x:\n    y = 2"),
        ("# note\n  x = 1", "x = 1"),
        ("await f()", "await f()"),
        ("x = 1\r\n!ls\r\ny = 2", "x = 1\npass\ny = 2"),
    ],
)
def test_cells_read_as_ipython_reads_them(cell, python):
    source = read(notebook("first = 0", cell))
    assert ast.dump(source.parse()) == ast.dump(ast.parse("first = 0\n" + python))
    if python:
        edited = source.encode(source.text + "last = 1\n")
        assert sources(edited)[1].startswith(cell)
        assert sources(edited)[1][len(cell) :].strip() == "last = 1"


@pytest.mark.parametrize(
    ("cell", "row", "column"),
    [
        ("a = 1\nb = here", 2, 5),
        ("%%time\n!ls\nb = here\n", 3, 5),
        ("  a = 'é'; here", 1, 12),
        ("%timeit -n 10 f(here)", 1, 17),
    ],
)
def test_places_name_the_cell_and_count_within_it(cell, row, column):
    source = read(notebook("import os\n", MARKDOWN, "%%bash\nls", "", cell, "z = 1"))
    place = place_of(source, "here")
    assert (place.cell, place.row, place.column) == (5, row, column)
    assert source.line_at(place)[column - 1 : place.end_column - 1] == "here"
    assert "here" in source.lines[source.text_row(place) - 1]


WRITERS = {
    "jupyter": lambda d: (json.dumps(d, indent=1, ensure_ascii=False) + "\n").encode(),
    "colab": lambda d: json.dumps(d, indent=2, ensure_ascii=False).encode(),
    "compact": lambda d: json.dumps(d, separators=(",", ":")).encode(),
    "windows": lambda d: (
        codecs.BOM_UTF8 + json.dumps(d, indent="\t").replace("\n", "\r\n").encode()
    ),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("form", [str, lambda text: text.splitlines(True)], ids=["string", "list"])
def test_an_edit_changes_only_the_source_of_its_cell(write, form):
    def document(text):
        result = json.loads(notebook(MARKDOWN, "x = 1\n", "", "y = 2"))
        result["cells"][2].update(source=form(text), outputs=[{"source": ["a = 'é'", 1.0]}])
        return result

    source = read(write(document("a = 'é'")))
    edited = source.encode(source.text.replace("a = 'é'", "a = 'è'\nb = \"]\""))
    assert edited == write(document("a = 'è'\nb = \"]\""))


def test_an_untouched_line_keeps_its_escapes():
    data = notebook("a = b < c\nd = 1").replace("<", "\\u003c")
    source = read(data)
    assert source.encode(source.text.replace("d = 1", "d = 2")).decode() == data.replace(
        "d = 1", "d = 2"
    )


def test_an_import_at_the_top_goes_into_the_first_python_cell():
    source = read(notebook("%%bash\nls", "%%time\n x = 1"))
    edited = source.encode("import os\n" + source.text)
    assert sources(edited) == ["%%bash\nls", "%%time\n import os\n x = 1"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("# %% [notebook cell 2]\n", ""),
        lambda text: text.replace("f(a)", "f(a.stack())", 1),
        lambda text: text.replace("pass  # IPython: !ls\n", ""),
        lambda text: text.replace("a = 1", "if a:").replace("b = 2", "    b = 2"),
    ],
    ids=["joins cells", "changes a magic", "drops a command", "spans cells"],
)
def test_an_edit_that_cannot_be_mapped_back_is_refused(edit):
    source = read(notebook("a = 1", "b = 2", "%time f(a)\n!ls"))
    with pytest.raises(SourceError, match="cell"):
        source.encode(edit(source.text))


def test_random_edits_map_back_to_their_cells():
    chance = random.Random(2)
    pieces = [
        "v = 1",
        "!ls é",
        "%time f()",
        "",
        "# note",
        "if v:\n    %cd a\n    v = 1",
        "o = !a \\\n b",
    ]
    for _ in range(150):
        cells = [
            chance.choice(["", "%%time\n"])
            + "\n".join(chance.choices(pieces, k=chance.randrange(4)))
            for _ in range(4)
        ]
        source = read(notebook(*cells))
        edited = source.encode(source.text.replace("v = 1", "w = 2; v = 3"))
        assert sources(edited) == [cell.replace("v = 1", "w = 2; v = 3") for cell in cells]


@pytest.mark.parametrize(
    "text",
    [
        "",
        notebook(),
        notebook("x <- c(1)").replace(
            '"metadata": {},\n "nb', '"metadata": {"kernelspec": {"language": "R"}}, "nb'
        ),
        notebook(
            {"cell_type": "code", "metadata": {"vscode": {"languageId": "sql"}}, "source": "a b"}
        ),
    ],
)
def test_notebooks_without_python_are_empty(text):
    assert read(text).parse().body == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (notebook("a = 1", MARKDOWN, "%%time\nb = 1\nc = )"), "cell 3, line 3: unmatched"),
        (notebook("a = 1", "print 'x'"), "cell 2, line 1: this is Python 2"),
        (notebook("a = 'X'").replace("X", "\\ud83d"), "cell 1, line 1: a character"),
        (notebook("a = 1")[:40], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (notebook("a = 1").encode("utf-16"), "not UTF-8"),
        ('{"nbformat": 3, "worksheets": []}', "format 3"),
        ("[]", "not a Jupyter notebook"),
        ('{"cells": [{"cell_type": "code", "source": 1}]}', "not a Jupyter notebook"),
        (notebook("#" * 10_000_001), "code is over the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_unreadable_notebooks_name_the_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        read(data).parse()


def test_large_outputs_do_not_count_as_code():
    cell = {"cell_type": "code", "source": "a = 1", "outputs": [{"text": "x" * 12_000_000}]}
    assert read(notebook(cell)).text == "a = 1\n"
