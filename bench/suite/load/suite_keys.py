"""The keys of a suite file, as pydantic models. Parameters are checked later, once `$names` are replaced."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from bench.catalog import parsers
from bench.catalog.ops import OP_NAMES, OPS
from bench.catalog.parsers import Invalid
from bench.catalog.variations import Variation, parse_skipped
from bench.records import FAILURES, Status, Tolerance
from bench.suite.load.yaml_document import YamlDocument, YamlMapping

MAX_TIMEOUT_S = 7 * 24 * 3600  # a week: longer than any real call, and short enough for a lock

_TEXT_KEYS = (
    "suite",
    "description",
    "name",
    "tags",
    "fqns",
    "shapes",
    "problem",
    "solution",
    "raises",
    "reason",
    "include",
)
_parse_op = parsers.word("op", OP_NAMES)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _pattern(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise Invalid(f"{text!r} is not a regular expression: {error}") from error
    return text


def _op(value: Any) -> str:
    try:
        return _parse_op(value)
    except Invalid as error:
        raise Invalid(f"{error} (any other function runs as `op: custom`, with a `call`)") from None


def _parsed_by(parse: Callable[[Any], Any]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value))


Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Point = dict[str, Any]
Grid = dict[str, Annotated[list[Any], BeforeValidator(_as_list), Field(min_length=1)]]
Number = Annotated[float, _parsed_by(parsers.number)]
CacheState = Annotated[
    Literal["warm", "cold"], _parsed_by(parsers.word("cache", {"warm": ("hot",), "cold": ()}))
]


class SuiteSection(BaseModel):
    """A mapping in a suite file. Its keys may be in any letter case, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _canonical_keys(cls, given: Any) -> Any:
        allowed = {field.alias or name: None for name, field in cls.model_fields.items()}
        if isinstance(given, str | float | int):
            examples = ", ".join(list(allowed)[:3])
            raise Invalid(f"expected a mapping with keys such as {examples}, not {given!r}")
        if not isinstance(given, dict):
            return given
        for typed in given if "params" in allowed else ():
            if (key := parsers.key(typed)) not in allowed and any(key in op.params for op in OPS.values()):
                raise Invalid(f"{typed!r} is a parameter of an op, and goes under `params`", typed)
        if isinstance(given, YamlMapping):
            given = {k: given.as_text(k) if parsers.key(k) in _TEXT_KEYS else v for k, v in given.items()}
        return {k: v for k, v in parsers.keys(given, allowed, "key").items() if v is not None}


class ToleranceSection(SuiteSection):
    """Replaces the derived bound: with atol + rtol * |expected|, or with a limit on each whole output."""

    rtol: Number = Field(default=0.0, ge=0)
    atol: Number = Field(default=0.0, ge=0)
    sqnr_db: Number | None = Field(default=None, gt=0, description="The least signal-to-noise ratio, in dB.")
    cosine: Number | None = Field(
        default=None, gt=0, lt=1, description="The least cosine with the reference."
    )


def parse_tolerance(limits: Mapping[str, Any]) -> Tolerance:
    """For a tolerance that is given in Python. Raises ValueError."""
    return Tolerance(**ToleranceSection.model_validate(dict(limits)).model_dump())


class ExpectSection(SuiteSection):
    """A known fault. Matching cases keep their status, fail no run, and are reported if they pass."""

    status: Annotated[
        Status,
        _parsed_by(parsers.word("status", dict.fromkeys(FAILURES, ()))),
        Field(json_schema_extra={"enum": list(FAILURES)}),
    ]
    when: Point = Field(default={}, description="Axes or parameters, each with a value or a list of them.")
    reason: Text = "a known fault"


class Defaults(SuiteSection):
    """The keys that a suite can set for all of its benchmarks."""

    backend: Any = Field(default=None, description="The layout and device to run on.")
    mode: Any = Field(default=None, description="How the op is prepared before it is called.")
    dtype: Any = Field(default=None, description="The type of floating tensors.")
    pass_: Any = Field(default=None, alias="pass", description="The pass to check and time.")
    threads: Any = Field(default=None, description="The size of torch's thread pool.")
    tags: Texts = Field(default=[], description="Words that -k can select by.")
    timeout: Number | None = Field(
        default=None, gt=0, le=MAX_TIMEOUT_S, description="Seconds for any one step of a case."
    )
    tolerance: ToleranceSection | None = None
    cache: CacheState | None = Field(
        default=None, description="cold rotates through more copies of the inputs than the caches hold."
    )
    skip_variations: Annotated[list[Annotated[str, _parsed_by(parse_skipped)]], BeforeValidator(_as_list)] = (
        Field(default=[], description="Variations, or families of them, that --thorough leaves out.")
    )


class RivalSection(SuiteSection):
    """One of a benchmark's rivals. A key that it leaves out has the benchmark's value."""

    call: Text | None = Field(default=None, description="Left out on a built-in op, it is torch's own.")
    setup: Text | None = None
    mode: Any = None
    backend: Any = None
    dtype: Any = None
    kwargs: Point = Field(default={}, description="Keyword arguments that only this rival gets.")
    tune: Grid = Field(default={}, description="In place of the benchmark's; {} for none.")
    tolerance: ToleranceSection | None = None
    sources: Texts = []
    cflags: Texts = []
    ldflags: Texts = []
    include: Texts = []
    library: Texts = []


def _rivals(given: Any) -> Any:
    """A list of calls names each by itself, and a call alone stands for `{call: ...}`."""
    if isinstance(given, list) and all(isinstance(call, str) for call in given):
        if repeated := [call for call, times in Counter(given).items() if times > 1]:
            raise Invalid(f"{repeated[0]} is a rival twice; give each a name, as in {{a: ..., b: ...}}")
        given = {call: call for call in given}
    if not isinstance(given, dict) or not given:
        raise Invalid("expected a name for each call, as in {torch: torch.tanh, mine: kernels.py:tanh}")
    if not all(name.strip() for name in given):
        raise Invalid("a rival's name is empty")
    return {
        name: {"call": rival} if rival is None or isinstance(rival, str) else rival
        for name, rival in given.items()
    }


class Benchmark(Defaults):
    name: Text
    op: Annotated[str, _parsed_by(_op)] | None = None
    shapes: Text | None = Field(default=None, description="A benchdnn descriptor list, in place of `params`.")
    problem: Text | None = Field(
        default=None, description="For `op: problem`: a file in KernelBench's form, or a folder of them."
    )
    solution: Texts = Field(default=[], description="Files that define ModelNew, or folders of them.")
    params: dict[str, Any] = Field(default={}, description="The op's parameters, under torch's names.")
    matrix: Grid = Field(
        default={}, description="Each key replaces $key, or is a parameter. Each combination is a case."
    )
    exclude: Annotated[list[Point], BeforeValidator(_as_list)] = Field(
        default=[], description="Combinations to leave out."
    )
    call: Text | None = Field(
        default=None, description="file.py:function, module:function, a torch function, or a model."
    )
    module: Text | None = Field(default=None, description="For `op: model`: the FQN of the part to call.")
    step: Text | None = Field(default=None, description="For `op: model`: forward, prefill, decode or train.")
    optimizer: Text | None = Field(default=None, description="For `step: train`: adamw or sgd.")
    rivals: Annotated[dict[str, RivalSection], BeforeValidator(_rivals)] = Field(
        default={}, description="Calls to time in turns and rank, by name. The first is the baseline."
    )
    tune: Grid = Field(
        default={}, description="Keyword arguments of the call, each with the values to try and rank."
    )
    reference: Text | None = Field(
        default=None,
        description="A function that gives the right answer, from float64 copies of the arguments.",
    )
    setup: Text | None = Field(
        default=None, description="An untimed function that prepares the arguments of the call."
    )
    canonical: Text | None = Field(
        default=None, description="A function that is applied to both results before they are compared."
    )
    sources: Texts = Field(default=[], description="C++ files that register ops with TORCH_LIBRARY.")
    cflags: Texts = Field(default=[], description="Compiler flags, after -O3.")
    ldflags: Texts = Field(default=[], description="Linker flags.")
    include: Texts = Field(default=[], description="Folders of headers.")
    library: Texts = Field(default=[], description="Compiled libraries that register ops.")
    args: Annotated[list[Any], BeforeValidator(_as_list)] = Field(
        default=[], description="Tensor specs and values."
    )
    kwargs: dict[str, Any] = Field(default={}, description="Tensor specs and values, by name.")
    whole_domain: bool = Field(
        default=False, description="The kernel need be right only on values and weights like these."
    )
    raises: Annotated[Text, AfterValidator(_pattern)] | None = Field(
        default=None, description="The case is ok, and untimed, only if it raises an error that matches."
    )
    variation: Annotated[str, _parsed_by(lambda text: str(Variation.parse(text)))] | None = Field(
        default=None, description="The case is checked only with this variation, and is not timed."
    )
    expect: Annotated[list[ExpectSection], BeforeValidator(_as_list)] = []
    count: Annotated[int, _parsed_by(parsers.integer(0))] | None = Field(
        default=None, description="How often one pass of a model makes this call; 0 for an alternative."
    )
    flops: Any = Field(
        default=None, description="The operations of one call: a number, or arithmetic such as 2 * $n ** 3."
    )
    bytes: Any = Field(default=None, description="The bytes that one call must move, likewise.")
    fqns: Texts = Field(default=[], description="The module that makes each of those calls.")


class Suite(SuiteSection):
    suite: Text | None = Field(
        default=None, description="Part of each case's id. The file's name if left out."
    )
    description: str = ""
    imports: Texts = Field(default=[], description="Modules that the worker imports first.")
    defaults: Defaults = Defaults()
    benchmarks: list[Benchmark] = Field(min_length=1)


_MESSAGES = {
    "model_type": "expected a mapping of keys to values",
    "dict_type": "expected a mapping of keys to values",
    "list_type": "expected a list, each item starting with `- `",
    "string_type": "expected text",
    "too_short": "expected at least one value",
}


def validate(document: YamlDocument) -> Suite:
    try:
        return Suite.model_validate(document.root)
    except ValidationError as errors:
        error = errors.errors()[0]
        path, cause = error["loc"], error.get("ctx", {}).get("error")
        name = next((step for step in reversed(path) if isinstance(step, str)), "the suite")
        if isinstance(cause, Invalid):
            raise document.error((*path, *cause.path), str(cause)) from None
        if error["type"] == "missing":
            raise document.error(path, f"the key {name!r} is missing") from None
        raise document.error(path, f"{name}: {_MESSAGES.get(error['type'], error['msg'].lower())}") from None
