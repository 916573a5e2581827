"""The views that follow a run's tables. To add one, write its template and add a line to SECTIONS.

A section's template is `sections/ANCHOR.html`, and gets what its function returns as `content`. A section
whose function returns nothing is left out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.report.chart import figure, scaling_figure
from bench.report.curves import curves_of
from bench.report.entries import Entry
from bench.report.heat import heat_maps_of
from bench.report.layers import model_views_of
from bench.report.payback import paybacks_of
from bench.report.scaling import scalings_of
from bench.report.tables import Table, backends_of
from bench.report.treemap import treemap


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    content: Callable[[list[Entry], list[Table]], Sequence[object]]
    charts: bool = False  # whether it needs plotly


def _density(entries: list[Entry], _: list[Table]) -> Sequence[object]:
    curves = curves_of(entries)
    charted = backends_of(entry for curve in curves for entry in curve.entries)
    return [(curve, figure(curve, charted)) for curve in curves]


def _threads(entries: list[Entry], _: list[Table]) -> Sequence[object]:
    scalings = scalings_of(entries)
    charted = backends_of(entry for scaling in scalings for entry, _ in scaling.cases)
    return [(scaling, scaling_figure(scaling, charted)) for scaling in scalings]


def _models(entries: list[Entry], _: list[Table]) -> Sequence[object]:
    return [
        (view, view.layers and treemap(view.first.suite, view.layers)) for view in model_views_of(entries)
    ]


SECTIONS = (
    Section("model", "The model", _models, charts=True),
    Section("heat", "Heat map", lambda _, tables: heat_maps_of(tables)),
    Section("density", "Sparse against dense", _density, charts=True),
    Section("threads", "Thread scaling", _threads, charts=True),
    Section("payback", "When it pays", lambda entries, _: paybacks_of(entries)),
)
