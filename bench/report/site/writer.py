"""Writes the files of the site."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bench.history.analysis import HistoryAnalysis
from bench.history.timeline import DEFAULT_SERIES, Timeline
from bench.report.site.commands import Commands
from bench.report.site.history.browser_data import BrowserData
from bench.report.site.history.latest_runs import latest_runs_of_suites
from bench.report.site.history.overview import Overview
from bench.report.site.links import CommitLinks, page_name, series_page
from bench.report.site.output_folder import OutputFolder
from bench.report.site.processes import Background
from bench.report.site.run_pages import RunPage, RunRenderer, full_or_brief, full_view, resumable_of
from bench.report.site.templating import ASSETS, asset, render
from bench.store.reader import DamagedRun, StoredRun

INDEX = "index.html"
SCRIPTED = ("cases.html", "case.html", "side-by-side.html")  # drawn in the browser, from data/
PAGES = (INDEX, "runs.html", "backends.html", *SCRIPTED)
OF_EACH_SERIES = "overview", "backends"
_DIGESTED = (f"{page}-{'[0-9a-f]' * 12}.html" for page in OF_EACH_SERIES)
GENERATED_PATTERNS = ("overview.html", *_DIGESTED, "runs/*.html", "assets/*", "data/*.js")


def write_site(
    out: Path,
    timeline: Timeline,
    analyse: Callable[[], Sequence[HistoryAnalysis]],
    commits: CommitLinks,
    commands: Commands,
    index_run: StoredRun | None,
    background: Background,
) -> tuple[Path, tuple[str, ...]]:
    """Returns the index, which shows `index_run` or the first history, and a message for each damaged run."""
    runs = [*(dated.stored for dated in timeline.runs if not dated.pruned), *timeline.unfinished]
    # A comparison that confirms a night is no run of the history, and has a page only if it is named.
    runs += [index_run] if index_run and all(run is not index_run for run in runs) else []
    runs.sort(key=lambda run: (run.manifest.time, run.manifest.id), reverse=True)
    renderer = RunRenderer(commits, commands, resumable_of(runs))
    pages = background.map(renderer.page, full_or_brief(runs, timeline.runs))
    histories = analyse()
    data, home = BrowserData(timeline, histories, commits, commands), histories[0].name
    names = [*PAGES, *(f"assets/{name}" for name in ASSETS), *data.names]
    names += [series_page(page, history.name) for history in histories for page in OF_EACH_SERIES]
    folder = OutputFolder(out, [*names, *(page_name(run.manifest.id) for run in runs)])
    for name in ASSETS:
        folder.write(f"assets/{name}", asset(name))
    for name, text in data.case_files():
        folder.write(name, text)
    damaged, summaries, views = list(timeline.damaged), [], {}
    latest_suites = {history.name: latest_runs_of_suites(timeline, history.name) for history in histories}
    in_full = {run for runs_of_series in latest_suites.values() for run in runs_of_series}
    for run, page in zip(runs, pages, strict=True):
        if isinstance(page, RunPage) and (run is index_run or run.manifest.id in in_full):
            try:
                view = views[run.manifest.id] = full_view(run)
                page = RunPage(renderer.text(view, "../"), view.summary) if page.brief else page
            except DamagedRun as error:
                page = error
        if isinstance(page, DamagedRun):
            damaged.append(str(page))
            continue
        folder.write(page_name(run.manifest.id), page.text)
        summaries.append(page.summary)
    for name, text in data.run_files(background.noise_of(timeline.runs)):
        folder.write(name, text)

    def text_of(template: str, series: str, **context: object) -> str:
        context |= {"commits": commits, "commands": commands, "incomplete": timeline.incomplete}
        return render(template, home=series, damaged=damaged, **context)

    for name in ("runs.html", *SCRIPTED):
        folder.write(name, text_of(name, home, runs=summaries, every_series=list(latest_suites)))
    overviews = {}
    for history in histories:
        name, suites = history.name, latest_suites[history.name]
        own = [summary for summary in summaries if summary.manifest.series == name]
        overviews[name] = text_of("overview.html", name, overview=Overview(history, histories, own))
        folder.write(series_page("overview", name), overviews[name])
        latest = (view.of_suites(suites[run]) for run, view in views.items() if run in suites)
        backends = text_of("backends.html", name, views=[view for view in latest if view.sections])
        folder.write(series_page("backends", name), backends)
        if name == home and DEFAULT_SERIES not in latest_suites:
            folder.write("backends.html", backends)
    shown = views.get(index_run.manifest.id) if index_run else None
    index = folder.write(INDEX, renderer.text(shown, "", damaged) if shown else overviews[home])
    folder.remove_stale(GENERATED_PATTERNS)
    return index, tuple(damaged)


def write_single(path: Path, run: StoredRun, commits: CommitLinks, commands: Commands) -> Path:
    """Writes one run or comparison as a page with its style and scripts inside it."""
    folder = OutputFolder(path.parent, [path.name], single=True)
    return folder.write(path.name, RunRenderer(commits, commands, {}).text(full_view(run), None))
