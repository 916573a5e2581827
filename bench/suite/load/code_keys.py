"""The keys that name a benchmark's code and its `rivals`. Files are checked to exist, and never run."""

import posixpath
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from bench.catalog.axes import parse_axis
from bench.catalog.ops.model import HUBS
from bench.catalog.parsers import Invalid, KeyPath, within
from bench.catalog.tuning import check_grid, check_keywords
from bench.records import Code
from bench.serialisation import Json
from bench.suite.load.referenced_files import ReferencedFiles, parse_function
from bench.suite.load.suite_keys import Benchmark, ToleranceSection

FUNCTION_KEYS = ("call", "reference", "setup", "canonical")
CPP_KEYS = ("sources", "cflags", "ldflags", "include", "library")

ROW_AXES = ("mode", "backend")  # the axes in which the cases of a row may differ, the outer one first
_CODE_KEYS = ("call", "setup", *CPP_KEYS)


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


@dataclass(frozen=True)
class Rival:
    """What one rival has in place of the benchmark's. A benchmark with no `rivals` has one, with no name."""

    name: str = ""
    code: Json = field(default_factory=dict)
    axes: dict[str, list[Any]] = field(default_factory=dict)
    tolerance: ToleranceSection | None = None
    kwargs: Json = field(default_factory=dict)
    tune: dict[str, list[Any]] = field(default_factory=dict)
    tune_path: KeyPath = ("tune",)  # where that is written

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Points an error in a key at this rival, if the key is its own."""
        try:
            yield
        except Invalid as error:
            if error.path and error.path[0] in self.code:
                error.path = ("rivals", self.name, *error.path)
            raise


def rivals_of(benchmark: Benchmark) -> list[Rival]:
    """The benchmark's `tune` is not for torch's own functions, if it has others to rank against them."""
    with within("tune"):
        check_grid(benchmark.tune)
    calls = {name: section.call or benchmark.call or "torch." for name, section in benchmark.rivals.items()}
    users = [n for n, call in calls.items() if call.startswith("torch.ops.") or not call.startswith("torch.")]
    rivals = []
    for name, section in benchmark.rivals.items():
        given = {key: getattr(section, key) for key in section.model_fields_set}
        axes = {}
        for axis in given.keys() & {*ROW_AXES, "dtype"}:
            with within("rivals", name, axis):
                axes[axis] = parse_axis(axis, given[axis])
        code = {key: given[key] for key in _CODE_KEYS if key in given}
        if not (section.call or benchmark.call):  # torch's own kernel, which needs none of the others' code
            code = {"setup": None, **{key: [] for key in CPP_KEYS}, **code}
        with within("rivals", name, "kwargs"):
            check_keywords(section.kwargs)
        rival = Rival(name, code, axes, section.tolerance, section.kwargs)
        if "tune" in given:
            with within(*(path := ("rivals", name, "tune"))):
                check_grid(section.tune)
            rival = replace(rival, tune=section.tune, tune_path=path)
        elif name in users or not users:  # a rival's own keyword fixes that key
            rival = replace(
                rival, tune={k: row for k, row in benchmark.tune.items() if k not in rival.kwargs}
            )
        rivals.append(rival)
    return rivals or [Rival(tune=benchmark.tune)]


def with_first_as_reference(keys: Json, first: Json) -> Json:
    """A rival's code keys, with the first rival's call as the reference if the benchmark names none."""
    if keys["reference"] or all(keys[key] == first[key] for key in _CODE_KEYS):
        return keys
    needs = ["setup"] * bool(first["setup"])
    needs += [key for key in ("sources", "library") if first[key] and first[key] != keys[key]]
    if needs:
        remedy = "put a plain function first, or give the benchmark a `reference`"
        raise Invalid(
            f"the first rival needs `{needs[0]}`, so it cannot check the others; {remedy}", "rivals"
        )
    return keys | {"reference": first["call"]}
