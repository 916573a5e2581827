"""Renders the templates. Every value is escaped, and no anchor or file name is made from a user's text."""

from datetime import datetime, timezone
from functools import cache
from html import escape
from importlib import resources
from math import log2

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from bench import wording
from bench.history.detect.noise import MIN_LEVEL_RUNS
from bench.metrics import evidence_texts
from bench.records import FAILURES, across_keys, setting_text
from bench.report.site import links
from bench.report.site.charts import typeset
from bench.report.site.history.overview import by_case, machine_name
from bench.report.site.history.trends import sparkline_of
from bench.report.views import profiles, results
from bench.report.views.comparison import CHANGED
from bench.report.views.density import sparsity_text

FULL_SHADE_DOUBLINGS = 2  # 4 times as fast or as slow: beyond that the number says more than a shade can
PLOTLY = "plotly.min.js"
_ASSET_FOLDER = resources.files("bench.report.site") / "assets"
ASSETS = [PLOTLY, *(file.name for file in _ASSET_FOLDER.iterdir() if file.name.endswith((".css", ".js")))]


def render(template: str, **context: object) -> str:
    """`root` leads from the page to the top of the site, and is None for a page that stands alone."""
    return _templates().get_template(template).render({"root": "", "damaged": (), **context})


def asset(name: str) -> str:
    return str(get_plotlyjs()) if name == PLOTLY else (_ASSET_FOLDER / name).read_text("utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bench.report.site"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(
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
        profiles=profiles,
    )
    # What a page calls for each result is a filter, since calling a function or a macro costs far more.
    templates.filters.update(
        accuracy_text=results.accuracy_text,
        axes=results.axis_words,
        case_link=_case_link,
        caveats=results.caveats,
        dotted=lambda words: " · ".join(filter(None, words)),
        evidence_texts=lambda result: evidence_texts(vars(result.evidence)),
        figure_text=results.figure_text,
        other_modules=results.other_modules,
        time_cells=results.time_cells,
        rate=wording.rate,
        counted=wording.count,
        duration=wording.duration,
        memory=wording.memory,
        date_and_time=_date_and_time,
        page_name=links.page_name,
        percent=wording.percent_change,
        shade=_shade,
        setting=setting_text,
        sparsity=sparsity_text,
        share=wording.share,
        thousands="{:,}".format,
        times=lambda ratio: typeset(wording.factor(ratio)),
        typeset=typeset,
    )
    return templates


def _case_link(text: str, address: str | None) -> str:
    return Markup(f'<a href="{escape(address)}">{escape(text)}</a>') if address else text


def _date_and_time(iso: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso).astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        return iso


def _shade(speedup: float) -> str:
    """From 0 to 1. The power makes a difference of 10% visible."""
    return f"{min(abs(log2(speedup)) / FULL_SHADE_DOUBLINGS, 1) ** 0.7:.2f}"
