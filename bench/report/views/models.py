"""A captured model: where its time goes, each layer's fastest backend, and what changing to that saves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench import wording
from bench.grouping import group_by
from bench.records import Case, Result
from bench.report.views.density import BreakEven, break_evens_of
from bench.report.views.payback import Conversions, Payback
from bench.report.views.ranks import Row
from bench.report.views.results import matrix_words, unusual_axes
from bench.report.views.tables import common_name
from bench.stats.model_effect import warm_and_cold

NAMED_LAYERS = 3  # in a sentence
NOTABLE_GAP = 0.05  # of the whole model's time: a smaller one is within the noise of the two figures


@dataclass(frozen=True)
class Layer:
    row: Row
    result: Result  # the row's baseline
    best: Payback | None  # of the row's fastest case, if that is clearly faster than the baseline
    net: Payback | None  # of the case that saves most if every call converts its inputs and its output

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def calls(self) -> int:
        return self.case.count or 0

    @property
    def total_ns(self) -> float:
        return self.calls * (self.result.time_ns or 0)

    @property
    def saving_ns(self) -> float:
        return self.calls * self.best.standing.saving_ns if self.best else 0.0

    @property
    def net_saving_ns(self) -> float:
        return self.calls * self.net.net_saving_ns if self.net else 0.0

    @property
    def fastest(self) -> list[str]:
        """All that share the first place. The one to change to, or else to stay on, comes first."""
        chosen = self.best.case if self.best else self.case
        return [s.case.contender for s in sorted(self.row.leaders, key=lambda s: s.case is not chosen)]

    def time_on(self, contender: str) -> float | None:
        """Of all its calls."""
        own = (s for s in self.row.standings if s.case.contender == contender and s.result.checked_ns)
        return next((self.total_ns / standing.ratio for standing in own), None)


@dataclass(frozen=True)
class WholeModel:
    result: Result
    layers_ns: float | None  # on its backend, or on the baseline where a layer has no time there


@dataclass(frozen=True)
class ModelView:
    case: Case  # the first, which is cold only if all the layers are
    layers: list[Layer]  # the costliest first
    untimed: list[Case]  # layers whose baseline has no checked time, which every sum lacks
    wholes: list[WholeModel]
    break_evens: list[BreakEven]

    @property
    def matrix(self) -> list[str]:
        return matrix_words(self.case) if self.layers else []

    @property
    def point(self) -> list[str]:
        """What tells it from the other models of its suite."""
        return [*self.matrix, *unusual_axes(self.case)]

    @property
    def title(self) -> str:
        return " ".join([self.case.suite, *self.point])

    @cached_property
    def baseline(self) -> str:
        return common_name(layer.case for layer in self.layers) if self.layers else Case.backend

    @property
    def calls(self) -> int:
        return sum(layer.calls for layer in self.layers)

    @cached_property
    def total_ns(self) -> float:
        return sum(layer.total_ns for layer in self.layers)

    @property
    def saving_ns(self) -> float:
        return sum(layer.saving_ns for layer in self.layers)

    @property
    def net_saving_ns(self) -> float:
        return sum(layer.net_saving_ns for layer in self.layers)

    def share(self, time_ns: float) -> str:
        return wording.share(time_ns / self.total_ns)

    def sentences(self) -> list[str]:
        """Its time, and what could be saved."""
        calls, total = wording.count(self.calls, "call"), wording.duration(self.total_ns)
        texts = [f"On {self.baseline}, its {calls} add{'s' * (self.calls == 1)} up to {total}."]
        if self.untimed:
            names = wording.first_few([case.name for case in self.untimed], NAMED_LAYERS)
            layers = wording.count(len(self.untimed), "layer")
            texts.append(f"That leaves out {layers} with no checked time there: {names}.")
        texts += self._beside_whole()
        if self.saving_ns:
            return [*texts, self._gains(), *self._after_converting()]
        return texts + ["No layer is clearly faster on another backend."] * any(
            e.fastest for e in self.layers
        )

    def _beside_whole(self) -> list[str]:
        alike = (each.result for each in self.wholes if each.result.case.contender == self.baseline)
        if not (self.layers and (whole := next(alike, None)) and whole.checked_ns):
            return []
        name = "step" if "step" in whole.case.params else "model"
        share, rest = self.total_ns / whole.checked_ns, whole.checked_ns - self.total_ns
        texts = [
            f"The sum is {wording.share(share)} of the whole {name}'s {wording.duration(whole.checked_ns)}."
        ]
        if share < 1 - NOTABLE_GAP:
            causes = "Python between the calls, calls with no time here, and cache misses"
            texts.append(
                f"The other {wording.duration(rest)} goes on {causes} that a layer alone does not have."
            )
        return texts

    def _gains(self) -> str:
        most = ", ".join(
            f"{layer.case.name} ({wording.duration(layer.saving_ns)} on {layer.fastest[0]})"
            for layer in sorted(self.layers, key=lambda layer: -layer.saving_ns)[:NAMED_LAYERS]
            if layer.best
        )
        saved = f"{wording.duration(self.saving_ns)}, or {self.share(self.saving_ns)}"
        return f"Each layer's fastest backend would save {saved}, before converting. It gains most in {most}."

    def _after_converting(self) -> list[str]:
        costs = [layer.best.converting_ns for layer in self.layers if layer.best]
        texts = []
        if any(costs):
            left = f"{wording.duration(self.net_saving_ns)}, or {self.share(self.net_saving_ns)},"
            texts.append(
                f"If every call converts its tensors, {left if self.net_saving_ns else 'nothing'} remains."
            )
        if unknown := costs.count(None):
            texts.append(f"Converting was not timed for {wording.count(unknown, 'layer')} that would gain.")
        return texts


def models_of(rows: Iterable[Row], conversions: Conversions) -> list[ModelView]:
    """One for each suite that has counts, at each point of its layers' matrix and axes."""
    counted = (row for row in rows if row.case.count is not None or row.case.is_whole_model)
    forward = [row for row in counted if row.case.pass_ == Case.pass_]
    views, twice = [], warm_and_cold(row.case for row in forward)

    def axes_of(row: Row) -> tuple[str, ...]:
        return row.case.suite, *unusual_axes(
            row.case if row.case.suite in twice else replace(row.case, cold=False)
        )

    for alike in group_by(forward, axes_of).values():
        called = (row for row in alike if row.case.count and not row.case.is_whole_model)
        points = list(group_by(called, lambda row: repr(row.case.matrix)).values()) or [[]]
        for own in points:
            case = replace((own or alike)[0].case, cold=all(row.case.cold for row in own or alike))
            layers = [_layer(row, row.baseline, conversions) for row in own if row.baseline]
            layers.sort(key=lambda layer: -layer.total_ns)
            wholes = [
                WholeModel(each.result, _sum_on(each.case, layers))
                for row in alike
                if row.case.is_whole_model and (len(points) == 1 or row.case.matrix == case.matrix)
                for each in row.standings
            ]
            untimed = [row.case for row in own if not row.baseline]
            pruned = break_evens_of(alike) if own is points[0] else []
            views.append(ModelView(case, layers, untimed, wholes, pruned))
    return [view for view in views if view.layers or view.break_evens]


def _layer(row: Row, baseline: Result, conversions: Conversions) -> Layer:
    gains = [conversions.payback(each) for each in row.standings if each.side > 0]
    best = row.best
    net = max(
        (each for each in gains if each.net_saving_ns), key=lambda each: each.net_saving_ns, default=None
    )
    return Layer(row, baseline, next((each for each in gains if each.standing is best), None), net)


def _sum_on(whole: Case, layers: Sequence[Layer]) -> float | None:
    times = [layer.time_on(whole.contender) for layer in layers]
    if whole.mode != Case.mode or not any(times):
        return None
    return sum(time or layer.total_ns for time, layer in zip(times, layers, strict=True))
