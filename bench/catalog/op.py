"""The declaration of an op: its parameters, its operands, and the limits on where it runs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from bench import wording
from bench.catalog import parsers
from bench.catalog.dtypes import STORED_ONLY
from bench.catalog.parameters import REQUIRED, Param
from bench.catalog.parsers import Invalid, within
from bench.catalog.tensor_specs import SPARSE_LAYOUTS, DescribeFile, TensorSpec, no_files
from bench.records import Case
from bench.serialisation import Json

ARROW = "→ "  # in a label, the prefix of an output's size: `1x64x128 → 128`
# Inputs that the ops' examples share.
IMAGES = {"input": [2, 4, 6, 6]}
SPARSE_MATRIX = {"input": {"shape": [8, 8], "density": 0.4, "block": 2}}


@dataclass(frozen=True)
class Operand:
    """A tensor that is passed to the op.

    Weights and constants belong to a model, activations flow through it, and the call writes to state.
    Only activations and weights have gradients.
    """

    spec: TensorSpec
    role: Literal["activation", "weight", "constant", "state"] = "activation"
    takes_layout: bool = True  # whether a backend's layout applies to it
    takes_sparse: bool | None = None  # the same for sparse layouts, if it differs
    sparse_reference: bool = False  # whether the reference reads it as a sparse tensor, never made dense
    opaque: bool = False  # whether torch's kernel packs it into an order that cannot be read back
    predicted_by: str | None = None  # for classes: the earlier operand whose logits get half of them right

    def takes(self, layout: str) -> bool:
        if layout in SPARSE_LAYOUTS and self.takes_sparse is not None:
            return self.takes_sparse
        return self.takes_layout

    @property
    def differentiable(self) -> bool:
        return self.role in ("activation", "weight") and self.spec.dtype not in STORED_ONLY


@dataclass(frozen=True)
class Workload:
    """An op's operands, output shape and cost, for one set of parameters."""

    operands: Mapping[str, Operand]
    output: tuple[int, ...] | None  # None if it is known only by running the op
    flops: float | None = None  # None for a memory-bound op, whose rate is given in bytes
    workspace: int = 0  # float64 elements that the reference needs besides operands and output
    moves_data: bool = True  # False for a view, which is given no rate
    unsupported_reason: str | None = None  # why no backend can run it
    elements_read: Mapping[str, int] = field(default_factory=dict)  # of an operand that is read only in part

    @property
    def first(self) -> TensorSpec:
        return next(iter(self.operands.values())).spec


@dataclass(frozen=True)
class CaseOnBuild:
    """What a `Limit` may ask about: a case, and the build and machine that would run it."""

    case: Case
    workload: Workload
    device: str
    features: Collection[str]
    layouts: Mapping[str, str]  # of each operand
    held: Collection[str]  # the operands that a module holds
    backend_layout: str
    prepackable: bool

    @property
    def backward(self) -> bool:
        return self.case.pass_ == "backward"


@dataclass(frozen=True)
class Limit:
    """A declared reason why some cases cannot run."""

    reason: str
    applies: Callable[[CaseOnBuild], object]


@dataclass(frozen=True)
class Op:
    """All that is known of an op without torch. Its tests and its rows in the docs come from it."""

    name: str
    params: Mapping[str, Param]
    workload: Callable[[Json], Workload]  # raises Invalid if the parameters do not fit together
    layouts: Mapping[str, tuple[Limit, ...]] = field(default_factory=dict)  # besides strided
    # Small parameters that the tests try against torch, reaching each layout and each limit.
    examples: Sequence[Json] = ()
    aliases: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()  # in every layout, and for the user's own kernel too
    prepackable: bool = False  # whether the Metal rewrite applies to it

    @property
    def built_in(self) -> bool:
        """Whether the worker has its call and references. Every such op has the parameter `input`."""
        return "input" in self.params

    @property
    def takes_args(self) -> bool:
        """Whether a suite gives it `args` and `kwargs`, and not `params`."""
        return "args" in self.params

    def parse(self, given: Mapping[str, Any], describe: DescribeFile = no_files) -> Json:
        """Canonical parameters, with defaults filled in."""
        given = parsers.keys(given, self.params, f"{self.name} parameter")
        params: Json = {}
        for name, param in self.params.items():
            if name not in given and param.default is REQUIRED:
                raise Invalid(f"{self.name} needs the parameter {name!r}")
            with within(name):
                if given.get(name) is None and param.default is not REQUIRED:
                    params[name] = param.default_in(params)
                else:
                    params[name] = param.canonical(given[name], describe)
        return params

    def parse_if_valid(self, given: Json) -> Json | None:
        """Canonical parameters, or None if they name a file or do not fit together."""
        try:
            self.workload(params := self.parse(given))
        except Invalid:
            return None
        return params

    def non_defaults(self, params: Json) -> Json:
        return {k: v for k, v in params.items() if v != self.params[k].default_in(params)}

    def label(self, params: Json) -> str:
        """The parameters in a few characters, such as `1x64x56x56 oc64 k3 p1`."""
        return " ".join(self._label_of(name, value) for name, value in self.non_defaults(params).items())

    def _label_of(self, name: str, value: Any) -> str:
        prefix = self.params[name].prefix
        if self.params[name].parse is None:
            return f"{prefix}{wording.shape(value) if isinstance(value, list) else TensorSpec.of(value)}"
        if isinstance(value, bool):
            return name if value else f"{name}=false"
        if name == "dim" and isinstance(value, list):
            return f"dim={','.join(map(str, value))}"
        if isinstance(value, list):
            value = wording.shape(value[:1] if prefix and len(set(value)) == 1 else value)
        return f"{prefix}{value}" if prefix and str(value)[0].isdigit() else f"{name}={value}"


def ascii_label(label: str) -> str:
    """A label with `to128` for `→ 128`. Other tools pair results by this form, so it must not change."""
    return label.replace(f" {ARROW}", " to")


def checked_input(
    params: Json,
    ranks: Collection[int] = range(1, parsers.MAX_DIMENSIONS + 1),
    form: str = "a tensor of at least one dimension",
    name: str = "input",
) -> TensorSpec:
    """The spec of a built-in op's tensor parameter. Raises Invalid unless its rank is one of `ranks`."""
    spec = TensorSpec.of(params[name])
    if len(spec.shape) not in ranks:
        raise Invalid(f"{name} must be {form}, not {wording.shape(spec.shape)}", name)
    # An empty batch is allowed: it is a fair test of a kernel, though there is nothing to time.
    if spec.size == 0 and (0 in spec.shape[1:] or len(spec.shape) == 1 or name != "input"):
        raise Invalid(f"{name} {wording.shape(spec.shape)} is empty, so there is nothing to time", name)
    if spec.dtype:
        raise Invalid("a built-in op's tensors have the case's dtype; set `dtype` on the benchmark", name)
    return spec


def checked_axis(dim: int, spec: TensorSpec) -> int:
    """The parameter `dim`, counted from the front. Raises Invalid if the tensor has no such axis."""
    if not -len(spec.shape) <= dim < len(spec.shape):
        raise Invalid(f"{wording.shape(spec.shape)} has no axis {dim}", "dim")
    return dim % len(spec.shape)


@lru_cache
def scaled_weight(shape: tuple[int, ...], fan_in: int) -> Operand:
    """A weight scaled to keep outputs near 1, as in a trained network, so that float16 does not overflow."""
    return Operand(TensorSpec(shape, scale=2.0 ** -(fan_in.bit_length() // 2)), "weight")
