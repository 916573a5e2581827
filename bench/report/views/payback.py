"""What a change of backend or mode costs, and after how many calls it has saved as much."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from bench import wording
from bench.catalog.memory_cost import layout_conversions
from bench.catalog.ops import OPS
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import SPARSE_LAYOUTS, TensorSpec
from bench.grouping import group_by
from bench.records import Case, Result
from bench.report.views.ranks import Row, Standing
from bench.stats.ranking import is_clear

CONVERT = "convert"  # the op that times a change of layout


class ConversionCost(NamedTuple):
    there_ns: float
    back_ns: float = 0.0


@dataclass(frozen=True)
class Payback:
    standing: Standing  # against the case that it would replace
    conversion: ConversionCost | None  # None unless the run timed each conversion that it needs

    @property
    def case(self) -> Case:
        return self.standing.case

    @property
    def cost_ns(self) -> float:
        """Paid once. 0 if there is none, or none is known."""
        return sum(self.conversion) if self.conversion else self.standing.result.evidence.prepare_ns or 0

    @property
    def calls(self) -> int | None:
        """The calls needed to recover the cost; None if there is no clear saving."""
        return max(ceil(self.cost_ns / self.standing.saving_ns), 1) if self.standing.side > 0 else None

    @property
    def most_calls(self) -> int | None:
        """The same at the worse end of the speed-up's interval, if that takes more calls."""
        if not self.calls:
            return None
        most = ceil(self.cost_ns / (self.standing.baseline_ns - self._longest_ns))
        return most if most > self.calls else None

    @property
    def converting_ns(self) -> float | None:
        """In each call inside a model; None if unknown. Sparse weights are converted only once."""
        if self.case.backend in (Case.backend, "native", *SPARSE_LAYOUTS):
            return 0.0
        return sum(self.conversion) if self.conversion else None

    @property
    def net_saving_ns(self) -> float:
        """In a call that converts its inputs and its output. 0 unless the lead is clear even so."""
        if (converting := self.converting_ns) is None or self.standing.side <= 0:
            return 0.0
        net, base = self.standing.saving_ns - converting, self.standing.baseline_ns
        return net if is_clear(base / (base - net), base / (self._longest_ns + converting)) else 0.0

    @property
    def cost_text(self) -> str:
        kind = "converting" if self.conversion else "preparing"
        return f"{wording.duration(self.cost_ns)} {kind}" if self.cost_ns else ""

    @property
    def calls_text(self) -> str:
        if self.calls:
            return wording.count(self.calls, "call")
        return "no clear saving" if self.standing.as_baseline else "never"

    @property
    def _longest_ns(self) -> float:
        return self.standing.baseline_ns / (self.standing.interval or (self.standing.ratio,))[0]


class Conversions:
    """The time to convert a case's inputs to its backend's layout and its output back."""

    def __init__(self, results: Iterable[Result]) -> None:
        self._times: dict[object, float] = {}
        for result in results:
            case = result.case
            if (case.op, case.mode, case.pass_) == (CONVERT, Case.mode, Case.pass_) and result.checked_ns:
                spec = TensorSpec.of(case.params["input"])
                tensor = spec if _is_sparse(case) else spec.shape
                self._times[_key(case, tensor, case.params.get("direction", "to"))] = result.checked_ns

    def payback(self, standing: Standing) -> Payback:
        return Payback(standing, self._cost_of(standing.case))

    def _cost_of(self, case: Case) -> ConversionCost | None:
        # In any other mode the cost is more than the conversion, and the preparation has all of it.
        if not self._times or case.op not in OPS or case.is_whole_model or case.mode != Case.mode:
            return None
        if _is_sparse(case):  # whose result needs no conversion
            given = case.params.get("input")
            time = given and self._times.get(_key(case, TensorSpec.of(given), "to"))
            return ConversionCost(time) if time else None
        try:
            workload = OPS[case.op].workload(case.params)
        except (Invalid, KeyError):  # stored by a version in which the op had other parameters
            return None
        if not workload.operands:
            return None
        times = [self._times.get(_key(case, *needed)) for needed in layout_conversions(workload)]
        *there, back = known = [time for time in times if time] or [0.0]
        return ConversionCost(sum(there), back) if known == times else None


def paybacks_of(rows: Iterable[Row], conversions: Conversions) -> list[Payback]:
    """Of each case that has a cost, the soonest first."""
    every = (conversions.payback(each) for row in rows if row.case.op != CONVERT for each in _changes(row))
    costly = (payback for payback in every if payback.cost_ns)
    return sorted(costly, key=lambda payback: (payback.calls is None, payback.calls or 0))


def _changes(row: Row) -> Iterator[Standing]:
    """Each case against the same kernel on dense in eager mode."""
    compared = (each for each in row.standings if each.is_compared)
    for own in group_by(compared, lambda each: (each.case.rival, each.case.code.call)).values():
        if plain := next(
            (s for s in own if (s.case.backend, s.case.mode) == (Case.backend, Case.mode)), None
        ):
            yield from (each.against(plain) for each in own if each is not plain)


def _is_sparse(case: Case) -> bool:
    return case.backend.partition("@")[0] in SPARSE_LAYOUTS


def _key(case: Case, tensor: object, direction: str) -> object:
    return case.backend, case.dtype, case.threads, repr(tensor), direction
