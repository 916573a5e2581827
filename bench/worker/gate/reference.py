"""What a call should give, and leave in its inputs."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import torch

from bench.records import CaseFailure, Tolerance
from bench.worker.inputs.disk_cache import Entry

SAMPLE_ELEMENTS = 2**12  # that a typical size is taken from
UNEVEN_TERMS = 8  # on uneven values, an element's terms may be so many times as large as is typical


class Mismatch(CaseFailure):
    def __init__(self, reason: str, bound_used: float | None = None) -> None:
        super().__init__("wrong", reason)
        self.bound_used = bound_used


@dataclass(frozen=True)
class Jumps:
    """A second right range for the elements that lie at a jump, or depend on a value that does."""

    centre: torch.Tensor
    radius: torch.Tensor  # negative for the other elements


@dataclass(frozen=True)
class Choice:
    """For an output of indices that pick values by rank, as topk's do: the values that they pick from."""

    keys: torch.Tensor  # with a row for each separate choice
    key_bounds: torch.Tensor  # the rounding error that each key may have
    slots: torch.Tensor  # for each element of the output: its row times `picks`, plus its rank
    picks: int  # from each row


@dataclass(frozen=True)
class Floor:
    """The least that a derived bound can be, which one run of the reference shows."""

    relative: float  # times each element's size
    of_median: float
    median: float  # of the sizes that are not zero
    underflow: float
    part: float = 1.0  # the share of the median that counts in the result's smallest part
    least_part: float = 0.0  # the same, for the error that another algorithm may spread to any part
    moved: float = 0.0  # the median of the elements' movements under noise, if these rows stand for all

    def of(self, value: torch.Tensor, part: torch.Tensor | None = None) -> torch.Tensor:
        median = self.median * (self.part if part is None else part)
        return value.abs().mul_(self.relative).add_(self.of_median * median + self.underflow)


@dataclass(frozen=True)
class Expected:
    value: torch.Tensor  # float64, or an exact dtype
    bound: torch.Tensor  # float64; broadcasts to the value
    dtype: str | None  # that the kernel must give; None where any will do
    sums: bool = True  # whether elements are combined, so that another algorithm may compute Inf - Inf
    nan_is_open: bool = False  # whether a NaN value means that there is no right answer, not that it is NaN
    nan_may_spread: bool = False  # whether any element may be NaN or Inf, as an FFT spreads one of its input
    floor: Floor | None = None  # an error within it is right, whatever `bound` says
    jumps: Jumps | None = None
    size_spread: int = (
        0  # by how many elements rounding may change its size, as it may that of `x[x * s > 1]`
    )
    choice: Choice | None = None
    free_axis: int | None = None  # along which the elements may come in any order
    # Elements with the same positive number, in any output, belong to one factor whose sign is free.
    sign_groups: torch.Tensor | None = None
    # The gradients that depend on how a comparison treats NaN, which differs between honest kernels.
    at_nan: torch.Tensor | None = None
    same_at_each_nan: bool = False  # whether those are all the same function of one element
    is_new: bool = False  # whether it is known to share no memory with an input

    @property
    def allowed(self) -> torch.Tensor:
        """The error that each element may have."""
        return self.floor.of(self.value.nan_to_num(0, 0, 0)).maximum(self.bound) if self.floor else self.bound


@dataclass(frozen=True)
class Factor:
    """Where a factor of a matrix stands among a call's outputs."""

    name: str
    shape: list[int]
    dtype: str
    transposed: bool  # and conjugated


@dataclass(frozen=True)
class Factors:
    """The outputs that are the factors from one of torch's factorisations."""

    kind: str
    by_role: dict[str, Factor]


@dataclass(frozen=True)
class Reference:
    structure: str
    outputs: dict[str, Expected]
    inputs: dict[str, Expected] = field(default_factory=dict)  # only those that the call changes
    factors: list[Factors] = field(default_factory=list)  # `outputs` has their canonical form in their place
    generator_state: int | None = None  # a checksum of the CPU generator after a reference that drew from it
    split_k: str | None = (
        None  # the dtype of a long product in half precision, if a derived reference has one
    )
    advice: str = ""  # to add to a refusal
    narrowed: str | None = None  # the dtype that some step gave even for float64 operands
    provisional: bool = False  # whether it has only floors, so that what fails it may still be right
    has_other_answers: bool = False  # whether jumps, ties or signs may excuse more than rounding does

    def changed(self, change: Callable[[Expected], Expected]) -> "Reference":
        outputs, inputs = ({n: change(e) for n, e in group.items()} for group in (self.outputs, self.inputs))
        return replace(self, outputs=outputs, inputs=inputs)

    def with_tolerance(self, tolerance: Tolerance) -> "Reference":
        """With the user's bound on each element, if the tolerance has one."""
        if not tolerance.bounds_elements:
            return self
        return self.changed(
            lambda e: replace(e, bound=tolerance.atol + tolerance.rtol * e.value.double().abs(), floor=None)
        )

    def for_uneven_values(self) -> "Reference":
        """A sum's error follows its largest terms, and a transform such as the FFT spreads that to all."""

        def change(each: Expected) -> Expected:
            each = replace(each, floor=each.floor and replace(each.floor, part=1.0))  # we made them small
            if not (each.sums and each.value.is_floating_point() and each.value.numel()):
                return each
            if not each.floor:
                return replace(each, bound=each.bound.maximum(each.bound.nan_to_num(0, 0).max()))
            median = min(each.floor.median * UNEVEN_TERMS, max(abs(float(e)) for e in each.value.aminmax()))
            return replace(each, floor=replace(each.floor, median=max(each.floor.median, median)))

        return self.changed(change)

    def with_open_nan(self) -> "Reference":
        """For inputs that hold Inf: Inf - Inf and Inf * 0 come and go with the order of the arithmetic."""
        return self.changed(lambda expected: replace(expected, nan_is_open=True))

    def to_entry(self) -> Entry:
        tensors: dict[str, torch.Tensor] = {}
        return _packed(self, tensors), tensors

    @staticmethod
    def from_entry(entry: Entry) -> "Reference":
        reference: Reference = _unpacked(*entry)
        return reference


_RECORDS = {kind.__name__: kind for kind in (Jumps, Choice, Floor, Expected, Factor, Factors, Reference)}


def _packed(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    """As JSON, in which each value that is not a scalar is a pair of its kind and its content."""
    if isinstance(value, torch.Tensor):
        tensors[name := str(len(tensors))] = value
        return ["tensor", name]
    if isinstance(value, list):
        return ["list", [_packed(item, tensors) for item in value]]
    if is_dataclass(value):
        return [
            type(value).__name__,
            {f.name: _packed(getattr(value, f.name), tensors) for f in fields(value)},
        ]
    return ["dict", {k: _packed(v, tensors) for k, v in value.items()}] if isinstance(value, dict) else value


def _unpacked(value: Any, tensors: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    if kind == "tensor":
        return tensors[content]
    if kind == "list":
        return [_unpacked(item, tensors) for item in content]
    return _RECORDS.get(kind, dict)(**{name: _unpacked(item, tensors) for name, item in content.items()})


def sample_of(tensor: torch.Tensor, elements: int = SAMPLE_ELEMENTS) -> torch.Tensor:
    """About so many, evenly spaced. The step shares no factor with an axis, or it would miss some columns."""
    size = tensor.numel()
    step = next(step for step in itertools.count(size // elements | 1) if math.gcd(step, size) == 1)
    return tensor.reshape(-1)[::step]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def is_float8(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point and dtype.itemsize == 1


def in_float64(tensor: torch.Tensor) -> torch.Tensor:
    """A floating tensor as float64, a complex one as complex128, and an exact one as it is."""
    return tensor.to(torch.complex128) if tensor.is_complex() else widened(tensor)


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """A floating tensor as float64, a complex one as pairs of those, and an exact one as it is."""
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    return tensor.double() if tensor.is_floating_point() else tensor
