"""The files of the site. Runs come one at a time, so memory holds one run however long the history is."""

from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from plotly.offline import get_plotlyjs

from bench.report import pages
from bench.report.entries import RunResults
from bench.report.folder import Folder

INDEX = "index.html"
RUN_LIST = "runs.html"
ASSETS = ("assets/report.css", "assets/charts.js", "assets/tables.js")
PLOTLY = "assets/plotly.min.js"
MAY_GO_STALE = ("*.html", "runs/*.html", "assets/*")


class Site:
    def __init__(self, out: Path, run_ids: Iterable[str]) -> None:
        self._folder = Folder(out, [INDEX, RUN_LIST, *ASSETS, PLOTLY, *map(pages.page_name, run_ids)])
        self._summaries: list[pages.RunSummary] = []

    def add(self, run: RunResults) -> None:
        """Writes the run's own page. It names no other run, so the site grows in step with the store."""
        view = pages.view_of(run)
        self._folder.write(pages.page_name(run.manifest.id), pages.run_page(view, root="../"))
        self._summaries.append(view.summary)

    def finish(self, front: RunResults, damaged: tuple[str, ...]) -> Path:
        """Writes what is shared, and returns the path of the index, which shows `front`."""
        for name in ASSETS:
            self._folder.write(name, resources.files("bench.report").joinpath(name).read_text("utf-8"))
        self._folder.write(PLOTLY, get_plotlyjs())
        self._folder.write(RUN_LIST, pages.list_page(self._summaries, damaged))
        index = self._folder.write(INDEX, pages.run_page(pages.view_of(front), root="", damaged=damaged))
        self._folder.remove_stale(MAY_GO_STALE)
        return index
