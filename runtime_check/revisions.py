"""Files as they were at a git revision."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence

from .requests import VerifyError


def _git(folder: str, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError as error:
        raise VerifyError(f"git cannot run: {error.strerror}; --against needs it") from error
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split("\n")[0].split())
        raise VerifyError(f"git says: {cause}; --against needs a revision of this repository")
    return done.stdout


def changed_since(revision: str, folder: str) -> tuple[str, dict[str, bytes]]:
    """The repository's root and, by each changed file's path now, its bytes then."""
    root = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).rstrip("\r\n")
    named = _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    commit = named.decode().strip()
    listing = _git(
        root, "diff", "--name-status", "-z", "--find-renames", "--diff-filter=MR", commit
    )
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    changed = {}
    for status in fields:
        old = next(fields)
        new = next(fields) if status.startswith("R") else old
        if new.endswith((".py", ".ipynb")):
            data = _git(root, "cat-file", "--filters", f"{commit}:{old}")
            changed[os.path.normpath(os.path.join(root, new))] = data
    return os.path.normpath(root), changed


def is_below(path: str, folders: Sequence[str]) -> bool:
    real = os.path.realpath(path)
    return any(
        real == f or real.startswith(os.path.join(f, "")) for f in map(os.path.realpath, folders)
    )
