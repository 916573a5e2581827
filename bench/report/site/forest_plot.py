"""The axis of a comparison's forest plot, on which each ratio is drawn with its interval."""

from math import asinh, isfinite, log, log1p

from bench.report.views.comparison import ComparisonView

TICKS = (2, 1.2, 10, 1.5, 5, 3, 1.1, 100, 1.05, 1.02, 1.01)  # and their inverses; the first that fit are used
TICK_GAP = 11.0  # percent of the plot's width: room for a label
PLOT_MARGIN = 4.0  # percent of its width at each end, so that no mark is cut


class RatioAxis:
    """Linear near 1 and logarithmic far from it, so that one case at 5x does not flatten those at 3%."""

    def __init__(self, view: ComparisonView) -> None:
        threshold = view.details["threshold"]
        changes = [each.change for each in view.cases] + [mean.change for mean in view.means]
        self.threshold, self._as_factors = 1 + threshold / 100, view.as_factors
        self._unit = 1.5 * log1p(max(threshold, 0.5) / 100)
        positions = [self._position(ratio) for each in changes for ratio in each.figures if isfinite(ratio)]
        self._low, self._high = min([-1.2, *positions]), max([1.2, *positions])

    def place(self, ratio: float) -> float:
        """The ratio's distance from the left edge, in percent of the width."""
        part = (self._position(ratio) - self._low) / (self._high - self._low) if ratio > 0 else -1
        return round(min(max(PLOT_MARGIN + part * (100 - 2 * PLOT_MARGIN), 0), 100), 1)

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
