"""Writes files so that a full disk, a refusal or Ctrl-C leaves each one whole."""

from __future__ import annotations

import errno
import os
import signal
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from ..analyzers.findings import Fix, Problem


def linked_files(paths: Iterable[str], fixes: Iterable[Fix]) -> list[list[str]]:
    """`paths` in groups that must be saved together, because a fix spans them."""
    groups = {path: frozenset([path]) for path in paths}
    for fix in fixes:
        joined = frozenset().union(*(groups.get(edit.path, ()) for edit in fix.edits))
        groups.update(dict.fromkeys(joined, joined))
    return sorted(map(sorted, set(groups.values())))


def save_together(contents: Mapping[str, tuple[bytes, bytes]]) -> Problem | None:
    """Replace each file's old content with its new one: in all of them, or in none."""
    path = ""
    try:
        with ExitStack() as stack:
            staged = {}
            for path, (old, new) in contents.items():
                _refuse_read_only(path)
                # The old content is staged too, so that going back needs no room on the disk.
                versions = (new, old) if len(contents) > 1 else (new,)
                staged[path] = [stack.enter_context(_staged(path, data)) for data in versions]
            for path, (old, _) in contents.items():
                with open(path, "rb") as file:
                    if file.read() != old:
                        return Problem(path, "it changed while it was being fixed; run again")
            with _without_interrupts(), ExitStack() as undo:
                for path, (new_copy, *old_copies) in staged.items():
                    target = os.path.realpath(path)
                    os.replace(new_copy, target)
                    for old_copy in old_copies:
                        undo.callback(os.replace, old_copy, target)
                undo.pop_all()
    except OSError as error:
        remedy = "free some space" if error.errno in _FULL else "make it and its folder writable"
        return Problem(path, f"it was not written ({error.strerror}); {remedy}")
    return None


def write_atomically(path: str, data: bytes) -> None:
    """Replace or create `path`. Raises OSError."""
    with _staged(path, data) as copy:
        os.replace(copy, os.path.realpath(path))


_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _refuse_read_only(path: str) -> None:
    """Renaming over a file ignores its mode, and so does `os.access` for root."""
    if not os.stat(path).st_mode & 0o222 or not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "Read-only file")


@contextmanager
def _staged(path: str, data: bytes) -> Iterator[str]:
    """A scratch file with `data`, beside the file that `path` leads to, with its mode and owner."""
    folder = os.path.dirname(os.path.realpath(path))
    scratch = os.path.join(folder, f".ctlflow-{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            with suppress(FileNotFoundError):
                status = os.stat(path)
                if hasattr(os, "chown"):
                    with suppress(OSError):
                        os.chown(scratch, status.st_uid, status.st_gid)
                os.chmod(scratch, stat.S_IMODE(status.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield scratch
    finally:
        with suppress(OSError):
            os.unlink(scratch)


@contextmanager
def _without_interrupts() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect when the block has ended."""
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught:
            signal.raise_signal(number)
