"""Which TensorFlow and Keras a file was written for, and which it is meant to run on."""

from __future__ import annotations

import ast
import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .project import Options

FIRST_WITH_KERAS_3 = (2, 16)

_REQUIREMENT_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|(uv|poetry|pdm|Pipfile)\.lock"
    r"|.*requirements.*\.(txt|in)"
)
_PACKAGE = r"(?<![\w./-])(tensorflow(?:[-_](?:cpu|gpu|macos))?|tf[-_]keras|keras)(?:\[[\w,-]*\])?"
_SPECIFIERS = r"((?:[ ,]*(?:[<>]=?|[=~!]=|\^|~) *\d[\w.*]*)+)"
# One pattern for PEP 508 strings, Poetry and Pipfile tables, and conda lists.
_REQUIREMENT = re.compile(
    rf"""{_PACKAGE}(?:(?: *\(?| *= *(?:\{{ *version *= *)?["']){_SPECIFIERS}"""
    r"""| *= *(?:\{ *version *= *)?["']?(\d+(?:\.\d+)*)|(?=["'\s;,]|$))""",
    re.IGNORECASE,
)
# A lock file also repeats what other packages and their extras ask for, which binds nobody.
_LOCKED_NAME = r'"(keras|tensorflow(?:-cpu|-gpu|-macos)?)"'
_LOCKED = re.compile(
    rf'{_LOCKED_NAME}(?:\nversion = "|: \{{[^{{}}]*"version": "==)(\d+\.\d+)',
)
_RELEASES = [(1, minor) for minor in range(16)] + [
    (major, minor) for major in (2, 3) for minor in range(40)
]

TF1_ONLY_NAMES = (
    *("placeholder", "placeholder_with_default", "Session", "InteractiveSession", "contrib"),
    *("get_variable", "variable_scope", "global_variables_initializer", "reset_default_graph"),
    *("initialize_all_variables", "random_normal", "random_uniform", "truncated_normal"),
    *("set_random_seed", "get_default_graph", "assign", "assign_add", "to_float", "py_func"),
)
_TF1_NAME = re.compile(rf"\.(?:{'|'.join(TF1_ONLY_NAMES)})\b")
_TENSORFLOW_ALIAS = re.compile(r"import (?:[\w. ]+,)* *tensorflow(?: as (\w+))?[ \t]*(?:[#,;\n]|$)")
# Fixes pin control flow to `compat.v1`, and that must not change what the file was written for.
_COMPAT_V1 = re.compile(r"compat\.v1\b(?!\.(?:where|cond|case|while_loop|map_fn)\b)")
_KERAS_3_USE = re.compile(
    r"keras\.(?:src\.)?(?:ops|random|tree)\b"
    r"|keras import (?:[\w, ]*|\([\w,\s]*)\bops\b"
)
_KERAS_2_USE = re.compile(
    r"keras\.(?:(?:src\.)?engine|layers\.experimental|optimizers\.legacy|utils\.(?:generic|tf|np)_utils)\b"
    r"|import [\w, ]*\btf_keras\b|from tf_keras\b|from tensorflow\.python\.keras\b"
    r"""|TF_USE_LEGACY_KERAS["']\] *= *["'](?:1|[Tt]rue)"""
)


class Versions(NamedTuple):
    """None means that the evidence leaves it open."""

    tensorflow: int | None = None
    keras: int | None = None
    written_for_tf1: bool = False
    """`import tensorflow` means TF1 in this file, whatever the target is."""

    @property
    def moves_to_tf2(self) -> bool:
        """`import tensorflow` meant TF1 to the author, and will mean TF2."""
        return self.written_for_tf1 and self.tensorflow == 2


def versions_of(text: str, tree: ast.Module, declared: Versions, options: Options) -> Versions:
    """The major versions that a file is to run on."""
    tf1 = declared.tensorflow == 1 or _uses_tf1_names(text, tree)
    tensorflow, keras = (1, 2) if tf1 else (declared.tensorflow, declared.keras)
    if "keras" in text and not tf1:
        keras = 3 if _KERAS_3_USE.search(text) else 2 if _KERAS_2_USE.search(text) else keras
    if options.tensorflow_version:
        tensorflow = options.tensorflow_version[0]
        if len(options.tensorflow_version) > 1 and not _asks_for_keras_2(text):
            keras = 3 if options.tensorflow_version >= FIRST_WITH_KERAS_3 else 2
    return Versions(tensorflow, options.keras_version or keras, tf1)


def _asks_for_keras_2(text: str) -> bool:
    return "tf_keras" in text or "TF_USE_LEGACY_KERAS" in text


def _uses_tf1_names(text: str, tree: ast.Module) -> bool:
    imported = _TENSORFLOW_ALIAS.search(text)
    if imported is None or _COMPAT_V1.search(text):
        return False
    alias = imported[1] or "tensorflow"
    if not any(text.endswith(alias, 0, name.start()) for name in _TF1_NAME.finditer(text)):
        return False
    used = {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == alias
    }
    # Code that serves both versions, or runs TF1 eagerly, builds no TF1 graph for certain.
    either = {"function", "__version__", "enable_eager_execution", "executing_eagerly"}
    return not used.isdisjoint(TF1_ONLY_NAMES) and used.isdisjoint(either)


def declared_versions(folder: str, root: str, known: dict[str, Versions]) -> Versions:
    """What the nearest requirements at or above `folder` settle. `known` holds earlier answers."""
    if folder not in known:
        parent = os.path.dirname(folder)
        declared = _versions_required("\n".join(requirement_texts(folder)))
        if declared is None and len(folder) > len(root) and parent != folder:
            declared = declared_versions(parent, root, known)
        known[folder] = declared or Versions()
    return known[folder]


def requirement_texts(folder: str) -> Iterator[str]:
    try:
        listed = os.listdir(folder)
    except OSError:
        return
    names = sorted(filter(_REQUIREMENT_FILE.fullmatch, listed))
    if "requirements" in listed:
        names += sorted(glob.glob("requirements/*.txt", root_dir=folder))
    for name in names:
        try:
            with open(os.path.join(folder, name), encoding="utf-8-sig", errors="replace") as file:
                text = file.read()
        except OSError:
            continue
        if name.endswith(".lock"):
            yield "\n".join(f"{package}={release}" for package, release in _LOCKED.findall(text))
        else:
            yield re.sub(r"#.*", "", text)


def _versions_required(text: str) -> Versions | None:
    tensorflow, keras = set(_RELEASES), set(_RELEASES)
    mentioned = legacy_keras = False
    for package, specifiers, exact in _REQUIREMENT.findall(text):
        mentioned = True
        package = package.lower()
        if package.startswith("tf"):
            legacy_keras = True
        elif specifiers or exact:
            releases = keras if package == "keras" else tensorflow
            releases &= _allowed(specifiers or f"=={exact}.*")
    if not mentioned:
        return None
    bundled = {3 if release >= FIRST_WITH_KERAS_3 else 2 for release in tensorflow}
    keras_major = _only({major for major, _ in keras if major > 1}) or _only(bundled)
    return Versions(
        _only({min(major, 2) for major, _ in tensorflow}), 2 if legacy_keras else keras_major
    )


def _allowed(specifiers: str) -> set[tuple[int, int]]:
    """The minor releases of which some patch release meets `specifiers`."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    poetry_free = re.sub(r"\^ *(\d+)([\d.]*)", r">=\1\2,==\1.*", specifiers)
    poetry_free = re.sub(r"~ *(\d+\.\d+)[\d.]*", r"==\1.*", poetry_free)
    try:
        wanted = SpecifierSet(re.sub(r"(?<=[\d*]) +(?=[<>=!~])", ",", poetry_free))
    except InvalidSpecifier:
        return set(_RELEASES)
    patches = {"0", "99", *re.findall(r"\d+\.\d+\.(\d+)", specifiers)}
    return {
        (major, minor)
        for major, minor in _RELEASES
        if any(f"{major}.{minor}.{patch}" in wanted for patch in patches)
    }


def _only(majors: set[int]) -> int | None:
    return min(majors) if len(majors) == 1 else None
