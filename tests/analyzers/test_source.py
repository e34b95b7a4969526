import ast
import codecs
import random
import sys

import pytest
from ctlflow.analyzers.source import (
    MAX_CODE_BYTES,
    TOO_DEEP,
    SourceError,
    read_source,
    span_of,
)

CLEAN = "# café\nname = 'é'; total = 1\n\nif total:\n    total += 1\n"

SAVED_FORMS = {
    "lf": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "bom and crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
}


def problem(data, path="/m.py"):
    with pytest.raises(SourceError) as caught:
        read_source(path, data).parse()
    message = str(caught.value)
    assert "\n" not in message
    assert ";" in message, "a cause and a remedy"
    return message


@pytest.mark.parametrize("save", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_saved_forms_read_alike_and_are_kept(save):
    source = read_source("/m.py", save(CLEAN))
    assert source.text == CLEAN
    edited = "import os\n" + CLEAN.replace("+= 1", "+= 2\n    pass")
    assert source.encode(edited) == save(edited)


def test_coding_line_is_obeyed_both_ways():
    text = "# -*- coding: latin-1 -*-\n" + CLEAN
    source = read_source("/m.py", text.encode("latin-1"))
    assert source.text == text
    assert source.encode(text + "x = 'ü'\n") == (text + "x = 'ü'\n").encode("latin-1")
    with pytest.raises(SourceError, match="cannot hold"):
        source.encode(text + "x = '変'\n")


def test_a_word_like_coding_further_down_a_cr_file_is_no_coding_line():
    assert read_source("/m.py", b"# a\rx = 1\rf(encoding=name)\r").parse().body


def test_a_line_keeps_bytes_that_its_encoding_would_write_otherwise():
    data = b"# coding: cp932\nx = '\x87\x90'\ny = 1\n"
    assert data.decode("cp932").encode("cp932") != data
    source = read_source("/m.py", data)
    assert source.encode(source.text.replace("y = 1", "y = 2")) == data.replace(b"y = 1", b"y = 2")


def test_no_final_newline_and_form_feeds_stay():
    source = read_source("/m.py", b"a = 1\r\n\x0c\r\nb = 2")
    assert source.encode(source.text.replace("1", "3")) == b"a = 3\r\n\x0c\r\nb = 2"


def test_random_edits_keep_untouched_lines_with_mixed_endings():
    chance = random.Random(1)
    for _ in range(200):
        saved = [f"v{n} = {n}" + chance.choice(["\n", "\r\n", "\r"]) for n in range(12)]
        source = read_source("/m.py", "".join(saved).encode())
        lines, kept = [], []
        for n, line in enumerate(saved):
            action = chance.choice(["keep", "keep", "drop", "change", "insert"])
            if action in ("change", "insert"):
                lines.append(f"new{n} = 0\n")
            if action in ("keep", "insert"):
                lines.append(line.rstrip() + "\n")
                kept.append(line.encode())
        data = source.encode("".join(lines))
        assert [line for line in data.splitlines(True) if line.startswith(b"v")] == kept
        assert read_source("/m.py", data).text == "".join(lines)


def test_places_count_characters_and_only_real_line_breaks():
    source = read_source("/m.py", "s = '\u2028\x0c'\nt = '変é'; total = 1\n".encode())
    place = source.place(span_of(source.parse().body[-1]))
    assert place[1:] == (2, 11, 2, 20, None)
    assert source.line_at(place)[place.column - 1 : place.end_column - 1] == "total = 1"


@pytest.mark.filterwarnings("error")
def test_warnings_about_the_users_code_are_not_ours():
    assert isinstance(read_source("/m.py", b"x = '\\d'\n").parse(), ast.Module)


@pytest.mark.parametrize(
    "line",
    [
        'print "hello"',
        "print x, y",
        "if x: print 'a %s' % b",
        'exec "x = 1"',
        'raise ValueError, "bad"',
        "x = 0777",
        "x = 10L",
        "x = a <> b",
        "x = `y`",
        'x = ur"a"',
        "f = lambda (a, b): a",
        "def f(a, (b, c)): pass",
    ],
)
def test_python_2_is_named(line):
    assert problem(f"import os\n{line}\n".encode()).startswith("line 2: this is Python 2 syntax")


@pytest.mark.parametrize(
    ("release", "code"),
    [
        ((3, 11), "try: pass\nexcept* ValueError: pass"),
        ((3, 11), "x = a[*b]"),
        ((3, 12), "type Pair = tuple[int, int]"),
        ((3, 12), "def first[T](x: T): pass"),
        ((3, 12), 'x = f"{d["key"]}"'),
        ((3, 13), "class Box[T = int]: pass"),
        ((3, 14), 'x = t"{y}"'),
    ],
)
def test_newer_syntax_names_the_python_that_it_needs(release, code):
    if sys.version_info >= release:
        assert read_source("/m.py", code.encode()).parse().body
    else:
        assert "install ctlflow with Python {}.{} or later".format(*release) in problem(
            code.encode()
        )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"x = 1\ny = (\n", "line 2: '(' was never closed"),
        (b"x = 1\ny = 'print a' 2\n", "line 2: invalid syntax"),
        (b"x = 1\n\x00\n", "line 2: a NUL byte"),
        ("x = 1\n".encode("utf-16"), "UTF-16"),
        ("x = 1\n".encode("utf-16-le"), "UTF-16"),
        (b"a = 1\nb = 2\nc = '\xe9'\n", "line 3: not valid utf-8"),
        (b"# caf\xe9\n", "line 1: not valid utf-8"),
        (b"# coding: klingon\n", "coding line"),
        (b"# coding: hex\n", "coding line"),
        (b"if a:\n\tb\n        c\n", "line 3: tabs and spaces"),
        (b"a = 1\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> x\n", "line 2: a merge conflict"),
        (b"!pip install tensorflow\n", "IPython command"),
    ],
)
def test_unreadable_files_name_the_cause(data, cause):
    assert cause in problem(data)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 300 + ")" * 300,
        "1+" * 200000 + "1",
        "-" * 50000 + "1",
        "".join(" " * n + "if a:\n" for n in range(150)) + " " * 150 + "b",
    ],
    ids=["brackets", "sum", "signs", "blocks"],
)
def test_deep_nesting_is_refused(text):
    assert TOO_DEEP in problem(text.encode())


def test_size_limit_holds_for_files_and_for_bytes(tmp_path):
    path = tmp_path / "big.py"
    with path.open("wb") as file:
        file.truncate(MAX_CODE_BYTES + 1)
    assert "limit of 10 MB" in problem(None, str(path))
    assert "limit of 10 MB" in problem(b"#" * (MAX_CODE_BYTES + 1))
    assert read_source("/m.py", b"#" * MAX_CODE_BYTES).text


def test_missing_file(tmp_path):
    assert "No such file" in problem(None, str(tmp_path / "gone.py"))
