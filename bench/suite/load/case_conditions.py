"""Matches a case against an item of `exclude`, or the `when` of `expect`."""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.axes import AXES, parse_axis
from bench.catalog.op import Op
from bench.catalog.parsers import Invalid, within
from bench.catalog.tensor_specs import DescribeFile
from bench.serialisation import Json
from bench.suite.load.matrix_variables import resolve

Parser = Callable[[Any], Any]


class CaseCondition:
    """Some keys, each with the values that it may have. A case matches if all of the keys do."""

    def __init__(
        self,
        given: Json,
        op: Op,
        matrix: Mapping[str, list[Any]],
        axis_keys: Mapping[str, str],
        describe: DescribeFile,
        rivals: Collection[str],
        tuned: Mapping[str, list[Any]],
    ) -> None:
        self._axes: dict[str, list[Any]] = {}
        self._matrix: dict[str, set[str]] = {}
        self._params: dict[str, set[str]] = {}
        self._config: dict[str, set[str]] = {}
        params = {} if op.takes_args else op.params
        by_param = {name: partial(param.canonical, describe=describe) for name, param in params.items()}
        for written, value in given.items():
            typed = written.removeprefix("$")
            with within(written):
                if (axis := axis_keys.get(typed, parsers.key(typed))) in AXES:
                    self._axes[axis] = parse_axis(axis, value)
                elif rivals and axis == "rival":
                    self._axes[axis] = [
                        _rival(name, rivals) for name in (value if isinstance(value, list) else [value])
                    ]
                elif name := resolve(typed, tuned):
                    self._config[name] = _selected_items(name, value, tuned[name], _normalised, "`tune`")
                elif name := resolve(typed, matrix):
                    parse = by_param.get(parsers.key(name), _normalised)
                    self._matrix[name] = _selected_items(name, value, matrix[name], parse, "the matrix")
                elif name := resolve(typed, by_param):
                    self._params[name] = _alternatives(value, by_param[name])
                else:
                    known = [*AXES, *["rival"] * bool(rivals), *tuned, *matrix, *by_param]
                    raise Invalid(f"unknown key {typed!r}{wording.suggestion(typed, known)}")

    def matches_point(self, point: Json) -> bool:
        return all(_text(point[name]) in wanted for name, wanted in self._matrix.items())

    def matches_params(self, params: Json) -> bool:
        return all(_text(params[name]) in wanted for name, wanted in self._params.items())

    def matches_axes(self, axes: Json) -> bool:
        """`axes` also has the name of the case's `rival`, and its `config`."""
        config = axes["config"]
        return all(axes[name] in wanted for name, wanted in self._axes.items()) and all(
            name in config and _text(config[name]) in wanted for name, wanted in self._config.items()
        )

    @property
    def only_matrix_keys(self) -> bool:
        return not (self._axes or self._params or self._config)


def _rival(name: Any, rivals: Collection[str]) -> str:
    if str(name) not in rivals:
        raise Invalid(f"no rival is named {name!r}{wording.suggestion(name, rivals)}")
    return str(name)


def _text(value: Any) -> str:
    """Values are compared as text, because Python holds 1 and True equal."""
    return json.dumps(value, sort_keys=True)


def _normalised(value: Any) -> Any:
    """The canonical form of a shape or a number. Any other value is returned as it is."""
    for parse in (parsers.shape, parsers.number):
        with suppress(Invalid):
            return parse(value)
    return value


def _selected_items(name: str, value: Any, row: list[Any], parse: Parser, giver: str) -> set[str]:
    """The items of `row` that `value` selects. A list is one item if the row has it, or else several."""

    def canonical(item: Any) -> str:
        with suppress(Invalid):
            return _text(parse(item))
        return _text(_normalised(item))

    spellings: dict[str, set[str]] = {}
    for item in row:
        spellings.setdefault(canonical(item), set()).add(_text(item))
    several = value and isinstance(value, list) and canonical(value) not in spellings
    wanted: set[str] = set()
    for item in value if several else [value]:
        if canonical(item) not in spellings:
            raise Invalid(f"{name} is never {item!r}; {giver} gives it {list(row)}")
        wanted |= spellings[canonical(item)]
    return wanted


def _alternatives(value: Any, parse: Parser) -> set[str]:
    """A list may be one value, such as a shape, or several to choose from."""
    if not isinstance(value, list):
        return {_text(parse(value))}
    try:
        wanted = {_text(parse(value))}
    except Invalid:
        return {_text(parse(item)) for item in value}
    with suppress(Invalid):
        wanted |= {_text(parse(item)) for item in value}
    return wanted
