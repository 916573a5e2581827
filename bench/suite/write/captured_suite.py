"""The parts of a suite that `bench capture` writes: inputs, each layer's share, and data files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from bench import wording
from bench.catalog import parsers
from bench.catalog.dtypes import INTEGRAL, parse_tensor_dtype
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import FILLS, SPEC_KEYS, DescribeFile, TensorSpec, parse_spec
from bench.errors import reraising
from bench.serialisation import Json

MAX_FQNS_SHOWN = 3  # of an op that is left out

Input = str | Sequence[int]

_INPUT = re.compile(r"(?:\s*(?P<name>[^\W\d]\w*)\s*=)?(?P<source>.*?\.npy|[^:]*)(?P<rest>(?::[^:]*)*)", re.S)


@dataclass(frozen=True)
class LayerShare:
    """A benchmark's calls, and their share of the time of all the model's ops."""

    name: str
    op: str  # the built-in op, the function that is called, or `module`
    count: int
    share: float

    def __str__(self) -> str:
        called = self.name if self.name == self.op else f"{self.name} ({self.op})"
        return f"{called}, {wording.count(self.count, 'call')}"


@dataclass(frozen=True)
class LeftOut:
    """Calls that could not be made into a benchmark, or only with a change."""

    op: str
    reason: str
    count: int
    share: float  # of the time of all the model's ops, once they are warm
    fqns: Sequence[str]

    def __str__(self) -> str:
        where = f" in {wording.first_few(self.fqns, MAX_FQNS_SHOWN)}" if self.fqns else ""
        return f"{self.share:.2%} {self.op}, {wording.count(self.count, 'call')}{where}: {self.reason}"


def write_data(path: Path, spec: TensorSpec, raw: Path) -> None:
    """Converts the worker's raw arrays in `raw` to a format that can be read without running code."""
    values = np.fromfile(raw / f"{spec.digest}.values", dtype=np.float64)
    if path.suffix == ".npy":
        np.save(path, values.reshape(spec.shape))
        return
    rows, columns = np.fromfile(raw / f"{spec.digest}.indices", dtype=np.int64).reshape(2, -1)
    matrix = scipy.sparse.coo_array((values.astype(str(spec.dtype)), (rows, columns)), shape=spec.shape)
    with path.open("wb") as file:
        scipy.io.mmwrite(file, matrix, symmetry="general")


def parse_inputs(inputs: Sequence[Input], describe: DescribeFile) -> Json:
    """`args` and `kwargs`, from `[NAME=]SHAPE[:DTYPE][:HIGH or FILL]` or `[NAME=]FILE.npy[:DTYPE]`."""
    params: Json = {"args": [], "kwargs": {}}
    for given in inputs:
        text = given if isinstance(given, str) else ",".join(map(str, given))
        found = _INPUT.fullmatch(text)
        assert found
        with reraising(Invalid, Invalid, f"--input {text}: "):
            spec = _spec(found["source"].strip(), found["rest"].split(":")[1:], describe)
        if found["name"] in params["kwargs"]:
            raise Invalid(f"--input {found['name']} is given twice")
        if found["name"]:
            params["kwargs"][found["name"]] = spec
        else:
            params["args"].append(spec)
    return params


def _spec(source: str, words: list[str], describe: DescribeFile) -> Json:
    given: Json = {"file": source} if source.endswith(".npy") else {"shape": parsers.shape(source)}
    for word in map(str.strip, words):
        if word.isdecimal():
            given |= {"fill": "integers", "high": SPEC_KEYS["high"](word)}
        elif word.lower() in FILLS:
            given["fill"] = word.lower()
        else:
            given["dtype"] = parse_tensor_dtype(word)
    if "high" in given:
        given.setdefault("dtype", "int64")
    spec = parse_spec(given, describe).canonical()
    if given.get("dtype") in INTEGRAL and "fill" not in given:  # the worker chooses the fill, from the model
        spec.pop("fill", None)
    return spec


def parse_sparsify(text: str) -> tuple[str, list[float]]:
    pattern, equals, listed = (part.strip() for part in text.rpartition("="))
    if not (pattern and equals and listed):
        raise Invalid(f"--sparsify takes FQN=SPARSITY, as in 'encoder.*.weight=0.5,0.9', not {text!r}")
    with reraising(Invalid, Invalid, f"--sparsify {text}: "):
        levels = [parsers.fraction(each.strip()) for each in listed.rstrip(",").split(",")]
    if not all(0 < level < 1 for level in levels):
        raise Invalid(f"--sparsify {text}: a sparsity must be between 0 and 1, such as 0.9 or 90%")
    return pattern, levels


def parse_block(given: str | Sequence[int]) -> list[int]:
    try:
        return parsers.per_axis(2, parsers.integer(1))(given)
    except Invalid:
        raise Invalid(f"--block takes rows and columns, as in 4x4 or 1x4, not {given!r}") from None
