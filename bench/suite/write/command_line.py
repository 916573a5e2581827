"""Turns the words of `bench time` into the suite that they stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.catalog import parsers
from bench.catalog.axes import AXES
from bench.catalog.ops.custom import map_specs
from bench.catalog.parsers import AmbiguousText, Invalid, KeyPath
from bench.errors import BenchError, reraising
from bench.records import resolve_path
from bench.serialisation import Json, nested
from bench.suite.load.referenced_files import parse_function
from bench.suite.load.yaml_document import TypedText

SWEPT = "n"  # the matrix key of a sweep

_SHAPE = re.compile(r"\d+(?:[x×X]\d+)*[x×X]\d*")  # 4096x is a vector, since 4096 is a number
_KEYWORD = re.compile(r"([^\W\d]\w*)=(.*)", re.DOTALL)
_RIVAL = re.compile(r"(?:(?P<name>[^=@]+)=)?(?P<call>.*?)(?P<options>(?:@[\w-]+(?:=[^@]*)?)*)", re.DOTALL)
_TOKEN = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|.""", re.DOTALL)


@dataclass(frozen=True)
class TypedCalls:
    """The calls and arguments as they were typed, in the current folder."""

    calls: Sequence[str]
    args: Sequence[str]
    reference: str | None
    tolerance: Sequence[str]
    axes: Json
    timeout: float | None = None
    tune: Sequence[str] = ()

    def suite(self, folder: Path) -> tuple[Json, list[Json]]:
        """The head and the benchmarks of a suite that is to lie in `folder`."""
        rivals = self._rivals(folder)
        first = _parts(self.calls[0])[1]
        shared: Json = {"name": re.split("[.:]", first)[-1], "op": "custom", "rivals": rivals}
        (name, only), *others = rivals.items()
        if not others and name == first and isinstance(only, dict) and only.keys() == {"call", "tune"}:
            shared = _non_empty(shared | {"rivals": None}) | only  # its configurations are names enough
        if self.reference:
            shared["reference"] = _relocated(self.reference, folder)
        if self.tolerance:
            shared["tolerance"] = dict(
                map(_limit, (part for each in self.tolerance for part in each.split(",")))
            )
        if self.timeout is not None:
            shared["timeout"] = self.timeout
        axes = {name: _one_or_list(values) for name, values in self.axes.items() if values}
        points = [_with_files_from(folder, point) for point in _points(self.args)]
        return {"suite": "time"}, [shared | _non_empty(part) | axes for part in _sweep(points)]

    def hint(self) -> str | None:
        """For calls that failed: the likely cause, if they were given no tensor."""
        specs: list[Json] = []
        map_specs(_points(self.args)[0], lambda spec, _: specs.append(spec))
        forms = "write a shape as --arg 256x256, and a vector's as --arg 256x"
        return None if specs else f"No argument is a tensor: {forms}."

    def _rivals(self, folder: Path) -> Json:
        rivals: Json = {}
        grid = _grid(self.tune, "--tune")
        for at, typed in enumerate(self.calls):
            given, written, options = _parts(typed)
            keys, call = _own_keys(options, typed), _relocated(written, folder)
            if grid and (at or len(self.calls) == 1):  # the first of several is the baseline
                fixed = keys.get("kwargs", {})
                keys["tune"] = {k: row for k, row in grid.items() if k not in fixed} | keys.get("tune", {})
            untuned = (each for each in options if each.partition("=")[0] not in keys.get("tune", ()))
            name = given or "@".join([written, *untuned])
            if given in rivals:
                raise BenchError(f"two calls are named {name!r}")
            while name in rivals:  # the same call twice shows the noise
                name += "'"
            rivals[name] = {"call": call, **keys} if keys else call
        return rivals


def _parts(typed: str) -> tuple[str | None, str, list[str]]:
    """The name, call and options of NAME=CALL@OPTION@OPTION."""
    found = _RIVAL.fullmatch(typed)
    assert found
    return found["name"], found["call"], found["options"].split("@")[1:]


def _own_keys(options: Sequence[str], typed: str) -> Json:
    """An option is a mode, a dtype, a keyword argument, or a list of values to tune one over."""
    grid = _grid([each for each in options if "=" in each], typed)
    keys: Json = {
        "kwargs": {name: row[0] for name, row in grid.items() if len(row) == 1},
        "tune": {name: row for name, row in grid.items() if len(row) > 1},
    }
    for word in (each for each in options if "=" not in each):
        try:
            AXES[axis := "dtype"].parse(word)
        except Invalid:
            axis = "mode"
        if keys.setdefault(axis, word) != word:
            raise BenchError(f"{typed}: a call has one {axis}; give it again for another")
    return _non_empty(keys)


def _grid(typed: Sequence[str], where: str) -> dict[str, list[Any]]:
    grid = {}
    for text in typed:
        if not (found := _KEYWORD.fullmatch(text.strip())):
            raise BenchError(
                f"{where}: expected a keyword and its values, as in block=32,64,128, not {text!r}"
            )
        with reraising(BenchError, BenchError, f"{where} {text}: "):
            if found[1] in grid:
                raise BenchError(f"{found[1]} is given twice")
            grid[found[1]] = [
                item.strip() if _SHAPE.fullmatch(item.strip()) else _value(item) for item in _items(found[2])
            ]
    return grid


def _relocated(call: str, folder: Path) -> str:
    """The call as a suite in `folder` names it."""
    with reraising(Invalid, BenchError):
        canonical, file = parse_function(call)
    place, _, function = canonical.rpartition(":") if ":" in canonical else canonical.partition(".")
    if not file and folder != Path.cwd() and Path(f"{place}.py").is_file():
        file = f"{place}.py"  # a module beside the command cannot be imported from another folder
    return f"{_from(folder, file)}:{function}" if file else call


def _from(folder: Path, file: str) -> str:
    if folder == Path.cwd() or file.startswith("~") or Path(file).is_absolute():
        return file
    return Path(os.path.relpath(resolve_path(Path.cwd(), file), folder)).as_posix()


def _with_files_from(folder: Path, point: Json) -> Json:
    def relocate(spec: Json, _: KeyPath) -> Json:
        return spec | {"file": _from(folder, spec["file"])} if isinstance(spec.get("file"), str) else spec

    return dict(map_specs(point, relocate))


def _limit(typed: str) -> tuple[str, Any]:
    if not (found := _KEYWORD.fullmatch(typed.strip())):
        raise BenchError(f"--tolerance: expected a limit such as atol=1e-3 or sqnr_db=35, not {typed!r}")
    return found[1], _value(found[2])


def _one_or_list(values: Sequence[str]) -> Any:
    words = [int(word) if word.isdecimal() else word for value in values for word in value.split(",")]
    return words[0] if len(words) == 1 else words


def _non_empty(keys: Json) -> Json:
    return {name: value for name, value in keys.items() if value}


def _points(typed: Sequence[str]) -> list[Json]:
    """The arguments at each point of the sweep. Several lists move together."""
    args: list[list[Any]] = []
    kwargs: dict[str, list[Any]] = {}
    for text in typed:
        keyword = _KEYWORD.fullmatch(text)
        with reraising(BenchError, BenchError, f"--arg {text}: "):
            values = [_value(item) for item in _items(keyword[2] if keyword else text)]
            if keyword and keyword[1] in kwargs:
                raise BenchError(f"{keyword[1]} is given twice")
        if keyword:
            kwargs[keyword[1]] = values
        else:
            args.append(values)
    lengths = sorted({len(values) for values in (*args, *kwargs.values())} - {1}) or [1]
    if len(lengths) > 1:
        counts = f"one has {lengths[0]} items and another {lengths[1]}"
        raise BenchError(f"--arg: lists move together, so they must be of one length, but {counts}")
    points = [
        {
            "args": [values[at % len(values)] for values in args],
            "kwargs": {name: values[at % len(values)] for name, values in kwargs.items()},
        }
        for at in range(lengths[0])
    ]
    return list({repr(point): point for point in points}.values())


def _items(text: str) -> list[str]:
    """The text between the commas that are outside brackets and quotes."""
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    if any(re.match(r"0\d", item) for item in items[1:]):
        raise BenchError("a comma separates the items of a sweep; write one number as 1024 or 0.05")
    return items


def _value(typed: str) -> Any:
    text = typed.strip()
    if _SHAPE.fullmatch(text):
        with reraising(Invalid, BenchError):
            return {"shape": parsers.shape(text.rstrip("x×X"))}
    if text.startswith("(") and text.endswith(")"):  # a tuple, as Python writes it
        text = f"[{text[1:-1]}]"
    if not text or text.startswith("#"):
        raise BenchError("expected a shape such as 256x256, or a value")
    return _plain(TypedText(text).root)


def _plain(value: Any) -> Any:
    """A value as the suite's writer needs it, which would put ambiguous text in quotes."""
    if isinstance(value, AmbiguousText):
        if value != "None":
            raise BenchError(f"{value} would reach the kernel as text; write {value.meant}, or quote it")
        return None
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, str):
        return f"${value}" if value.startswith("$") else str(value)
    return float(value) if isinstance(value, float) else value


def _sweep(points: Sequence[Json]) -> Iterator[Json]:
    """The keys of each benchmark. `n` is the first number that differs at every point, if there is one."""
    leaves = [dict(nested(point)) for point in points]
    columns = {path: [each.get(path) for each in leaves] for path in leaves[0]}
    numeric = (row for row in columns.values() if all(type(value) in (int, float) for value in row))
    sizes = next((row for row in numeric if len(set(row)) == len(points) > 1), None)
    if sizes is None:
        yield from points
        return
    swept = {path for path, row in columns.items() if repr(row) == repr(sizes)}
    templates = [_with_variable(point, swept) for point in points]
    if len(set(map(repr, templates))) == 1:
        yield templates[0] | {"matrix": {SWEPT: sizes}}
    else:  # a matrix would combine every size with every other
        yield from (each | {"matrix": {SWEPT: [size]}} for each, size in zip(templates, sizes, strict=True))


def _with_variable(value: Any, swept: set[KeyPath], path: KeyPath = ()) -> Any:
    if isinstance(value, dict):
        return {name: _with_variable(item, swept, (*path, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_variable(item, swept, (*path, at)) for at, item in enumerate(value)]
    return f"${SWEPT}" if path in swept else value
