"""Renders each run's page: everything, or for an old run only its failures and changes.

That needs no analysis of the history, so it can go on beside it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from bench.history.timeline import STATES, DatedRun, base_of, environment_of
from bench.records import FAILURES, Manifest, Result, Run
from bench.report.site import charts
from bench.report.site.commands import Commands
from bench.report.site.forest_plot import RatioAxis
from bench.report.site.links import CommitLinks, address
from bench.report.site.templating import render
from bench.report.site.treemap import treemap
from bench.report.views.comparison import CHANGED, ComparisonView, severity, verdict_counts
from bench.report.views.results import disturbance, disturbed_cases
from bench.report.views.roofline import rooflines_of
from bench.report.views.run import RunSummary, RunView
from bench.report.views.sweeps import scalings_of
from bench.report.views.tables import BackendTable, TableLine
from bench.serialisation import Json
from bench.store.reader import DamagedRun, StoredRun

FULL_RESULTS = 20_000  # on full pages, newest first: about three seconds of the report's time
COMPARED_RESULT_COST = 2  # of a row of a forest plot, counted in plain results
PAGE_COST = 50  # of a page apart from its results, counted in plain results
BRIEF_ROWS = 25  # of failures or changes on a brief page: a screen or two
_UNDRAWN = "samples_ns", "calls", "round_canaries_ns", "loaded", "base_loaded"  # most of a run's bytes


@dataclass(frozen=True)
class PageSection:
    """Its template is `sections/ANCHOR.html`, which gets `content`. A section with none is left out."""

    anchor: str
    title: str
    content: Callable[["PageContent"], Sequence[object]]
    charts: bool = True  # whether it needs plotly


SECTIONS = (
    PageSection("tuning", "Tuning", lambda p: p.view.tunings, charts=False),
    PageSection(
        "model",
        "The model",
        lambda p: [(m, m.layers and treemap(m.case.suite, m.layers)) for m in p.view.models],
    ),
    PageSection(
        "sweeps", "Sweeps", lambda p: [(s, charts.sweep_figures(s, p.styles)) for s in p.view.sweeps]
    ),
    PageSection("heat", "Heat map", lambda p: [table for table in p.tables if table.compared], charts=False),
    PageSection(
        "density",
        "Sparse against dense",
        lambda p: [(s, charts.density_figure(s, p.styles)) for s in p.view.density_sweeps],
    ),
    PageSection(
        "threads",
        "Thread scaling",
        lambda p: [(s, charts.scaling_figure(s, p.styles)) for s in scalings_of(p.view.charted)],
    ),
    PageSection("roofline", "Roofline", lambda p: p.rooflines),
    PageSection("payback", "When it pays", lambda p: p.view.paybacks, charts=False),
)


@dataclass(frozen=True)
class PageContent:
    summary: RunSummary
    run: Run  # on a brief page, with only the results that it lists
    brief: bool = False

    @cached_property
    def view(self) -> RunView:
        return RunView(self.run.results)

    @cached_property
    def comparison(self) -> ComparisonView | None:
        return ComparisonView(self.run, self.brief) if self.run.manifest.kind == "compare" else None

    @property
    def tables(self) -> list[BackendTable]:
        return [] if self.brief or self.comparison else self.view.tables

    @cached_property
    def sections(self) -> list[tuple[PageSection, Sequence[object]]]:
        return [
            (section, content) for section in SECTIONS if self.tables and (content := section.content(self))
        ]

    @cached_property
    def styles(self) -> charts.Styles:
        return charts.styles_of(self.view.charted)

    @property
    def rooflines(self) -> Sequence[object]:
        return [
            (each, [(suite, charts.roofline_figure(suite, each.peaks, self.styles)) for suite in each.suites])
            for each in rooflines_of(self.view.rows, self.run.manifest)
        ]

    @property
    def faults(self) -> list[tuple[TableLine, Result]]:
        """Failures, and cases that the suite expects to fail."""
        ids = {r.case.id for r in self.run.results if r.failed or r.known_fault or r.fault_gone}
        lines = [line for table in self.view.tables for line in table.lines] if ids else []
        return [(line, cell.result) for line in lines for cell in line.cells.values() if cell.case.id in ids]

    def case_address(self, result: Result, root: str | None) -> str | None:
        """The address of a case's own page. None for a single file or an unfinished run, which have none."""
        if root is None or not self.run.finished:
            return None
        machine = result.evidence.machine or self._machine_key(result.evidence.device)
        return f"{root}{self._address_prefix}&id={_quoted(result.case.id)}&machine={_quoted(machine)}"

    @cached_property
    def _machine_key(self) -> Callable[[str | None], str]:
        return cache(self.run.manifest.machine.key_with)

    @cached_property
    def _address_prefix(self) -> str:
        run = self.run.manifest
        return address("case", series=run.series, base=base_of(run), environment=environment_of(run))

    def of_suites(self, suites: Collection[str]) -> "PageContent":
        results = tuple(result for result in self.run.results if result.case.suite in suites)
        return self if results == self.run.results else replace(self, run=replace(self.run, results=results))


class RunPage(NamedTuple):
    text: str
    summary: RunSummary
    brief: bool = False


@dataclass(frozen=True)
class RunRenderer:
    commits: CommitLinks
    commands: Commands
    resumable: dict[str, Manifest]  # see `resumable_of`

    def text(self, page: PageContent, root: str | None, damaged: Sequence[str] = ()) -> str:
        shown = "summary", "brief", "faults", "tables", "sections", "comparison"
        context = vars(self) | {name: getattr(page, name) for name in shown}
        context |= {"page": page, "root": root, "home": page.run.manifest.series, "damaged": damaged}
        if page.comparison:
            return render("comparison.html", **context, disturbance=None, scale=RatioAxis(page.comparison))
        warning = None if page.brief else disturbance(page.run)
        return render("run.html", **context, disturbance=warning, disturbed=disturbed_cases(page.run))

    def page(self, run: StoredRun | DatedRun) -> RunPage | DamagedRun:
        """A dated run gets a brief page."""
        try:
            view = brief_view(run) if isinstance(run, DatedRun) else full_view(run)
        except DamagedRun as error:
            return error
        return RunPage(self.text(view, "../"), view.summary, view.brief)


def full_view(stored: StoredRun) -> PageContent:
    run = stored.read(without=_UNDRAWN)
    counts = _in_order(Counter(map(_state, run.results)))
    failures = sum(result.failed for result in run.results)
    verdicts = verdict_counts(result.verdict.verdict for result in run.results if result.verdict)
    return PageContent(
        RunSummary(stored.manifest, run.finished, run.pending, counts, failures, verdicts), run
    )


def brief_view(dated: DatedRun) -> PageContent:
    """Reads only the results that it lists, since a history has hundreds of such pages."""
    manifest, failures = dated.manifest, sum(dated.counts.get(status, 0) for status in FAILURES)
    ids, verdicts, groups = set(), {}, list[Json]()
    if failures or manifest.kind == "compare":
        table = dated.stored.table(["id", "status", "expect_status", "verdict", "ratio"])
        unexpected = pc.not_equal(table["status"], table["expect_status"]).fill_null(True)
        failed = pc.and_(pc.is_in(table["status"], pa.array(FAILURES)), unexpected)
        listed = pc.or_(failed, pc.is_in(table["verdict"], pa.array(CHANGED)))
        rows = table.append_column("failed", failed).filter(listed).to_pylist()
        rows.sort(key=lambda row: severity(row["verdict"], row["ratio"], row["failed"]))
        ids, verdicts = {row["id"] for row in rows[:BRIEF_ROWS]}, verdict_counts(table["verdict"].to_pylist())
        # Each shard holds the means of only its own cases.
        groups = manifest.details.get("groups", [])[:BRIEF_ROWS] if len(dated.stored.parts) == 1 else []
    results = dated.stored.read(ids, _UNDRAWN).results if ids else ()
    run = Run(replace(manifest, details=manifest.details | {"groups": groups}), results)
    return PageContent(RunSummary(manifest, True, 0, _in_order(dated.counts), failures, verdicts), run, True)


def resumable_of(runs: Sequence[StoredRun]) -> dict[str, Manifest]:
    """The run or shard that `--resume` would continue, by the id of its page. `runs` are newest first."""
    waiting = ((run, part.manifest) for run in runs for part in run.parts if not part.finished)
    return next(({run.manifest.id: part} for run, part in waiting if part.kind == "run"), {})


def full_or_brief(runs: Sequence[StoredRun], finished: Sequence[DatedRun]) -> Iterator[StoredRun | DatedRun]:
    """Each run as `RunRenderer.page` takes it. `runs` are newest first."""
    dated_runs = {dated.manifest.id: dated for dated in finished}
    allowance, seen = FULL_RESULTS, set()
    for run in runs:
        manifest, dated = run.manifest, dated_runs.get(run.manifest.id)
        kind = manifest.series, manifest.kind
        yield dated if dated and kind in seen and allowance <= 0 else run
        if dated:
            seen.add(kind)
            weight = COMPARED_RESULT_COST if manifest.kind == "compare" else 1
            allowance -= weight * sum(dated.counts.values()) + PAGE_COST


def _state(result: Result) -> str:
    """The status as the history has it."""
    return f"{result.status}, known" if result.known_fault and result.status in FAILURES else result.status


def _quoted(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote(text, "")  # the test is far quicker


def _in_order(tally: Mapping[str, int]) -> dict[str, int]:
    return {state: tally[state] for state in STATES if tally.get(state)}
