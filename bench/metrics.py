"""Every kind of number that bench tracks, declared once for history, tables, pages and exports.

A result has one primary metric: its time, its ratio to a base, or an imported figure. To add any other
metric, give `Evidence` a field, fill it in the worker, and add a `Metric` to `EVIDENCE_METRICS`.
"""

from dataclasses import dataclass, replace
from functools import cache

from bench import wording
from bench.records import Evidence, Result, Verdict
from bench.serialisation import Json
from bench.units import is_throughput
from bench.wording import DisplayUnit


@dataclass(frozen=True)
class Metric:
    name: str  # the value of `metric` in JSON and in bench-accepted.yaml
    title: str  # its heading on a page
    column: str  # in results.parquet. A comparison has the base's value in `base_COLUMN`, if that exists.
    unit: str | None  # of the stored values, as JSON and exports give it
    display_units: tuple[DisplayUnit, ...]  # largest first; none for a metric that is not a number
    worse: str  # the words for a regression
    better: str  # the words for an improvement
    higher_is_better: bool = False
    threshold: float | None = None  # percent: the least change that counts. None leaves it to --threshold.
    floor: float = 0.0  # history treats all smaller values as equal to this one
    qualifier: str = ""  # words that follow a value and its unit
    follows_machine_speed: bool = False  # whether a slower machine makes it worse
    exact: bool = False  # whether it has no noise, as a count has none, so that one run proves a change
    source_column: str | None = None  # values that differ in this column have separate histories
    export_name: str | None = None  # None keeps it out of exports and of a run's tables

    @property
    def is_numeric(self) -> bool:
        return bool(self.display_units)

    def is_worse(self, ratio: float) -> bool:
        """Whether a change is a regression, given the new value over the old."""
        return (ratio > 1) != self.higher_is_better

    def format(self, *values: float, joiner: str = " → ") -> str:
        """A value such as "1.50 ms", or a change such as "1.50 ms → 2.00 ms"."""
        return joiner.join(wording.quantity(value, self.display_units) for value in values) + self.qualifier


TIME = Metric(
    name="time",
    title="Time",
    column="time_ns",
    unit="ns",
    display_units=wording.TIME_UNITS,
    worse="slower",
    better="faster",
    follows_machine_speed=True,
    export_name="latency",
)
# Every primary metric has the name "time", which JSON and bench-accepted.yaml have always used for it.
RATIO = Metric("time", "Ratio", "ratio", "ratio", (DisplayUnit("× base", 1, ".3f"),), "slower", "faster")
FIGURE = Metric("time", "Value", "value", "", (), "worse", "better", export_name="value")
STATUS = Metric("status", "Status", "status", None, (), "broken", "fixed")

INSTRUCTIONS = Metric(
    name="instructions",
    title="Instructions",
    column="instructions",
    unit="instructions",
    display_units=(
        *(DisplayUnit(f" {each}", 1000 ** (3 - at), ".4g") for at, each in enumerate("GMk")),
        DisplayUnit("", 1, ".0f"),
    ),
    worse="more instructions",
    better="fewer instructions",
    exact=True,
    source_column="count_source",
    export_name="instructions",
)

# The metrics that are fields of `Evidence`, most serious first.
EVIDENCE_METRICS = (
    INSTRUCTIONS,
    Metric(
        name="memory",
        title="Peak memory",
        column="peak_bytes",
        unit="bytes",
        display_units=wording.MEMORY_UNITS,
        worse="more memory",
        better="less memory",
        floor=4096,  # one page
        exact=True,
    ),
    Metric(
        name="accuracy",
        title="Largest error",
        column="bound_used",
        unit=None,
        display_units=(DisplayUnit("%", 0.01, ".1f"),),
        worse="less accurate",
        better="more accurate",
        threshold=100,  # one bit: summing in another order moves the largest error by less
        floor=0.01,  # an error under 1% of its bound is negligible
        qualifier=" of its bound",
        source_column="bound_scale",
    ),
)


def names() -> list[str]:
    """The names of all metrics, most serious first."""
    return [metric.name for metric in (STATUS, TIME, *EVIDENCE_METRICS)]


@cache
def figure_metric(unit: str, higher_is_better: bool) -> Metric:
    """The metric of an imported figure. Only a throughput is a speed, and can be slower or faster."""
    shown = (DisplayUnit(f" {unit}".rstrip(), 1, ".5g"),)
    title = f"Value in {unit}" if unit else FIGURE.title
    metric = replace(FIGURE, title=title, unit=unit, display_units=shown, higher_is_better=higher_is_better)
    if higher_is_better and is_throughput(unit):
        return replace(metric, worse=TIME.worse, better=TIME.better, follows_machine_speed=True)
    return metric


def measurements(result: Result) -> dict[Metric, float]:
    """The values that tables and exports show for a result, the primary one first. A failure has none."""
    if result.status not in ("ok", "unchecked"):
        return {}
    values = {TIME: result.time_ns}
    if figure := result.figure:
        values = {figure_metric(figure.unit, figure.higher_is_better): figure.value}
    values |= {each: getattr(result.evidence, each.column) for each in EVIDENCE_METRICS if each.export_name}
    return {metric: value for metric, value in values.items() if value is not None}


def compared_values(result: Result) -> dict[Metric, tuple[float | None, float | None]]:
    """The base's value and the head's in a comparison. The first metric is the one that has the verdict."""
    before, after = vars(result.verdict) if result.verdict else {}, vars(result.evidence)
    values = {each: (before.get(f"base_{each.column}"), after[each.column]) for each in EVIDENCE_METRICS}
    values = {metric: both for metric, both in values.items() if None not in both}
    times = {TIME: (before.get("base_time_ns"), result.mean_ns or result.time_ns)}
    return values if INSTRUCTIONS in values and not before["ratio"] else times | values


def evidence_texts(columns: Json) -> list[str]:
    """The title and value of each exported evidence metric in these columns, for a table's remarks."""
    shown = [
        metric for metric in EVIDENCE_METRICS if metric.export_name and columns[metric.column] is not None
    ]
    return [f"{metric.title.lower()} {metric.format(columns[metric.column])}" for metric in shown]


def base_fields(evidence: Evidence) -> Json:
    """The fields of a `Verdict` that hold the metrics of the base's evidence."""
    fields = {f"base_{metric.column}": getattr(evidence, metric.column) for metric in EVIDENCE_METRICS}
    return {name: value for name, value in fields.items() if hasattr(Verdict, name)}
