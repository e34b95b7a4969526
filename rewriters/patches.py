"""Changes as a unified diff."""

from __future__ import annotations

import io
import os
import re

from ..analyzers.hunks import Hunk, hunks

_LINES_OF_CONTEXT = 3


def unified_diff(name: str, before: bytes, after: bytes) -> bytes:
    """A patch for `git apply` or `patch -p1`. It is bytes, as the file is."""
    old, new = _git_lines(before), _git_lines(after)
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if groups and hunk.old.start - groups[-1][-1].old.stop <= 2 * _LINES_OF_CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    patch = [b"--- %s\n+++ %s\n" % (_git_name(f"a/{name}"), _git_name(f"b/{name}"))]
    for group in groups:
        first, last = group[0], group[-1]
        lead = min(first.old.start, _LINES_OF_CONTEXT)
        tail = min(len(old) - last.old.stop, _LINES_OF_CONTEXT)
        extents = [
            number
            for start, stop in ((first.old.start, last.old.stop), (first.new.start, last.new.stop))
            for number in (start - lead + 1, stop - start + lead + tail)
        ]
        patch.append(b"@@ -%d,%d +%d,%d @@\n" % tuple(extents))
        at = first.old.start - lead
        for hunk in group:
            patch += _marked(b" ", old[at : hunk.old.start])
            patch += _marked(b"-", old[hunk.old.start : hunk.old.stop])
            patch += _marked(b"+", new[hunk.new.start : hunk.new.stop])
            at = hunk.old.stop
        patch += _marked(b" ", old[at : at + tail])
    return b"".join(patch)


def _git_lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()


def _marked(sign: bytes, lines: list[bytes]) -> list[bytes]:
    unfinished = b"\n\\ No newline at end of file\n"
    return [sign + line + (b"" if line.endswith(b"\n") else unfinished) for line in lines]


def _git_name(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'["\\\x00-\x1f\x7f]', lambda match: b"\\%03o" % ord(match[0]), raw)
    if escaped != raw:
        return b'"%s"' % escaped
    return raw + b"\t" * (b" " in raw)
