import errno
import os
import signal

import pytest
from ctlflow.analyzers.findings import Edit, Fix
from ctlflow.rewriters.saving import linked_files, save_together
from support.command_line import write_files


@pytest.fixture
def pair(tmp_path):
    write_files(tmp_path, {"a.py": "old", "b.py": "old"})
    return {str(tmp_path / name): (b"old", b"new") for name in ("a.py", "b.py")}


def contents(folder):
    return [path.read_text() for path in sorted(folder.iterdir())]


def on_second_call(monkeypatch, name, mishap):
    real, calls = getattr(os, name), []

    def troubled(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            mishap()
        return real(*arguments)

    monkeypatch.setattr(os, name, troubled)


def test_modes_and_links_are_kept(tmp_path):
    write_files(tmp_path, {"real/a.py": "old"})
    (tmp_path / "real/a.py").chmod(0o750)
    (tmp_path / "link.py").symlink_to("real/a.py")
    assert save_together({str(tmp_path / "link.py"): (b"old", b"new")}) is None
    assert (tmp_path / "link.py").is_symlink()
    assert (tmp_path / "real/a.py").stat().st_mode & 0o777 == 0o750
    assert contents(tmp_path / "real") == ["new"]


def test_a_file_that_changed_meanwhile_stops_its_group(tmp_path, pair):
    (tmp_path / "b.py").write_text("edited")
    assert "changed while" in save_together(pair).message
    assert contents(tmp_path) == ["old", "edited"]


def test_a_read_only_file_stops_its_group(tmp_path, pair):
    (tmp_path / "b.py").chmod(0o444)
    problem = save_together(pair)
    assert problem.path.endswith("b.py") and "Read-only" in problem.message
    assert contents(tmp_path) == ["old", "old"]


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_full_disk_loses_nothing(tmp_path, pair, monkeypatch, call):
    def fill_up():
        raise OSError(errno.ENOSPC, "No space left on device")

    on_second_call(monkeypatch, call, fill_up)
    assert "free some space" in save_together(pair).message
    assert contents(tmp_path) == ["old", "old"]


@pytest.mark.parametrize(("call", "expected"), [("fsync", "old"), ("replace", "new")])
def test_ctrl_c_leaves_a_group_whole(tmp_path, pair, monkeypatch, call, expected):
    on_second_call(monkeypatch, call, lambda: signal.raise_signal(signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        save_together(pair)
    signal.signal(signal.SIGINT, previous)
    assert contents(tmp_path) == [expected, expected]


def test_files_are_grouped_by_the_fixes_that_span_them():
    fixes = [
        Fix("", tuple(Edit(path, "", (), "") for path in paths)) for paths in ("ab", "cb", "d")
    ]
    assert linked_files("abcd", fixes) == [["a", "b", "c"], ["d"]]
