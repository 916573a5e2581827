"""Tensor specs: how a suite describes an input."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, NamedTuple

from bench import wording
from bench.catalog import dtypes, parsers
from bench.catalog.parsers import Invalid, within
from bench.serialisation import Json, from_json

SPARSE_LAYOUTS = {f"sparse_{name}": (name,) for name in ("coo", "csr", "csc", "bsr")}
LAYOUTS = {
    "strided": ("dense", "contiguous"),
    "channels_last": ("nhwc",),
    "mkldnn": ("onednn", "dnnl"),
    **SPARSE_LAYOUTS,
}
FILLS = {
    "normal": ("randn", "gaussian"),
    "uniform": ("rand",),
    "ones": (),
    "zeros": (),
    "integers": ("randint", "integer", "int"),
}
PATTERNS = {"uniform": ("random",), "banded": ("band",), "block": ("blocks",), "power_law": ()}
SPRINKLES = {"nan": (), "inf": ("infinity",), "subnormal": ("denormal",)}
BLOCK_SIDES = (16, 8, 4, 2, 1)  # tried in order if a spec has no `block`; 16 floats fill a cache line


class DataFileInfo(NamedTuple):
    """The shape and digest of a data file, as the controller read them."""

    shape: list[int]
    digest: str
    entries: int | None  # how many are stored, if the file is sparse


DescribeFile = Callable[[str], DataFileInfo]


def no_files(name: str) -> DataFileInfo:
    """The `DescribeFile` for parameters that do not come from a suite."""
    raise Invalid(f"cannot read {name}: only a suite can name a data file")


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's shape, values and layout. docs/reference/suites.md explains each field."""

    shape: tuple[int, ...]
    fill: str = "normal"
    scale: float = 1.0
    offset: float = 0.0
    high: int = 10  # `integers` are drawn below this
    dtype: str | None = None  # the case's, if None
    density: float | None = None
    pattern: str = "uniform"
    block: int | None = None
    strides: tuple[int, ...] | None = None
    storage_offset: int = 0
    sprinkle: str | None = None
    layout: str | None = None
    file: str | None = None
    digest: str | None = None
    entries: int | None = None

    @staticmethod
    def of(canonical: Any) -> "TensorSpec":
        if isinstance(canonical, list | tuple):
            return _of_shape(tuple(canonical))
        return from_json(TensorSpec, canonical)

    def canonical(self) -> Json:
        """The fields that differ from their defaults, so that a field added later changes no id."""
        changed = ((k, v) for k, v in vars(self).items() if v != _DEFAULTS.get(k))
        return {k: list(v) if isinstance(v, tuple) else v for k, v in changed}

    def as_param(self) -> Any:
        """The canonical form as a built-in op's parameter: a plain shape, if no other field is set."""
        return list(self.shape) if self == _of_shape(self.shape) else self.canonical()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def sparse(self) -> bool:
        return self.density is not None or self.entries is not None

    @property
    def random(self) -> bool:
        return self.file is None and self.fill not in ("ones", "zeros")

    @property
    def block_side(self) -> int:
        return self.block or next(side for side in BLOCK_SIDES if all(n % side == 0 for n in self.shape))

    @property
    def stored(self) -> int:
        """How many elements are given a value."""
        if self.density is None:
            return self.size if self.entries is None else self.entries
        if self.density == 0:
            return 0
        unit = self.block_side**2 if self.pattern == "block" else 1
        return min(self.size, max(1, round(self.density * self.size / unit)) * unit)

    def __str__(self) -> str:
        shown = self.canonical()
        words = [shown.pop("file", None) or wording.shape(self.shape)]
        if self.density is not None:
            words.append(f"{shown.pop('density') * 100:g}%")
        words += [shown.pop(name) for name in ("pattern", "fill", "dtype", "layout") if name in shown]
        words += [f"{name}={shown[name]}" for name in shown if name not in ("shape", "digest", "entries")]
        return " ".join(words)


_DEFAULTS = {each.name: each.default for each in fields(TensorSpec)}
_of_shape = lru_cache(TensorSpec)  # a case's input is asked for several times in a row


def _density(value: Any) -> float:
    density = parsers.fraction(value)
    if not 0 <= density <= 1:
        raise Invalid(f"density must be a fraction from 0 to 1, such as 0.05 or 5%, not {value!r}")
    return abs(density)  # -0.0 would have an id of its own


def _file_name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Invalid(f"expected the name of a file, not {value!r}")
    return value


SPEC_KEYS: dict[str, Callable[[Any], Any]] = {
    "shape": parsers.shape,
    "file": _file_name,
    "fill": parsers.word("fill", FILLS),
    "scale": parsers.number,
    "offset": parsers.number,
    "high": parsers.integer(1),
    "dtype": dtypes.parse_tensor_dtype,
    "density": _density,
    "pattern": parsers.word("pattern", PATTERNS),
    "block": parsers.integer(1),
    "strides": lambda value: [parsers.integer(0)(stride) for stride in parsers.items(value)],
    "storage_offset": parsers.integer(0),
    "sprinkle": parsers.word("sprinkle", SPRINKLES),
    "layout": parsers.word("layout", {**LAYOUTS, "backend": ()}),
}


def is_spec(value: Any) -> bool:
    return isinstance(value, Mapping) and any(parsers.key(name) in ("shape", "file") for name in value)


def without_file_keys(value: Any, names: tuple[str, ...]) -> Any:
    """A copy of some parameters, with these keys removed from the spec of each data file."""
    if isinstance(value, list):
        return [without_file_keys(item, names) for item in value]
    if not isinstance(value, Mapping):
        return value
    removed = names if "file" in value and "digest" in value else ()
    return {key: without_file_keys(item, names) for key, item in value.items() if key not in removed}


def parse_spec(value: Any, describe: DescribeFile) -> TensorSpec:
    """Parses a shape or a mapping, as it is written in a suite."""
    if not isinstance(value, Mapping):
        return _of_shape(tuple(parsers.shape(value)))
    given = {k: v for k, v in parsers.keys(value, SPEC_KEYS, "tensor key").items() if v is not None}
    for name in given:
        with within(name):
            given[name] = SPEC_KEYS[name](given[name])
    if "file" in given:
        given |= _from_file(given, describe)
    elif "shape" not in given:
        raise Invalid("a tensor needs a `shape` or a `file`")
    elif given.get("dtype") in dtypes.INTEGRAL:
        given.setdefault("fill", "integers")
    spec = TensorSpec.of(given)
    _check(spec)
    return spec


def _from_file(given: Json, describe: DescribeFile) -> Json:
    for name in ("fill", "density", "pattern", "high"):
        if name in given:
            raise Invalid(f"`{name}` cannot be used with `file`, which gives the values", name)
    with within("file"):
        found = describe(given["file"])
    if given.get("shape", found.shape) != found.shape:
        raise Invalid(f"{given['file']} holds a {wording.shape(found.shape)} tensor", "shape")
    return found._asdict()


def _check(spec: TensorSpec) -> None:
    rank, shape = len(spec.shape), wording.shape(spec.shape)
    if spec.high != TensorSpec.high and spec.fill != "integers":
        raise Invalid("`high` needs `fill: integers`; for other fills, use `scale` and `offset`", "high")
    if spec.pattern != "uniform" and (spec.density is None or rank != 2):
        raise Invalid("`pattern` needs a `density` and a shape of two dimensions", "pattern")
    if spec.density is not None and not (rank and spec.size):
        raise Invalid(f"a tensor of shape {shape} cannot have a density", "density")
    if spec.block and (rank != 2 or any(size % spec.block for size in spec.shape)):
        raise Invalid(f"blocks of {spec.block}x{spec.block} do not tile {shape}", "block")
    if spec.layout and (why := cannot_hold(spec.layout, spec.shape)):
        raise Invalid(f"{why}, not {shape}", "layout")
    if spec.sprinkle and spec.dtype in dtypes.INTEGRAL:
        raise Invalid(f"{spec.dtype} cannot hold {spec.sprinkle}", "sprinkle")
    if spec.dtype in dtypes.FLOAT8 and (spec.sprinkle or spec.sparse):
        raise Invalid(f"a {spec.dtype} tensor must be dense, and takes no `sprinkle`", "dtype")
    if spec.strides is not None and len(spec.strides) != rank:
        raise Invalid(f"{shape} needs {rank} strides, not {len(spec.strides)}", "strides")
    for name in ("storage_offset", "strides"):
        if spec.layout not in (None, "strided") and name in spec.canonical():
            raise Invalid(f"`{name}` cannot be used with the layout {spec.layout}", name)


def cannot_hold(layout: str, shape: tuple[int, ...]) -> str | None:
    """Why a tensor of this shape cannot have this layout; None if it can."""
    if layout == "channels_last" and len(shape) not in (4, 5):
        return "channels_last needs a tensor of 4 or 5 dimensions"
    if layout in SPARSE_LAYOUTS and layout != "sparse_coo" and len(shape) != 2:
        return f"{layout} needs a matrix"
    if layout == "mkldnn" and not shape:
        return "mkldnn needs a tensor of at least one dimension"
    return None
