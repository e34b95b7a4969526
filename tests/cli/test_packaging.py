import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("analyzers", "cli", "rewriters", "runtime_check")


def test_the_wheel_holds_every_source_file_and_nothing_else(tmp_path):
    copy = tmp_path / "copy"
    for name in (*PACKAGES, "tests"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (*ROOT.glob("*.py"), ROOT / "pyproject.toml", ROOT / "README.md"):
        shutil.copy(path, copy)
    files = [path for name in PACKAGES for path in (copy / name).rglob("*") if path.is_file()]
    expected = {f"ctlflow/{path.relative_to(copy).as_posix()}" for path in files}
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, copy]
    done = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {*expected, "ctlflow/__main__.py"}
