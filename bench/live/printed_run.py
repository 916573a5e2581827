"""A run that shows itself: as the command's table in a terminal, and as HTML in a notebook."""

import io
from importlib import resources

from bench import wording
from bench.records import Run
from bench.report.text.output import plain_console
from bench.report.text.run_table import print_results
from bench.report.views import results
from bench.report.views.run import RunView


class PrintedRun(Run):
    def __repr__(self) -> str:
        text = io.StringIO()
        print_results(self.results, plain_console(text), thorough="thorough=True")
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        import jinja2

        source = (resources.files("bench.live") / "run.html").read_text("utf-8")
        template = jinja2.Template(
            source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
        )
        return str(template.render(view=RunView(self.results), text=results, counted=wording.count))
