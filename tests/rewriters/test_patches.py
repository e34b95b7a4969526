import random
import subprocess

from ctlflow.rewriters.patches import unified_diff
from support.command_line import write_files


def test_git_applies_the_patch_of_any_change(tmp_path):
    rng = random.Random(0)
    lines = [b"a\n", b"b\n", b"\n", b"c\r\n", b"\xe9\n", b"-- x\n", b"\x0c\n", b"d\re\n"]
    names = ["with space.py", 'quo"te.py', "é.py", "tab\t.py", *(f"d/{n}.py" for n in range(100))]
    before, after = {}, {}
    for name in names:
        old = rng.choices(lines, k=rng.randint(1, 60))
        new = [*old, b"end"] if rng.random() < 0.3 else [b"start\n", *old]
        for _ in range(rng.randint(0, 6)):
            at = rng.randrange(1, len(new) + 1) - (new[-1] == b"end")
            new[at : at + rng.randint(0, 3)] = rng.choices(lines, k=rng.randint(0, 3))
        before[name], after[name] = b"".join(old) + rng.choice([b"", b"last"]), b"".join(new)
    write_files(tmp_path, before)
    patch = b"".join(unified_diff(name, before[name], after[name]) for name in names)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=tmp_path, check=True)
    assert {name: (tmp_path / name).read_bytes() for name in names} == after


def test_a_patch_shows_only_what_changed():
    before = b"".join(b"%d\n" % number for number in range(20))
    patch = unified_diff("a.py", before, before.replace(b"\n9\n", b"\nnine\n"))
    assert patch == (
        b"--- a/a.py\n+++ b/a.py\n@@ -7,7 +7,7 @@\n 6\n 7\n 8\n-9\n+nine\n 10\n 11\n 12\n"
    )
