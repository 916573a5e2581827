"""Progress on stderr: a bar on a terminal, and plain lines in a log."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from time import monotonic

from rich import progress as bars
from rich.table import Column

from bench.commands.terminal.time_left import TimeLeft
from bench.report.text.output import console, say
from bench.runner.scheduler import Progress, Watcher
from bench.wording import printable

REDRAW_S = 0.1  # at most this often, and only between visits or in a long step: nothing may disturb a timing
LOG_EVERY_S = 10.0
NAME_WIDTH = 52  # characters


class ProgressText:
    """Calls `show` with what is being done and the time that is left, no more often than it is told to."""

    def __init__(
        self, show: Callable[[Progress, str, str], None], every_s: float, now: Callable[[], float] = monotonic
    ) -> None:
        self._show, self._every_s, self._now = show, every_s, now
        self._left, self._shown_at = TimeLeft(), -math.inf
        self._announced: set[str] = set()  # the cases that have been said to compile
        self._lock = Lock()  # a row's cases may be prepared side by side

    def __call__(self, progress: Progress) -> None:
        with self._lock:
            now, wait = self._now(), progress.wait
            if not wait:
                self._left.update(progress, now)
            is_news = wait and wait.verb and progress.case.id not in self._announced
            if is_news or now - self._shown_at >= self._every_s:
                self._shown_at = now
                self._announced |= {progress.case.id} if is_news else set()
                self._show(progress, _describe(progress), str(self._left.estimate(now)))


def _describe(progress: Progress) -> str:
    case, wait = progress.case, progress.wait
    doing = f"{case.name} {case.contender}"
    if wait:
        doing = f"{wait.verb} {doing}" if wait.verb else f"{doing}: {wait.step}"
        doing += f" ({wait.seconds:.0f} s)"
    return printable(f"{progress.doing}: {doing}")


@contextmanager
def watching() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield ProgressText(_log, LOG_EVERY_S)
        return

    name = bars.TextColumn(
        "{task.description}", markup=False, table_column=Column(width=NAME_WIDTH, no_wrap=True)
    )
    columns = name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TextColumn("{task.fields[left]}")
    with bars.Progress(*columns, console=console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task("starting", total=None, left="")

        def draw(progress: Progress, doing: str, left: str) -> None:
            bar.update(task, completed=progress.done, total=progress.total)
            bar.update(task, description=doing, left=left, refresh=True)

        yield ProgressText(draw, REDRAW_S)


def _log(progress: Progress, doing: str, left: str) -> None:
    say(f"{progress.done}/{progress.total} {doing}{left and f', {left}'}")
