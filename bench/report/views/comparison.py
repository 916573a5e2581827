"""The one view of a comparison: its cases, the worst first, with their figures and the words for them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench import wording
from bench.catalog.axes import AXES
from bench.grouping import group_by
from bench.metrics import TIME, Metric, compared_values
from bench.records import Case, Outcome, Result, Run, Verdict, across_keys
from bench.report.views.results import caveats
from bench.stats.model_effect import Effect, effects_in

CHANGED: tuple[Outcome, ...] = "broken", "slower", "faster", "fixed"
WORST_FIRST: tuple[Outcome, ...] = *CHANGED, "new", "inconclusive", "same", "skipped"
IDENTICAL = "Both sides are the same binaries and settings."
FACTOR_FROM = 2  # a ratio beyond this, or its inverse, reads badly as a percentage
MAX_KERNELS = 6  # named for one side of one case
MAX_LAYERS = 3  # named as the cause of an effect on a model


@dataclass(frozen=True, slots=True)
class Change:
    """The head's value over the base's."""

    ratio: float | None
    low: float | None = None
    high: float | None = None
    as_factor: bool = False

    @property
    def figures(self) -> list[float]:
        return [each for each in (self.ratio, self.low, self.high) if each]

    @property
    def text(self) -> str:
        return self._text(self.ratio) if self.ratio else ""

    @property
    def interval(self) -> str:
        return f"{self._text(self.low)} to {self._text(self.high)}" if self.low and self.high else ""

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text

    def _text(self, ratio: float) -> str:
        if self.as_factor or is_large(self.figures):
            return wording.factor(ratio)
        return f"{ratio - 1:+.1%}".replace("-0.0%", "+0.0%")


@dataclass(frozen=True)
class ComparedCase:
    result: Result
    across: str | None
    as_factor: bool = False

    @property
    def verdict(self) -> Verdict:
        assert self.result.verdict
        return self.result.verdict

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def outcome(self) -> Outcome:
        return self.verdict.verdict

    @property
    def is_finding(self) -> bool:
        """A case that fails on both sides is skipped, but it is still a finding."""
        return self.result.failed or self.outcome in ("broken", "slower")

    @property
    def words(self) -> str:
        return case_text(self.case, self.across)

    @cached_property
    def values(self) -> dict[Metric, tuple[float | None, float | None]]:
        return compared_values(self.result)

    @property
    def metric(self) -> Metric:
        """That which the verdict is about."""
        return next(iter(self.values))

    @property
    def measure(self) -> str:
        """The word that follows a change in anything but time."""
        return "" if self.metric is TIME else self.metric.title.lower()

    @cached_property
    def change(self) -> Change:
        return self.change_in(self.metric)

    def change_in(self, metric: Metric) -> Change:
        verdict, (base, head) = self.verdict, self.values.get(metric, (None, None))
        if metric is TIME:
            return Change(verdict.ratio, verdict.ratio_low, verdict.ratio_high, self.as_factor)
        return Change(
            head / base if base and head and self.outcome != "skipped" else None, as_factor=self.as_factor
        )

    @property
    def sides(self) -> list[str]:
        """The base's value and the head's, in one unit. A side that has none shows its status."""
        values, statuses = self.values[self.metric], [self.verdict.base_status, self.result.status]
        statuses[0] = None if self.outcome == "new" else statuses[0]
        unit = wording.unit_for(min(filter(None, values), default=0), self.metric.display_units)
        return [
            wording.quantity(value, [unit]) if value else status or ""
            for value, status in zip(values, statuses, strict=True)
        ]

    @property
    def caveats(self) -> list[str]:
        result = self.result
        is_unchecked = "unchecked" in (result.status, self.verdict.base_status) and bool(self.change.ratio)
        return ["unchecked"] * is_unchecked + ["known fault"] * result.known_fault + caveats(result)

    @property
    def kernel_differences(self) -> tuple[list[str], list[str]]:
        """The kernels that only the base ran, and those that only the head ran."""
        base, head = self.verdict.base_kernels, self.result.evidence.kernels
        return [name for name in base if name not in head], [name for name in head if name not in base]

    def other_metrics(self, joiner: str) -> Iterator[tuple[str, str]]:
        """The title of each metric but the verdict's that both sides have, and its two values."""
        for metric, (before, after) in list(self.values.items())[1:]:
            assert before is not None and after is not None
            same = (text := metric.format(after)) == metric.format(before)
            yield metric.title, f"{text} on both" if same else metric.format(before, after, joiner=joiner)

    @property
    def counterexample(self) -> list[str]:
        return (self.result.evidence.counterexample or "").splitlines()

    def explanations(self) -> list[str]:
        """The verdict's own explanation, or else the kernels and other metrics of each side."""
        if self.verdict.explanation:
            return [self.verdict.explanation, *self.counterexample]
        lines = [f"cause: {self.verdict.cause}"] if self.verdict.cause else []
        if any(gone_and_new := self.kernel_differences):
            sides = zip(("base", "head"), gone_and_new, strict=True)
            only = (f"only {side} ran {_kernels(own)}" for side, own in sides if own)
            lines.append(f"kernels: {'; '.join(only)}")
        elif kernels := self.result.evidence.kernels:
            lines.append(f"kernels: both ran {_kernels(kernels)}")
        return lines + [f"{title.lower()}: {text}" for title, text in self.other_metrics(" to ")]


@dataclass(frozen=True)
class GroupMean:
    label: str
    change: Change
    cases: int

    def __str__(self) -> str:
        return f"{self.label}: {self.change} over {wording.count(self.cases, 'case')}"


class ComparisonView:
    def __init__(self, run: Run, is_excerpt: bool = False) -> None:
        """An excerpt has only the worst cases, but stands for the whole run."""
        self.run, self.details, self._is_excerpt = run, run.manifest.details, is_excerpt
        self.cases = worst_first(run.results, self.details.get("across"))
        self.as_factors = any(each.as_factor for each in self.cases)

    @property
    def counts(self) -> dict[str, int]:
        return verdict_counts(each.outcome for each in self.cases)

    @property
    def tally(self) -> str:
        listed = ", ".join(f"{number:,} {outcome}" for outcome, number in self.counts.items())
        threshold = f"at a threshold of {self.details['threshold']:g}%"
        return f"{wording.count(len(self.run.results), 'case')} {threshold}{listed and f': {listed}'}"

    @property
    def preamble(self) -> Iterator[str]:
        """The sentences that go before the verdicts."""
        details, run = self.details, self.run
        if details["identical"]:
            yield IDENTICAL
        yield from details["differences"]
        if "unpaired" in details:
            yield "These runs were not paired, so the intervals include all the noise of both runs."
            if any((cases := details["unpaired"]).values()):
                yield f"Head adds {wording.count(cases['added'], 'case')}, and removes {cases['removed']:,}."
        if not run.finished:
            lacking = f", and lacks {run.pending:,} of its cases" if run.pending else ""
            yield f"The run is unfinished{lacking}."

    @cached_property
    def means(self) -> list[GroupMean]:
        """Of the groups whose cases are all among the run's results, from which -k may have removed some."""
        ids = {result.case.id for result in self.run.results}
        return [
            GroupMean(
                g["label"],
                Change(g["ratio"], g["ratio_low"], g["ratio_high"], self.as_factors),
                len(g["ids"]),
            )
            for g in self.details.get("groups", ())
            if self._is_excerpt or ids.issuperset(g["ids"])
        ]

    @cached_property
    def first_of_each_cause(self) -> set[str]:
        """The id of the worst case."""
        return {own[0].case.id for _, own in by_cause(self.cases)}

    @cached_property
    def effects(self) -> list[str]:
        return (
            [] if self._is_excerpt else [effect_text(each, self.as_factors) for each in effects_in(self.run)]
        )


def worst_first(results: Iterable[Result], across: str | None) -> list[ComparedCase]:
    """They have one unit: percentages, or factors if any ratio is large."""
    cases = [ComparedCase(result, across) for result in results if result.verdict]
    cases.sort(key=lambda each: severity(each.outcome, each.change.ratio, each.result.failed))
    if is_large(figure for each in cases for figure in each.change.figures):
        return [ComparedCase(each.result, across, True) for each in cases]
    return cases


def severity(outcome: Outcome, ratio: float | None, failed: bool) -> tuple[int, float]:
    """A sort key. Within one verdict, the largest gain is first if faster, or else the largest loss."""
    return 0 if failed else WORST_FIRST.index(outcome), (ratio or 1) * (1 if outcome == "faster" else -1)


def verdict_counts(outcomes: Iterable[str]) -> dict[str, int]:
    counts = Counter(outcomes)
    return {outcome: counts[outcome] for outcome in WORST_FIRST if counts[outcome]}


def is_large(ratios: Iterable[float]) -> bool:
    return any(not 1 / FACTOR_FROM < ratio < FACTOR_FROM for ratio in ratios)


def by_cause(cases: Iterable[ComparedCase]) -> list[tuple[str, list[ComparedCase]]]:
    """The slower cases of each cause, the most common first."""
    causes = group_by(cases, lambda each: each.verdict.cause)
    return sorted(((cause, own) for cause, own in causes.items() if cause), key=lambda each: -len(each[1]))


def case_text(case: Case, across: str | None = None) -> str:
    """The case's parameters, its axes that are not at their default, and its values of the --across keys."""
    words = [case.variant]
    keys = across_keys(across)
    if "backend" in keys or case.backend not in ("", Case.backend):
        words.append(case.backend)
    for key in (key for key in keys if key != "backend" and key in case.choices):
        value = case.choices[key]
        if not ((value != AXES[key].default) if key in AXES else (str(value) in case.variant)):
            words.append(str(value) if key in ("mode", "dtype", "pass") else f"{key}={value}")
    return " ".join(words).strip()


def effect_text(effect: Effect, as_factor: bool = False) -> str:
    where = [
        f"{name}={value}"
        for name, value in effect.axes.items()
        if name not in AXES or name == "backend" or value != AXES[name].default
    ]
    size = Change(effect.ratio, effect.ratio_low, effect.ratio_high, as_factor)
    times = f"{wording.duration(effect.base_ns)} to {wording.duration(effect.base_ns * effect.ratio)}"
    calls = wording.count(effect.all_calls, "call")
    calls = f"{effect.calls:,} of {calls}" if effect.calls < effect.all_calls else calls
    most = ", ".join(
        f"{layer['name']} {wording.signed_duration(layer['change_ns'])}"
        for layer in effect.layers[:MAX_LAYERS]
    )
    return f"{effect.suite}, {' '.join(where)}: {size}, {times} over {calls}{most and f'; most from {most}'}"


def _kernels(names: Sequence[str]) -> str:
    return wording.first_few(list(dict.fromkeys(names)), MAX_KERNELS)
