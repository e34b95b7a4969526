"""Checking many small rewrites in one run of the worker, since each run imports TensorFlow."""

import textwrap
from typing import NamedTuple

from ctlflow.analyzers.findings import Definition
from ctlflow.runtime_check.requests import ChangedFile, Rewrite, VerifyOptions
from ctlflow.runtime_check.verify import plan_files, run_planned, verify_rewrites


def module(text):
    """A file's text, with the usual import unless it has its own."""
    text = textwrap.dedent(text).lstrip("\n")
    return text if "import tensorflow" in text else "import tensorflow as tf\n" + text


def verify_pairs(folder, pairs, **options):
    """By name, the verification of each `(function, before, after)`."""
    planned = []
    for name, (function, *texts) in pairs.items():
        own = folder / name.replace(" ", "_")
        own.mkdir()
        paths = [own / "before.py", own / "after.py"]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(module(text))
        planned += plan_files(*map(str, paths), str(own), [function])
    return dict(zip(pairs, run_planned(planned, VerifyOptions(**options)), strict=True))


class Repair(NamedTuple):
    """A faulty program, and replacements in its text that mend it rightly and wrongly."""

    callers: str
    text: str
    right: dict
    wrong: dict | None = None
    readings: tuple = ()
    changes: tuple = ()


def verify_repairs(folder, repairs):
    """By `(name, "right" or "wrong")`, the verification of each repair."""
    rewrites = {}
    for name, repair in repairs.items():
        path = folder / name.replace(" ", "_") / "program.py"
        path.parent.mkdir()
        path.write_text(before := module(repair.text))
        callers = tuple(Definition(str(path), caller) for caller in repair.callers.split())
        for kind in ("right", "wrong") if repair.wrong else ("right",):
            after = before
            for old, new in getattr(repair, kind).items():
                assert old in after, (name, old)
                after = after.replace(old, new)
            files = (ChangedFile(str(path), before, after),)
            declared = repair.readings, repair.changes
            rewrites[name, kind] = Rewrite(files, str(path.parent), callers, *declared)
    answers = verify_rewrites(list(rewrites.values()), VerifyOptions())
    return dict(zip(rewrites, answers, strict=True))


def unexpected(verifications, verdict):
    return {
        name: f"{v.verdict}: {v.reason}"
        for name, v in verifications.items()
        if v.verdict != verdict
    }
