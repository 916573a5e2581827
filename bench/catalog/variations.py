"""The variations that `--thorough` tries, by the names that a suite gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from bench.catalog import parsers
from bench.errors import BenchError, reraising
from bench.records import Case, Status
from bench.serialisation import Json

GRADIENT = "the gradient"  # as an operand: all that come into a backward pass
TORCHS_OPERATOR = "torch's operator"  # starts the name of a step of the reference, which a crash then gives
MAKING_INPUTS = "making its inputs"  # the name of a step that comes before the kernel's first call

# By family: each variation's name, and words that complete "with ...".
FAMILIES = {
    "sizes": {"other_sizes": "other sizes", "empty": "an empty input"},
    "bounds": {"guard_after": "a guard page after {}", "guard_before": "a guard page before {}"},
    "strides": {
        "gaps": "gaps between the elements of {}",
        "padded_rows": "gaps between the rows of {}",
        "transposed": "reversed strides in {}",
        "permuted": "axis 1 of {} stored after axis 2",
        "unaligned": "an unaligned start of {}",
        "expanded_rows": "a stride of 0 on the first axis of {}",
        "expanded": "strides of 0 in {}",
    },
    "values": {
        "zero_row": "a row of zeros in {}",
        "true_row": "a row that is all true in {}",
        "masked": "the start of each row masked in {}",
        "masked_row": "a fully masked row in {}",
        "outliers": "outliers in {}",
        "offset": "a large offset in {}",
        "negative_offset": "a large negative offset in {}",
        "small": "small values in {}",
        "ties": "tied values in {}",
        "extreme_indices": "only the least and the greatest values of {}",
        "ignored_indices": "indices of -100 in {}",
        "padding_indices": "indices of -1 in {}",
        "large_integers": "large integers in {}",
        "nan": "NaN in {}",
        "inf": "Inf in {}",
        "subnormal": "subnormal values in {}",
    },
    "contract": {"opcheck": "torch.library.opcheck", "opcheck_transposed": "opcheck on reversed strides"},
    "threads": {"repeats": "repeated calls"},
    "derivatives": {"second_derivatives": "second derivatives"},
}
FAMILY_OF = {name: family for family, members in FAMILIES.items() for name in members}
_parse_name = parsers.word("variation", dict.fromkeys(FAMILY_OF, ()))
parse_skipped = parsers.word("variation", dict.fromkeys([*FAMILIES, *FAMILY_OF], ()))

# What is asked of a varied case: the parameters that hold its sizes, whether its reference takes it,
# whether torch's operators in that stay in bounds, the gate's verdict, the variations of its tensors
# that are valid, or its tensors as Python.
Question = Literal["params", "probe", "operators", "check", "survey", "python"]


def left_untried(option: str) -> str:
    """What to say once of results that are `ok` without their variations."""
    return (
        f"ok covers only these shapes, on ordinary values: {option} tries other sizes, strides and extremes"
    )


def skipped(names: str | Sequence[str]) -> tuple[str, ...]:
    """For `skip_variations` in Python."""
    with reraising(parsers.Invalid, BenchError):
        return tuple(map(parse_skipped, [names] if isinstance(names, str) else names))


@dataclass(frozen=True)
class Variation:
    """What is done to a case besides a change of its sizes. A suite writes it as `gaps in args[1]`."""

    name: str = "other_sizes"
    operands: tuple[str, ...] = ()  # all, if it names none

    @staticmethod
    def parse(text: Any) -> "Variation":
        name, _, operands = str(text or Variation.name).partition(" in ")
        return Variation(_parse_name(name), tuple(each.strip() for each in operands.split(" and ") if each))

    def __str__(self) -> str:
        return " in ".join(filter(None, [self.name, " and ".join(self.operands)]))

    @property
    def family(self) -> str:
        return FAMILY_OF[self.name]

    @property
    def words(self) -> str:
        return FAMILIES[self.family][self.name].format(" and ".join(self.operands) or "each tensor")

    def changes(self, operand: str) -> bool:
        return operand in self.operands or not self.operands


@dataclass(frozen=True)
class Answer:
    """An invalid input is `unchecked` or `unsupported`. One that the kernel refuses is an `error`."""

    status: Status
    reason: str = ""
    checksum: str = ""  # of the reference's result, for a probe
    cpu_s: float = 0.0
    variations: tuple[str, ...] = ()
    params: Json = field(default_factory=dict)


class Ask(Protocol):
    def __call__(self, case: Case, question: Question, limit: int = 0, alone: bool = False) -> Answer:
        """A probe has a `limit` on a tensor's elements. `alone` asks for a process that has run nothing."""
