"""A stored comparison as a forest plot: each ratio with its interval, the worst first."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import asinh, isfinite, log, log1p

import pyarrow as pa

from bench import wording
from bench.records import Manifest, Outcome, Profile, Status
from bench.report.stored_results import StoredResult, rows_as
from bench.report.verdict_text import size_order
from bench.serialisation import Json, from_json

CHANGED = "broken", "slower", "faster", "fixed"
ORDER = (*CHANGED, "inconclusive", "same", "skipped", None)
TICKS = (2, 1.2, 10, 1.5, 5, 3, 1.1, 100, 1.05, 1.02, 1.01)  # and their inverses; the first that fit are used
FACTOR_FROM = 2  # a ratio beyond this, or its inverse, reads badly as a percentage
TICK_GAP = 11.0  # percent of the plot's width: room for a label
PLOT_MARGIN = 4.0  # percent of its width at each end, so that no mark is cut


@dataclass(frozen=True, slots=True)
class ComparedResult(StoredResult):
    verdict: Outcome | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    explanation: str | None
    replica_ratios: list[float] | None
    kernels: list[str] | None
    base_status: Status | None
    base_time_ns: float | None
    base_kernels: list[str] | None
    cause: str | None
    profile: str | None  # JSON

    @property
    def parsed_profile(self) -> Profile | None:
        return from_json(Profile, json.loads(self.profile)) if self.profile else None

    @property
    def times_text(self) -> str:
        """The base's time and the head's, in one unit."""
        times = [time for time in (self.base_time_ns, self.mean_ns or self.time_ns) if time]
        unit = wording.unit_for(min(times), wording.TIME_UNITS)
        return " → ".join(wording.quantity(time, [unit]) for time in times)


class RatioAxis:
    """Linear near 1 and logarithmic far from it, so that one case at 5x does not flatten those at 3%."""

    def __init__(self, threshold: float, ratios: Iterable[float | None]) -> None:
        self.threshold = 1 + threshold / 100
        self._unit = 1.5 * log1p(max(threshold, 0.5) / 100)
        known = [ratio for ratio in ratios if ratio and isfinite(ratio)]
        self._as_factors = any(not 1 / FACTOR_FROM < ratio < FACTOR_FROM for ratio in known)
        positions = list(map(self._position, known))
        self._low, self._high = min([-1.2, *positions]), max([1.2, *positions])

    def place(self, ratio: float) -> float:
        """The ratio's distance from the left edge, in percent of the width."""
        part = (self._position(ratio) - self._low) / (self._high - self._low) if ratio > 0 else -1
        return round(min(max(PLOT_MARGIN + part * (100 - 2 * PLOT_MARGIN), 0), 100), 1)

    def text(self, ratio: float | None) -> str:
        """The page has one unit: percentages, or factors if any ratio is large."""
        if not ratio or not isfinite(ratio):
            return "?"
        if self._as_factors:
            return f"{ratio:.2g}×" if ratio < 0.1 else f"{ratio:,.{0 if ratio >= 100 else 2}f}×"
        return wording.percent_change(min(ratio, FACTOR_FROM - 0.001))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        ticks = {self.place(1): "1×" if self._as_factors else "0"}
        for tick in (self.threshold, *TICKS):
            for ratio in (tick, 1 / tick if self._as_factors else max(2 - tick, 0)):
                place = self.place(ratio)
                fits = PLOT_MARGIN <= place <= 100 - PLOT_MARGIN
                if fits and all(abs(place - taken) >= TICK_GAP for taken in ticks):
                    factor, percent = (
                        f"{ratio:.{3 if ratio > 1 else 2}g}×",
                        f"{round(100 * ratio - 100, 1):+g}%",
                    )
                    ticks[place] = factor if self._as_factors else percent.replace("-", "−")
        return sorted(ticks.items())

    def _position(self, ratio: float) -> float:
        return asinh(log(ratio) / self._unit)


@dataclass(frozen=True)
class ForestPlot:
    counts: dict[str, int]  # by verdict
    rows: list[ComparedResult]
    groups: list[Json]
    scale: RatioAxis

    @cached_property
    def first_of_each_cause(self) -> set[str]:
        """The ids of the cases whose profile is open when the page loads."""
        return set({row.cause: row.id for row in reversed(self.rows) if row.cause}.values())


def forest_of(manifest: Manifest, table: pa.Table, most: int | None = None) -> ForestPlot:
    """With `most`, the plot has only cases that changed, and at most that many."""
    verdicts, ratios = table["verdict"].to_pylist(), table["ratio"].to_pylist()
    tally = Counter(verdicts)
    shown = [row for row, verdict in enumerate(verdicts) if most is None or verdict in CHANGED]
    shown.sort(key=lambda row: (ORDER.index(verdicts[row]), size_order(verdicts[row], ratios[row])))
    rows = rows_as(ComparedResult, table.take(pa.array(shown[:most], pa.int64())))
    groups = [group for group in manifest.details.get("groups", ()) if group.get("ratio")][:most]
    ends = [row.ratio for row in rows] + [group["ratio"] for group in groups]
    ends += [end for row in rows for end in (row.ratio_low, row.ratio_high)]
    ends += [group[end] for group in groups for end in ("ratio_low", "ratio_high")]
    scale = RatioAxis(manifest.details["threshold"], ends)
    return ForestPlot({word: tally[word] for word in ORDER if word and tally[word]}, rows, groups, scale)
