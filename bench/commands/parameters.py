"""Makes a command of a function, from what its parameters' annotations hold beside their types.

- An `Option` or an `Argument`: the parameter is typed on the command line.
- Another function: its parameters are options too, and the parameter is what it returns. If the parameter's
  type is `partial`, the function is left for the command to call.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

from bench.commands.options import Argument, Option
from bench.errors import BenchError


def for_typer(command: Callable[..., int | None]) -> Callable[..., None]:
    """A function with one parameter for each option. `command` may return an exit status."""

    def call(**given: Any) -> None:
        raise typer.Exit(_bound(command, given)() or 0)

    parameters = list(_typer_parameters(command))
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _declared(function: Callable[..., Any]) -> Iterator[tuple[Parameter, list[Any], Any]]:
    """Each annotated parameter, with the types that it takes and its declaration."""
    for parameter in inspect.signature(function).parameters.values():
        if get_origin(parameter.annotation) is Annotated:
            hint, declaration = get_args(parameter.annotation)
            types = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
            yield parameter, list(types), declaration


def _flag(parameter: Parameter, option: Option) -> str:
    return option.flag or f"--{parameter.name.rstrip('_').replace('_', '-')}"


def _is_repeated(parameter: Parameter, types: list[Any]) -> bool:
    return parameter.kind == parameter.VAR_POSITIONAL or bool({Sequence, Mapping} & {*map(get_origin, types)})


def _typer_parameters(function: Callable[..., Any]) -> Iterator[Parameter]:
    for parameter, types, option in _declared(function):
        if not isinstance(option, Option):
            yield from _typer_parameters(option)
            continue
        settings: dict[str, Any] = {name: getattr(option, name) for name in ("help", "metavar", "min", "max")}
        settings |= {"rich_help_panel": option.panel, "autocompletion": option.complete}
        if isinstance(option, Argument):
            info = typer.Argument(show_default=False, **settings)
        else:
            parser = _number_in(option.unit) if option.unit else None
            flag = _flag(parameter, option)
            info = typer.Option(flag, show_default=option.show_default, parser=parser, **settings)
        hint, default = types[0], parameter.default
        if _is_repeated(parameter, types):
            hint = list[str]
            if parameter.kind == parameter.VAR_POSITIONAL or not isinstance(option, Argument):
                default = None
        if NoneType in types:
            default = None
        yield Parameter(
            parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, info]
        )


def _bound(function: Callable[..., Any], given: Mapping[str, Any]) -> partial[Any]:
    """The function with the values that were typed."""
    args, kwargs = [], {}
    value: Any
    for parameter, types, option in _declared(function):
        if not isinstance(option, Option):
            inner = _bound(option, given)
            value = inner if get_origin(types[0]) is partial else inner()
        elif get_origin(types[0]) is Mapping:
            value = _variables(given[parameter.name] or [], _flag(parameter, option))
        elif (value := given[parameter.name]) is None and _is_repeated(parameter, types):
            value = []
        if parameter.kind == parameter.VAR_POSITIONAL:
            args = value
        else:
            kwargs[parameter.name] = value
    return partial(function, *args, **kwargs)


def _number_in(unit: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            return float(str(text).strip().removesuffix(unit))
        except ValueError:
            raise typer.BadParameter(f"expected a number, such as 5 or 5{unit}, not {text!r}") from None

    return parse


def _variables(given: Sequence[str], flag: str) -> dict[str, str]:
    parts = [each.partition("=") for each in given]
    for name, equals, _ in parts:
        if not (name.strip() and equals):
            raise BenchError(f"{flag} takes NAME=VALUE, and was given no {'name' if equals else '='}")
    return {name.strip(): value for name, _, value in parts}
