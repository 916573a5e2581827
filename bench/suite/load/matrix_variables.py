"""Finds the `$names` in a benchmark, and replaces them at a point of the matrix, also in a stated cost."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.parsers import Invalid, KeyPath
from bench.serialisation import nested
from bench.suite.load.yaml_document import CHARACTERS_PER_VALUE

_VARIABLE = re.compile(r"\$([^\W\d][\w-]*)")

MAX_COST_LENGTH = 200  # characters: far more than any takes, and too few to nest deeply
_NAME = re.compile(r"\$([^\W\d]\w*)")
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: math.pow,
}


def variables(value: Any, path: KeyPath = ()) -> Iterator[tuple[str, KeyPath]]:
    """Each `$name` that is a whole value, and its path."""
    return ((found[1], at) for text, at in _texts(value, path) if (found := _VARIABLE.fullmatch(text)))


def embedded_variables(value: Any, known: Collection[str]) -> Iterator[tuple[str, KeyPath]]:
    """Each text such as `1x3x$n` or `${n}`, which holds a known name in a form that is not replaced."""
    for text, path in _texts(value, ()):
        plain = text.startswith("$$") or _VARIABLE.fullmatch(text)
        if not plain and any(resolve(name, known) for name in re.findall(r"\$[{(]?(\w+)", text)):
            yield text, path


def value_count(value: Any) -> int:
    """How many values this one holds, itself included."""
    if isinstance(value, Mapping):
        return 1 + sum(len(name) // CHARACTERS_PER_VALUE + value_count(item) for name, item in value.items())
    if isinstance(value, list):
        return 1 + sum(map(value_count, value))
    return 1 + len(value) // CHARACTERS_PER_VALUE if isinstance(value, str) else 1


def resolve(name: str, known: Collection[str]) -> str | None:
    """The known name that `name` refers to. Letter case is ignored, unless two names differ only in it."""
    matches = (
        [name] if name in known else [other for other in known if parsers.key(other) == parsers.key(name)]
    )
    return matches[0] if len(matches) == 1 else None


def bind(value: Any, point: Mapping[str, Any]) -> Any:
    """`value` with each `$name` replaced. A leading `$$` stands for a plain `$`."""
    if isinstance(value, str):
        if found := _VARIABLE.fullmatch(value):
            return point[resolve(found[1], point) or found[1]]
        return value[1:] if value.startswith("$$") else value
    if isinstance(value, Mapping):
        return {name: bind(item, point) for name, item in value.items()}
    return [bind(item, point) for item in value] if isinstance(value, list) else value


def _texts(value: Any, path: KeyPath) -> Iterator[tuple[str, KeyPath]]:
    return ((item, at) for at, item in nested(value, path) if isinstance(item, str))


def cost_at(stated: Any, point: Mapping[str, Any]) -> float:
    """The value of `flops` or `bytes`: a number of at least 0, or arithmetic such as `2 * $n ** 3`."""

    def value_of(found: re.Match[str]) -> str:
        if not (name := resolve(found[1], point)):
            hint = wording.suggestion(found[0], [f"${known}" for known in point])
            raise Invalid(f"{found[0]} is not a key of the matrix{hint}")
        return f"({parsers.number(point[name])!r})"

    text = _NAME.sub(value_of, str(stated)[:MAX_COST_LENGTH]).strip()
    try:
        value = (
            _evaluated(ast.parse(text, mode="eval").body) if len(str(stated)) <= MAX_COST_LENGTH else math.nan
        )
    except (SyntaxError, ValueError, ArithmeticError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise Invalid(f"expected a number of at least 0, or arithmetic such as 2 * $n ** 3, not {stated!r}")
    return value


def _evaluated(node: ast.expr) -> float:
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_evaluated(node.left), _evaluated(node.right))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_evaluated(node.operand)
    return parsers.number(node.value) if isinstance(node, ast.Constant) else math.nan
