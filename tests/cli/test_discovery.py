import os
import random
import subprocess

import pytest
from ctlflow.cli.check import Check
from ctlflow.cli.options import Flags
from support.command_line import ctlflow, write_files


def tree(folder, *names, **contents):
    return write_files(folder, {**dict.fromkeys(names, ""), **contents})


def listed(folder, *arguments):
    result = ctlflow("lint", "--show-files", *arguments, cwd=folder)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout.splitlines()


def projects(*paths, **flags):
    return Check(Flags([str(path) for path in paths], **flags)).projects


def test_environments_builds_and_other_files_are_skipped(tmp_path):
    tree(tmp_path, "pyproject.toml", "a.py", "n.ipynb", "notes.txt", "._a.py", "src/build/kept.py")
    tree(tmp_path, "any/pyvenv.cfg", "any/x.py", "conda/conda-meta/history", "conda/x.py")
    tree(tmp_path, "build/lib/a.py", ".ipynb_checkpoints/n.ipynb", "env/cartpole.py")
    tree(tmp_path, "dist/__init__.py", "node_modules/x.py")
    expected = ["a.py", "dist/__init__.py", "env/cartpole.py", "n.ipynb", "src/build/kept.py"]
    assert listed(tmp_path) == expected
    assert listed(tmp_path, "build", "any/x.py") == ["any/x.py", "build/lib/a.py"]
    assert listed(tmp_path, "--force-exclude", "build", "any/x.py", "a.py") == ["a.py"]


def test_a_checkout_below_an_excluded_name_is_checked(tmp_path):
    settings = "[tool.ctlflow]\nexclude = ['build']"
    root = write_files(tmp_path / "site-packages/build", {"pyproject.toml": settings, "a.py": ""})
    assert listed(root, "--force-exclude") == listed(root, "--force-exclude", "a.py") == ["a.py"]


def test_excludes_start_at_the_settings_and_spare_named_paths(tmp_path):
    settings = "[tool.ctlflow]\nexclude = ['./old', 'src/gen/', '*_pb2.py']"
    write_files(tmp_path, {"pyproject.toml": settings})
    tree(tmp_path, "old/a.py", "old/a_pb2.py", "src/old/b.py", "src/gen/c.py", "src/d_pb2.py")
    assert listed(tmp_path) == ["src/old/b.py"]
    assert listed(tmp_path / "src") == ["old/b.py"]
    assert listed(tmp_path, "old", "src/d_pb2.py") == ["old/a.py", "src/d_pb2.py"]
    twice = ["--force-exclude", "--force-exclude"]
    assert listed(tmp_path, *twice, "old/a.py", "src/gen", "src/old/b.py") == ["src/old/b.py"]
    assert listed(tmp_path, "--extend-exclude", "b.py") == []
    assert listed(tmp_path, "--exclude", f"{tmp_path}/src,*_pb2.py") == ["old/a.py"]


def test_gitignore_is_honoured_but_not_for_what_is_named(tmp_path):
    write_files(
        tmp_path, {".gitignore": "\ufeffscratch/\r\nlocal*.py\r\n", ".git/info/exclude": "mine.py"}
    )
    tree(tmp_path, "a.py", "mine.py", "scratch/b.py", "scratch/local.py", "sub/local1.py")
    assert listed(tmp_path) == ["a.py"]
    assert listed(tmp_path / "scratch") == ["b.py"]
    assert listed(tmp_path, "--force-exclude", "mine.py") == ["mine.py"]
    assert len(listed(tmp_path, "--no-respect-gitignore")) == 5


def test_random_ignore_files_agree_with_git(tmp_path):
    chance = random.Random(3)
    folders = ["", "a/", "b/", "a/b/", "a/a/", "b/c d/"]
    tree(tmp_path, *(folder + name for folder in folders for name in ("x.py", "y1.py", "#é.py")))
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    patterns = ["a", "b/", "/a", "a/b", "*.py", "x.py", "/x.py", "y[0-9].py", "a/*", "**/b", "a/**"]
    patterns += ["*", "*/", "c d", "\\#*", "a/**/x.py", "?.py", "x.py  ", "[", "b/*.py", "y[^a].py"]
    git = [
        "git",
        "-c",
        "core.excludesFile=",
        "ls-files",
        "-z",
        "--others",
        "--exclude-standard",
        "*.py",
    ]
    for _ in range(150):
        ignores = {
            folder + ".gitignore": "\n".join(
                chance.choice(["", "", "!"]) + chance.choice(patterns) for _ in range(count)
            )
            for folder, count in (("", chance.randrange(4)), ("a/", chance.randrange(3)))
        }
        write_files(tmp_path, ignores)
        expected = subprocess.check_output(git, cwd=tmp_path).decode().split("\0")[:-1]
        found = [os.path.relpath(f, tmp_path) for p in projects(tmp_path) for f in p.files]
        assert found == sorted(expected), ignores


def test_links_cause_no_loops_and_no_doubles(tmp_path):
    tree(tmp_path, "pkg/a.py")
    (tmp_path / "pkg/loop").symlink_to(tmp_path)
    (tmp_path / "twin.py").symlink_to("pkg/a.py")
    (tmp_path / "broken.py").symlink_to("gone.py")
    os.mkfifo(tmp_path / "pipe.py")
    assert listed(tmp_path, ".", "pkg", "pkg/../pkg/a.py") == ["pkg/a.py"]
    assert listed(tmp_path, "twin.py") == ["twin.py"]


@pytest.mark.parametrize("marker", ["pyproject.toml", "setup.py", ".git/HEAD"])
def test_a_file_has_the_same_project_however_it_is_named(tmp_path, marker):
    tree(tmp_path, marker, "main.py", "pkg/__init__.py", "pkg/setup.py", "pkg/a.py")
    tree(tmp_path, "nested/pyproject.toml", "nested/b.py")
    whole, nested = projects(tmp_path)
    for path in ("pkg", "pkg/a.py"):
        (part,) = projects(tmp_path / path)
        assert part._replace(wanted=whole.wanted) == whole
        assert str(tmp_path / "main.py") in set(part.files) - part.wanted
    assert whole.cache_dir == str(tmp_path / ".ctlflow_cache")
    assert projects(tmp_path / "nested/b.py") == [nested]
    assert not set(nested.files) & set(whole.files)


def test_projects_without_a_marker(tmp_path):
    tree(
        tmp_path, "script.py", "other.py", "pkg/__init__.py", "pkg/sub/__init__.py", "pkg/sub/a.py"
    )
    (folder,) = projects(tmp_path, tmp_path / "script.py")
    assert (folder.root, len(folder.files), folder.loose) == (str(tmp_path), 5, False)
    (package,) = projects(tmp_path / "pkg/sub/a.py")
    assert (package.root, len(package.files), package.cache_dir) == (str(tmp_path), 3, None)
    assert projects(tmp_path / "pkg/sub")[0].files == package.files
    (script,) = projects(tmp_path / "script.py")
    assert (script.files, script.loose) == ((str(tmp_path / "script.py"),), True)
    assert script.cache_dir is None


def test_dotfiles_in_git_start_no_crawl_of_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    tree(tmp_path, ".git/HEAD", "Downloads/script.py", "work/big.py")
    (project,) = projects(tmp_path / "Downloads/script.py")
    assert project.loose


def test_cache_flags(tmp_path):
    tree(tmp_path, "a/setup.py", "b/setup.py")
    assert {p.cache_dir for p in projects(tmp_path, no_cache=True)} == {None}
    moved = {p.cache_dir for p in projects(tmp_path, cache_dir=str(tmp_path / "cache"))}
    assert [os.path.dirname(folder) for folder in moved] == [str(tmp_path / "cache")] * 2
