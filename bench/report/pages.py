"""Fills the templates. Every value is escaped, and no anchor or link is made from a user's text."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache

import jinja2

from bench import wording
from bench.records import FAILURES, STATUSES, Manifest, Status, digest
from bench.report.chart import figure
from bench.report.crossover import in_words
from bench.report.curves import Curve, curves_of
from bench.report.entries import BASELINE, RunResults, entries_of
from bench.report.findings import Findings, findings_of
from bench.report.standings import standings_of
from bench.report.tables import Table, backends_of, tables_of

USUAL_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{1,32}", re.ASCII)  # a safe file name on every system


@dataclass(frozen=True)
class RunSummary:
    """All that is kept of a run once its page is written."""

    manifest: Manifest
    finished: bool
    pending: int
    counts: dict[Status, int]
    failures: int


@dataclass(frozen=True)
class RunView:
    summary: RunSummary
    findings: Findings
    tables: list[Table]
    curves: list[Curve]


def view_of(run: RunResults) -> RunView:
    entries = entries_of(run.frame)
    tables = tables_of(entries)
    findings = findings_of(tables)
    tally = Counter(entry.status for entry in entries)
    counts = {status: tally[status] for status in STATUSES if tally[status]}
    summary = RunSummary(run.manifest, run.finished, run.pending, counts, len(findings.failures))
    return RunView(summary, findings, tables, curves_of(entries))


def page_name(run_id: str) -> str:
    return f"runs/{run_id if USUAL_RUN_ID.fullmatch(run_id) else digest(run_id)}.html"


def run_page(view: RunView, root: str, damaged: tuple[str, ...] = ()) -> str:
    """`root` leads from the page to the top of the site."""
    charted = backends_of(curve_entry for curve in view.curves for curve_entry in curve.entries)
    charts = [(curve, figure(curve, charted)) for curve in view.curves]
    return _templates().get_template("run.html").render(vars(view), charts=charts, root=root, damaged=damaged)


def list_page(summaries: list[RunSummary], damaged: tuple[str, ...]) -> str:
    newest_first = sorted(summaries, key=lambda run: (run.manifest.time, run.manifest.id), reverse=True)
    return _templates().get_template("runs.html").render(runs=newest_first, root="", damaged=damaged)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(BASELINE=BASELINE, FAILURES=FAILURES, rate=wording.rate, standings=standings_of)
    templates.filters.update(
        counted=wording.count,
        duration=wording.duration,
        in_words=in_words,
        memory=wording.memory,
        moment=_moment,
        page_name=page_name,
        spread=_spread,
        times=_times,
    )
    return templates


def _moment(iso: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso).astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        return iso


def _spread(fraction: float) -> str:
    return f"{fraction:.{0 if fraction >= 0.1 else 1}%}"


def _times(ratio: float) -> str:
    if ratio < 0.1:
        return f"{ratio:.2g}×"
    return f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 10 else 2}f}×"
