"""Binding `$names`, and matching a case against `exclude` and `when`."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from bench import wording
from bench.catalog import values
from bench.catalog.axes import AXES, parse_axis
from bench.catalog.op import Op
from bench.catalog.values import Invalid, Path, within
from bench.records import Json

_VARIABLE = re.compile(r"\$([^\W\d][\w-]*)")


def variables(value: Any, path: Path = ()) -> Iterator[tuple[str, Path]]:
    """Each `$name` that is a whole value, and where it stands."""
    if isinstance(value, str) and (found := _VARIABLE.fullmatch(value)):
        yield found[1], path
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from variables(item, (*path, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from variables(item, (*path, index))


def resolve(name: str, known: Collection[str]) -> str | None:
    """The known name that this one means. Letter case counts only where it tells two apart."""
    alike = [name] if name in known else [other for other in known if values.key(other) == values.key(name)]
    return alike[0] if len(alike) == 1 else None


def bind(value: Any, point: Mapping[str, Any]) -> Any:
    """`value` with each `$name` replaced. A leading `$$` stands for a plain `$`."""
    if isinstance(value, str):
        if found := _VARIABLE.fullmatch(value):
            return point[resolve(found[1], point) or found[1]]
        return value[1:] if value.startswith("$$") else value
    if isinstance(value, Mapping):
        return {name: bind(item, point) for name, item in value.items()}
    return [bind(item, point) for item in value] if isinstance(value, list) else value


class Condition:
    """Keys with the values that each may have; it holds where all of them match."""

    def __init__(self, given: Json, op: Op, matrix: Mapping[str, list[Any]]) -> None:
        self.axes: dict[str, list[Any]] = {}
        self._matrix: dict[str, list[Any]] = {}
        self._params: dict[str, list[Any]] = {}
        for typed, value in given.items():
            with within(typed):
                self._add(typed.removeprefix("$"), value, op, matrix)

    def _add(self, typed: str, value: Any, op: Op, matrix: Mapping[str, list[Any]]) -> None:
        if values.key(typed) in AXES:
            self.axes[values.key(typed)] = parse_axis(values.key(typed), value)
        elif name := resolve(typed, matrix):
            param = op.params.get(values.key(name))
            parse = param.parse if param and param.parse else _plain
            wanted = _alternatives(value, parse)
            self._matrix[name] = [item for item in matrix[name] if set(wanted) & set(_spelt(item, parse))]
            if not self._matrix[name]:
                raise Invalid(f"{name} is never {value!r}; the matrix gives it {list(matrix[name])}")
        elif name := resolve(typed, op.params):
            self._params[name] = _alternatives(value, op.params[name].parse or _plain)
        else:
            raise Invalid(f"unknown key {typed!r}{wording.suggestion(typed, [*AXES, *matrix, *op.params])}")

    def at_point(self, point: Json) -> bool:
        return all(point[name] in wanted for name, wanted in self._matrix.items())

    def at_params(self, params: Json) -> bool:
        return all(repr(params[name]) in wanted for name, wanted in self._params.items())

    def at_axes(self, axes: Json) -> bool:
        return all(axes[name] in wanted for name, wanted in self.axes.items())

    @property
    def needs_point_alone(self) -> bool:
        return not self.axes and not self._params


def _plain(value: Any) -> Any:
    """One form for the spellings of a shape or a number; anything else as it is."""
    for parse in (values.shape, values.number):
        try:
            return parse(value)
        except Invalid:
            continue
    return value


def _spelt(value: Any, parse: Any) -> list[str]:
    try:
        return [repr(parse(value))]
    except Invalid:
        return [repr(_plain(value))]


def _alternatives(value: Any, parse: Any) -> list[str]:
    """A list may be one value, such as a shape, or several to choose from."""
    candidates = [value, *value] if isinstance(value, list) else [value]
    return [spelling for candidate in candidates for spelling in _spelt(candidate, parse)]
