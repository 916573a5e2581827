"""The keys of a benchmark that name the user's code. Its files are checked to exist, and never run."""

import posixpath
import shlex
import sys
from collections.abc import Sequence
from typing import Any

from bench.catalog.ops.model import HUBS
from bench.catalog.parsers import Invalid, within
from bench.records import Code
from bench.serialisation import Json
from bench.suite.referenced_files import ReferencedFiles, parse_function

FUNCTION_KEYS = ("call", "reference", "setup", "canonical")
CPP_KEYS = ("sources", "cflags", "ldflags", "include", "library")


def parse_model(value: object) -> tuple[str, str | None]:
    """The canonical name of a model, and the file that holds its factory if the name gives one."""
    hub, _, name = str(value).strip().partition(":")
    if hub.lower() in HUBS and name.strip():
        return f"{hub.lower()}:{name.strip()}", None
    try:
        return parse_function(value)
    except Invalid:
        forms = "file.py:factory, package.module:factory, timm:NAME or hf:NAME"
        raise Invalid(f"expected a model as {forms}, not {value!r}") from None


def parse_code(
    bound: Json, named: Sequence[str], imports: Sequence[str], files: ReferencedFiles, model: bool = False
) -> Code:
    """`bound` is the benchmark's keys with `$names` replaced. `named` lists the function keys that it has."""
    fields: Json = {}
    digests = {name: files.digest(name) for name in imports if name.endswith(".py")}
    for role in named:
        with within(role):
            fields[role], file = (parse_model if model else parse_function)(bound[role])
            if file:
                digests[file] = files.digest(file)
    for key in CPP_KEYS:
        with within(key):
            fields[key] = tuple(_words(key, bound[key]))
            for name in fields[key] if key in ("sources", "library") else ():
                digests[name] = files.digest(name)
    for key in ("cflags", "ldflags", "include"):
        if fields[key] and not fields["sources"]:
            raise Invalid(f"`{key}` is for compiling `sources`, and there are none", key)
    for folder in fields["include"]:
        with within("include"):
            if not files.locate(folder).is_dir():
                raise Invalid(f"no folder {folder} (looked in {files.root})")
    return Code(str(files.root), imports=tuple(imports), files=digests, **fields)


def _words(key: str, given: Any) -> list[str]:
    """A `$name` in the list may itself stand for a list, and flags may be typed as on a command line."""
    if isinstance(given, list):
        return [word for item in given for word in _words(key, item)]
    if not key.endswith("flags"):
        return [posixpath.normpath(str(given).replace("\\", "/"))]
    lexer = shlex.shlex(str(given), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if sys.platform == "win32" else "\\"  # there, a backslash is part of a path
    try:
        return list(lexer)
    except ValueError as error:
        raise Invalid(f"cannot read the flags {given!r}: {error}") from error
