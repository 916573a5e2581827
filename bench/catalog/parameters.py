"""The kinds of parameter that an op can have. A kind says how it is parsed, and how `--explore` draws it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from bench.catalog import parsers
from bench.catalog.tensor_specs import PATTERNS, DescribeFile, parse_spec
from bench.serialisation import Json

REQUIRED: Any = object()
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 16, 17)  # around the widths of vector registers, and primes

# Gives a random value, from the parameters drawn so far. Values that the op refuses are drawn again.
Sampler = Callable[[Random, Json], Any]


@dataclass(frozen=True)
class Param:
    parse: Callable[[Any], Any] | None  # None for a tensor
    draw: Sampler | None  # None leaves it at its default
    default: Any = REQUIRED  # a value, or a function of the parameters before this one
    prefix: str = ""  # replaces the name in labels, as in k3
    doc: str = ""  # a few words for the table of ops in docs/reference/suites.md
    drawn_first: bool = False  # whether other draws depend on it

    def default_in(self, params: Json) -> Any:
        return self.default(params) if callable(self.default) else self.default

    def canonical(self, value: Any, describe: DescribeFile) -> Any:
        return self.parse(value) if self.parse else parse_spec(value, describe).as_param()


def one_of(*choices: Any) -> Sampler:
    return lambda source, drawn: source.choice(choices)


def draw_sparse_matrix(source: Random, rows: int) -> Json:
    density, pattern = source.choice((0.01, 0.1, 0.4, 1.0)), source.choice(list(PATTERNS))
    return {"shape": [rows, source.choice(SIZES)], "density": density, "pattern": pattern}


def _draw_tensor(source: Random, drawn: Json) -> Any:
    if source.random() < 0.4:
        return draw_sparse_matrix(source, source.choice(SIZES))
    return [source.choice(SIZES) for _ in range(source.randint(1, 5))]


def tensor(doc: str = "any shape", draw: Sampler | None = _draw_tensor, **fields: Any) -> Param:
    return Param(None, draw, doc=doc, **fields)


def dense_tensor(doc: str, least_rank: int, most_rank: int) -> Param:
    """A tensor that is drawn as a plain shape."""
    return tensor(doc, lambda source, drawn: source.choices(SIZES, k=source.randint(least_rank, most_rank)))


def flag(default: bool) -> Param:
    return Param(parsers.flag, one_of(True, False), default)


def integer(default: Any = REQUIRED, minimum: int = 1, draw: Sampler | None = None, **fields: Any) -> Param:
    """A size. If `minimum` is below 1 it is an axis or an offset instead, and is drawn near zero."""
    choices = (*SIZES, 33, 65) if minimum >= 1 else range(max(minimum, -4), 5)
    return Param(parsers.integer(minimum), draw or one_of(*choices), default, **fields)


def number(default: float = REQUIRED, draw: Sampler | None = None) -> Param:
    return Param(parsers.number, draw or one_of(-1.0, 0.0, 0.3, 2.0), default)


def choice(
    name: str, words: Mapping[str, tuple[str, ...]], default: str, draw: Sampler | None = None
) -> Param:
    """One of `words`, which maps each to its other spellings."""
    others = ", ".join(f"`{word}`" for word in words if word != default)
    return Param(parsers.word(name, words), draw or one_of(*words), default, doc=f"or {others}")
