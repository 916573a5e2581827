"""Renders the templates. Every value is escaped, and no anchor or file name is made from a user's text."""

import json
from datetime import datetime, timezone
from functools import cache
from html import escape
from importlib import resources

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from bench import wording
from bench.metrics import evidence_texts
from bench.records import FAILURES, across_keys
from bench.report import links, profile_text, verdict_text
from bench.report.break_even import sparsity_text
from bench.report.crossover import in_words
from bench.report.forest_plot import CHANGED
from bench.report.heat_map import shade
from bench.report.overview import by_case, machine_name
from bench.report.rankings import rankings_of
from bench.report.run_views import RunSummary
from bench.report.stored_results import BASELINE, StoredResult
from bench.report.trends import sparkline_of
from bench.stats.change_points import MIN_LEVEL_RUNS

PLOTLY = "plotly.min.js"
_ASSET_FOLDER = resources.files("bench.report") / "assets"
ASSETS = [PLOTLY, *(file.name for file in _ASSET_FOLDER.iterdir() if file.name.endswith((".css", ".js")))]


def render(template: str, **context: object) -> str:
    """`root` leads from the page to the top of the site, and is None for a page that stands alone."""
    return _templates().get_template(template).render({"root": "", "damaged": (), **context})


def asset(name: str) -> str:
    return str(get_plotlyjs()) if name == PLOTLY else (_ASSET_FOLDER / name).read_text("utf-8")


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
    templates.globals.update(
        BASELINE=BASELINE,
        CHANGED=CHANGED,
        FAILURES=FAILURES,
        MIN_LEVEL_RUNS=MIN_LEVEL_RUNS,
        across_keys=across_keys,
        address=links.address,
        by_case=by_case,
        inlined=lambda name: Markup(asset(name)),
        machine_name=machine_name,
        series_page=links.series_page,
        sparkline_of=sparkline_of,
        profile_text=profile_text,
        rankings=rankings_of,
        verdict_text=verdict_text,
    )
    # What a page calls for each result is a filter, since calling a function or a macro costs far more.
    templates.filters.update(
        case_link=_case_link,
        dotted=lambda words: " · ".join(filter(None, words)),
        evidence_texts=evidence_texts,
        rate=wording.rate,
        counted=wording.count,
        duration=wording.duration,
        from_json=json.loads,
        in_words=in_words,
        interval=lambda ends: "–".join(_times(end).removesuffix("×") for end in ends),
        memory=wording.memory,
        date_and_time=_date_and_time,
        page_name=links.page_name,
        percent=wording.percent_change,
        shade=shade,
        sparsity=sparsity_text,
        spread=_spread,
        thousands="{:,}".format,
        times=_times,
    )
    return templates


def _case_link(text: str, result: StoredResult, summary: RunSummary, root: str | None) -> str:
    address = summary.case_address(result, root)
    return Markup(f'<a href="{escape(address)}">{escape(text)}</a>') if address else text


def _date_and_time(iso: str) -> str:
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
